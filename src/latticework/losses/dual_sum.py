"""The sum of SDCA's running gradients in the weights, without the rounding of its steps."""

from typing import Any

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Floats, Ints
from latticework.losses.dual_sweep import DualState


@kernel
def add_duals(
    scorer: Any,
    state: DualState,
    groups: Ints,
    weights: Floats,  # (examples,)
    n_shared: int,  # places
    has_dense: bool,
    scores: Floats,  # float64 scratch, as are the scorer's buffers and the table
    table: Floats,
) -> None:
    for group in groups:
        for i in range(state.groups[group], state.groups[group + 1]):
            if has_dense:  # `project` reads the columns that `score` leaves behind.
                scorer.score(i, table, 0.0, scores)
            running, local = state.local[scorer.start(i) - i * n_shared :], scores[n_shared:]
            for j in range(np.uint64(scorer.size(i) - n_shared)):
                local[j] = running[j]
            scorer.project(i, scores)
            scorer.add_local(i, scores, weights[i], table)
        running = state.shared[group * n_shared :]
        for j in range(np.uint64(n_shared)):
            scores[j] = running[j]
        scorer.add_shared(scores, 1.0, table)
