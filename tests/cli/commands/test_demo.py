import re


def test_the_demo_trains_scores_and_tags(run):
    status, out, err = run("demo")
    assert (status, err) == (0, "")
    assert "model-labelled" in out
    assert re.search(r"objective [\d.]+, certified gap", out)
    assert float(re.search(r"all +\S+ +\S+ +([\d.]+)%", out)[1]) > 85
    assert len(re.findall(r"NAME [01]\.\d\d", out)) >= 5
