"""The losses one example at a time, for SGD, SAGA and SVRG. Each class is a `FiniteSum`."""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inner
from latticework._jit.simd import LANES, load, store
from latticework.arrays import Floats, Ints
from latticework.losses.hard import add_features, most_violated
from latticework.losses.soft import soft_loss
from latticework.losses.workspace import Workspace
from latticework.optim.finite_sum import STORE, SUBTRACT, Touched


class Staging(NamedTuple):
    """The solvers work on the weight vector, so an example's weights pass through two tables."""

    touched: Touched
    slots: Ints  # each weight's place in a table
    table: Floats
    changes: Floats  # a table that is zero between visits

    @inner
    def fill(self, i: int, weights: Floats) -> None:
        """Copy the weights that example i touches to `table`."""
        touched = self.touched
        for block in touched.blocks[touched.indptr[i] : touched.indptr[i + 1]]:
            for j in range(np.uint64(touched.starts[block]), np.uint64(touched.starts[block + 1])):
                self.table[np.uint64(self.slots[j])] = weights[j]

    @inner
    def drain(self, i: int, change: Floats) -> None:
        """Add the `changes` that example i touches to a weight vector, and clear them."""
        touched = self.touched
        for block in touched.blocks[touched.indptr[i] : touched.indptr[i + 1]]:
            for j in range(np.uint64(touched.starts[block]), np.uint64(touched.starts[block + 1])):
                slot = np.uint64(self.slots[j])
                change[j] += self.changes[slot]
                self.changes[slot] = 0.0


class SoftTerms(NamedTuple):
    data: Workspace
    staging: Staging
    temperature: float
    memory: Floats  # every example's remembered gradient in its scores, or empty

    def add_change(self, i: int, weights: Floats, mode: int, change: Floats) -> Any:
        data, scorer = self.data, self.data.scorer
        self.staging.fill(i, weights)
        loss = soft_loss(data, i, self.staging.table, self.temperature)
        _exchange(data.scores, self.memory[scorer.start(i) :], scorer.size(i), mode)
        scorer.project(i, data.scores)
        scorer.add(i, data.scores, data.weights[i], self.staging.changes)
        self.staging.drain(i, change)
        return data.weights[i] * loss


class HingeTerms(NamedTuple):
    data: Workspace
    staging: Staging

    def add_change(self, i: int, weights: Floats, mode: int, change: Floats) -> Any:
        data = self.data
        self.staging.fill(i, weights)
        loss = most_violated(data, i, self.staging.table)
        add_features(data, i, data.output, data.weights[i], self.staging.changes)
        self.staging.drain(i, change)
        return data.weights[i] * loss


@inner
def _exchange(fresh: Floats, memory: Floats, size: int, mode: int) -> None:
    """Subtract the remembered gradient, remember the fresh one, or both, as `mode` says."""
    for j in range(0, size if mode else 0, LANES):
        new = load(fresh, j)
        if mode & SUBTRACT:
            store(fresh, j, new - load(memory, j))
        if mode & STORE:
            store(memory, j, new)
