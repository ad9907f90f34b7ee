"""A model knows its input columns, and later files are matched to them."""

import json
from pathlib import Path

import pytest

import latticework as lw
from tests.cli.files import CASES

ROWS = [
    {"sentence": 0, "token": "time", "lemma": "time", "pos": "NN", "label": "B-NP"},
    {"sentence": 0, "token": "flies", "lemma": "fly", "pos": "VBZ", "label": "B-VP"},
    {"sentence": 1, "token": "time", "lemma": "time", "pos": "VB", "label": "B-VP"},
    {"sentence": 1, "token": "flies", "lemma": "fly", "pos": "NNS", "label": "B-NP"},
]
TAGGED = (
    "Mira NNP B-PER\npaints VBZ O\nboats NNS O\n\notters NNS O\nfollow VBP O\nTomas NNP B-PER\n\n"
)
FILLERS = "-DOCSTART- -X- O\n" + "".join(
    f"{weather} -X- _ O\nin -X- _ O\n{city} -X- _ B-LOC\n\n"
    for weather, city in [("Snow", "Oslo"), ("Rain", "Lima")]
)
NUMBERED = """\
# text = Ferries leave Bergen
1|Ferries|O|-|-
2|leave|O|-|-
3|Bergen|B-LOC|-|ann1

# text = Cape Town wakes
1|Cape|B-LOC|-|ann1
2|Town|I-LOC|-|ann1
3|wakes|O|-|-

""".replace("|", "\t")
TAGGERS = ["crf", "svm", "perceptron", "latent-svm", "search", "neural"]


@pytest.fixture
def sheet(write):
    def sheet(name, header="sentence,token,lemma,pos,label", **aliases):
        keys = [aliases.get(key, key) for key in header.split(",")]
        rows = [row | {"sentence": 2 * i + row["sentence"]} for i in range(6) for row in ROWS]
        return write(name, "\n".join([header, *(",".join(str(r[k]) for k in keys) for r in rows)]))

    return sheet


def accuracy(run, *arguments):
    return run("evaluate", "model.lw", *arguments, "--json").json()["accuracy"]


def test_named_columns_match_by_name(run, train, sheet):
    swapped = sheet(
        "swapped.csv", "Label,POS,sentence,Word,lemma", Label="label", POS="pos", Word="token"
    )
    train("--dev", swapped, "--label-column", 4, file=sheet("a.csv"))
    assert accuracy(run, swapped) == 1
    assert lw.load("model.lw").history_[-1]["dev_accuracy"] == 1


def test_several_training_files_match_by_name(run, sheet):
    def objective(other):
        return run("train", "crf", sheet("a.csv"), other, "-o", "model.lw", "--json").json()[
            "objective"
        ]

    assert objective(sheet("b.csv", "sentence,token,pos,lemma,label")) == objective(sheet("b.csv"))
    missing = sheet("b.csv", "sentence,token,pos,label")
    assert (
        "b.csv, line 1: there is no column 'lemma'"
        in run("train", "crf", "a.csv", missing, "-o", "m.lw").error()
    )


def test_a_missing_named_column_is_refused_and_a_new_one_left_out(run, train, sheet):
    train(file=sheet("a.csv"))
    for header in ("sentence,token,pos,label", "sentence,token,stem,pos,label"):
        error = run("predict", "model.lw", sheet("b.csv", header, stem="lemma")).error()
        assert "no column 'lemma'" in error
        assert "give that heading" in error
    wider = sheet("b.csv", "sentence,token,lemma,note,pos,tag", note="label", tag="label")
    result = run("evaluate", "model.lw", wider, "--json")
    assert (result.json()["accuracy"], "no column 'note'" in result.err) == (1, True)


