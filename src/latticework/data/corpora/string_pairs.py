"""Pairs of strings: an input, a tab and an output on each line. An input may also stand alone.

A lexicon, such as CMUdict, has no tabs: each line is a word and its symbols, between spaces.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import category

from latticework.data.corpora.headings import heading
from latticework.data.io.output import StrPath
from latticework.data.io.text import BLANKS, read_lines, source_name
from latticework.errors import InputError

_HEADERS = (
    {"input", "source", "src", "word", "words", "graphemes", "spelling", "misspelling", "wrong"},
    {"output", "target", "tgt", "pronunciation", "phonemes", "phones", "ipa", "correct", "label"},
)
_MOST_SYMBOLS, _LONGEST_MEAN = 500, 2.6
_SAMPLE_LINES = 1000  # These decide whether a file is a lexicon.
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # as in route(2)
_COMMENT = re.compile(r"^(;;;|#\s).*|\s#.*", re.DOTALL)
_SEPARATOR = re.compile(r".[,;|:=]")
_PROBABILITY = re.compile(r"[01]\.\d+")


class StringPair(NamedTuple):
    line: int
    text: str  # the whole line
    input: str | None  # None on an empty line or a comment
    output: str | None
    is_entry: bool = False  # of a lexicon, whose outputs are symbols between spaces


def read_pairs(
    path: StrPath, encoding: str, needs_outputs: bool, is_lexicon: bool | None = None
) -> Iterator[StringPair]:
    """By default the first lines show whether it is a lexicon."""
    lines = read_lines(path, encoding)
    sample = list(islice(lines, _SAMPLE_LINES))
    if is_lexicon is None:
        is_lexicon = _looks_like_lexicon(sample)
    numbered, name = enumerate(chain(sample, lines), 1), source_name(path)
    is_first = True
    for pair in (_entries if is_lexicon else _rows)(numbered, name, needs_outputs):
        if is_first and pair.input is not None:
            if doubt := _doubt_about_first(pair, needs_outputs, sample):
                raise InputError(doubt, name, pair.line)
            is_first = False
        yield pair


def _rows(lines: Iterable[tuple[int, str]], name: str, needs_outputs: bool) -> Iterator[StringPair]:
    """Spaces belong to the strings."""
    previous = None
    for number, line in lines:
        if not line.strip(BLANKS):
            yield StringPair(number, line, None, None)
            continue
        first, *rest = line.rstrip("\r\n").split("\t")
        if any(rest[1:]):
            problem = f"the row has {1 + len(rest)} columns. Give an input and an output only"
            raise InputError(problem, name, number)
        if needs_outputs and not rest:
            problem = (
                "the row has no tab. Put one between the input and the output, "
                "or give --format lexicon if each row is a word and its symbols, between spaces"
            )
            raise InputError(problem, name, number)
        if _VARIANT.sub("", first) != previous:
            previous = first
        yield StringPair(number, line, previous, rest[0] if rest else None)


def _entries(
    lines: Iterable[tuple[int, str]], name: str, needs_outputs: bool
) -> Iterator[StringPair]:
    for number, line in lines:
        if not (fields := _fields(line)):
            yield StringPair(number, line, None, None)
            continue
        word, *symbols = fields
        if needs_outputs and not symbols:
            raise InputError("the word has no symbols. Add them, or delete the row", name, number)
        if symbols and _PROBABILITY.fullmatch(symbols[0]):
            problem = f"{symbols[0]} looks like a probability, not a symbol. Delete that column"
            raise InputError(problem, name, number)
        yield StringPair(
            number, line, _VARIANT.sub("", word), " ".join(symbols) or None, is_entry=True
        )


def _fields(line: str) -> list[str]:
    return _COMMENT.sub("", line).split()


def _looks_like_lexicon(sample: list[str]) -> bool:
    """A word that is itself a symbol, or holds a comma, shows pairs whose tab was replaced."""
    if any("\t" in line.strip(BLANKS) for line in sample):
        return False
    rows = list(filter(None, map(_fields, sample)))
    symbols = {symbol for row in rows for symbol in row[1:]}
    n_odd = sum(word in symbols or bool(_SEPARATOR.search(word)) for word, *_ in rows)
    return 2 * n_odd < len(rows) and are_spaced_symbols([" ".join(row[1:]) for row in rows])


def _doubt_about_first(pair: StringPair, needs_outputs: bool, sample: list[str]) -> str | None:
    if pair.input is None or pair.output is None:
        return None
    if heading(pair.input) in _HEADERS[0] and heading(pair.output) in _HEADERS[1]:
        return "this looks like a header row. Delete it: every row is a pair"
    if heading(pair.input) in _HEADERS[1] and heading(pair.output) in _HEADERS[0]:
        return "this looks like a header row. Delete it, and put the inputs in the first column"
    if needs_outputs and not pair.output:
        return "this looks like a title. Delete it, or move it down if its output really is empty"
    if pair.is_entry and _has_odd_words(pair.output, sample[pair.line :]):
        return "this looks like a title. Delete it, or move it down if it really is an entry"
    if all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in (pair.input, pair.output)):
        return "the cells are in quotes, which would be read as symbols. Save it without them"
    return None


def _has_odd_words(output: str, later: list[str]) -> bool:
    """Whether a piece of it is much longer than any symbol in the later lines."""
    lengths = [len(symbol) for line in later for symbol in _fields(line)[1:]]
    return bool(lengths) and max(map(len, output.split())) > max(lengths) + 2


def are_spaced_symbols(texts: Sequence[str]) -> bool:
    """Whether spaces separate symbols, as in "a tʃ e", and not words: they are short and few."""
    pieces = [piece for text in texts for piece in text.split()]
    if 2 * sum(" " in text.strip() for text in texts) <= len(texts):
        return False
    letters = sum(category(c) not in ("Mn", "Lm", "Sk") for c in "".join(pieces))
    return len(set(pieces)) <= _MOST_SYMBOLS and letters <= _LONGEST_MEAN * len(pieces)
