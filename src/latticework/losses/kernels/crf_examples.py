"""The chain's log-loss, one sequence at a time, for SGD, SAGA and SVRG."""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inner
from latticework._jit.rows import add_rows, copy_rows
from latticework._jit.simd import LANES, load, store
from latticework.arrays import Floats, Ints
from latticework.losses.kernels.crf import (
    ChainTargets,
    LossWork,
    add_sequence,
    dense_products,
    sequence_loss,
)
from latticework.optim.finite_sum import STORE, SUBTRACT, Touched
from latticework.scoring.table import PackedTokens
from latticework.structures.chain.forward_backward import ChainWork, prepare


class ChainSum(NamedTuple):
    """The solvers work on the weight vector, so a sequence's weights pass through two tables."""

    tokens: PackedTokens
    targets: ChainTargets
    touched: Touched
    slots: Ints  # each weight's place in a table
    table: Floats
    changes: Floats  # a table that is zero between visits
    nodes: Floats  # (tokens, width): the remembered gradient in the scores, or empty
    edges: Floats  # (sequences, labels, width), likewise
    chain: ChainWork
    work: LossWork

    def add_change(self, i: int, weights: Floats, mode: int, change: Floats) -> Any:
        tokens, chain, work = self.tokens, self.chain, self.work
        first, length = tokens.offsets[i], tokens.offsets[i + 1] - tokens.offsets[i]
        n_pairs, weight = tokens.n_labels * tokens.width, self.targets.weights[i]
        fill_table(self.touched, self.slots, i, weights, self.table)
        copy_rows(self.table, n_pairs, chain.transitions)
        loss = sequence_loss(
            tokens, self.targets, i, self.table, prepare(chain), chain, work, len(change) > 0
        )
        exchange(work.scores, self.nodes[first * tokens.width :], length * tokens.width, mode)
        exchange(chain.edges, self.edges[i * n_pairs :], n_pairs, mode)
        if self.targets.has_transitions:
            add_rows(chain.edges, n_pairs, weight, self.changes)
        dense_products(tokens, length, work.scores, work)
        add_sequence(tokens, i, work.scores, weight, work, self.changes)
        drain_table(self.touched, self.slots, i, self.changes, change)
        return weight * loss


@inner
def exchange(fresh: Floats, memory: Floats, size: int, mode: int) -> None:
    """Subtract the remembered gradient, remember the fresh one, or both, as `mode` says."""
    for j in range(0, size if mode else 0, LANES):
        new = load(fresh, j)
        if mode & SUBTRACT:
            store(fresh, j, new - load(memory, j))
        if mode & STORE:
            store(memory, j, new)


@inner
def fill_table(touched: Touched, slots: Ints, i: int, weights: Floats, table: Floats) -> None:
    """Copy the weights that example i touches to their places in a table."""
    for block in touched.blocks[touched.indptr[i] : touched.indptr[i + 1]]:
        for j in range(np.uint64(touched.starts[block]), np.uint64(touched.starts[block + 1])):
            table[np.uint64(slots[j])] = weights[j]


@inner
def drain_table(touched: Touched, slots: Ints, i: int, table: Floats, change: Floats) -> None:
    """Add the places that example i touches to a weight vector, and clear them."""
    for block in touched.blocks[touched.indptr[i] : touched.indptr[i + 1]]:
        for j in range(np.uint64(touched.starts[block]), np.uint64(touched.starts[block + 1])):
            slot = np.uint64(slots[j])
            change[j] += table[slot]
            table[slot] = 0.0
