"""CoNLL columns: a token per line, and a blank line after each sentence."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from latticework.data.corpora.blocks import (
    Arrangement,
    Block,
    CorpusReader,
    Label,
    Layout,
    first_few,
    without_marker,
)
from latticework.data.corpora.columns import SAMPLE_TOKENS, token_from
from latticework.data.corpora.conll.arranging import advice_on_text, arrange
from latticework.data.corpora.conll.rows import RowSplitter, at_blanks
from latticework.data.corpora.joined import cells_by_column, joined_label, label_columns
from latticework.data.corpora.lookalikes import lookalike, title_row
from latticework.data.io.output import StrPath
from latticework.data.io.text import (
    BLANKS,
    check_writable_labels,
    count,
    lines_of,
    read_paragraphs,
    split_ending,
)
from latticework.errors import InputError, faults_in

_DOCUMENT_START = "-DOCSTART-"
_BOUNDARY = "-X-"  # As a word, it ends a sentence for conlleval.
_CONFIDENCE = re.compile(r"[01]\.\d{4}")
_REMEMBERED_ROWS = 1 << 16


class _RaggedRowError(Exception):
    pass


class _Paragraph(NamedTuple):
    line: int
    text: str
    gap: str
    is_marker: bool = False

    def rows(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text and not self.is_marker else []


class Conll(CorpusReader):
    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        # The first sentences fix these for the whole file.
        self._first_line = 0
        self._rows: RowSplitter
        self._arrangement: Arrangement
        self._parse_row: Callable[[str], tuple[Any, Label]]

    def read(self) -> Iterator[Block]:
        paragraphs = self._paragraphs()
        sample = first_few(paragraphs, SAMPLE_TOKENS, lambda each: len(each.rows()))
        self._fix_columns(sample)
        return map(self._block, chain(sample, paragraphs))

    def annotate(
        self, block: Block, predicted: Sequence[Label], confidences: Sequence[float] | None = None
    ) -> str:
        """Add the label's columns, and one for confidences, with each row's own separator."""
        lines, n_added = lines_of(block.text), self._n_label_columns()
        if not block.rows:
            # conlleval wants the same number of columns in a document marker as in a token.
            if _is_marker(block.text) and len(at_blanks(lines[0])) > 1:
                lines[0] = _extend(
                    lines[0], ["O"] * n_added + ["1.0000"] * (confidences is not None)
                )
            return "".join(lines)
        first, stop = block.rows[0], block.rows[-1] + 1
        added = cells_by_column([str(label) for label in predicted], n_added)
        if confidences is not None:
            added.append([f"{confidence:.4f}" for confidence in confidences])
        # Only tabs can set off a space, and a row of one cell has no separator yet.
        is_bare, labels = self._rows.width == 1, set().union(*added[:n_added])
        has_tabs = is_bare or all("\t" in row for row in lines[first:stop])
        check_writable_labels(labels, "\t\r\n" if has_tabs else BLANKS, "CoNLL")
        cells = (*labels, *(row.strip(BLANKS) for row in lines[first:stop])) if is_bare else ()
        separator = "\t" if any(" " in cell for cell in cells) else " "
        for row, fields in enumerate(zip(*added, strict=True), first):
            lines[row] = _extend(lines[row], fields, separator)
        return "".join(lines)

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        """The last column is predicted. The gold is the label column, or else the one before."""
        if self._layout.label_column is None and not self._layout.ignore:
            self._layout = self._layout._replace(label_column=-1)
        if (n_joined := self._n_label_columns()) > 1:
            yield from self._annotated_joins(n_joined)
            return
        for block in self.read():
            if not block.rows:
                continue
            rows = [(token,) if isinstance(token, str) else token for token in block.tokens]
            gold, predicted = [row[-1] for row in rows], block.labels
            if (self._arrangement.label or 0) < self._arrangement.inputs[-1]:
                gold, predicted = predicted, gold
            self._refuse_confidences(predicted[0], block.line + block.rows[0])
            gold = without_marker(gold, self._layout.unlabelled)
            ends = [t for t, row in enumerate(rows) if len(row) > 1 and row[0] == _BOUNDARY]
            for before, end in pairwise([-1, *ends, len(rows)]):
                if before + 1 < end:
                    yield gold[before + 1 : end], predicted[before + 1 : end]

    def _n_label_columns(self) -> int:
        given, like = self._layout.label_column, self._layout.like
        return len(label_columns(like.label if like and given is None else given))

    def _annotated_joins(self, n_joined: int) -> Iterator[tuple[list[Any], list[Any]]]:
        """The last columns are the predictions, one for each column of the gold label."""
        for block in filter(lambda block: block.rows, self.read()):
            (label, inputs, joined), line = self._arrangement, block.line + block.rows[0]
            if len(inputs) < n_joined or inputs[-n_joined] < max(label or 0, *joined):
                problem = f"{n_joined} predicted columns must come last. Score what `predict` wrote"
                raise InputError(problem, self._name, line)
            self._refuse_confidences(block.tokens[0][-1], line)
            yield block.labels, [joined_label(token[-n_joined:]) for token in block.tokens]

    def _refuse_confidences(self, last_cell: Any, line: int) -> None:
        if line == self._first_line and _CONFIDENCE.fullmatch(last_cell or ""):
            problem = "the last column holds confidences. Leave it out with --ignore=-1"
            raise InputError(problem, self._name, line)

    def _paragraphs(self) -> Iterator[_Paragraph]:
        """A document marker ends a sentence, with or without blank lines around it."""
        for start, text, gap in read_paragraphs(self._path, self._encoding):
            if _DOCUMENT_START not in text:
                yield _Paragraph(start, text, gap)
                continue
            first, lines = 0, lines_of(text)
            for row, line in enumerate(lines):
                if _is_marker(line):
                    if row > first:
                        yield _Paragraph(start + first, "".join(lines[first:row]), "")
                    yield _Paragraph(start + row, line, "", is_marker=True)
                    first = row + 1
            if gap or first < len(lines):
                yield _Paragraph(start + first, "".join(lines[first:]), gap)

    def _block(self, paragraph: _Paragraph) -> Block:
        start, text, rows = paragraph.line, paragraph.text + paragraph.gap, paragraph.rows()
        if rows and not self._first_line:  # The sample had only comments.
            self._fix_columns([paragraph])
        first = self._rows.count_comments(rows) if text.startswith("#") else 0
        if first == len(rows):
            return Block(start, text, (), [], [])
        try:
            tokens, labels = zip(*map(self._parse_row, rows[first:]), strict=True)
        except _RaggedRowError:
            raise self._ragged(start + first, rows[first:]) from None
        known = without_marker(list(labels), self._layout.unlabelled)
        return Block(start, text, range(first, len(rows)), list(tokens), known)

    def _fix_columns(self, paragraphs: list[_Paragraph]) -> None:
        self._rows = rows = RowSplitter([paragraph.rows() for paragraph in paragraphs])
        sample, first_text = [], ""
        for paragraph in paragraphs:
            lines = paragraph.rows()
            if (first := rows.count_comments(lines)) < len(lines):
                self._first_line = self._first_line or paragraph.line + first
                first_text = first_text or lines[first]
                sample.append(list(map(rows.cells, lines[first:][:SAMPLE_TOKENS])))
        if not sample:
            return
        with faults_in(self._name, self._first_line):
            problem = lookalike(sample[0][:20], self._layout, "\t" in first_text)
            if problem := problem or title_row(sample, self._layout.unlabelled):
                raise ValueError(problem)
            regular = [[row for row in each if len(row) == rows.width] for each in sample]
            self._arrangement = arrange(rows.width, regular, self._layout)
        self._parse_row = _row_parser(rows, self._arrangement, self._layout.unlabelled)

    def _ragged(self, start: int, lines: list[str]) -> InputError:
        widths, wanted = map(len, map(self._rows.cells, lines)), self._rows.width
        row, width = next((row, width) for row, width in enumerate(widths) if width != wanted)
        other = (
            "other rows have" if start + row == self._first_line else f"line {self._first_line} has"
        )
        remedy = "Give every row the same columns, with tabs after the cells if one holds a space"
        if lines[row].startswith("#"):
            remedy += '. Write a comment above its sentence, as "# note = ..."'
        problem = f"the row has {count(width, 'column')}, but {other} {wanted}. {remedy}"
        return InputError(problem + advice_on_text(self._layout), self._name, start + row)


def _row_parser(
    rows: RowSplitter, arrangement: Arrangement, marker: str | None
) -> Callable[[str], tuple[Any, Label]]:
    (label, inputs, joined), split, width = arrangement, rows.cells, rows.width

    # Most rows of a corpus repeat an earlier one. Sharing their objects saves time and memory.
    @lru_cache(_REMEMBERED_ROWS)
    def parse(row: str) -> tuple[Any, Label]:
        if len(cells := split(row)) != width:
            raise _RaggedRowError
        if joined and label is not None:
            own = without_marker([cells[j] for j in (label, *joined)], marker)
            return token_from(cells, inputs), joined_label(own)
        return token_from(cells, inputs), None if label is None else cells[label]

    return parse


def _is_marker(line: str) -> bool:
    return at_blanks(line)[:1] == [_DOCUMENT_START]


def _extend(line: str, fields: Sequence[str], separator: str = " ") -> str:
    content, ending = split_ending(line)
    return ("\t" if "\t" in content else separator).join((content, *fields)) + ending
