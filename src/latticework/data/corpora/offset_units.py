"""Whether a file's offsets count characters or UTF-16 units, of which an emoji takes two."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from latticework.data.corpora.tokenising import token_offsets

CHARACTERS, UTF16 = UNITS = "characters", "utf-16"

_WIDE = re.compile("[\U00010000-\U0010ffff]")
_SPACING = re.compile(r"\s|\\n")  # Label Studio spells a line break in a span's text as \n.


class TextSpan(NamedTuple):
    start: int
    end: int  # exclusive
    label: str
    text: str | None = None  # what the file says that it covers


def in_characters(text: str, spans: Iterable[TextSpan], unit: str) -> list[TextSpan]:
    """A span that leaves the text, or covers other words than it says, is a ValueError."""
    place = _to_characters(text) if unit == UTF16 else int
    found = []
    for span in spans:
        start, end, name = place(span.start), place(span.end), f"the span {span.start}-{span.end}"
        if not 0 <= start < end <= len(text):
            raise ValueError(
                f"{name} is empty, or leaves a text of {len(text)} characters. "
                "Count from 0, with the end after the last character"
            )
        covered = text[start:end]
        if span.text is not None and _SPACING.sub("", span.text) != _SPACING.sub("", covered):
            raise ValueError(
                f"{name} covers {covered!r:.40}, but its text is {span.text!r:.40}. "
                "Correct its offsets: the text may have been edited since it was labelled"
            )
        found.append(span._replace(start=start, end=end))
    return found


def in_unit(text: str, offset: int, unit: str | None) -> int:
    return offset + len(_WIDE.findall(text, 0, offset)) if unit == UTF16 else offset


def depends_on_unit(text: str, spans: Sequence[TextSpan]) -> bool:
    wide = _WIDE.search(text)
    return wide is not None and any(span.end > wide.start() for span in spans)


def choose_unit(texts: Sequence[tuple[str, Sequence[TextSpan]]], usual: str | None) -> str | None:
    """The unit of all the texts, or None if nothing tells. `usual` is that of the file's tool.

    Spans that cannot be right rule a unit out. Then one wins if it puts clearly fewer spans off
    the edges of tokens.
    """
    faults, misses = dict.fromkeys(UNITS, 0), dict.fromkeys(UNITS, 0)
    for text, spans in texts:
        offsets = token_offsets(text)
        starts, ends = {start for start, _ in offsets}, {end for _, end in offsets}
        for unit in UNITS:
            try:
                placed = in_characters(text, spans, unit)
            except ValueError:
                faults[unit] += 1
                continue
            misses[unit] += sum(s.start not in starts or s.end not in ends for s in placed)
    if any(faults.values()):
        return min(UNITS, key=faults.__getitem__)
    for unit, other in (UNITS, UNITS[::-1]):
        if 2 * misses[unit] + (other == usual) < misses[other]:
            return unit
    return usual


def _to_characters(text: str) -> Callable[[int], int]:
    firsts = [wide.start() + n for n, wide in enumerate(_WIDE.finditer(text))]

    def place(offset: int) -> int:
        n_before = bisect_left(firsts, offset)
        if n_before and firsts[n_before - 1] == offset - 1:
            raise ValueError(f"the offset {offset} lies inside a character. Correct it")
        return offset - n_before

    return place
