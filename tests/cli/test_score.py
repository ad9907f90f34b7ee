import re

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
