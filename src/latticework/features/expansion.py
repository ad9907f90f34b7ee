"""Applies a template to columns of strings, without building the names of known attributes."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Ints, offsets_from_lengths
from latticework.features.columns import Columns
from latticework.features.matrix import TokenMatrix
from latticework.features.strings import Strings
from latticework.features.table import AttributeTable
from latticework.features.template import Template
from latticework.features.views import Views
from latticework.kernels.attributes_template import distinct_keys, fill_rows, name_parts, pad_column

_BLOCK = 2**21  # (token, line) pairs expanded at a time, which bounds the scratch space
_MEMO_PER_TOKEN = 4


class _Input(NamedTuple):
    """One X in the form that the kernels take."""

    strings: Strings  # the template's literal text, then each view's padding and distinct values
    hashes: Ints  # (strings, 2)
    macros: Ints  # (macros, 4)
    cells: Ints  # the padded columns, end to end


class Expander:
    def __init__(self, template: Template) -> None:
        macros = [macro for line in template.lines for macro in line.macros]
        self.reach = max((abs(macro.row) for macro in macros), default=0)
        self.padding = [f"_B{row:+}" for row in range(-self.reach, self.reach + 1) if row]
        self.views = list(dict.fromkeys((macro.column, macro.view) for macro in macros))
        self.literals = [line.literals[0] for line in template.lines]
        self.literals += [literal for line in template.lines for literal in line.literals[1:]]
        counts = [len(line.macros) for line in template.lines]
        self.max_parts = 2 * max(counts, default=0) + 1
        bounds = offsets_from_lengths(np.array(counts, np.int64))
        self.lines = np.column_stack([np.arange(len(counts)), bounds[:-1], bounds[1:]])
        self.macros = np.zeros((len(macros), 4), np.int64)
        self.macros[:, 0] = [macro.row for macro in macros]
        self.macros[:, 3] = np.arange(len(counts), len(self.literals))
        self.view_ids = np.array([self.views.index((m.column, m.view)) for m in macros], np.int64)

    def expand(self, columns: Columns, table: AttributeTable) -> TokenMatrix:
        data, places = self._prepare(columns)
        indptr = np.zeros(len(places) + 1, np.int64)
        indices = np.empty(len(places) * len(self.lines), np.int32)
        step = _BLOCK // max(len(self.lines), 1) + 1
        for start in range(0, len(places), step):
            picks, ids = self._expand_block(data, places[start : start + step], table)
            fill_rows(picks, ids, indptr[start:], indices)
        dense = np.empty((len(places), 0))
        return TokenMatrix(columns.offsets, indptr, indices[: indptr[-1]], np.empty(0), dense)

    def _prepare(self, columns: Columns) -> tuple[_Input, Ints]:
        """Also returns each token's place in a padded column."""
        places = np.empty(columns.offsets[-1], np.int64)
        n_cells = len(places) + len(self.padding) * (len(columns.offsets) - 1)
        cells = np.empty((len(columns.codes), n_cells), np.int32)
        for column, codes in enumerate(columns.codes):
            pad_column(codes, columns.offsets, self.reach, cells[column], places)
        views = [Views(x=strings) for strings in columns.strings]
        parts, layout = self.literals.copy(), []
        for column, view in self.views:
            values = views[column][view]
            layout.append((column * n_cells, len(parts), len(self.padding) + len(values), 0))
            parts += self.padding
            parts += values
        macros = self.macros + np.array(layout, np.int64).reshape(-1, 4).take(self.view_ids, 0)
        strings = Strings.pack(parts)
        return _Input(strings, strings.hashes(), macros, cells.ravel()), places

    def _expand_block(self, data: _Input, places: Ints, table: AttributeTable) -> tuple[Ints, Ints]:
        """Attribute ids, and for each line and token a position among them."""
        picks = np.empty((len(self.lines), len(places)), np.int32)
        memo = np.empty(_MEMO_PER_TOKEN * len(places), np.int32)
        origins, keys = np.empty(picks.size, np.int32), np.empty(picks.size, np.int64)
        n_keys = distinct_keys(
            self.lines, data.macros, data.hashes, data.cells, places, memo, picks, origins, keys
        )
        if not table.learning:
            return picks, table.find(keys[:n_keys])
        order = np.argsort(origins[:n_keys], kind="stable")  # from line by line to token by token
        ids = np.empty(n_keys, np.int32)
        ids[order] = table.look_up(
            keys[order], lambda new: self._spell(data, places, origins[order[new]])
        )
        return picks, ids

    def _spell(self, data: _Input, places: Ints, origins: Ints) -> Strings:
        parts = np.empty(len(origins) * self.max_parts, np.int64)
        bounds = np.empty(len(origins) + 1, np.int64)
        name_parts(self.lines, data.macros, data.cells, places, origins, parts, bounds)
        blob, offsets = data.strings.take(parts[: bounds[-1]])
        return Strings(blob, offsets[bounds])
