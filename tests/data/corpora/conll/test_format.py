import random

import pytest

from latticework import Corpus, read_corpus
from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.columns import InputColumns
from latticework.data.corpora.conll.format import Conll
from latticework.errors import InputError

CLEAN = "He PRP B-NP\nruns VBZ B-VP\n\nGo VB B-VP\n"
EXPECTED = Corpus([[("He", "PRP"), ("runs", "VBZ")], [("Go", "VB")]], [["B-NP", "B-VP"], ["B-VP"]])
UNTIDY = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(" ", "\t"),
    "aligned columns": CLEAN.replace(" ", " \t  "),
    "padded lines": " " + CLEAN.replace("\n", " \t\n "),
    "stray blank lines": "\n\n" + CLEAN.replace("\n\n", "\n\n \n\n") + "\n\n\n",
    "no final newline": CLEAN.rstrip(),
    "document marker": "-DOCSTART- -X- -X- O\n\n" + CLEAN,
    "marker with no blank lines": "-DOCSTART-\n" + CLEAN.replace("\n\n", "\n-DOCSTART- O\n"),
    "marker at the end": CLEAN + "-DOCSTART-",
}


def annotated(path, with_confidences=False):
    conll = Conll(path, "utf-8", Layout())
    return "".join(
        conll.annotate(
            block,
            range(len(block.tokens)),
            [0.5] * len(block.tokens) if with_confidences else None,
        )
        for block in conll.read()
    )


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_give_the_clean_result(file_with, form):
    path = file_with(UNTIDY[form])
    assert read_corpus(path) == EXPECTED
    blocks = Conll(path, "utf-8", Layout()).read()
    assert "".join(block.text for block in blocks) == UNTIDY[form].removeprefix("\ufeff")


@pytest.mark.parametrize(
    "word",
    ["#", "#tag", ":", "a\u2028b", "\x85", "\xa0", "\u3000", "\x1c", "上", "-DOCSTART-s", '"'],
)
def test_odd_words_and_labels_survive(file_with, word):
    assert read_corpus(file_with(f"{word} O\nb {word}\n")) == Corpus([[word, "b"]], [["O", word]])
    assert read_corpus(file_with(f"a\n{word}\nb\n")).tokens == [["a", word, "b"]]


def test_another_label_column(file_with):
    for column in (1, -2, "1"):
        corpus = read_corpus(file_with(CLEAN), label_column=column)
        assert (corpus.tokens[1], corpus.labels[1]) == ([("Go", "B-VP")], ["VB"])
    with pytest.raises(InputError, match=r"line 1: .*from 0 to 2"):
        read_corpus(file_with(CLEAN), label_column=3)
    with pytest.raises(ValueError, match="a number from 0, not 'UPOS'"):
        read_corpus(file_with(CLEAN), label_column="UPOS")


def test_files_without_labels(file_with):
    assert read_corpus(file_with("a\nb\n")) == Corpus([["a", "b"]], [[None, None]])
    assert read_corpus(file_with("a DT\n"), has_labels=False) == Corpus([[("a", "DT")]], [[None]])
    with pytest.raises(InputError, match="line 2: the row has 1 column, but a token and a label"):
        read_corpus(file_with("\na\nb\n"), has_labels=True)


