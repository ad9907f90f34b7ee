"""Inference on a padded batch of arc scores, float64 (sentences, head, dependent).

`work` is an `Eisner` or a `MatrixTree`. A sentence with a score of NaN or plus infinity gets NaN.
"""

from typing import Any

import numpy as np

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints


@inner
def _is_sound(scores: Floats, n: int) -> bool:
    n_faults = 0
    for h in range(np.uint64(n)):
        for d in range(np.uint64(n)):
            n_faults += not scores[h, d] < np.inf
    return n_faults == 0


@kernel
def tree_marginals(work: Any, scores: Floats, lengths: Ints, out: Floats, totals: Floats) -> None:
    """Fill `out` like `scores`, and `totals` with the log-partitions. Both come as zeros."""
    for i, n in enumerate(lengths):
        if n:
            totals[i] = work.marginals(scores[i], n, out[i]) if _is_sound(scores[i], n) else np.nan
        if not totals[i] > -np.inf:
            for h in range(n):
                for d in range(n):
                    out[i, h, d] = 0.0 if totals[i] == -np.inf else np.nan


@kernel
def best_trees(work: Any, scores: Floats, lengths: Ints, heads: Ints, totals: Floats) -> None:
    """Fill `heads`, in which a root is its own head, and add their scores to `totals`."""
    for i, n in enumerate(lengths):
        if not _is_sound(scores[i], n):
            totals[i] = np.nan
        elif n:
            work.argmax(scores[i], n, heads[i])
            for d in range(n):
                totals[i] += scores[i, heads[i, d], d]
