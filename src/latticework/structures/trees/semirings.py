"""The arithmetic of inference on trees, so that each algorithm is written once.

Plain probabilities are quick. Where they would underflow, the algorithm runs again on logarithms.
"""

import numpy as np

from latticework._jit import inline, inner
from latticework.arrays import Floats

PLAIN, LOG, MAX = 0, 1, 2
LEAST_PLAIN = -300.0  # The log of a total that is safe, even where two of its inverses meet.


@inline
def one(ring: int) -> float:
    return 1.0 if ring == PLAIN else 0.0


@inline
def zero(ring: int) -> float:
    return 0.0 if ring == PLAIN else -np.inf


@inline
def times(ring: int, a: float, b: float) -> float:
    return a * b if ring == PLAIN else a + b


@inline
def over(ring: int, a: float, b: float) -> float:
    return a / b if ring == PLAIN else a - b


@inline
def plus(ring: int, a: float, b: float) -> float:
    if ring == PLAIN:
        return a + b
    high, low = max(a, b), min(a, b)
    return float(high + np.log1p(np.exp(low - high))) if low > high - 40 else high


@inline
def as_log(ring: int, a: float) -> float:
    return float(np.log(a)) if ring == PLAIN else a


@inline
def as_probability(ring: int, a: float) -> float:
    """Huge logarithms are coarse, so one that stands for a probability can exceed 0."""
    return a if ring == PLAIN else float(np.exp(min(a, 0.0)))


@inline
def of_probability(ring: int, p: float) -> float:
    return p if ring == PLAIN else float(np.log(p))


@inner
def dot(ring: int, a: Floats, b: Floats) -> float:
    total, top = 0.0, -np.inf
    if ring == PLAIN:
        for k in range(np.uint64(len(a))):
            total += a[k] * b[k]
        return total
    for k in range(np.uint64(len(a))):
        top = max(top, a[k] + b[k])
    if ring == MAX or top == -np.inf:
        return top
    for k in range(np.uint64(len(a))):
        total += as_probability(LOG, a[k] + b[k] - top)
    return float(top + np.log(max(total, 1.0)))


@inner
def normalise(ring: int, scores: Floats, n: int, out: Floats) -> float:
    """Write each word's arcs in the ring, less a shift, and return the sum of the shifts.

    Plain ones sum to 1 for each word. So no sum over forests exceeds 1, and what underflows is
    negligible beside a total above LEAST_PLAIN.
    """
    shifts = 0.0
    for d in range(n):
        top, total = -np.inf, 0.0
        for h in range(n):
            top = max(top, scores[h, d])
        top = top if top > -np.inf else 0.0
        for h in range(n):
            out[h, d] = np.exp(scores[h, d] - top) if ring == PLAIN else scores[h, d] - top
            total += out[h, d]
        if ring == PLAIN and total > 0:
            top += np.log(total)
            for h in range(n):
                out[h, d] /= total
        shifts += top
    return shifts
