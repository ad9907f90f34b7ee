import pytest

import latticework as lw
from latticework.data.pairs import are_spaced_symbols, read_pairs


def test_spaces_and_empty_strings_are_kept(file_with):
    path = file_with("\ufeffa b\t c\t\r\n\n\tx\ny\t")
    pairs = [pair[2:] for pair in read_pairs(path, "utf-8", True)]
    assert pairs == [("a b", " c"), (None, None), ("", "x"), ("y", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\nc d\n", "line 2: the row has no tab"),
        ("a\tb\tc\n", "line 1: the row has 3 columns"),
        ("Word\tIPA\n", "header"),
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
