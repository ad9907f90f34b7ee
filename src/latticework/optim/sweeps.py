"""Coordinate descent on a quadratic model plus l1 * sum|w| + l2 * sum(w^2)."""

from latticework._jit import inline, kernel
from latticework.arrays import Floats


@inline
def coordinate_minimum(
    weight: float, slope: float, curvature: float, l1: float, l2: float
) -> tuple[float, float]:
    """The best value of one weight, and the size of its shortest subgradient before the move."""
    linear = curvature * weight - slope
    total = curvature + 2 * l2
    best = (linear - max(min(linear, l1), -l1)) / total if total > 0 else 0.0 if l1 else weight
    return best, abs(best - weight) * total


@kernel
def sweep_matrix(
    hessian: Floats, slopes: Floats, weights: Floats, l1: float, l2: float, goal: float, most: int
) -> float:
    """Sweep until no subgradient exceeds `goal`. Updates the slopes, and returns the largest."""
    worst = 0.0
    for _ in range(most):
        worst = 0.0
        for j in range(len(weights)):
            best, violation = coordinate_minimum(weights[j], slopes[j], hessian[j, j], l1, l2)
            if best != weights[j]:
                change, weights[j], worst = best - weights[j], best, max(worst, violation)
                for k in range(len(weights)):
                    slopes[k] += change * hessian[j, k]
        if worst <= goal:
            break
    return worst
