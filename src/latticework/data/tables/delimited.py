"""CSV: a row for each example, separated by commas, semicolons or tabs."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from latticework.data.io.cells import SEPARATORS, guess_separator, with_cells
from latticework.data.io.output import StrPath
from latticework.data.tables.decimals import (
    MARKS,
    is_figure,
    number,
    plain,
    possible_marks,
    shown_mark,
)
from latticework.data.tables.grid import SKIPPED, CellParser, Codes, Grid
from latticework.data.tables.header_row import is_header
from latticework.data.tables.roles import Roles, assign_roles, categorical_columns
from latticework.data.tables.schema import MISSING, NOT_AVAILABLE, Request, Table, TableReader
from latticework.errors import InputError, faults_in
from latticework.settings import check_choice

_SAMPLE_ROWS = 1000  # These decide what each column holds.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')  # Excel's own way to name it.
_NO_CATEGORY = MISSING | {"na", "n/a", "nan", "null", "inf", "-inf"}


class Csv(TableReader):
    def __init__(self, path: StrPath, encoding: str, request: Request) -> None:
        super().__init__(path, encoding, request)
        start, first = next(((n, line) for n, line in self._text if line.strip()), (0, ""))
        named = _SEPARATOR_LINE.fullmatch(first)
        self._separator = named[1] if named else guess_separator(first, ",")
        lines = chain([] if named else [first], (line for _, line in self._text))
        self._rows = self._parse(lines, start if named else start - 1)
        self._read_start()

    def read(self, n_rows: int | None = None) -> Table:
        self._grid.clear()
        self._ends = []  # the last line of each row
        for first, last, cells in islice(self._rows, n_rows):
            self._grid.add(first, cells)
            self._ends.append(last)
        table = self._grid.table(self._request)
        mark = None if self._separator == "," else self._mark
        return replace(table, _schema=table._schema._replace(decimal=mark))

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
        with faults_in(self._name, sample[0][0]):
            self._roles = roles = self._assign_roles(cells)
            rows = [row for row in cells[roles.has_header :] if len(row) == len(roles.columns)]
            samples = {name: [row[j] for row in rows] for j, name in enumerate(roles.columns)}
            categorical = categorical_columns(self._request, roles)
        if self._request.like is None:
            categorical |= {name for name in roles.inputs if _are_categories(samples[name])}
        numeric = [*roles.inputs, *(roles.outputs if self._request.target != "class" else ())]
        self._mark = self._decimal_mark(
            [cell for name in numeric if name not in categorical for cell in samples.get(name, ())]
        )
        columns = list(self._columns(samples, categorical))
        self._grid = Grid(self._name, roles, columns, categorical)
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
        if sum(map(bool, first)) == 1 and any(_is_wider(row, first) for row in rows[1:20]):
            raise ValueError(
                "this looks like a title or a comment. Delete what is above the header"
            )
        has_header = self._request.header
        if has_header is None:
            below = [row for row in rows[1:] if len(row) == len(first)]
            has_header = is_header(first, below, self._request.like)
        names = first if has_header else [str(j) if cell else "" for j, cell in enumerate(first)]
        for j, name in enumerate(names):
            # pandas and R write row names under an empty heading, in the first column only.
            is_filled = any(row[j : j + 1] not in ([], [""]) for row in rows) if not name else True
            if not name and is_filled and not (has_header and j == 0):
                names[j] = f"column {j}" if has_header else str(j)
        return assign_roles(names, has_header, self._request, self._name)

    def _decimal_mark(self, cells: list[str]) -> str | None:
        """None leaves each number to speak for itself, and refuses one such as 1.234."""
        request = self._request
        if request.decimal is not None:
            return MARKS[check_choice("decimal", request.decimal, MARKS)]
        if mark := shown_mark(cells):
            return mark
        if self._separator == ",":
            return None if any("," in cell for cell in cells) else "."
        return None if request.like is None else request.like.decimal

    def _columns(
        self, samples: dict[str, list[str]], categorical: set[str]
    ) -> Iterator[CellParser]:
        request, mark = self._request, self._mark
        inputs, outputs = set(self._roles.inputs), set(self._roles.outputs)
        for name in self._roles.columns:
            if name not in inputs and (name not in outputs or request.has_labels is False):
                yield SKIPPED
            elif name in outputs:
                yield self._label_column(samples[name], name in categorical)
            elif name in categorical:
                yield CellParser.coded(Codes())
            elif mark == "." and not any("," in cell for cell in samples[name]):
                yield CellParser(float)
            else:
                yield CellParser(partial(number, mark))

    def _label_column(self, cells: list[str], is_categorical: bool) -> CellParser:
        """Numbers follow the file's mark. A name is spelled alike whatever the mark."""
        request, codes = self._request, Codes()
        as_text = None if request.like is None else request.like.text_labels
        if as_text is None and request.target != "number":
            as_text = is_categorical or request.target == "class" or not _are_numbers(cells)

        def code(cell: str) -> int:
            if not as_text:
                return codes[plain(self._mark, cell)]
            is_decimal = self._separator != "," and possible_marks(cell) == [","]
            return codes[plain(",", cell) if is_decimal else cell]

        return CellParser(code, codes)

    def _spelled(self, value: Any) -> Any:
        is_decimal = self._mark == "," and isinstance(value, float)
        return str(value).replace(".", ",") if is_decimal else value


def _is_wider(row: list[str], title: list[str]) -> bool:
    """A title without a separator misleads the guess at it, so a later row may be one cell."""
    if len(title) > 1:
        return sum(map(bool, row)) > 2
    return len(row) > 1 or any(separator in row[0] for separator in SEPARATORS)


def _are_numbers(cells: list[str]) -> bool:
    return all(is_figure(cell) or cell.strip().lower() in NOT_AVAILABLE for cell in cells)


def _are_categories(cells: list[str]) -> bool:
    """Words with no digit. Anything else may be a number that is badly written, or a date."""
    has_word = False
    for cell in cells:
        if any(map(str.isdigit, cell)):
            return False
        has_word = has_word or cell.strip().lower() not in _NO_CATEGORY
    return has_word
