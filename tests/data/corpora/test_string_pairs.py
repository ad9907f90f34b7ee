import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import latticework as lw
from latticework.data.corpora.string_pairs import are_spaced_symbols, read_pairs


def test_spaces_and_empty_strings_are_kept(file_with):
    path = file_with("\ufeffa b\t c\t\r\n\n\tx\ny\t")
    pairs = [pair[2:4] for pair in read_pairs(path, "utf-8", True)]
    assert pairs == [("a b", " c"), (None, None), ("", "x"), ("y", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\nc d\n", "line 2: the row has no tab"),
        ("a\tb\tc\n", "line 1: the row has 3 columns"),
        ("Word\tIPA\n", "header"),
        ("IPA\tWord\n", "put the inputs in the first column"),
        ("My list\t\na\tb\n", "title"),
        ('"a"\t"b"\n', "in quotes"),
    ],
)
def test_a_fault_is_named(file_with, text, message):
    with pytest.raises(lw.InputError, match=message):
        list(read_pairs(file_with(text), "utf-8", True))


def test_phones_are_symbols_and_words_are_not():
    assert are_spaced_symbols(["t͡ʃ a", "AH0 B AE1 N", "o"])
    assert not are_spaced_symbols(["the quick ", "brown fox", "in a house"])


LEXICON = "bat B AE1 T\ntab T AE1 B\nroute R UW1 T\nroute(2) R AW1 T\ntam T AE1 M # a hat\n"
ENTRIES = [
    ("bat", "B AE1 T"),
    ("tab", "T AE1 B"),
    ("route", "R UW1 T"),
    ("route", "R AW1 T"),
    ("tam", "T AE1 M"),
]


def pairs_of(path, is_lexicon=None):
    rows = read_pairs(path, "utf-8", True, is_lexicon)
    return [(row.input, row.output) for row in rows if row.input is not None]


@pytest.mark.parametrize(
    "text",
    [
        LEXICON,
        ";;; # CMUdict\n;;;\n\n" + re.sub(r"(?m)^(\S+) ", r"\1  ", LEXICON).replace("(2)", "(1)"),
        "# a comment\n" + LEXICON.replace("\n", " \t\r\n"),
        LEXICON.replace("(2)", ""),
        re.sub(r"(?m)^(\S+) ", r"\1\t", LEXICON.replace(" # a hat", "")),
    ],
    ids=["cmudict", "cmudict-0.7b", "untidy", "kaldi", "tabs"],
)
def test_a_lexicon_is_read_in_each_layout(file_with, text):
    assert pairs_of(file_with(text)) == ENTRIES


def test_marks_that_belong_to_a_word_or_a_string_are_kept(file_with):
    words = "#HASH-MARK  HH AE1 SH\n;SEMI-COLON  S EH1 M\n(1)  W AH1 N\n"
    assert [word for word, _ in pairs_of(file_with(words))] == ["#HASH-MARK", ";SEMI-COLON", "(1)"]
    assert pairs_of(file_with("g\tx\nf(2)\tf # 2\n")) == [("g", "x"), ("f(2)", "f # 2")]


@pytest.mark.parametrize(
    ("text", "message", "mistake", "mended"),
    [
        ("word phones\n" + LEXICON, "line 1: .* header", "word phones\n", ""),
        ("My own lexicon\n" + LEXICON, "line 1: .* title", "My own lexicon\n", ""),
        (LEXICON + "cat\n", "line 6: the word has no symbols", "cat\n", ""),
        (re.sub(r"(?m)^(\S+) ", r"\1 1.0 ", LEXICON), "line 1: 1.0 looks like a prob", "1.0 ", ""),
        (LEXICON.replace("bat ", "bat\t"), "line 2: the row has no tab", "\t", " "),
    ],
    ids=["header", "title", "no-symbols", "probabilities", "one-tab"],
)
def test_a_faulty_lexicon_is_read_once_mended(file_with, text, message, mistake, mended):
    with pytest.raises(lw.InputError, match=message):
        pairs_of(file_with(text))
    assert pairs_of(file_with(text.replace(mistake, mended))) == ENTRIES


@pytest.mark.parametrize(
    "text", ["teh the\nadn and\n", "a t a t\nt a t a\n", "aba,a b a\n", "aba; a b a\n"]
)
def test_other_rows_without_tabs_are_no_lexicon(file_with, text):
    with pytest.raises(lw.InputError, match="line 1: the row has no tab"):
        pairs_of(file_with(text))


@given(
    st.lists(
        st.tuples(st.text("ab'é", min_size=1), st.lists(st.sampled_from(["AH0", "tʃ"]), min_size=1))
    )
)
def test_written_entries_are_read_back(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "entries.dict"
    expected = [(word, " ".join(symbols)) for word, symbols in entries]
    path.write_text("".join(f"{w}({i})  {s} # x\n" for i, (w, s) in enumerate(expected)), "utf-8")
    assert pairs_of(path, is_lexicon=True) == expected


@pytest.mark.parametrize(
    ("text", "remedy", "mended"),
    [
        ("a\tb\nc d\n", "Put one between", "a\tb\nc\td\n"),
        ("a\tb\t3\nc\td\t1\n", "an input and an output only", "a\tb\t\nc\td\t\n"),
        ("Word\tIPA\na\tb\nc\td\n", "Delete it", "a\tb\nc\td\n"),
        ('"a"\t"b"\n"c"\t"d"\n', "Save it without them", "a\tb\nc\td\n"),
    ],
)
def test_faulty_pairs_are_read_once_mended(file_with, text, remedy, mended):
    with pytest.raises(lw.InputError, match=remedy):
        pairs_of(file_with(text))
    assert pairs_of(file_with(mended)) == [("a", "b"), ("c", "d")]


def test_an_empty_output_is_read_once_it_is_moved_down(file_with):
    with pytest.raises(lw.InputError, match="move it down"):
        pairs_of(file_with("h\t\na\tb\n"))
    assert pairs_of(file_with("a\tb\nh\t\n")) == [("a", "b"), ("h", "")]
