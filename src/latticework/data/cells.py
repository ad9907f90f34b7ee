"""Writing cells that a spreadsheet will open."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

SEPARATORS = "\t;,"

_FORMULA = re.compile(r"[=@].|[-+].*[(|!]", re.DOTALL)


def as_spreadsheet_text(value: Any) -> str:
    """A spreadsheet would run a cell such as =A1 as a formula. An apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else str(value)


def with_cells(line: str, values: Iterable[Any], separator: str) -> str:
    """The line with more cells before its ending."""
    content, added = line.rstrip("\r\n"), io.StringIO()
    csv.writer(added, delimiter=separator).writerow(map(as_spreadsheet_text, values))
    return separator.join([content, added.getvalue().removesuffix("\r\n")]) + line[len(content) :]
