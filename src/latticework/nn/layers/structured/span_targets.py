"""The spans of a target, checked. One of the type MASKED is a stretch that is unknown."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from latticework.arrays import Bools, Ints, ranges
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.structured.inputs import check_shape, whole_numbers


class GivenSpans(NamedTuple):
    """Of all rows, in order: from left to right, and outer before inner."""

    owners: Ints
    starts: Ints
    stops: Ints
    types: Ints
    shape: Sequence[int]  # of the scores: (batch, start, width, type)

    @classmethod
    def read(cls, target: Any, lengths: Ints, shape: Sequence[int]) -> Self:
        table = _table(target, shape[0])
        table = table[(table[:, 1:] != MASKED).any(1)]
        table = table[np.lexsort([table[:, 3], -table[:, 2], table[:, 1], table[:, 0]])]
        owners, starts, stops, types = table[np.diff(table, axis=0, prepend=-1).any(1)].T
        spans, is_known = cls(owners, starts, stops, types, shape), types != MASKED
        is_inside = (starts >= 0) & (starts < stops) & (stops <= lengths[owners])
        spans._refuse(~is_inside, "needs 0 <= start < stop <= the row's length")
        has_type = (types >= 0) & (types < shape[3])
        spans._refuse(is_known & ~has_type, f"needs a type from 0 to {shape[3] - 1}, or {MASKED}")
        problem = f"is longer than the {shape[2]} tokens that have scores. Raise max_length"
        spans._refuse(is_known & (stops - starts > shape[2]), problem)
        return spans

    def check_tiling(self, lengths: Ints) -> None:
        remedy = (
            "Segments must cover each token once, so give the tokens outside a type of their own, "
            f"or the type {MASKED} if they are unknown"
        )
        is_first = np.diff(self.owners, prepend=-1) > 0
        is_next = self.starts == np.where(is_first, 0, np.roll(self.stops, 1))
        self._refuse(~is_next, f"does not start where the one before it stops. {remedy}")
        covered = np.bincount(self.owners, self.stops - self.starts, len(lengths)).astype(int)
        for row in np.flatnonzero(covered < lengths)[:1]:
            problem = f"covers {covered[row]} of its {lengths[row]} tokens"
            raise ValueError(f"the target's row {row} {problem}. {remedy}")

    def check_nesting(self) -> None:
        known, offsets = np.flatnonzero(self.types != MASKED), self.owners * self.shape[1]
        starts, stops = (self.starts + offsets).tolist(), (self.stops + offsets).tolist()
        around: list[int] = []
        for k in known.tolist():
            while around and stops[around[-1]] <= starts[k]:
                around.pop()
            if around and stops[around[-1]] < stops[k]:
                self._refuse(np.arange(len(starts)) == k, f"crosses {self._shown(around[-1])}")
            around.append(k)

    def parts(self) -> tuple[Ints, Ints]:
        """The rows and the parts of the spans that have a type."""
        known = self.types != MASKED
        extents = self.starts * self.shape[2] + self.stops - self.starts - 1
        return self.owners[known], (extents * self.shape[3] + self.types)[known]

    def open_extents(self) -> Bools:
        """(batch, start, width): those inside an unknown stretch."""
        unknown, reach = self.types == MASKED, np.zeros(self.shape[:2], np.int64)
        np.maximum.at(reach, (self.owners[unknown], self.starts[unknown]), self.stops[unknown])
        return self._stops() <= np.maximum.accumulate(reach, 1)[:, :, None]

    def crossed_extents(self) -> Bools:
        """(batch, start, width): those with one end inside a known span, and the other outside."""
        (batch, n, n_widths, _), known = self.shape, self.types != MASKED
        owners, starts, stops = self.owners[known], self.starts[known], self.stops[known]
        # For each boundary between tokens, the ends of the smallest span that it would cut.
        low, high = np.zeros((batch, n + n_widths), int), np.full((batch, n), n + n_widths)
        counts = stops - starts - 1
        cuts = owners.repeat(counts), ranges(starts + 1, counts)
        np.maximum.at(low, cuts, starts.repeat(counts))
        np.minimum.at(high, cuts, stops.repeat(counts))
        leaves, enters = self._stops() > high[:, :, None], low[:, self._stops()]
        return np.asarray(leaves | (enters > np.arange(n)[:, None]))

    def _stops(self) -> Ints:
        return np.arange(self.shape[1])[:, None] + np.arange(self.shape[2]) + 1

    def _shown(self, k: int) -> str:
        return f"({self.starts[k]}, {self.stops[k]}, {self.types[k]})"

    def _refuse(self, is_wrong: Bools, problem: str) -> None:
        for k in np.flatnonzero(is_wrong)[:1].tolist():
            raise ValueError(
                f"the target's row {self.owners[k]}: the span {self._shown(k)} {problem}"
            )


def _table(target: Any, batch: int) -> Ints:
    """(spans, 4): row, start, stop and type. From a padded tensor, or from a list for each row."""
    if not isinstance(target, list | tuple):
        spans = whole_numbers("the target", target)
        is_right = spans.ndim == 3 and spans.shape[::2] == (batch, 3)
        check_shape(is_right, "a target of (start, stop, type)", spans, f"({batch}, spans, 3)")
        return np.column_stack([np.arange(batch).repeat(spans.shape[1]), spans.reshape(-1, 3)])
    if len(target) != batch:
        raise ValueError(f"the scores have {batch} rows, but the target has {len(target)}")
    tables = [np.zeros((0, 4), np.int64)]
    for row, given in enumerate(target):
        if (spans := whole_numbers("the target", given)).size:
            name = f"the target's row {row}, of (start, stop, type),"
            check_shape(spans.shape[1:] == (3,), name, spans, "(spans, 3)")
            tables.append(np.column_stack([np.full(len(spans), row), spans]))
    return np.vstack(tables)
