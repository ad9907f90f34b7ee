"""Loops over whole weight vectors.

They stand in for NumPy where it would make temporaries, and for BLAS, whose sums depend on its
thread count.
"""

from typing import Any

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Floats, Ints


@kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@kernel
def add_scaled(out: Floats, factor: float, source: Floats) -> None:
    """out += factor * source"""
    for j in range(len(out)):
        out[j] += factor * source[j]


@kernel
def squared_excess(a: Floats, level: float) -> float:
    """The sum of the squares of max(|a| - level, 0)."""
    total = 0.0
    for j in range(len(a)):
        excess = np.maximum(abs(a[j]) - level, 0.0)
        total += excess * excess
    return total


@kernel
def steepest_subgradient(weights: Floats, gradient: Floats, l1: float, out: Floats) -> None:
    """The shortest subgradient of a smooth function plus l1 * |weights|_1."""
    for j in range(len(out)):
        if weights[j] == 0:
            out[j] = gradient[j] - max(min(gradient[j], l1), -l1)
        else:
            out[j] = gradient[j] + (l1 if weights[j] > 0 else -l1)


@kernel
def stay_in_orthant(moved: Floats, weights: Floats, slope: Floats) -> None:
    """Stop each weight at zero, and let a zero move only down its slope."""
    for j in range(len(moved)):
        side = weights[j] if weights[j] != 0 else -slope[j]
        if not ((moved[j] > 0 and side > 0) or (moved[j] < 0 and side < 0)):
            moved[j] = 0.0


@kernel
def copy_pieces(values: Any, starts: Ints, sizes: Ints, new_starts: Ints, out: Any) -> None:
    """Copy runs of `values` to other starts in `out`."""
    for i in range(len(sizes)):
        source, target = values[starts[i] :], out[new_starts[i] :]
        for k in range(np.uint64(sizes[i])):
            target[k] = source[k]
