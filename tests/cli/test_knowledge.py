"""Lexicons, clusters, a token's own features and rules, from the command line."""

import json
from itertools import product, starmap
from pathlib import Path

import pytest

import latticework as lw

TWO_PLACES = "Rome NNP\nwelcomed VBD\nRome NNP\n"


@pytest.fixture
def run(run):
    return lambda command: run(*command.split())


def tags(result):
    assert result.status == 0, result.err
    return [line.split()[-1] for line in result.out.splitlines() if line]


@pytest.mark.parametrize("kind", ["crf", "search"])
def test_a_model_keeps_the_lexicons_and_clusters_of_its_flags(run, kind):
    files = {"towns.txt": "Rome\nOslo\n", "p.txt": "Ada Byron\n", "paths": "01\tRome\t3\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    flags = "--lexicon towns.txt --lexicon person=p.txt --clusters paths"
    assert run(f"train {kind} train.conll -o m.lw {flags}").status == 0
    assert (
        "two lexicons are called 'p'"
        in run(f"train {kind} train.conll -o m.lw --lexicon p.txt --lexicon p=towns.txt").error()
    )
    for name in files:
        Path(name).unlink()
    model = lw.load("m.lw")
    assert model.lexicons == {"towns": ["Rome", "Oslo"], "person": ["Ada Byron"]}
    assert model.clusters == {"Rome": "01"}
    assert run("evaluate m.lw train.conll --json").json()["f1"] == 1


def test_rules_are_saved_by_train_and_replaced_by_predict(run):
    Path("new.conll").write_text(TWO_PLACES)
    run("train crf train.conll -o m.lw --at-most-once LOC,PER")
    assert tags(run("predict m.lw new.conll")).count("B-LOC") == 1
    assert tags(run("predict m.lw new.conll --at-most-once=,")) == ["B-LOC", "O", "B-LOC"]
    assert "no span type" in run("predict m.lw new.conll --at-most-once Loc").error()
    assert run("evaluate m.lw train.conll --json --forbid O LOC").json()["f1"] < 1


def test_a_search_tagger_keeps_forbidden_transitions(run):
    Path("new.conll").write_text(TWO_PLACES)
    run("train search train.conll -o m.lw --forbid O LOC")
    assert tags(run("predict m.lw new.conll"))[1:] != ["O", "B-LOC"]
    assert tags(run("predict m.lw new.conll --forbid LOC PER")) == ["B-LOC", "O", "B-LOC"]
    assert "cannot keep at_most_once" in run("predict m.lw new.conll --at-most-once LOC").error()


def test_pinned_keeps_the_labels_of_a_file(run):
    Path("new.conll").write_text("Rome NNP O|B-PER\nwelcomed VBD O\nRome NNP _\n")
    run("train crf train.conll -o m.lw")
    first, *others = tags(run("predict m.lw new.conll --pinned"))
    assert first in ("O", "B-PER")
    assert others == ["O", "B-LOC"]
    assert tags(run("predict m.lw new.conll --pinned --confidence"))[1] == "1.0000"


def test_a_token_in_json_may_be_a_word_and_an_object(run):
    def record(*are_bold):
        tokens = [["w", "N", {"bold": is_bold}] for is_bold in are_bold]
        return json.dumps({"tokens": tokens, "labels": ["OT"[is_bold] for is_bold in are_bold]})

    Path("a.jsonl").write_text("\n".join(starmap(record, product([False, True], repeat=3))))
    Path("b.jsonl").write_text(record(False, True, True, False, False))
    assert run("train crf a.jsonl -o m.lw --dev b.jsonl").status == 0
    assert run("evaluate m.lw b.jsonl --json --report page.html").json()["accuracy"] == 1
    assert json.loads(run("predict m.lw b.jsonl").out)["predicted"] == list("OTTOO")
