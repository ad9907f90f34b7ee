"""The features of words and columns when there is no template."""

import re
from collections.abc import Sequence

from latticework.features.template import Template, parse_template

# Each item is one attribute per token: views at relative positions, joined by slashes. A range
# gives an attribute for each position in it, all under one name: a bag of words.
WORD_FEATURES = """
    word[0] lower[0] pattern[0] length[0]
    prefix1[0] prefix2[0] prefix3[0] prefix4[0] prefix5[0] prefix6[0]
    suffix1[0] suffix2[0] suffix3[0] suffix4[0] suffix5[0] suffix6[0]
    prefix3[0]/shape[0] suffix2[0]/shape[0] suffix3[0]/shape[0]
    word[-1] lower[-1] lower[1] lower[-4..-1]
    lower[-2]/lower[-1] lower[-1]/lower[0] lower[0]/lower[1] lower[1]/lower[2]
    shape[-2] shape[-1] shape[0] shape[1] shape[2] shape[-1]/shape[0]/shape[1]
    lower[-1]/shape[0] shape[0]/lower[1] shape[-1]/lower[0] lower[0]/shape[1]
"""

# For tags that describe a word's form. They have hundreds of components, on which the features of
# a wider context overfit.
FORM_FEATURES = """
    word[0] lower[0] pattern[0] shape[0]
    prefix1[0] prefix2[0] prefix3[0] prefix4[0] prefix5[0] prefix6[0]
    suffix1[0] suffix2[0] suffix3[0] suffix4[0] suffix5[0] suffix6[0]
    suffix2[0]/shape[0] suffix3[0]/shape[0] shape[-1]/shape[0]
    lower[-1] lower[1] lower[-1]/lower[0] lower[0]/lower[1] suffix2[-1] suffix2[1]
"""

# These are repeated for each column after the word.
COLUMN_FEATURES = """
    column[-2] column[-1] column[0] column[1] column[2]
    column[-2]/column[-1] column[-1]/column[0] column[0]/column[1] column[1]/column[2]
    column[-2]/column[-1]/column[0] column[-1]/column[0]/column[1] column[0]/column[1]/column[2]
    column[-1]/lower[0] lower[0]/column[0] lower[0]/column[1] lower[-1]/column[0] column[0]/lower[1]
"""

_TERM = re.compile(r"(\w+)\[(-?\d)\]")
_WINDOW = re.compile(r"(\w+)\[(-?\d)\.\.(-?\d)\]")


def default_template(columns: Sequence[int], word_features: str | None = None) -> Template:
    """The first of these columns is the word."""
    word, *others = columns
    features = [(feature, word) for feature in (word_features or WORD_FEATURES).split()]
    features += [(feature, i) for i in others for feature in COLUMN_FEATURES.split()]
    lines = [line for feature, column in features for line in _lines(feature, word, column)]
    return parse_recipe("\n".join(["U:bias", *lines, "B"]))


def parse_recipe(text: str) -> Template:
    """A recipe is a template that the library wrote."""
    parsed = parse_template(text, "the default features")
    # A block of pairs has a recipe of its own, in which B lines give its rows' attributes.
    return parsed._replace(lines=[*parsed.lines, *parsed.pair_lines], pair_lines=())


def _lines(feature: str, word: int, column: int) -> list[str]:
    name = feature.replace("column", f"column{column}")
    if window := _WINDOW.fullmatch(feature):
        rows = range(int(window[2]), int(window[3]) + 1)
        return [f"U:{name}={_macro(window[1], row, word, column)}" for row in rows]
    macros = [_macro(view, int(row), word, column) for view, row in _TERM.findall(feature)]
    return [f"U:{name}={'/'.join(macros)}"]


def _macro(view: str, row: int, word: int, column: int) -> str:
    return f"%x[{row},{column}]" if view == "column" else f"%{view}[{row},{word}]"
