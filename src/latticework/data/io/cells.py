"""The cells of a CSV file: finding their separator, and writing them safely for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

SEPARATORS = "\t;,"  # in order of precedence

# A signed number is no formula, and neither is a tag such as -LRB-, which ends in an operator.
_FORMULA = re.compile(r"\s*([=@]|[-+](?!([\d.,]+([eE][-+]?\d+)?|\w*[-+])\Z)).", re.DOTALL)


def guess_separator(line: str, default: str, *, by_count: bool = False) -> str:
    """The first of the separators that the line has outside quotes, or the commonest of them.

    Counting suits a row of words only: among numbers, decimal commas can outnumber the separator.
    """
    unquoted = re.sub(r'"[^"]*"', "", line)
    found = [separator for separator in SEPARATORS if separator in unquoted] or [default]
    return max(found, key=unquoted.count) if by_count else found[0]


def as_spreadsheet_text(value: Any) -> str:
    """A spreadsheet would run a cell such as =A1 as a formula. An apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else str(value)


def from_spreadsheet_text(cell: str) -> str:
    """The cell without the apostrophe that `as_spreadsheet_text` gives a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def with_cells(line: str, values: Iterable[Any], separator: str) -> str:
    """The line with more cells before its ending."""
    content, added = line.rstrip("\r\n"), io.StringIO()
    csv.writer(added, delimiter=separator).writerow(map(as_spreadsheet_text, values))
    return separator.join([content, added.getvalue().removesuffix("\r\n")]) + line[len(content) :]
