import re

import pytest


def test_the_demo_turns_raw_strings_into_fields(run):
    status, out, err = run("demo")
    assert (status, err) == (0, "")
    assert "model-labelled" in out
    assert re.search(r"objective [\d.]+, certified gap", out)
    assert float(re.search(r"all +\S+ +\S+ +([\d.]+)%", out)[1]) > 85
    assert re.search(r"NAME +rye flour +11 +20 +0\.9", out)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("nested", r"\[\[Reedford TOWN\] Library ORG\]"),
        ("tree", r"(?s)telescope  \(obl.*scarf  \(nmod"),
        ("grid", r"pixel by pixel: 8\d\.\d% +with edges: 9\d\.\d%"),
        ("search", "bbutterrr -> butter"),
        ("race", r"catalyst-saga +1/1"),
    ],
)
def test_each_other_demo_shows_what_it_learnt(run, name, shown):
    status, out, err = run("demo", name)
    assert (status, err) == (0, "")
    assert re.search(shown, out)


def test_an_unknown_demo_lists_the_others(run):
    assert "Choose from fields, nested" in run("demo", "trees").error()
