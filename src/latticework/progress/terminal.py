"""Users' text, made safe to show."""

import re
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

# Control codes, marks that reorder or break a line, and halves of characters.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, keep: str = "") -> str:
    """The text with each control character, but those in `keep`, written as its escape."""
    return _UNSAFE.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], str(text))


def text_table(rows: Sequence[Sequence[object]], align: str) -> str:
    """Rows as aligned text. `align` has < or > for each column."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        space = " " * (width - _width(cell))
        return cell + space if side == "<" else space + cell

    return "\n".join("  ".join(map(padded, row, align, widths)).rstrip() for row in cells)


def _width(text: str) -> int:
    return sum(0 if combining(c) else 1 + (east_asian_width(c) in "WF") for c in text)
