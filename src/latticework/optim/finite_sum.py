"""The one loop of SGD, SAGA and SVRG, for any loss that is a sum over examples."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework.arrays import Floats, Ints
from latticework.optim.penalties.prox import Prox, apply_prox

# What to do with an example's remembered gradient, as bits. SGD uses neither.
SUBTRACT, STORE = 1, 2


class FiniteSum(Protocol):
    """A loss that is a sum over examples: a named tuple of its data, with this method."""

    def add_change(self, i: int, weights: Floats, mode: int, change: Floats) -> float:
        """Add example i's weighted gradient to `change`, and return its weighted loss.

        With SUBTRACT in `mode`, its remembered gradient is taken off. With STORE, the new one is
        then remembered. The memory starts at zero, and holds gradients in the scores, not in the
        weights.
        """


class Touched(NamedTuple):
    """The blocks of weights that each example's gradient can touch, each listed once."""

    indptr: Ints  # int64 (examples + 1,)
    blocks: Ints  # int32
    size: int  # block b is weights[b * size : (b + 1) * size], or with size 0:
    starts: Ints  # int64 (blocks + 1,), weights[starts[b] : starts[b + 1]]


class Steps(NamedTuple):
    """A run of steps, on the summed loss + l1 |w|_1 + l2 |w|^2 + kappa / 2 |w - centre|^2."""

    weights: Floats
    change: Floats  # zero between steps
    total: Floats  # the sum of the remembered gradients
    mode: int
    batch_size: int
    sizes: Floats  # of each step. With none, the changes are only summed
    importance_weights: Floats  # (examples,): 1 / the probability of drawing each
    touched: Touched
    inverse_probabilities: Floats  # (blocks,): 1 / P(a draw touches it). Empty for dense steps
    n_penalised: int  # the weights after these are free, and in blocks of their own
    l1: float
    l2: float
    kappa: float
    centre: Floats
    prox: Prox  # applied after each dense step


@inline
def _update(steps: Steps, j: Any, size: float, importance: float, scale: float, free: Any) -> None:
    """One weight's step. `scale` multiplies the dense terms: the sum, the penalty and kappa."""
    change, dense_size = steps.change[j], size * scale
    point = steps.weights[j] - size * importance * change - dense_size * steps.total[j]
    steps.change[j] = 0.0
    if steps.mode & STORE:
        steps.total[j] += change
    if steps.kappa:
        point += dense_size * steps.kappa * steps.centre[j]
    level, ridge = (0.0, 0.0) if free else (dense_size * steps.l1, 2 * steps.l2)
    steps.weights[j] = (point - max(min(point, level), -level)) / (
        1 + dense_size * (ridge + steps.kappa)
    )


@kernel
def dense_step(steps: Steps, size: float, importance: float) -> float:
    """A step on every weight, from `steps.change`. Returns the step size of the prox after it."""
    for j in range(np.uint64(len(steps.weights))):
        _update(steps, j, size, importance, 1.0, j >= np.uint64(steps.n_penalised))
    prox_size = size / (1 + size * (2 * steps.l2 + steps.kappa))
    apply_prox(steps.prox, steps.weights[: steps.n_penalised], prox_size)
    return prox_size


@inner
def _sparse_step(steps: Steps, i: int, size: float, importance: float, fraction: float) -> None:
    """A step on one example's blocks. The dense terms are divided by the block's probability,
    which leaves the step unbiased (Pedregosa, Leblond and Lacoste-Julien 2017)."""
    touched = steps.touched
    for k in range(np.uint64(touched.indptr[i]), np.uint64(touched.indptr[i + 1])):
        block = np.uint32(touched.blocks[k])
        scale = steps.inverse_probabilities[block] * fraction
        if touched.size == 1:
            _update(steps, np.uint64(block), size, importance, scale, block >= steps.n_penalised)
            continue
        start = block * touched.size if touched.size else touched.starts[block]
        stop = start + touched.size if touched.size else touched.starts[block + 1]
        for j in range(np.uint64(start), np.uint64(stop)):
            _update(steps, j, size, importance, scale, start >= steps.n_penalised)


@kernel
def take_steps(data: FiniteSum, steps: Steps, order: Ints) -> float:
    """Visit the examples in `order`, a batch to a step. Returns the sum of their losses."""
    loss = 0.0
    for number, first in enumerate(range(0, len(order), steps.batch_size)):
        batch = order[first : first + steps.batch_size]
        for i in batch:
            loss += data.add_change(i, steps.weights, steps.mode, steps.change)
        if not len(steps.sizes):
            continue
        size, importance = steps.sizes[number], steps.importance_weights[batch[0]] / len(batch)
        if len(steps.inverse_probabilities):
            for i in batch:
                _sparse_step(steps, i, size, importance, 1 / len(batch))
        else:
            dense_step(steps, size, importance)
    return loss


@kernel
def touch_probabilities(touched: Touched, probabilities: Floats, out: Floats) -> None:
    for i in range(len(probabilities)):
        for k in range(touched.indptr[i], touched.indptr[i + 1]):
            out[touched.blocks[k]] += probabilities[i]
