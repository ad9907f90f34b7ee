"""The chain's log-loss, one sequence at a time, for SGD, SAGA and SVRG."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from latticework.arrays import Floats, Ints
from latticework.kernels.chain import ChainWork, prepare
from latticework.kernels.crf import (
    ChainTargets,
    LossWork,
    add_sequence,
    dense_products,
    sequence_loss,
)
from latticework.kernels.incremental import STORE, SUBTRACT, Steps, Touched, add_change, take_steps
from latticework.kernels.jit import OVERLOAD, inner, kernel
from latticework.kernels.rows import add_rows, copy_rows
from latticework.kernels.simd import LANES, load, store
from latticework.kernels.table import PackedTokens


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


@inner
def _exchange(fresh: Floats, memory: Floats, size: int, mode: int) -> None:
    for j in range(0, size if mode else 0, LANES):
        new = load(fresh, j)
        if mode & SUBTRACT:
            store(fresh, j, new - load(memory, j))
        if mode & STORE:
            store(memory, j, new)


def _add_change(data: Any, i: Any, weights: Any, mode: Any, change: Any) -> Any:
    tokens, chain, work, starts = data.tokens, data.chain, data.work, data.touched.starts
    blocks = data.touched.blocks[data.touched.indptr[i] : data.touched.indptr[i + 1]]
    first, length = tokens.offsets[i], tokens.offsets[i + 1] - tokens.offsets[i]
    n_pairs, weight = tokens.n_labels * tokens.width, data.targets.weights[i]
    for block in blocks:
        for j in range(np.uint64(starts[block]), np.uint64(starts[block + 1])):
            data.table[np.uint64(data.slots[j])] = weights[j]
    copy_rows(data.table, n_pairs, chain.transitions)
    loss = sequence_loss(
        tokens, data.targets, i, data.table, prepare(chain), chain, work, len(change) > 0
    )
    _exchange(work.scores, data.nodes[first * tokens.width :], length * tokens.width, mode)
    _exchange(chain.edges, data.edges[i * n_pairs :], n_pairs, mode)
    if data.targets.has_transitions:
        add_rows(chain.edges, n_pairs, weight, data.changes)
    dense_products(tokens, length, work.scores, work)
    add_sequence(tokens, i, work.scores, weight, work, data.changes)
    for block in blocks:
        for j in range(np.uint64(starts[block]), np.uint64(starts[block + 1])):
            slot = np.uint64(data.slots[j])
            change[j] += data.changes[slot]
            data.changes[slot] = 0.0
    return weight * loss


@overload(add_change, jit_options=OVERLOAD)  # type: ignore[untyped-decorator]
def _for_chains(data: Any, i: Any, weights: Any, mode: Any, change: Any) -> Any:
    return _add_change if getattr(data, "instance_class", None) is ChainSum else None


@kernel
def chain_steps(data: ChainSum, steps: Steps, order: Ints) -> float:
    return take_steps(data, steps, order)
