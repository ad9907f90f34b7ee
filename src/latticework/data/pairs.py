"""Pairs of strings: an input, a tab and an output on each line. An input may also stand alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import category

from latticework.data.headings import heading
from latticework.data.output import StrPath
from latticework.data.text import BLANKS, read_lines, source_name
from latticework.errors import InputError

_HEADERS = (
    {"input", "source", "src", "word", "words", "graphemes", "spelling", "misspelling", "wrong"},
    {"output", "target", "tgt", "pronunciation", "phonemes", "phones", "ipa", "correct", "label"},
)
_MOST_SYMBOLS, _LONGEST_MEAN = 500, 2.6


class Pair(NamedTuple):
    line: int
    text: str  # the whole line
    input: str | None  # None on an empty line
    output: str | None


def read_pairs(path: StrPath, encoding: str, needs_outputs: bool) -> Iterator[Pair]:
    """Spaces belong to the strings."""
    name, is_first = source_name(path), True
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip(BLANKS):
            yield Pair(number, line, None, None)
            continue
        first, *rest = line.rstrip("\r\n").split("\t")
        if any(rest[1:]):
            problem = f"the row has {1 + len(rest)} columns. Give an input and an output only"
            raise InputError(problem, name, number)
        if needs_outputs and not rest:
            problem = "the row has no tab. Put one between the input and the output"
            raise InputError(problem, name, number)
        if is_first and rest and (doubt := _doubt_about_first(first, rest[0], needs_outputs)):
            raise InputError(doubt, name, number)
        is_first = False
        yield Pair(number, line, first, rest[0] if rest else None)


def _doubt_about_first(first: str, second: str, needs_outputs: bool) -> str | None:
    if heading(first) in _HEADERS[0] and heading(second) in _HEADERS[1]:
        return "this looks like a header row. Delete it: every row is a pair"
    if needs_outputs and not second:
        return "this looks like a title. Delete it, or move it down if its output really is empty"
    if all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in (first, second)):
        return "the cells are in quotes, which would be read as symbols. Save it without them"
    return None


def are_spaced_symbols(texts: Sequence[str]) -> bool:
    """Whether spaces separate symbols, as in "a tʃ e", and not words: they are short and few."""
    pieces = [piece for text in texts for piece in text.split()]
    if 2 * sum(" " in text.strip() for text in texts) <= len(texts):
        return False
    letters = sum(category(c) not in ("Mn", "Lm", "Sk") for c in "".join(pieces))
    return len(set(pieces)) <= _MOST_SYMBOLS and letters <= _LONGEST_MEAN * len(pieces)
