"""How the lines of a CoNLL file fall into cells, and which lines are comments."""

import re
from collections.abc import Sequence

from latticework.data.io.text import BLANKS

_FIELD = re.compile(r"[^ \t\r\n]+")
_NAMED_COMMENT = re.compile(r"# *[\w.-]+ *= |# \w+: |# new(doc|par)\b")


def at_blanks(row: str) -> list[str]:
    # Bare `split` is faster, but would also cut at white space beyond ASCII.
    return row.split() if row.isprintable() else _FIELD.findall(row)


def at_tabs(row: str) -> list[str]:
    """A cell may hold spaces, or be one space. A row without a tab is cut at its spaces."""
    if "\t" not in row or " " not in row:
        return at_blanks(row)
    cells = (cell if cell == " " else cell.strip(BLANKS) for cell in row.rstrip(BLANKS).split("\t"))
    return list(filter(None, cells))


class RowSplitter:
    """Infers the number of columns from a file's first sentences, each given as its lines."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        sure = [row for lines in sentences for row in lines[_count_hashes(lines) :]]
        sure = sure or [
            row for lines in sentences for row in lines if not _NAMED_COMMENT.match(row)
        ]
        # Tabs decide the width only if more rows then agree on it.
        widths = [[len(split(row)) for row in sure] or [0] for split in (at_blanks, at_tabs)]
        self.width = max(widths, key=lambda each: each.count(each[0]))[0]
        rows = [cells for row in sure if len(cells := self.cells(row)) == self.width]
        self._seconds = {cell for cells in rows for cell in cells[1:2]}
        self._lasts = {cells[-1] for cells in rows}

    def cells(self, row: str) -> list[str]:
        """A ragged row is cut at its tabs, if it has any."""
        cells = at_tabs(row)
        if len(cells) != self.width and len(others := at_blanks(row)) == self.width:
            return others
        return cells

    def count_comments(self, lines: Sequence[str]) -> int:
        """Comments stand above a sentence."""
        return next((i for i, row in enumerate(lines) if not self._is_comment(row)), len(lines))

    def _is_comment(self, row: str) -> bool:
        """A bare "#" is also a token, so a comment must be unlike the rows."""
        if not row.startswith("#"):
            return False
        if _NAMED_COMMENT.match(row):
            return True
        first, *rest = at_blanks(row)
        if first != "#" or not rest or rest[-1] in self._lasts:
            return False
        is_prose = len(rest) > 1 and rest[0].islower() and rest[0] not in self._seconds
        return is_prose or len(self.cells(row)) != self.width


def _count_hashes(lines: Sequence[str]) -> int:
    return next((i for i, row in enumerate(lines) if not row.startswith("#")), len(lines))
