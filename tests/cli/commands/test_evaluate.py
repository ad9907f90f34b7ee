import pytest

TEST = "Rome NNP B-LOC\nwelcomed VBD O\nAda NNP B-LOC\n"


def test_it_agrees_with_scoring_the_predictions(run, model, write):
    scores = run("evaluate", model, write("test", TEST), "--json").json()
    assert (scores["accuracy"], scores["f1"]) == pytest.approx((2 / 3, 1 / 2))
    run("predict", model, "test", "-o", "tagged")
    assert run("score", "tagged", "--json").json().items() < scores.items()
    assert run("evaluate", model, "test").out.startswith(run("score", "tagged").out)


def test_the_label_column_and_marker_are_remembered(run, train, write):
    train("--label-column", 1, "--unlabelled", "?")
    file = write("test", TEST.replace("VBD", "?"))
    scores = run("evaluate", "model.lw", file, "--json").json()
    assert (scores["accuracy"], scores["tokens"], "f1" in scores) == (1, 2, False)
    assert "holds labels" in run("evaluate", "model.lw", file, "--label-column", 2).error()
    moved = write("moved", "Rome B-LOC NNP\nleft O VBD\n")
    assert run("evaluate", "model.lw", moved, "--label-column", 2, "--json").json()["accuracy"] == 1


def test_integer_labels_match_their_text(run, train, write):
    train(file=write("a.jsonl", '{"tokens": ["a", "b"], "labels": [4, 9]}\n' * 3))
    scores = run("evaluate", "model.lw", write("test", "a 4\nb 9\n"), "--json").json()
    assert scores["accuracy"] == 1


@pytest.mark.parametrize(
    ("content", "message"), [("Rome NNP\n", "2 input columns and a label"), ("", "no tokens")]
)
def test_gold_labels_are_needed(run, model, write, content, message):
    assert message in run("evaluate", model, write("test", content)).error()
