"""CSV: a row for each example, separated by commas, semicolons or tabs."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from latticework.data.cells import SEPARATORS, with_cells
from latticework.data.grid import SKIPPED, Codes, Column, Grid
from latticework.data.output import StrPath
from latticework.data.roles import Roles, assign_roles, find_column
from latticework.data.schema import MISSING, Request, Table, is_number
from latticework.data.text import source_name
from latticework.data.transcript import Transcript
from latticework.errors import InputError

_SAMPLE_ROWS = 1000  # These decide what each column holds.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')  # Excel's own way to name it.
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_NO_CATEGORY = MISSING | {"na", "n/a", "nan", "null", "inf", "-inf"}


class Csv:
    def __init__(self, path: StrPath, encoding: str, request: Request) -> None:
        self._name, self._request = source_name(path), request
        self._text = Transcript(path, encoding, request.keep_text)
        number, first = next(((n, line) for n, line in self._text if line.strip()), (0, ""))
        named = _SEPARATOR_LINE.fullmatch(first)
        unquoted = re.sub(r'"[^"]*"', "", first)
        self._separator = named[1] if named else next((s for s in SEPARATORS if s in unquoted), ",")
        lines = chain([] if named else [first], (line for _, line in self._text))
        self._rows = self._parse(lines, number if named else number - 1)
        self._read_start()

    def read(self, n_rows: int | None = None) -> Table:
        self._grid.clear()
        self._ends = []  # the last line of each row
        for first, last, cells in islice(self._rows, n_rows):
            self._grid.add(first, cells)
            self._ends.append(last)
        return self._grid.table(self._request)

    def annotate(self, predicted: list[Any], confidences: list[float] | None = None) -> str:
        """Add the column `predicted`, or one for each of several labels, and `confidence`."""
        names, added = ["predicted"], [[label] for label in predicted]
        if self._roles.multilabel:
            names, added = [f"predicted {name}" for name in self._roles.outputs], predicted
        if confidences is not None:
            names.append("confidence")
            added = [[*row, round(p, 4)] for row, p in zip(added, confidences, strict=True)]
        if taken := set(names) & set(self._roles.columns):
            raise InputError(f"it has a column {min(taken)!r} already. Rename it", self._name)
        text, rows = self._text.kept, dict(zip(self._ends, added, strict=True))
        if self._header_end in text:
            rows[self._header_end] = names
        for last, cells in rows.items():
            text[last] = with_cells(text[last], map(self._spelled, cells), self._separator)
        return self._text.take(max(self._ends, default=None))

    def _read_start(self) -> None:
        sample = list(islice(self._rows, _SAMPLE_ROWS))
        if not sample:
            raise InputError("there are no rows in it", self._name)
        cells = [cells for _, _, cells in sample]
        self._decimal_comma = self._separator != "," and _has_decimal_commas(cells)
        try:
            self._roles = self._assign_roles(cells)
            columns = list(self._columns(cells[self._roles.has_header :]))
        except InputError:
            raise
        except ValueError as error:
            raise InputError(str(error), self._name, sample[0][0]) from None
        self._grid = Grid(self._name, self._roles, columns)
        self._header_end = sample[0][1] if self._roles.has_header else 0
        self._rows = chain(sample[self._roles.has_header :], self._rows)

    def _parse(self, lines: Iterator[str], skipped: int) -> Iterator[tuple[int, int, list[str]]]:
        """The first line, the last line and the cells of each row that is not empty."""
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        first = skipped + 1
        try:
            for cells in reader:
                last = skipped + reader.line_num
                if any(map(str.strip, cells)):
                    yield first, last, cells
                first = last + 1
        except csv.Error as error:
            problem = (
                f"the row is not CSV ({error}). Close each quote, and double one inside a cell"
            )
            raise InputError(problem, self._name, first) from None

    def _assign_roles(self, rows: list[list[str]]) -> Roles:
        first = [cell.strip() for cell in rows[0]]
        if len(rows) > 1 and sum(map(bool, first)) == 1 and sum(map(bool, rows[1])) > 2:
            raise ValueError(
                "this looks like a title or a comment. Delete what is above the header"
            )
        has_header = self._request.header
        if has_header is None:
            has_header = self._is_header(first, [row for row in rows[1:] if len(row) == len(first)])
        names = first if has_header else [str(j) if cell else "" for j, cell in enumerate(first)]
        for j, name in enumerate(names):
            # pandas and R write row names under an empty heading, in the first column only.
            is_filled = any(row[j : j + 1] not in ([], [""]) for row in rows) if not name else True
            if not name and is_filled and not (has_header and j == 0):
                names[j] = f"column {j}" if has_header else str(j)
        return assign_roles(names, has_header, self._request, self._name)

    def _is_header(self, first: list[str], rows: list[list[str]]) -> bool:
        like = self._request.like
        if like is not None and like.has_header and set(like.inputs) <= set(first):
            return True
        numeric = [is_number(self._pointed(cell)) for cell in first]
        words = [j for j, cell in enumerate(first) if not numeric[j] and cell not in MISSING]
        if rows and any(is_number(self._pointed(rows[0][j])) for j in words):
            return True
        if like is not None and like.columns is not None and not like.has_header:
            return False
        recur = all(any(row[j].strip() == first[j] for row in rows) for j in words)
        if not any(numeric):
            return not recur
        numbers = [cell for cell, is_one in zip(first, numeric, strict=True) if is_one]
        counts_up = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
        if counts_up or (not recur and len(rows) > 20 and all(map(str.isdigit, numbers))):
            raise ValueError("this row may be names or data. Give --header or --no-header")
        return False

    def _columns(self, rows: list[list[str]]) -> Iterator[Column]:
        request, roles = self._request, self._roles
        inputs, outputs = set(roles.inputs), set(roles.outputs)
        categorical = {find_column(column, roles.columns) for column in request.categorical}
        if request.like is not None:
            categorical = set(request.like.categories or ())
        for j, name in enumerate(roles.columns):
            cells = (row[j] for row in rows if j < len(row))
            if name in outputs:
                codes = Codes()
                pointed = Column(lambda cell, c=codes: c[self._pointed(cell)], codes)  # type: ignore[misc]
                yield pointed if self._decimal_comma else Column.coded(codes)
            elif name not in inputs:
                yield SKIPPED
            elif name in categorical or (request.like is None and _are_categories(cells)):
                yield Column.coded(Codes())
            else:
                yield Column(_with_decimal_comma if self._decimal_comma else float)

    def _pointed(self, cell: str) -> str:
        is_decimal = self._separator != "," and _DECIMAL_COMMA.fullmatch(cell)
        return cell.replace(",", ".") if is_decimal else cell

    def _spelled(self, value: Any) -> Any:
        is_decimal = self._decimal_comma and isinstance(value, float)
        return str(value).replace(".", ",") if is_decimal else value


def _has_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether some number can be read in no other way: 1,234 alone might be a thousand."""
    cells = (cell for row in rows for cell in row if "," in cell)
    return any(_DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)


def _with_decimal_comma(cell: str) -> float:
    if "." in cell:  # Beside decimal commas, a point separates thousands.
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def _are_categories(cells: Iterator[str]) -> bool:
    """Words with no digit. Anything else may be a number that is badly written, or a date."""
    has_word = False
    for cell in cells:
        if any(map(str.isdigit, cell)):
            return False
        has_word = has_word or cell.strip().lower() not in _NO_CATEGORY
    return has_word
