"""The features of words and columns when there is no template."""

import re

from latticework.features.template import Template, parse_template
from latticework.features.views import VIEWS

# Each item is one attribute per token: views at relative positions, joined by slashes.
WORD_FEATURES = """
    lower[-2] lower[-1] lower[0] lower[1] lower[2] lower[-1]/lower[0] lower[0]/lower[1]
    shape[-2] shape[-1] shape[0] shape[1] shape[2]
    prefix1[0] prefix2[0] prefix3[0] prefix4[0] suffix1[0] suffix2[0] suffix3[0] suffix4[0]
"""

# These are repeated for each column after the word.
COLUMN_FEATURES = """
    column[-2] column[-1] column[0] column[1] column[2]
    column[-2]/column[-1] column[-1]/column[0] column[0]/column[1] column[1]/column[2]
    column[-2]/column[-1]/column[0] column[-1]/column[0]/column[1] column[0]/column[1]/column[2]
"""

_TERM = re.compile(r"(\w+)\[(-?\d)\]")


def default_template(n_columns: int) -> Template:
    lines = [_line(feature, 0) for feature in WORD_FEATURES.split()]
    for column in range(1, n_columns):
        lines += [_line(feature, column) for feature in COLUMN_FEATURES.split()]
    return parse_recipe("\n".join(["U:bias", *lines, "B"]))


def parse_recipe(text: str) -> Template:
    """A recipe is a template whose macros may name any view, as in %lower[-1,0]."""
    return parse_template(text, "the default features", ["x", *VIEWS])


def _line(feature: str, column: int) -> str:
    macros = [
        f"%x[{row},{column}]" if view == "column" else f"%{view}[{row},0]"
        for view, row in _TERM.findall(feature)
    ]
    return f"U:{feature.replace('column', f'column{column}')}={'/'.join(macros)}"
