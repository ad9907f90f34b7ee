"""Applies a template to columns of strings, without building the names of known attributes."""

from functools import partial

import numpy as np

from latticework.arrays import Ints, offsets_from_lengths, ranges
from latticework.features.columns import Columns
from latticework.features.strings import Strings
from latticework.features.table import AttributeTable
from latticework.features.template import Template
from latticework.features.views import Views
from latticework.kernels.attributes import line_keys

_BLOCK = 2**15  # keys computed at a time, so that they stay in the cache


class Expander:
    """A template in the form that `line_keys` takes.

    Every part of a name is a string in one list: first the template's literal text, then for each
    view of a column its padding and its distinct values.
    """

    def __init__(self, template: Template) -> None:
        macros = [macro for line in template.lines for macro in line.macros]
        self.reach = max((abs(macro.row) for macro in macros), default=0)
        self.padding = [f"_B{row:+}" for row in range(-self.reach, self.reach + 1) if row]
        self.views = list(dict.fromkeys((macro.column, macro.view) for macro in macros))
        self.literals = [line.literals[0] for line in template.lines]
        self.literals += [literal for line in template.lines for literal in line.literals[1:]]
        bounds = offsets_from_lengths(np.array([len(line.macros) for line in template.lines], int))
        self.lines = np.column_stack([np.arange(len(template.lines)), bounds[:-1], bounds[1:]])
        self.rows = np.array([macro.row for macro in macros], np.int64)
        self.columns = np.array([macro.column for macro in macros], np.int64)
        self.view_ids = np.array([self.views.index((m.column, m.view)) for m in macros], np.int64)

    def expand(self, columns: Columns, table: AttributeTable) -> Ints:
        """The id of each line's attribute at each token, or -1: (tokens, lines)."""
        strings, bases = self._strings(columns)
        cells, places = self._pad(columns)
        macros = np.empty((len(self.rows), 3), np.int64)
        macros[:, 0] = self.columns * cells.shape[1] + self.rows
        macros[:, 1] = bases[self.view_ids]
        macros[:, 2] = np.arange(len(self.lines), len(self.literals))
        hashes, cells = strings.hashes(), cells.ravel()
        ids = np.empty((len(places), len(self.lines)), np.int32)
        step = _BLOCK // max(len(self.lines), 1) + 1
        for start in range(0, len(places), step):
            block = places[start : start + step]
            keys = np.empty((len(block), len(self.lines)), np.int64)
            line_keys(self.lines, macros, hashes, cells, block, keys)
            spell = partial(self._spell, strings, macros, cells, block)
            table.look_up(keys.ravel(), ids[start : start + step].ravel(), spell)
        return ids

    def _strings(self, columns: Columns) -> tuple[Strings, Ints]:
        """The parts of all names, and where each view starts among them."""
        views = [Views(x=strings) for strings in columns.strings]
        strings, bases = self.literals.copy(), []
        for column, view in self.views:
            bases.append(len(strings))
            strings += self.padding
            strings += views[column][view]
        return Strings.pack(strings), np.array(bases, np.int64)

    def _pad(self, columns: Columns) -> tuple[Ints, Ints]:
        """The codes with padding around each sequence (columns, places), and each token's place."""
        width, offsets = len(self.padding), columns.offsets
        starts = offsets + width * np.arange(len(offsets))
        places = ranges(starts[:-1] + self.reach, np.diff(offsets))
        cells = np.empty((len(columns.codes), starts[-1]), np.int32)
        for i in range(self.reach):
            cells[:, starts[:-1] + i] = i
            cells[:, starts[1:] - self.reach + i] = self.reach + i
        for row, codes in zip(cells, columns.codes, strict=True):
            row[places] = codes + width
        return cells, places

    def _spell(
        self, strings: Strings, macros: Ints, cells: Ints, places: Ints, chosen: Ints
    ) -> Strings:
        """The names at chosen positions of a flattened (places, lines) block."""
        tokens, lines = np.divmod(chosen, len(self.lines))
        counts = self.lines[lines, 2] - self.lines[lines, 1]
        shifts, bases, after = macros[ranges(self.lines[lines, 1], counts)].T
        values = bases + cells[np.repeat(places[tokens], counts) + shifts]
        bounds = offsets_from_lengths(2 * counts + 1)
        parts = np.empty(bounds[-1], np.int64)
        parts[bounds[:-1]] = self.lines[lines, 0]
        parts[ranges(bounds[:-1] + 1, 2 * counts)] = np.column_stack([values, after]).ravel()
        blob, offsets = strings.take(parts)
        return Strings(blob, offsets[bounds])
