"""Each refusal of a corpus reader gives advice. Following it must give the right corpus."""

import re

import pytest

import latticework as lw

EXPECTED = lw.Corpus([["Ada", "left", "Rome"]], [["B-PER", "O", "B-LOC"]])
CONLL = "Ada B-PER\nleft O\nRome B-LOC\n"
TABS = CONLL.replace(" ", "\t")
CONLLU = "".join(
    f"{i}\t{word}\t_\t{tag}\t_\t_\t{i - 1}\tdep\t_\t_\n"
    for i, (word, tag) in enumerate(map(str.split, CONLL.splitlines()), 1)
)
SHEET = "sentence,token,label\n1,Ada,B-PER\n1,left,O\n1,Rome,B-LOC\n"
JSON = '{"tokens": ["Ada", "left", "Rome"], "labels": ["B-PER", "O", "B-LOC"]}\n'
GOOD = {"conll": CONLL, "conllu": CONLLU, "csv": SHEET, "jsonl": JSON}


@pytest.mark.parametrize(
    ("name", "content", "advice", "options"),
    [
        ("a.txt", JSON, "--format jsonl", {"format": "jsonl"}),
        ("a.txt", CONLLU, "--format conllu", {"format": "conllu"}),
        ("a.txt", SHEET, "--format csv", {"format": "csv"}),
        ("a.txt", "word\ttag\n" + TABS, "--format csv", {"format": "csv"}),
        ("a.conllu", CONLL, "or give --format conll", {"format": "conll"}),
        ("a.arff", CONLL, "give --format", {"format": "conll"}),
        ("a.jsonl", JSON.replace("labels", "ner"), "--label-column", {"label_column": "ner"}),
        (
            "a.conllu",
            re.sub(r"\t(O|B-\w+)\t_", r"\t_\t\1", CONLLU),
            "another --label-column",
            {"label_column": "XPOS"},
        ),
    ],
)
def test_the_flag_that_is_advised_reads_the_file(file_with, name, content, advice, options):
    path = file_with(content, name)
    with pytest.raises(lw.InputError, match=advice):
        lw.read_corpus(path, has_labels=True)
    assert lw.read_corpus(path, has_labels=True, **options) == EXPECTED


@pytest.mark.parametrize(
    ("format", "good", "bad", "advice"),
    [
        ("conll", "Ada", "word tag\nAda", "Delete it$"),
        ("conll", "Ada", "Export report\n\nAda", "a title.*Delete it"),
        ("conll", " ", "/", "Separate them with a space or a tab"),
        ("conll", "left O", "left", "Give every row the same columns"),
        ("conllu", "\t", " ", "Separate them with tabs and write _ in an empty one$"),
        ("conllu", "2\tleft", "5\tleft", "Number the words from 1"),
        ("conllu", "\tleft\t", "\t\t", "FORM is empty"),
        ("csv", "sentence,token,label\n", "", "Name the columns in the first row"),
        ("csv", "1,left,O", "1,left,", "Fill it in"),
        ("csv", "left,O\n1,Rome,B-LOC", "left,O,1,Rome,B-LOC", "has 6 cells"),
        ("jsonl", "}", "", "Write one object on each line"),
        ("jsonl", '"O", ', "", "Give one for each token"),
        ("jsonl", '"O"', "0", "Use one of the two"),
        ("jsonl", '"left"', "7", "all strings"),
    ],
)
def test_the_edit_that_is_advised_mends_the_file(file_with, format, good, bad, advice):
    with pytest.raises(lw.InputError, match=advice):
        lw.read_corpus(file_with(GOOD[format].replace(good, bad)), format=format, has_labels=True)
    assert lw.read_corpus(file_with(GOOD[format]), format=format, has_labels=True) == EXPECTED


@pytest.mark.parametrize(
    ("name", "bad", "advice", "good", "options", "tokens", "labels"),
    [
        ("a.csv", "word,tag\n1,2,O\n", "in quotes", 'word,tag\n"1,2",O\n', {}, ["1,2"], ["O"]),
        ("a.csv", "word,tag\na,\n", '--unlabelled ""', None, {"unlabelled": ""}, ["a"], [None]),
        (
            "a.csv",
            "word,tag\n" + "a,O\n" * 201,
            "Add a column named sentence",
            "word,tag,sentence\n" + "a,O,1\n" * 201,
            {},
            ["a"] * 201,
            ["O"] * 201,
        ),
        (
            "a.csv",
            "text,tag\na b c,O\n",
            "row of its own",
            "text,tag\na,O\nb,O\n",
            {},
            ["a", "b"],
            ["O", "O"],
        ),
        ("a.xlsx", "", "Save it as CSV", "word,tag\na,O\n", {"format": "csv"}, ["a"], ["O"]),
        (
            "a.txt",
            "a,O\nb,O\nc,O\n",
            "--format csv, with a header row",
            "token,label\na,O\n",
            {"format": "csv"},
            ["a"],
            ["O"],
        ),
        (
            "a.txt",
            "X\ta=1\tb=2\tc\n",
            "--format crfsuite",
            None,
            {"format": "crfsuite"},
            [{"a=1": 1, "b=2": 1, "c": 1}],
            ["X"],
        ),
        (
            "a.jsonl",
            '{"tokens": ["a"], "labels": [""]}',
            "Write null",
            '{"tokens": ["a"], "labels": [null]}',
            {},
            ["a"],
            [None],
        ),
        (
            "a.jsonl",
            '{"tokens": [{"x": null, "y": 1}]}',
            "leave it out",
            '{"tokens": [{"y": 1}]}',
            {},
            [{"y": 1}],
            [None],
        ),
        (
            "a.jsonl",
            '{"tokens": [["a"]], "columns": []}',
            "Remove it",
            '{"tokens": [["a"]]}',
            {},
            [["a"]],
            [None],
        ),
    ],
    ids=lambda value: f"{value!s:.20}",
)
def test_other_advice(file_with, name, bad, advice, good, options, tokens, labels):
    with pytest.raises(lw.InputError, match=advice):
        lw.read_corpus(file_with(bad, name))
    assert lw.read_corpus(file_with(good or bad, name), **options) == lw.Corpus([tokens], [labels])


@pytest.mark.parametrize(
    ("bad", "advice", "good", "token"),
    [
        ("X a b\n", "Put one after the label", "X\ta\tb\n", {"a": 1, "b": 1}),
        ("X\tw=a:b\n", r"Write \\: for a colon", "X\tw=a\\:b\n", {"w=a:b": 1}),
    ],
)
def test_advice_on_crfsuites_format(file_with, bad, advice, good, token):
    with pytest.raises(lw.InputError, match=advice):
        lw.read_corpus(file_with(bad), format="crfsuite")
    assert lw.read_corpus(file_with(good), format="crfsuite") == lw.Corpus([[token]], [["X"]])
