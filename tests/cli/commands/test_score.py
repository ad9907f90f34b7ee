import re
from pathlib import Path

import pytest

SCORED = "-DOCSTART- O O\n\nAda B-PER B-PER\nin O O\nRome B-LOC B-PER\nOslo B-LOC O\n"


def test_the_last_two_columns_are_compared(run, write):
    scores = run("score", write("scored", SCORED), "--json").json()
    assert [scores[key] for key in ("accuracy", "precision", "recall", "f1")] == pytest.approx(
        [2 / 4, 1 / 2, 1 / 3, 2 / 5]
    )
    assert "accuracy: 50.00%" in run("score", "scored").out


def test_unlabelled_tokens_are_not_scored(run, write):
    file = write("scored", "NOUN NOUN\n? VERB\n")
    scores = run("score", file, "--unlabelled", "?", "--json").json()
    assert (scores["accuracy"], scores["tokens"]) == (1, 1)


def test_json_lines(run, write):
    file = write("a.jsonl", '{"tokens": ["a", "b"], "labels": [1, 2], "predicted": [1, 1]}')
    assert run("score", file, "--json").json()["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "", "a: there are no tokens"),
        ("a", "O\n", "a, line 1: the row has 1 column"),
        ("a", "Ada O O 0.9731\n", "a, line 1: the last column holds confidences"),
        ("a.conllu", "", "latticework evaluate"),
        ("a.jsonl", '{"tokens": ["a"], "labels": ["O"]}', 'line 1: "predicted" must be'),
    ],
)
def test_a_file_that_cannot_be_scored(run, write, name, content, message):
    assert message in run("score", write(name, content)).error()


def test_a_file_without_predictions_gets_a_warning(run):
    assert "warning: the gold and predicted columns share" in run("score", "train.conll").err


def test_the_figures_are_conllevals(run, data_file):
    folder = data_file("format-cases/conlleval")
    scores = run("score", folder / "output.txt", "--json").json()
    ours = [scores["accuracy"]]
    for row in (scores, *scores["types"].values()):
        ours += [row["precision"], row["recall"], row["f1"]]
    expected = re.findall(r"\d+\.\d\d", (folder / "result.txt").read_text())
    assert [f"{100 * share:.2f}" for share in ours] == expected


GROBID = """\
Old I-<title> I-<title>
Stone <title> <title>
Walls <title> I-<other>
, I-<other> <other>
1990 I-<date> I-<date>

Rivers I-<title> I-<title>
Run <title> I-<other>
( I-<other> <other>
2001 I-<date> I-<date>
"""
BARE_TYPES = """\
Snow O\nin O\nLa LOC\nPaz LOC

Rain O\nin O\nCape LOC\nTown LOC

Acme ORG\nMills ORG\nshut O

"""
UNDERSCORES = re.sub(r" (...)\n(\w+) \1", r" B_\1\n\2 I_\1", BARE_TYPES)


def test_grobids_fields(run, write):
    scores = run("score", write("grobid.txt", GROBID), "--json").json()
    assert [scores[key] for key in ("gold", "predicted", "correct", "f1")] == [4, 4, 2, 0.5]
    assert (scores["scheme"], list(scores["types"])) == ("GROBID", ["<date>", "<title>"])


@pytest.mark.parametrize("corpus", [BARE_TYPES, UNDERSCORES], ids=["bare", "underscores"])
def test_spans_without_hyphens_are_found_in_text_and_counted(run, train, write, corpus):
    train(file=write("a.conll", corpus * 3))
    found = run("predict", "model.lw", write("a.txt", "Snow in La Paz\n"), "--format", "text")
    spans = [(span["label"], span["start"], span["end"]) for span in found.json()["spans"]]
    assert spans == [("LOC", 8, 14)]
    scores = run("evaluate", "model.lw", "a.conll", "--json").json()
    assert (scores["gold"], scores["f1"]) == (9, 1)


def test_conllevals_boundary_is_no_token(run, write):
    file = write("a.conll", "Mira I-PER I-PER\n-X- O O\nrain O O\n")
    assert run("score", file, "--json").json()["tokens"] == 2


def test_labels_that_look_like_formulas_score_as_evaluate_scores_them(run, train, write):
    rows = ["@bob,@mention", "=1+1,=1+1", "(,-LRB-", "x,+1+1", "y,-A1"]
    sheet = "sentence,token,label\n" + "".join(f"{i},{row}\n" for i in (0, 1) for row in rows)
    train(file=write("formula.csv", sheet))
    run("predict", "model.lw", "formula.csv", "-o", "out.csv")
    added = [line.split(",")[-1] for line in Path("out.csv").read_text().splitlines()[1:6]]
    assert added == ["'@mention", "'=1+1", "-LRB-", "'+1+1", "'-A1"]
    assert run("evaluate", "model.lw", "formula.csv", "--json").json()["accuracy"] == 1
    assert run("score", "out.csv", "--json").json()["accuracy"] == 1


def test_what_predict_wrote_is_scored_without_its_confidences(run, model):
    assert "Score what `predict` wrote" in run("score", "train.conll").err
    run("predict", model, "train.conll", "--confidence", "-o", "rated.conll")
    assert "Leave it out with --ignore=-1" in run("score", "rated.conll").error()
    scored = run("score", "rated.conll", "--ignore=-1", "--json")
    assert (scored.json()["f1"], scored.err) == (1, "")


def test_the_label_column_is_the_gold(run, write):
    file = write("scored", "B-PER Ada B-PER 0.9000\nB-LOC Rome O 0.8000\n")
    assert "--ignore=-1" in run("score", file, "--label-column", 0).error()
    scores = run("score", file, "--label-column", 0, "--ignore=-1", "--json").json()
    assert (scores["precision"], scores["recall"]) == (1, 0.5)
