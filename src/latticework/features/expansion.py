"""Applies a template to columns of strings, without building the names of known attributes."""

from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from latticework.arrays import Ints, offsets_of
from latticework.features.anchored import STRIDE, AnchoredRows
from latticework.features.kernels.template import Program, Tokens, line_keys, name_parts, pad_codes
from latticework.features.matrix import TokenMatrix
from latticework.features.strings import Strings
from latticework.features.template import Template
from latticework.features.token_cells import TokenCells
from latticework.features.views import Views
from latticework.features.vocabulary import AttributeTable

_BLOCK = 2**15  # (token, line) pairs expanded at a time, whose keys stay in the cache


class Expander:
    """A template compiled for the kernels, which build each attribute from numbered strings.

    The numbering is: the template's literals, the tokens' cells, then views of the distinct cells.
    """

    def __init__(self, template: Template, is_anchored: bool = False) -> None:
        macros = [macro for line in template.lines for macro in line.macros]
        anchors = [macro.column // STRIDE * is_anchored for macro in macros]
        if is_anchored:  # The facts get negative columns, and the rest those of the tokens.
            macros = [
                m._replace(column=m.column % STRIDE if m.column >= STRIDE else ~m.column)
                for m in macros
            ]
        reach = max((abs(macro.row) for macro in macros), default=0)
        literals = [line.literals[0] for line in template.lines]
        literals += [f"_B{row:+}" for row in range(-reach, reach + 1) if row]
        first_after = len(literals)
        literals += [literal for line in template.lines for literal in line.literals[1:]]
        self.literals = Strings.pack(literals)
        self.keys, self.powers = self.literals.hashes()
        self.views = list(dict.fromkeys((macro.column, macro.view) for macro in macros))
        self.viewed_columns = sorted({column for column, view in self.views if view != "x"})
        rows = [
            (row, self.views.index((column, view)), self._codes_row(column, view), *rest)
            for (view, row, column), *rest in zip(macros, count(first_after), anchors)
        ]
        bounds = offsets_of([line.macros for line in template.lines])
        self.program = Program(bounds, np.array(rows, np.int64).reshape(-1, 5))
        self.padding = ~np.arange(len(template.lines), first_after, dtype=np.int32)
        self.n_lines = len(template.lines)
        self.max_parts = 2 * int(np.diff(bounds).max(initial=0)) + 1

    def _codes_row(self, column: int, view: str) -> int:
        if column < 0:
            return 1 + len(self.viewed_columns) + ~column
        return 0 if view == "x" else 1 + self.viewed_columns.index(column)

    @property
    def last_column(self) -> int:
        """Of the tokens. It is negative if only facts are read."""
        return max((column for column, _ in self.views), default=-1)

    def expand(
        self, columns: TokenCells, table: AttributeTable, rows: AnchoredRows | None = None
    ) -> TokenMatrix:
        """A row for each token, or else for each of `rows`."""
        tokens, views = self._prepare(columns, rows.facts if rows else ())
        if rows:
            tokens = _anchored(tokens, rows)
        n_tokens, n_lines = tokens.places.shape[1], self.n_lines
        strings = self.literals
        if table.learning:
            strings = Strings.concatenate([strings, columns.cells, *views])
        ids, step = np.empty(n_tokens * n_lines, np.int32), _BLOCK // max(n_lines, 1) + 1
        for first in range(0, n_tokens, step):
            keys = np.empty((min(step, n_tokens - first), n_lines), np.int64)
            line_keys(self.program, tokens, first, keys)
            spell = partial(self._spell, tokens, strings, first * n_lines)
            ids[first * n_lines : (first + step) * n_lines] = table.look_up(keys.ravel(), spell)
        indptr, dense = np.arange(n_tokens + 1, dtype=np.int64) * n_lines, np.empty((n_tokens, 0))
        return TokenMatrix.tidied((rows or columns).offsets, indptr, ids, np.empty(0), dense)

    def _prepare(
        self, columns: TokenCells, facts: Sequence[tuple[Ints, list[str]]]
    ) -> tuple[Tokens, list[Strings]]:
        """Also returns the strings of the views, if there are any."""
        codes: list[Ints] = [np.arange(0, len(columns.keys), columns.width, dtype=np.int32)]
        of_column = {}
        for column in self.viewed_columns:
            own_codes, distinct = columns.distinct(column)
            codes.append(own_codes)
            of_column[column] = Views(x=distinct)
        first_cell, bases = len(self.keys), []
        values: list[str] = []
        for column, view in self.views:
            if view == "x" and column >= 0:
                bases.append(first_cell + column)
                continue
            bases.append(first_cell + len(columns.keys) + len(values))
            values += facts[~column][1] if column < 0 else of_column[column][view]
        views = [Strings.pack(values)] if values else []
        hashes = [(self.keys, self.powers), (columns.keys, columns.powers)]
        keys, powers = map(np.concatenate, zip(*hashes, *map(Strings.hashes, views), strict=True))
        padded = self._padded(codes, columns.offsets)
        return Tokens(*padded, np.array(bases, np.int64), keys, powers), views

    def _padded(self, codes: list[Ints], offsets: Ints) -> tuple[Ints, Ints]:
        """The rows of codes with padding, and each token's place in them."""
        places = np.empty(len(codes[0]), np.int64)
        padded = np.empty((len(codes), len(places) + len(self.padding) * len(offsets)), np.int32)
        for i, row in enumerate(codes):
            pad_codes(row, offsets, self.padding, padded[i], places)
        return padded, places[None]

    def _spell(self, tokens: Tokens, strings: Strings, first: int, new: Ints) -> Strings:
        parts = np.empty(len(new) * self.max_parts, np.int64)
        bounds = np.empty(len(new) + 1, np.int64)
        name_parts(self.program, tokens, first + new, parts, bounds)
        blob, offsets = strings.take(parts[: bounds[-1]])
        return Strings(blob, offsets[bounds])


def _anchored(tokens: Tokens, rows: AnchoredRows) -> Tokens:
    """The facts become further rows of codes, in which a row's place is its own number."""
    (n_own, n_places), n_rows = tokens.codes.shape, rows.anchors.shape[1]
    codes = np.empty((n_own + len(rows.facts), max(n_places, n_rows)), np.int32)
    codes[:n_own, :n_places] = tokens.codes
    for fact, (own, _) in enumerate(rows.facts, n_own):
        codes[fact, :n_rows] = own
    places = np.vstack([np.arange(n_rows), tokens.places[0][rows.anchors]])
    return tokens._replace(codes=codes, places=places)
