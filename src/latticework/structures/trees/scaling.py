"""Takes a sentence's arc scores into a semiring, at a scale that keeps their products in range."""

import numpy as np

from latticework._jit import inner
from latticework._jit.simd import LANES, exp, full, lane_sum, load, maximum, store
from latticework.arrays import Floats
from latticework.structures.semirings import PLAIN, copy

LEAST_PLAIN = -300.0  # The log of a total that is safe, even where two of its inverses meet.


@inner
def normalise(ring: int, scores: Floats, n: int, out: Floats, stride: int) -> float:
    """Write each word's arcs in the ring, less a shift, and return the sum of the shifts.

    Plain ones sum to 1 for each word. So no sum over forests exceeds 1, and what underflows is
    negligible beside a total above LEAST_PLAIN. `out` needs a spare row.
    """
    for h in range(n):
        store(out, h * stride + (n - 1) // LANES * LANES, full(out, -np.inf))
        copy(scores[h], n, out[h * stride :])
    shifts, spare = 0.0, out[n * stride :]
    for first in range(0, n, LANES):
        column, top = range(first, n * stride, stride), full(out, -np.inf)
        for at in column:
            top = maximum(top, load(out, at))
        store(spare, 0, top)
        for lane in range(LANES):
            spare[lane] = spare[lane] if spare[lane] > -np.inf else 0.0
        top, total = load(spare, 0), full(out, 0)
        shifts += lane_sum(top)
        for at in column:
            arcs = exp(load(out, at) - top) if ring == PLAIN else load(out, at) - top
            total += arcs
            store(out, at, arcs)
        if ring == PLAIN:
            store(spare, 0, maximum(total, full(out, 1)))
            product = 1.0
            for lane in range(LANES):
                product, spare[lane] = product * spare[lane], 1 / spare[lane]
            shifts += np.log(product)
            for at in column:
                store(out, at, load(out, at) * load(spare, 0))
    return shifts
