"""The proximal operators of the built-in penalties and constraints, in place."""

from typing import NamedTuple

import numpy as np

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints

NONE, L0, L2_NORM, GROUPS, BOX, L1_BALL, L2_BALL, SIMPLEX = range(8)


class Prox(NamedTuple):
    """One type for every operator, so that one compiled solver loop serves them all."""

    kind: int
    size: float = 0.0  # a strength, or a radius
    groups: Ints = np.zeros(0, np.int64)  # GROUPS: each weight's group
    first: Floats = np.zeros(0)  # GROUPS: scratch, one number per group. BOX: the lower bounds
    second: Floats = np.zeros(0)  # BOX: the upper bounds


@inner
def _level(point: Floats, total: float, signed: bool) -> float:
    """The level whose excess sums to `total`, by Michelot's (1986) iteration."""
    level, count = -np.inf, len(point) + 1
    while True:
        above, n_above = 0.0, 0
        for value in point:
            size = value if signed else abs(value)
            if size > level:
                above += size
                n_above += 1
        if not 0 < n_above < count:
            return level
        level, count = (above - total) / n_above, n_above


@inner
def _shrink_groups(point: Floats, groups: Ints, factors: Floats, level: float) -> None:
    for group in range(len(factors)):
        factors[group] = 0.0
    for j in range(len(point)):
        factors[groups[j]] += point[j] * point[j]
    for group in range(len(factors)):
        norm = np.sqrt(factors[group])
        factors[group] = 1 - level / norm if norm > level else 0.0
    for j in range(len(point)):
        point[j] *= factors[groups[j]]


@kernel
def apply_prox(prox: Prox, point: Floats, step: float) -> None:
    n = len(point)
    if prox.kind == L0:
        for j in range(n):
            if point[j] * point[j] <= 2 * step * prox.size:
                point[j] = 0.0
    elif prox.kind in (L2_NORM, L2_BALL):
        squares = 0.0
        for j in range(n):
            squares += point[j] * point[j]
        norm = np.sqrt(squares)
        kept = min(norm, prox.size) if prox.kind == L2_BALL else max(norm - step * prox.size, 0.0)
        for j in range(n if kept < norm else 0):
            point[j] *= kept / norm
    elif prox.kind == GROUPS:
        _shrink_groups(point, prox.groups, prox.first, step * prox.size)
    elif prox.kind == BOX:
        for j in range(n):
            point[j] = min(max(point[j], prox.first[j]), prox.second[j])
    elif prox.kind == L1_BALL:
        level = max(_level(point, prox.size, prox.kind == SIMPLEX), 0.0)
        for j in range(n):
            point[j] -= max(min(point[j], level), -level)
    elif prox.kind == SIMPLEX:
        level = _level(point, prox.size, prox.kind == SIMPLEX)
        for j in range(n):
            point[j] = max(point[j] - level, 0.0)
