import inspect

from examples import matching


def test_all_four_learners_beat_equal_weights(capsys):
    matching.main()
    equal, *learned = (
        float(line.split()[-1][:-1]) for line in capsys.readouterr().out.splitlines()
    )
    assert len(learned) == 4
    assert min(learned) > equal + 5
    assert len(inspect.getsourcelines(matching)[0]) < 60
