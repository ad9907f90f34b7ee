"""Rows that each stand for a few tokens, such as an arc's head and dependent, or a span's ends."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Ints
from latticework.features.template import Template

# In a recipe, column c of anchor a has the number (a + 1) * STRIDE + c. The facts come below those.
STRIDE = 10_000

_TERM = re.compile(r"(\w+)\.([a-z]+\d?|column\d+)\[(-?\d)\]")


class AnchoredRows(NamedTuple):
    sequences: list[Any]  # of tokens. They are read only if the recipe asks for their columns
    offsets: Ints  # int64 (sequences + 1,): each sequence's first row
    anchors: Ints  # (anchors, rows): a token, counted through all sequences
    # What else a row has, such as its length: a code for each row, and the codes' strings.
    facts: Sequence[tuple[Ints, list[str]]] = ()

    def take(self, rows: Ints) -> "AnchoredRows":
        """`rows` must be in rising order."""
        facts = [(codes[rows], strings) for codes, strings in self.facts]
        offsets = np.searchsorted(rows, self.offsets)
        return AnchoredRows(self.sequences, offsets, self.anchors[:, rows], facts)


def anchored_recipe(features: str, anchors: Sequence[str], facts: Sequence[str], word: int) -> str:
    """The recipe for features such as `head.lower[0]/dependent.column1[-1]/distance`.

    Spaces separate the features, and slashes join terms. A term is a fact's name, `bias`, or an
    anchor with a view of the column `word`, or with another column, at a relative position.
    """

    def macro(term: str) -> str:
        if not (found := _TERM.fullmatch(term)):
            return "" if term == "bias" else f"%x[0,{facts.index(term)}]"
        first, view = (anchors.index(found[1]) + 1) * STRIDE, found[2]
        if view.startswith("column"):
            return f"%x[{found[3]},{first + int(view.removeprefix('column'))}]"
        return f"%{view}[{found[3]},{first + word}]"

    lines = (f"U:{each}={'/'.join(map(macro, each.split('/')))}" for each in features.split())
    return "\n".join(lines)


def pair_recipe(template: Template) -> str | None:
    """The recipe for a template's B lines with macros, on rows that have one token as anchor."""
    lines = []
    for line in template.pair_lines:
        macros = [f"%{view}[{row},{STRIDE + column}]" for view, row, column in line.macros]
        lines.append("".join(map(str.__add__, line.literals, [*macros, ""])))
    return "\n".join(lines) or None
