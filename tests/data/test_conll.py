import pytest

from latticework.data import Corpus, read_corpus
from latticework.data.blocks import Layout
from latticework.data.conll import Conll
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
        ("# a remark\na O\n", "line 2: .*Only CoNLL-U has comments"),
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
        ("# sent_id = 1\n", "--format conllu"),
        ("1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n", "--format conllu"),
        ("# Source: news\n" + CLEAN, "a comment"),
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
        layout = Layout(label_column=0, has_labels=has_labels, n_columns=2)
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


def test_a_label_with_a_space_is_not_written(file_with):
    conll = Conll(file_with("a O\n"), "utf-8", Layout())
    with pytest.raises(ValueError, match="'B-first name' cannot be a CoNLL column"):
        conll.annotate(next(conll.read()), ["B-first name"])