def test_a_marker_stands_for_no_label_only_on_request(file_with):
    path = file_with("? ?\nb O\n")
    assert read_corpus(path, unlabelled="?") == Corpus([["?", "b"]], [[None, "O"]])
    assert read_corpus(path).labels == [["?", "O"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "New York NNP B-NP\n", "line 5: the row has 4 columns, but line 1 has 3"),
        ("\n" + CLEAN + "\n\nb O\n", "line 8: the row has 2 columns, but line 2 has 3"),
        ("a O\n-DOCSTART-\nb O\nc\n", "line 4: the row has 1 column,"),
        ("a O\n# a remark\nb O\n", "line 2: .*Write a comment above its sentence"),
        ("a DT O\n\n# O\nb DT O\n", "line 3: the row has 2 columns"),
    ],
)
def test_a_ragged_row_names_its_line(file_with, content, message):
    with pytest.raises(InputError, match=rf"corpus\.conll, {message}"):
        read_corpus(file_with(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Word\tPOS\tTag\n" + CLEAN, "header row"),
        ('{"tokens": ["a"], "labels": ["O"]}\n', "--format jsonl"),
        ('[\n  {\n    "text": "a"\n  }\n]\n', "--format jsonl"),
        ("1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n", "--format conllu"),
        ("a, O\nb, O\nc, O\n", "spreadsheet"),
        ("a;O\nb;O\nc;O\n", "spreadsheet"),
        ('"a"\t"O"\n"b"\t"O"\n"c"\t"O"\n', "spreadsheet"),
    ],
)
def test_other_kinds_of_file_are_not_misread(file_with, content, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        read_corpus(file_with(content))


def test_a_known_number_of_input_columns_makes_the_label_optional(file_with):
    def first_token(content, has_labels):
        layout = Layout(label_column=0, has_labels=has_labels, like=InputColumns(2, range(2)))
        return next(Conll(file_with(content), "utf-8", layout).read()).tokens[0]

    assert first_token("O a DT\n", False) == first_token("a DT\n", False) == ("a", "DT")
    for content, has_labels in (("a\n", False), ("a b c d\n", False), ("a DT\n", True)):
        with pytest.raises(InputError, match=r"line 1: .*the model needs 2 input columns"):
            first_token(content, has_labels)


def test_annotation_keeps_lines_separators_and_endings(file_with):
    path = file_with("\n-DOCSTART- O\r\n\r\na\tO \r\nb   O\r\n-DOCSTART-\n\n\nc O")
    assert annotated(path) == (
        "\n-DOCSTART- O O\r\n\r\na\tO\t0 \r\nb   O 1\r\n-DOCSTART-\n\n\nc O 0"
    )
    path = file_with("-DOCSTART- O\na O\n")
    assert annotated(path, with_confidences=True) == "-DOCSTART- O O 1.0000\na O 0 0.5000\n"


def test_a_label_with_a_space_is_written_only_after_a_tab(file_with):
    def written(content):
        conll = Conll(file_with(content), "utf-8", Layout())
        return conll.annotate(next(conll.read()), ["B-first name"])

    with pytest.raises(ValueError, match=r"'B-first name' cannot be a CoNLL column.*tabs"):
        written("a O\n")
    assert written("a\tO\n") == "a\tO\tB-first name\n"
    assert written("a\n") == "a\tB-first name\n"


@pytest.mark.parametrize(
    ("content", "tokens", "labels"),
    [
        (
            "Xe buýt\tO\nđến\tO\nĐà Nẵng\tB-LOC\n",
            ["Xe buýt", "đến", "Đà Nẵng"],
            ["O", "O", "B-LOC"],
        ),
        ("a\tO\nbaker\tB-Job Title\n", ["a", "baker"], ["O", "B-Job Title"]),
        (" \tI-Job Title\n上\tO\r\n \tO\n", [" ", "上", " "], ["I-Job Title", "O", "O"]),
        ("He PRP\tB-NP\nruns VBZ\tB-VP\n", [("He", "PRP"), ("runs", "VBZ")], ["B-NP", "B-VP"]),
        ("a\nNew York\t\n", ["a", "New York"], [None, None]),
    ],
)
def test_tabs_set_off_cells_with_spaces(file_with, content, tokens, labels):
    assert read_corpus(file_with(content)) == Corpus([tokens], [labels])


def test_a_space_in_a_token_needs_tabs(file_with):
    with pytest.raises(InputError, match=r"line 2: .*with tabs after the cells"):
        read_corpus(file_with("in O\nNew York B-LOC\n"))
    assert read_corpus(file_with("in\tO\nNew York\tB-LOC\n")).tokens == [["in", "New York"]]


@pytest.mark.parametrize(
    "comment",
    [
        "# id a0\tdomain=en",
        "# sent_id = 1",
        "# text = # 1",
        "# newdoc",
        "# Source: news",
        "#id = 4",
        "# a remark",
        "#\thttp://a.de\t[2009]",
        "# the first one",
    ],
)
def test_comments_stand_above_a_sentence_and_a_hash_is_a_token(file_with, comment):
    content = f"{comment}\n\n{comment}\nMira _ _ 1\n# _ _ 0\n\n{comment}\n# _ _ 2\n#a _ _ 0\n"
    corpus = read_corpus(path := file_with(content))
    assert [[token[0] for token in tokens] for tokens in corpus.tokens] == [
        ["Mira", "#"],
        ["#", "#a"],
    ]
    assert corpus.labels == [["1", "0"], ["2", "0"]]
    assert annotated(path).splitlines()[:4] == [comment, "", comment, "Mira _ _ 1 0"]


def test_a_remark_among_the_tokens_becomes_a_comment_above_them(file_with):
    assert read_corpus(file_with("# note = a remark\na O\nb O\n")).tokens == [["a", "b"]]


NUMBERED = (
    "# text = Cape Town\n1\tCape\tB-LOC\t-\tann1\n2\tTown\tI-LOC\t-\tann1\n3\twakes\tO\t-\t-\n"
)
TAG_FIRST = "".join(f"{'NN' if i % 3 else 'VB'} w{i}\n" for i in range(300))


@pytest.mark.parametrize(
    ("content", "column", "label"),
    [("O\tfind\nB-Price\tcheap\n", 0, "O"), (NUMBERED, 2, "B-LOC"), (TAG_FIRST, 0, "VB")],
    ids=["span tags first", "numbered", "other tags first"],
)
def test_labels_that_are_not_last_are_noticed(file_with, content, column, label):
    path, last = file_with(content), content.splitlines()[-1].split()
    with pytest.raises(
        InputError, match=f"--label-column {column}, or --label-column {len(last) - 1}"
    ):
        read_corpus(path)
    assert read_corpus(path, label_column=column).labels[0][0] == label
    assert read_corpus(path, label_column=len(last) - 1).labels[0][-1] == last[-1]


def test_ignored_columns(file_with):
    path = file_with(NUMBERED)
    expected = Corpus([["Cape", "Town", "wakes"]], [["B-LOC", "I-LOC", "O"]])
    assert read_corpus(path, label_column=2, ignore=[0, "3", -1]) == expected
    assert read_corpus(path, ignore=[0, 3, 4]) == expected
    for ignore, message in (
        (2, "column 2 holds the labels"),
        (5, "from 0 to 4"),
        ([0, 1, 3, 4], "fewer"),
    ):
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            read_corpus(path, label_column=2, ignore=ignore)


@pytest.mark.parametrize("label_column", [None, 3])
def test_a_treebank_is_not_read_as_columns(file_with, label_column):
    rows = "1-2 Kites _ _ _ _ _ _ _ _\n1 Kite kite NOUN NN _ 0 root _ _\n2 s be AUX VB _ 1 cop _ _"
    path = file_with("# sent_id = 1\n" + rows.replace(" ", "\t"))
    with pytest.raises(InputError, match=r"line 2: this looks like CoNLL-U. Give --format conllu$"):
        read_corpus(path, label_column=label_column)
    assert read_corpus(path, format="conllu") == Corpus([["Kite", "s"]], [["NOUN", "AUX"]])


def test_random_files_give_their_cells(file_with):
    rng, words = random.Random(0), ["#", "a", "New York", " ", "#x", "é\u3000", "1", "="]
    for _ in range(200):
        sentences = [[("z", "NN", "O")]] + [
            [
                (rng.choice(words), rng.choice(["NN", "#"]), rng.choice(["O", "B-a b"]))
                for _ in range(3)
            ]
            for _ in range(3)
        ]
        above, ending = rng.choice(["", "# id = 1\n", "-DOCSTART-\n"]), rng.choice(["\n", "\r\n"])
        text = "\n".join(above + "".join("\t".join(r) + "\n" for r in rows) for rows in sentences)
        corpus = read_corpus(file_with(text.replace("\n", ending)))
        assert corpus.tokens == [[row[:2] for row in rows] for rows in sentences]
        assert corpus.labels == [[row[2] for row in rows] for rows in sentences]
