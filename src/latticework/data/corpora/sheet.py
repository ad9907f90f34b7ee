"""A spreadsheet's export with a token on each row, under a header that names the columns.

A sentence ends where its id changes, which may stand on its first row alone. Without ids it ends
at an empty row.
"""

import csv
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from latticework.data.corpora.blocks import Block, CorpusReader, Label, Layout, without_marker
from latticework.data.corpora.columns import token_from
from latticework.data.corpora.headings import TOKEN_HEADINGS, assign_columns, heading, is_header
from latticework.data.corpora.joined import joined_label
from latticework.data.io.cells import from_spreadsheet_text, guess_separator, with_cells
from latticework.data.io.output import StrPath
from latticework.data.io.text import BLANKS, count, lines_of, read_lines
from latticework.errors import InputError, faults_in

_SAMPLE_LINES = 1000  # These decide what each column holds.
_REMEMBERED_IDS = 1000
_LONGEST_UNMARKED = 200  # rows, beyond which a file with no sign of sentences is not one sentence


class Sheet(CorpusReader):
    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        self._recent_ids: dict[tuple[str, ...], None] | None = {}

    def read(self) -> Iterator[Block]:
        lines = read_lines(self._path, self._encoding)
        sample = list(islice(lines, _SAMPLE_LINES))
        if not "".join(sample).strip(BLANKS):
            yield Block(1, "".join(chain(sample, lines)), (), [], [])
            return
        n_above = self._read_header(sample)
        yield Block(1, "".join(sample[:n_above]), (), [], [])
        yield from self._sentences(enumerate(chain(sample[n_above:], lines), n_above + 1))

    def headings(self) -> tuple[list[str], str | None, list[str]]:
        """Once the file is read, those of the inputs, of the labels and of the ignored columns."""
        names, columns = list(map(heading, self._header)), self._columns
        label = "+".join(names[j] for j in self._label_places) if self._label_places else None
        return [names[j] for j in columns.inputs], label, [names[j] for j in columns.ignored]

    @property
    def _label_places(self) -> list[int]:
        return [] if self._columns.label is None else [self._columns.label, *self._columns.joined]

    def annotate(
        self, block: Block, predicted: Sequence[Label], confidences: Sequence[float] | None = None
    ) -> str:
        """Add the column `predicted`, and `confidence`."""
        lines = lines_of(block.text)
        if block.line == 1 and block.text.strip(BLANKS):
            if self._columns.predicted is not None:
                raise InputError("it has a column 'predicted' already. Delete it", self._name)
            names = ["predicted", *["confidence"] * (confidences is not None)]
            lines[-1] = with_cells(lines[-1], names, self._separator)
        for i, (row, label) in enumerate(zip(block.rows, predicted, strict=True)):
            cells = [label] if confidences is None else [label, f"{confidences[i]:.4f}"]
            lines[row] = with_cells(lines[row], cells, self._separator)
        return "".join(lines)

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        for block in self.read():
            if block.rows:
                if (j := self._columns.predicted) is None:
                    problem = "it has no column 'predicted'. Score what `predict` wrote"
                    raise InputError(problem, self._name)
                lines = lines_of(block.text)
                yield (
                    block.labels,
                    [from_spreadsheet_text(self._cells(lines[row])[j]) for row in block.rows],
                )

    def _read_header(self, sample: list[str]) -> int:
        """Returns the number of its line. Only titles, of one cell each, may stand above it."""
        for number, line in enumerate(sample, 1):
            self._separator = guess_separator(line, "\t", by_count=True)
            self._header = _split(line, self._separator) or []
            if is_header(self._header):
                self._assign_columns(sample[number:], number)
                return number
            if sum(map(bool, self._header)) > 2 or number > 20:
                break
        raise InputError(
            f"there is no header with a column named {', '.join(TOKEN_HEADINGS[::2])} or text. "
            "Name the columns in the first row, as in sentence,token,label",
            self._name,
        )

    def _assign_columns(self, below: list[str], number: int) -> None:
        rows = list(map(self._cells, "".join(below).strip(BLANKS).split("\n")))
        with faults_in(self._name, number):
            self._columns = assign_columns(self._header, list(filter(any, rows)), self._layout)
        if unknown := ", ".join(f"{self._header[j]!r:.40}" for j in self._columns.unknown):
            message = f"the training file had no column {unknown}, so that is left out"
            warnings.warn(f"{self._name}: {message}", stacklevel=1)
        if not self._columns.sentence and all(map(any, rows)) and len(rows) > _LONGEST_UNMARKED:
            problem = "nothing says where a sentence ends. Add a column named sentence, with its id"
            raise InputError(problem, self._name, number)
        words = [row[j] for row in rows for j in self._columns.inputs[:1] if j < len(row)]
        if 2 * sum(word.count(" ") > 1 for word in words) > len(words):
            problem = "the rows hold whole texts. Put each token on a row of its own"
            raise InputError(problem, self._name, number)

    def _sentences(self, lines: Iterator[tuple[int, str]]) -> Iterator[Block]:
        run: list[tuple[int, str, list[str]]] = []
        current = ("",) * len(self._columns.sentence)
        for number, line in lines:
            cells = self._cells(line)
            if run and not (any(cells) or self._columns.gaps_end_sentences):
                run.append((number, line, []))
                continue
            if not any(cells) or cells == self._header or "-DOCSTART-" in cells:
                yield from self._block(run)
                yield Block(number, line, (), [], [])
                continue
            self._check(cells, number)
            ids = tuple(
                cells[j] or old for j, old in zip(self._columns.sentence, current, strict=True)
            )
            if ids != current:
                yield from self._block(run)
                self._remember(current := ids, number)
            run.append((number, line, cells))
        yield from self._block(run)

    def _block(self, run: list[tuple[int, str, list[str]]]) -> Iterator[Block]:
        """Empties the run."""
        if run:
            numbers, lines, every = zip(*run, strict=True)
            rows, places = list(filter(None, every)), [i for i, row in enumerate(every) if row]
            run.clear()
            tokens, marker = (
                [token_from(r, self._columns.inputs) for r in rows],
                self._layout.unlabelled,
            )
            columns = [
                without_marker([from_spreadsheet_text(row[j]) for row in rows], marker)
                for j in self._label_places
            ]
            labels = list(map(joined_label, zip(*columns, strict=True))) or [None] * len(rows)
            yield Block(numbers[0], "".join(lines), places, tokens, labels)

    def _cells(self, line: str) -> list[str]:
        """No token spans lines, so a quote mark that CSV cannot account for is a token."""
        cells = _split(line, self._separator) if '"' in line else None
        if cells is None or len(cells) != len(self._header):
            plain = [cell.strip(BLANKS) for cell in line.split(self._separator)]
            return plain if cells is None or '"' in plain else cells
        return cells

    def _check(self, cells: list[str], number: int) -> None:
        if len(cells) != len(self._header):
            problem = (
                f"the row has {count(len(cells), 'cell')}, but the header has {len(self._header)}. "
                f"Put a token that holds {self._separator!r} in quotes"
            )
        elif not cells[self._columns.inputs[0]]:
            problem = "the token is empty. A program may have taken NA or null for a missing value"
        elif not all(cells[j] for j in self._label_places) and self._layout.unlabelled != "":
            problem = 'the label is empty. Fill it in, or give --unlabelled "" if it is unknown'
        else:
            return
        raise InputError(problem, self._name, number)

    def _remember(self, ids: tuple[str, ...], number: int) -> None:
        """A sheet that was sorted by another column has its sentences in pieces."""
        if (recent := self._recent_ids) is None:
            return
        if ids in recent:
            warnings.warn(
                f"{self._name}, line {number}: the sentence id {' '.join(ids)!r:.40} came earlier. "
                "Each run of rows is read as a sentence, so sort the rows if they are out of order",
                stacklevel=1,
            )
            self._recent_ids = None
        recent[ids] = None
        if len(recent) > _REMEMBERED_IDS:
            del recent[next(iter(recent))]


def _split(line: str, separator: str) -> list[str] | None:
    try:
        rows = csv.reader(
            [line.rstrip("\r\n")], delimiter=separator, strict=True, skipinitialspace=True
        )
        return [cell.strip(BLANKS) for cell in next(rows)]
    except csv.Error:
        return None
