"""One example's dual variables: a share for each of a few labellings, which sum to 1.

`gram` holds the inner products of the labellings' features less the truth's, as a packed triangle.
With it, any number of steps among known labellings touches neither the features nor the weights.
"""

import numpy as np

from latticework._jit import inline, kernel
from latticework.arrays import Floats

_MOST_STEPS = 4  # for each labelling
_ENOUGH = 0.1  # of the first step's slope. The other examples will move the optimum anyway


@inline
def cell(a: int, b: int) -> int:
    high = max(a, b)
    return high * (high + 1) // 2 + min(a, b)


@kernel
def pairwise_steps(gram: Floats, scale: float, values: Floats, shares: Floats) -> None:
    """Move share from the least violated labelling to the most violated, by exact line search.

    `values` are the violations, and are kept up to date. `scale` is the weight / (2 l2).
    """
    enough = 0.0
    for _ in range(_MOST_STEPS * len(shares)):
        to = away = 0
        lowest = np.inf
        for k in range(len(shares)):
            if values[k] > values[to]:
                to = k
            if shares[k] > 0 and values[k] < lowest:
                away, lowest = k, values[k]
        slope = values[to] - lowest
        if not slope > enough:
            return
        enough = max(enough, _ENOUGH * slope)
        curvature = scale * (gram[cell(to, to)] + gram[cell(away, away)] - 2 * gram[cell(to, away)])
        step = shares[away] if slope >= curvature * shares[away] else slope / curvature
        shares[to] += step
        shares[away] -= step
        for k in range(len(shares)):
            values[k] -= scale * step * (gram[cell(k, to)] - gram[cell(k, away)])
