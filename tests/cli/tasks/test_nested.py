"""Nested spans in files: layers of tags, and overlapping offsets."""

import json
from pathlib import Path

import pytest

import latticework as lw

LAYERS = """\
-DOCSTART- O O

Uni B-ORG O
Bonn I-ORG B-LOC
lehrt O O

Ada B-PER O
mag O O
Bonn B-LOC O

"""
SPANS = [[(0, 2, "ORG"), (1, 2, "LOC")], [(0, 1, "PER"), (2, 3, "LOC")]]
TEXT = {"text": "Li, 2001.", "spans": [[0, 2, "name"], [4, 9, "date"], [4, 8, "year"]]}
NESTED = "--structure", "nested", "--l2", "0.01"


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture
def layered(train, write):
    assert train(*NESTED, "--label-column", "1,2", file=write("a.conll", LAYERS)).status == 0
    return "model.lw"


def test_layers_are_read_as_spans(run, layered, write):
    corpus = lw.read_corpus("a.conll", label_column="1,2")
    assert (corpus.tokens[0], corpus.labels) == (["Uni", "Bonn", "lehrt"], SPANS)
    for like in corpus, lw.load(layered), lw.CRF(structure="nested").fit(corpus.tokens, SPANS):
        assert lw.read_corpus("a.conll", like=like) == corpus
    other = write("b.conll", "S-ORG Bonn NE I-LOC\n")
    corpus = lw.read_corpus(other, label_column="0,3")
    assert (corpus.tokens, corpus.labels) == ([[("Bonn", "NE")]], [[(0, 1, "ORG"), (0, 1, "LOC")]])


def test_predict_writes_the_layers_back(run, layered, write):
    words = write("new.conll", "Uni\nBonn\nlehrt\n")
    assert run("predict", layered, words).out == "Uni\tB-ORG\tO\nBonn\tI-ORG\tB-LOC\nlehrt\tO\tO\n"
    rows = [
        row.split() for row in run("predict", layered, "a.conll", "--confidence").out.split("\n")
    ]
    assert all(len(row) == 7 and row[1:3] == row[3:5] for row in rows[2:] if row)
    assert (float(rows[2][5]) > 0.9, rows[2][6]) == (True, "-")


def test_evaluate_scores_all_spans(run, layered, write):
    gold = write("gold.conll", LAYERS.replace("I-ORG B-LOC", "I-ORG B-PER"))
    scores = run("evaluate", layered, gold, "--json", "--report", "page.html").json()
    assert (scores["f1"], scores["types"]["PER"]["recall"]) == (0.75, 0.5)
    assert scores["confusions"] == [{"gold": "PER", "predicted": "LOC", "count": 1}]
    assert "Bonn" in Path("page.html").read_text("utf-8")
    assert "ORG/LOC" in run("inspect", layered, "--top", "30").out


def test_spans_that_are_only_scored_may_cross(run, train, layered, write):
    gold = write("gold.conll", "Uni B-ORG O\nBonn I-ORG B-LOC\nlehrt O I-LOC\n")
    assert run("evaluate", layered, gold, "--json").json()["recall"] == 0.5
    assert train(*NESTED, "--label-column", "1,2", "--dev", gold, file="a.conll").status == 0


def test_offsets_may_overlap(run, train, write):
    file = write("a.jsonl", lines(TEXT, {"text": "", "spans": []}))
    assert train(*NESTED, "--dev", file, file=file).status == 0
    found = json.loads(run("predict", "model.lw", file).out.splitlines()[0])["predicted"]
    assert [[s["start"], s["end"], s["label"]] for s in found] == TEXT["spans"]
    assert all(0.9 < span["confidence"] <= 1 for span in found)
    plain = run("predict", "model.lw", write("a.txt", TEXT["text"]), "--format", "text")
    assert json.loads(plain.out)["spans"] == found
    cut = write("cut.jsonl", lines(TEXT | {"spans": [*TEXT["spans"], [4, 6, "year"]]}))
    scores = run("evaluate", "model.lw", cut, "--json").json()
    assert (scores["precision"], scores["recall"]) == (1, 0.75)


def test_tokens_may_have_spans(run, train, write):
    record = {"tokens": ["Uni", "Bonn"], "spans": [[0, 2, "ORG"], [1, 2, "LOC"]]}
    assert train(*NESTED, file=write("a.jsonl", lines(record))).status == 0
    assert json.loads(run("predict", "model.lw", "a.jsonl").out)["predicted"] == record["spans"]
    assert "--structure nested" in train(file="a.jsonl").error()


def test_a_flat_learner_names_the_structure(train, write):
    assert "--structure nested" in train(file=write("a.jsonl", lines(TEXT))).error()
    file = write("a.conll", LAYERS)
    assert "--structure nested" in train("--label-column", "1,2", file=file).error()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.jsonl",
            lines(TEXT, TEXT | {"spans": [[0, 3, "a"], [2, 8, "b"]]}),
            "2: the spans 'Li ,'",
        ),
        ("a.conll", "a O O\n\nb B-X O\nc I-X B-Y\nd O I-Y\n", "3: the spans 'b c' (X) and 'c d'"),
        ("a.conll", "a B-X O\nb O NN\n", "2: column 2 has 'NN'"),
        ("a.conll", "a O O\n", "no spans"),
        ("a.csv", "word,a,b\nx,O,O\n", "not in csv"),
    ],
)
def test_a_fault_comes_with_its_line(train, write, name, text, message):
    flags = ["--label-column", "1,2"] * (name != "a.jsonl")
    assert message in train(*NESTED, *flags, file=write(name, text)).error()


def test_segments_take_the_chains_files(run, train):
    assert train("--structure", "segments").status == 0
    assert (
        run("evaluate", "model.lw", "train.conll", "--json", "--report", "a.html").json()["f1"] == 1
    )
    assert run("predict", "model.lw", "train.conll", "--confidence").out.split()[3] == "B-PER"
    assert "first of PER" in run("inspect", "model.lw").out