def test_a_sheets_ignored_column_is_remembered(run, train, sheet):
    file = sheet("a.csv", "sentence,token,pos,answer,label", answer="label")
    assert "no column 'note' to ignore" in train("--ignore", "note", file=file).error()
    assert "Take them out of --ignore" in train("--ignore", "token", file=file).error()
    train("--ignore", "Answer", file=file)
    assert lw.load("model.lw").n_columns_ == 2
    assert run("predict", "model.lw", file).err == ""
    assert accuracy(run, sheet("b.csv", "sentence,pos,token,label")) == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "Quill B-PER\nmends O\nnets O\n",
            "the last input column holds labels, so an input column is missing",
        ),
        ("Quill B-PER\nvisits O\nOslo B-LOC\n", "holds labels"),
        ("B-PER Quill NNP\nO mends VBZ\nO nets NNS\n", "input column 1 holds labels"),
        ("NNP Quill\nVBZ mends\nNNS nets\n", "input column 1 looks like input column 2"),
    ],
)
def test_nameless_columns_out_of_place_are_refused(run, train, write, rows, message):
    train(file=write("a.conll", TAGGED * 3))
    assert message in run("predict", "model.lw", write("new", rows)).error()
    mended = write("new", "Quill NNP\nmends VBZ\nnets NNS\n")
    assert run("predict", "model.lw", mended).out == "Quill NNP B-PER\nmends VBZ O\nnets NNS O\n"


def test_the_dev_file_and_further_training_files_are_checked(run, train, write):
    file, swapped = (
        write("a.conll", TAGGED),
        write("b.conll", "NNP Quill B-PER\nVBZ mends O\nNNS nets O\n"),
    )
    assert (
        "b.conll, line 1: input column 1 looks like" in train("--dev", swapped, file=file).error()
    )
    assert "b.conll, line 1" in run("train", "crf", file, swapped, "-o", "m.lw").error()


@pytest.mark.parametrize(
    "rows",
    ["IBM NNP\nBUYS VBZ\nIT PRP\n", "上 NN\n海 NN\n", "O UH\nO UH\n", "1 CD\n2 CD\n", ". .\n"],
)
def test_new_words_are_never_refused(run, train, write, rows):
    train(file=write("a.conll", TAGGED * 3))
    assert run("predict", "model.lw", write("new", rows))[::2] == (0, "")


def test_the_metadata_holds_no_cell(train, write):
    train(file=write("a.conll", TAGGED))
    saved = json.dumps(lw.load("model.lw").metadata_)
    assert [cell for cell in TAGGED.split() if len(cell) > 1 and cell in saved] == []


@pytest.mark.parametrize("columns", [None, "mine", {"profiles": [{"shapes": 1}], "used": 3}])
def test_a_model_that_knows_only_its_width_is_warned(run, train, write, columns):
    train(file=write("a.conll", TAGGED))
    model = lw.load("model.lw")
    model.metadata_["columns"] = columns
    model.save("model.lw")
    assert accuracy(run, "a.conll") == 1
    result = run("predict", "model.lw", write("new", "Quill B-PER\nmends O\n"))
    assert (result.status, "seems that the last input column holds labels" in result.err) == (
        0,
        True,
    )


def test_an_ignored_column_may_be_absent_later(run, train, write):
    file = write("a.iob2", NUMBERED * 3)
    assert "--label-column 2" in train(file=file).error()
    train("--label-column", 2, "--ignore", 4, "--dev", file, file=file)
    attributes = {attribute for attribute, _ in lw.load("model.lw").state_features_}
    assert "U:word[0]=Bergen" in attributes
    assert not any("column" in attribute or "ann1" in attribute for attribute in attributes)
    scores = run("evaluate", "model.lw", file, "--json").json()
    assert (scores["tokens"], scores["gold"], scores["f1"]) == (18, 6, 1)
    cells = [line.split("\t") for line in NUMBERED.splitlines()[1:4]]
    for kept in ([0, 1, 2, 3, 4], [0, 1, 3, 4], [0, 1, 2, 3], [0, 1, 3], [1, 2], [1]):
        new = write("new", "".join(" ".join(row[j] for j in kept) + "\n" for row in cells))
        assert [row.split()[-1] for row in run("predict", "model.lw", new).out.splitlines()] == [
            "O",
            "O",
            "B-LOC",
        ]


def test_a_further_column_can_be_ignored_when_predicting(run, model, write):
    file = write("new", "7 Rome NNP B-LOC\n8 welcomed VBD O\n")
    assert "leave others out with --ignore" in run("evaluate", model, file).error()
    assert accuracy(run, file, "--ignore", 0) == 1


