"""Numbers as spreadsheets write them, with a decimal point or comma and grouped thousands."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from latticework.data.tables.grid import CellError
from latticework.data.tables.schema import is_number

MARKS = {"point": ".", "comma": ","}

_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"\s*[-+]?((\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?\s*"
    )
    for mark, other in _OTHER.items()
}


def possible_marks(cell: str) -> list[str]:
    """The decimal marks under which this is a number, if it has a mark. 1.234 has both."""
    if "." not in cell and "," not in cell:
        return []
    return [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]


def is_figure(cell: str) -> bool:
    """Whether it is a number under either mark."""
    return (is_number(cell) and not math.isnan(float(cell))) or bool(possible_marks(cell))


def shown_mark(cells: Iterable[str]) -> str | None:
    """The mark of most of the numbers that can be read in only one way."""
    votes = Counter(marks[0] for marks in map(possible_marks, cells) if len(marks) == 1)
    return votes.most_common(1)[0][0] if votes else None


def plain(mark: str | None, cell: str) -> str:
    """A number as `float` takes it. Any other cell stays as it is."""
    marks = possible_marks(cell)
    if mark is None and len(marks) == 2:
        raise CellError(
            "whose mark may be decimal or may group thousands. Give --decimal point or "
            "--decimal comma, for the file's decimal mark"
        )
    for own in marks:
        if mark in (None, own):
            return cell.replace(_OTHER[own], "").replace(own, ".")
    return cell


def number(mark: str | None, cell: str) -> float:
    if mark == "," and "." in cell and mark not in possible_marks(cell):
        raise CellError("but the file's decimal mark is a comma. Correct it")
    return float(plain(mark, cell))
