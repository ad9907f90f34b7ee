"""Labels that join several columns, from the file to the model and back."""

import json
from pathlib import Path

import pytest

import latticework as lw

ROWS = [("Dogs", "NOUN", "Num=Pl"), ("and", "CC+\\", "_"), ("bark", "VERB", "Mood=Ind|Num=Pl")]
LABELS = ["NOUN+Num=Pl", "CC\\+\\\\+_", "VERB+Mood=Ind|Num=Pl"]
WORDS, POS, FEATS = map(list, zip(*ROWS, strict=True))


def conllu(rows):
    lines = (f"{i}\t{w}\t_\t{p}\t_\t{f}\t_\t_\t_\t_\n" for i, (w, p, f) in enumerate(rows, 1))
    return "".join(lines) + "\n"


FILES = {
    "a.conllu": ("UPOS+FEATS", conllu(ROWS)),
    "a.conll": ("1+2", "".join(" ".join(row) + "\n" for row in ROWS)),
    "b.conll": ("2+0", "".join(f"{f} {w} {p}\n" for w, p, f in ROWS)),
    "a.csv": ("pos+Feats", "feats,word,pos\n" + "".join(f"{f},{w},{p}\n" for w, p, f in ROWS)),
    "a.jsonl": ("pos+feats", json.dumps({"tokens": WORDS, "pos": POS, "feats": FEATS}) + "\n"),
}


def train(run, name, *flags):
    column, text = FILES[name]
    Path(name).write_text(text)
    assert run("train", "crf", name, f"--label-column={column}", "-o", "m.lw", *flags).status == 0
    return column


@pytest.mark.parametrize("name", FILES)
def test_each_format_joins_its_columns(run, name):
    column = train(run, name, "--dev", name)
    corpus = lw.read_corpus(name, label_column=column)
    assert (corpus.tokens, corpus.labels) == ([WORDS], [LABELS])
    assert lw.read_corpus(name, like=corpus).labels == [LABELS]
    assert lw.read_corpus(name, label_column=column, unlabelled="VERB").labels[0][2] is None
    assert run("evaluate", "m.lw", name, "--json").json()["accuracy"] == 1
    assert run("predict", "m.lw", name, "-o", f"out.{name}").status == 0
    if name != "a.conllu":
        assert (
            run("score", f"out.{name}", f"--label-column={column}", "--json").json()["accuracy"]
            == 1
        )


def test_predict_writes_each_part_to_its_column(run):
    train(run, "a.conllu")
    Path("new.conllu").write_text(conllu([(word, "_", "_") for word in WORDS]))
    assert run("predict", "m.lw", "new.conllu").out == conllu(ROWS)
    assert (
        "join the columns UPOS+FEATS"
        in run("predict", "m.lw", "new.conllu", "--label-column", "UPOS+XPOS+FEATS").error()
    )
    train(run, "a.conll")
    Path("new.conll").write_text("\n".join(WORDS) + "\n")
    assert run("predict", "m.lw", "new.conll").out == FILES["a.conll"][1]


def test_keys_can_be_joined(tmp_path):
    (path := tmp_path / "a.conllu").write_text(conllu(ROWS))
    assert lw.read_corpus(path, label_column="FEATS:Mood+FEATS:Num").labels == [
        ["_+Pl", "_+_", "Ind+Pl"]
    ]


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("a.conllu", "UPOS+FEAT", "not 'FEAT'"),
        ("a.conllu", "UPOS+HEAD", "HEAD cannot be joined"),
        ("a.conllu", "UPOS+UPOS", "twice"),
        ("a.conll", "2+-1", "twice"),
        ("a.conll", "1+3", "none is number 3"),
        ("a.csv", "pos+ner", "no label column"),
        ("a.jsonl", "pos+ner", 'no "ner"'),
    ],
)
def test_a_wrong_column_is_refused(run, name, column, message):
    Path(name).write_text(FILES[name][1])
    assert message in run("train", "crf", name, "--label-column", column, "-o", "m.lw").error()


def test_inspect_and_the_report_show_components_and_pairs(run):
    rows = [(f"{pos}{feats}", pos, feats) for pos in "NV" for feats in ("a", "b", "a|b")]
    Path("a.conllu").write_text(conllu(rows) * 2)
    Path("t").write_text("U:%x[0,0]\nB1:%x[0,0]\nB\n")
    flags = (
        "--label-column",
        "UPOS+FEATS",
        "--structure",
        "chain:order=2:share=true",
        "--template",
        "t",
    )
    assert run("train", "crf", "a.conllu", *flags, "-o", "m.lw").status == 0
    shown = run("inspect", "m.lw").out
    assert all(text in shown for text in ("*+a", "N+*", "B1:Nb", "strongest transitions"))
    assert run("evaluate", "m.lw", "a.conllu", "--report", "page.html").status == 0


def test_a_span_column_that_comes_first_imposes_no_scheme():
    X = [["John", "Smith", "runs"]] * 20 + [["the", "dog", "runs"]] * 10
    y = [["B-NP+NNP", "I-NP+NNP", "O+VBZ"]] * 20 + [["B-NP+DT", "I-NP+NN", "O+VBZ"]] * 10
    assert lw.CRF().fit(X, y).predict(X) == y


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.conllu", ["--label-column=UPOS"]),
        ("a.conllu", ["--label-column=FEATS+UPOS"]),
        ("a.conll", []),
    ],
)
def test_the_parts_never_go_to_the_wrong_columns(run, name, flags):
    train(run, name)
    Path("new.conllu").write_text(conllu(ROWS))
    result = run("predict", "m.lw", "new.conllu", *flags)
    assert (result.status, result.out) == (1, "")
    assert "the model's labels join the columns" in result.err


@pytest.mark.parametrize("column", ["UPOS+upos", "FEATS+FEATS:Num"])
def test_columns_that_overlap_are_refused(run, column):
    Path("a.conllu").write_text(conllu(ROWS))
    with pytest.raises(ValueError, match="names a column twice"):
        lw.read_corpus("a.conllu", label_column=column)
