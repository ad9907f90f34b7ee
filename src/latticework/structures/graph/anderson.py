"""Anderson's extrapolation of a fixed-point iteration (Anderson 1965; Walker and Ni 2011).

The next point is the affine mixture of the last few results whose mixed residual is smallest.
"""

from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inner
from latticework._jit.rows import add_rows, copy_rows, scale_rows
from latticework._jit.simd import LANES, full, lane_sum, load, padded
from latticework.arrays import Floats

DEPTH = 6
_RIDGE = 1e-9
_SETBACK = 4.0  # a squared residual that grows by more than this is not extrapolated from


class Anderson(NamedTuple):
    point: Floats  # (room,): the caller's vector, with zeros up to a whole number of vectors
    results: Floats  # (DEPTH, room), used in turn
    residuals: Floats  # likewise
    gram: Floats  # (DEPTH, DEPTH): the residuals' inner products
    system: Floats  # (DEPTH, DEPTH + 1), scratch

    @classmethod
    def of(cls, size: int) -> Self:
        results, residuals = np.zeros((2, DEPTH, padded(size)))
        squares = np.zeros((DEPTH, DEPTH)), np.zeros((DEPTH, DEPTH + 1))
        return cls(np.zeros(padded(size)), results, residuals, *squares)

    @inner
    def begin(self, count: int, size: int) -> None:
        """Note the point before an iteration. `count` is 0, or what `extrapolate` returned."""
        copy_rows(self.point, size, self.residuals[count % DEPTH])

    @inner
    def extrapolate(self, count: int, size: int) -> int:
        """Replace the iteration's result, which is in `point`. Returns the results now held."""
        new, last, held = count % DEPTH, (count - 1) % DEPTH, min(count + 1, DEPTH)
        copy_rows(self.point, size, self.results[new])
        add_rows(self.point, size, -1.0, self.residuals[new])
        for k in range(held):
            total = full(self.point, 0)
            for j in range(0, size, LANES):
                total += load(self.residuals[new], j) * load(self.residuals[k], j)
            self.gram[new, k] = self.gram[k, new] = lane_sum(total)
        if count > 1 and self.gram[new, new] > _SETBACK * self.gram[last, last]:
            copy_rows(self.results[last], size, self.point)
            return 0
        total_weight = _solve(self.gram, held, self.system)
        if not 0 < total_weight < np.inf:
            return 0
        scale_rows(self.point, size, 0.0)
        for k in range(held):
            add_rows(self.results[k], size, self.system[k, held] / total_weight, self.point)
        return count + 1


@inner
def _solve(gram: Floats, n: int, system: Floats) -> float:
    """Leaves gram^-1 @ ones in column n of `system`, and returns its sum."""
    for i in range(n):
        for j in range(n):
            system[i, j] = gram[i, j] * (1 + _RIDGE * (i == j))
        system[i, n] = 1.0
    for pivot in range(n):
        for i in range(n):
            factor = system[i, pivot] / system[pivot, pivot] if i != pivot else 0.0
            for j in range(pivot, n + 1):
                system[i, j] -= factor * system[pivot, j]
    total = 0.0
    for i in range(n):
        system[i, n] /= system[i, i]
        total += system[i, n]
    return total
