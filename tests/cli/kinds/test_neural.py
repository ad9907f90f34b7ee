"""`train neural --structure`, with `predict` and `evaluate`."""

import pytest

from tests.cli.files import CASES, FILES
from tests.cli.tasks.test_nested import LAYERS

pytest.importorskip("torch")

FLAGS = [*CASES["neural"][2], "--batch-size", 2, "-o", "m.lw"]
TREES = FILES["trees.conllu"]
UNTAGGED = TREES.replace("PROPN", "_").replace("VERB", "_")


@pytest.mark.parametrize(
    ("structure", "name", "text", "flags", "score"),
    [
        ("segments", "a.conll", FILES["words.conll"], [], "f1"),
        ("nested", "a.conll", LAYERS * 2, ["--label-column", "1,2"], "f1"),
        ("spanning-tree", "a.conllu", UNTAGGED, [], "las"),
    ],
    ids=["segments", "nested", "untagged"],
)
def test_each_structure_learns_its_file(run, write, structure, name, text, flags, score):
    file = write(name, text)
    done = run("train", "neural", file, "--dev", file, "--structure", structure, *flags, *FLAGS)
    assert done.status == 0, done.err
    assert run("evaluate", "m.lw", file, "--json").json()[score] == 1
    assert "0.9" in (sure := run("predict", "m.lw", file, "--confidence").out) or "1.0" in sure


def test_a_parser_that_learned_from_tags_refuses_a_file_without(run, write):
    file = write("a.conllu", TREES)
    assert run("train", "neural", file, "--structure", "projective", *FLAGS).status == 0
    unparsed = TREES.replace("2\tnsubj", "_\t_").replace("0\troot", "_\t_")
    assert run("predict", "m.lw", write("b.conllu", unparsed)).out == TREES
    assert "line 1: UPOS is missing" in run("predict", "m.lw", write("c.conllu", UNTAGGED)).error()
    mixed = write("d.conllu", TREES + UNTAGGED)
    error = run("train", "neural", mixed, "--structure", "projective", *FLAGS).error()
    assert "line 19: UPOS is missing" in error


def test_a_structure_without_a_head_is_refused(run):
    error = run("train", "neural", "train.conll", "--structure", "graph", "-o", "m.lw").error()
    assert "structure is one of chain, segments" in error


def test_an_audit_of_a_parser_finds_a_wrong_head(run, write):
    right = TREES[: len(TREES) // 6]
    wrong = right.replace("0\troot", "1\tnsubj").replace("2\tnsubj", "0\troot")
    text = wrong + "".join(right.replace("Ada", name) for name in "BCDEFGH")
    file, flags = write("a.conllu", text), [*FLAGS, "--max-passes", 4]
    assert run("train", "neural", file, "--structure", "projective", *flags).status == 0
    assert "nsubj of left" in run("audit", "m.lw", file, "--folds", 2).out
