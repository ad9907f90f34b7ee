import json
from pathlib import Path

import pycrfsuite
import pytest

import latticework as lw
from tests.cli.files import FILES

ATTRIBUTES = "B-PER\tw=Ada\tupper\nO\tw=left\n\nO\tw=she\nB-PER\tw=Ada\tupper:0.5\n\n" * 3


@pytest.mark.parametrize("kind", ["crf", "perceptron"])
def test_raw_text_in_and_spans_out(run, write, kind):
    run("train", kind, write("words.conll", FILES["words.conll"]), "-o", "m.lw")
    text = write("in.txt", "Ada  Byron left Rome\r\n\n")
    assert run("predict", "m.lw", text, "--format", "text", "-o", "out.jsonl").status == 0
    first, second = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert second == {"text": "", "spans": []}
    found = [(s["start"], s["end"], s["text"], s["label"]) for s in first["spans"]]
    assert found == [(0, 10, "Ada  Byron", "PER"), (16, 20, "Rome", "LOC")]
    confidences = [span["confidence"] for span in first["spans"]]
    assert confidences == [None] * 2 if kind == "perceptron" else 0.5 < min(confidences) < 1
    # The output is training data, and takes predictions of its own.
    assert run("evaluate", "m.lw", "out.jsonl", "--json").json()["f1"] == 1
    run("predict", "m.lw", "out.jsonl", "-o", "again.jsonl")
    assert run("score", "again.jsonl", "--json").json()["correct"] == 2


def test_a_sheet_gets_columns_whose_cells_stay_text(run, write):
    sheet = write("a.csv", "Title\nsentence;word;tag\n1;sum;=A1\n1;NA;O\n\n2;NA;O")
    run("train", "crf", sheet, "-o", "m.lw")
    expected = "Title\nsentence;word;tag;predicted\n1;sum;=A1;'=A1\n1;NA;O;O\n\n2;NA;O;O"
    assert run("predict", "m.lw", sheet).out == expected
    bare = write("b.csv", "Word,Sentence\nNA,1\n")
    assert run("predict", "m.lw", bare).out == "Word,Sentence,predicted\nNA,1,O\n"
    assert run("score", write("c.csv", expected), "--json").json()["correct_tokens"] == 3


def test_a_model_goes_to_crfsuite_and_back(run, write):
    data = write("data.txt", ATTRIBUTES)
    run("train", "crf", data, "--format", "crfsuite", "-o", "m.lw")
    assert run("convert", "m.lw", "-o", "m.crfsuite").status == 0
    assert run("convert", "m.crfsuite", "-o", "back.lw").status == 0
    for name in ("m.lw", "m.crfsuite", "back.lw"):
        assert run("predict", name, data).out == ATTRIBUTES
    tagger, tokens = pycrfsuite.Tagger(), [{"w=she": 1}, {"upper": 0.5}]
    tagger.open("m.crfsuite")
    tagger.set(tokens)
    expected = lw.load("m.lw").predict_marginals([tokens])[0][1]["O"]
    assert tagger.marginal("O", 1) == pytest.approx(expected)
    assert "w=Ada" in run("inspect", "m.crfsuite").out


def test_a_sequences_weight_counts_as_copies_of_it(run, write):
    def objective(text):
        flags = "--format", "crfsuite", "-o", "m.lw", "--json"
        return run("train", "crf", write("a", f"{text}\nO\tb\n"), *flags).json()["objective"]

    assert objective("@weight:2\nX\ta\n") == pytest.approx(objective("X\ta\n\nX\ta\n"), rel=1e-3)


def test_a_model_on_words_is_exported_with_its_attributes(run, model):
    assert run("convert", model, "-o", "m.crfsuite").status == 0
    corpus = lw.read_corpus("train.conll")
    attributes = lw.load_predictor(model).attributes(corpus.tokens)
    assert lw.load("m.crfsuite").predict(attributes) == corpus.labels