def test_columns_of_json_can_be_ignored(run, train, write):
    record = {"tokens": ["a", "b"], "columns": [["X", "Y"]], "labels": ["X", "Y"]}
    train("--ignore", 1, file=write("a.jsonl", json.dumps(record)))
    assert lw.load("model.lw").n_columns_ == 1
    assert accuracy(run, "a.jsonl") == 1
    for file in (write("b.conllu", ""), write("b.jsonl", '{"text": "a", "spans": []}')):
        assert "Leave --ignore out" in train("--ignore", 1, file=file).error()


@pytest.mark.parametrize("kind", TAGGERS)
def test_constant_columns_carry_nothing(run, write, kind):
    run("train", kind, write("a.conll", f"{FILLERS}\n" * 6), "-o", "model.lw", *CASES[kind][2])
    (span,) = run("predict", "model.lw", write("a.txt", "Snow in Oslo"), "--format", "text").json()[
        "spans"
    ]
    assert (span["start"], span["end"], span["label"]) == (8, 12, "LOC")
    model = lw.load("model.lw")
    assert model.predict([[("in", "-X-", "_"), ("Oslo", "NNP", "B-NP")]]) == [["O", "B-LOC"]]


def test_a_template_counts_every_column(run, train, write):
    Path("words.template").write_text("U0:%x[0,1]\nU1:%x[0,0]\nB\n")
    flags = "--template", "words.template", "--label-column", 2, "--keep-names"
    train(*flags, file=write("a.conll", NUMBERED))
    assert {"U0:Bergen", "U1:3"} <= {
        attribute for attribute, _ in lw.load("model.lw").state_features_
    }
    assert (
        "needs 4 columns"
        in run("predict", "model.lw", write("a.txt", "Bergen"), "--format", "text").error()
    )


@pytest.mark.parametrize("kind", TAGGERS)
def test_in_python_a_tagger_matches_the_tokens_of_files(run, sheet, kind):
    run(
        "train",
        kind,
        sheet("a.csv"),
        "-o",
        "model.lw",
        *CASES[kind][2],
        *["--structure", "chain"] * (kind in TAGGERS[1:4]),
    )
    first, swapped = (
        lw.read_corpus("a.csv"),
        lw.read_corpus(sheet("b.csv", "sentence,token,pos,lemma,label")),
    )
    missing = lw.read_corpus(sheet("c.csv", "sentence,token,pos,label"), has_labels=False)
    model, scores = lw.load("model.lw"), []
    for held_out in (first, swapped):
        model.fit(first.tokens, first.labels, dev=(held_out.tokens, held_out.labels))
        scores.append([record["dev_accuracy"] for record in model.history_])
    assert scores[0] == scores[1]
    assert model.predict(swapped.tokens) == model.predict(first.tokens)
    with pytest.raises(lw.InputError, match=r"c\.csv: there is no column 'lemma'"):
        model.predict(missing.tokens)


def test_in_python_a_file_is_read_like_another(run, sheet, write):
    first = lw.read_corpus(sheet("a.csv"))
    crf = lw.CRF().fit(first.tokens, first.labels)
    for like in (first, crf):
        assert lw.read_corpus(sheet("b.csv", "label,pos,token,lemma,sentence"), like=like) == first
    tagged = lw.read_corpus(write("a.conll", TAGGED))
    unlabelled = lw.read_corpus(write("new", "Quill B-PER\nmends O\n"), has_labels=False)
    with pytest.raises(lw.InputError, match="new: the last input column holds labels"):
        crf.fit(tagged.tokens, tagged.labels).predict(unlabelled.tokens)
    assert lw.read_corpus(write("new", "Quill NNP\n"), like=tagged).tokens == [[("Quill", "NNP")]]
    assert crf.fit([["a"]], [["O"]]).metadata_ == {}


def test_words_may_be_labels(run, train, write):
    file = write("a.conll", "kites kite\nsoar soar\nhigh high\n")
    train(file=file)
    lw.CRF().fit([["kites", "soar", "high"]], [["kite", "soar", "high"]]).save("plain.lw")
    for model in ("model.lw", "plain.lw"):
        assert run("predict", model, write("new", "soar\nhigh\n")) == (
            0,
            "soar soar\nhigh high\n",
            "",
        )
