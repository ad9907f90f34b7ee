"""Forward-backward on a chain (Rabiner 1989), scaled where that is safe and else in log space.

`scores` is flat (length, width), with minus infinity for padding and for forbidden labels.
Matrices over label pairs are flat (labels, width), indexed [previous, current].
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inner, kernel
from latticework._jit.rows import (
    best_sum,
    log_sum_exp,
    lower_to_zero,
    outer_products,
    row_max,
    weighted_sum,
)
from latticework._jit.simd import (
    LANES,
    exp,
    full,
    lane_max,
    lane_sum,
    load,
    maximum,
    padded,
    rounded,
    spread,
    store,
)
from latticework.arrays import Floats, Ints, aligned_zeros


class ChainWork(NamedTuple):
    """The buffers of one thread, for sequences up to some length."""

    n_labels: int
    width: int
    safe_range: float  # the widest range of transition scores that the scaled recursion can take
    blank: Floats  # (width,): 0 for a label, minus infinity for padding
    transitions: Floats  # pair scores
    forward: Floats  # exp(transitions - shift), for the scaled recursion
    backward: Floats  # the transpose of `forward`, or in log space of `transitions`
    edges: Floats  # result: pair marginals, summed over the sequence
    alpha: Floats  # (length, width)
    beta: Floats  # (length, width), each token's own score included
    scales: Floats  # (length,): what was divided, or subtracted, out of each row of alpha


def chain_work(n_labels: int, length: int, dtype: DTypeLike) -> ChainWork:
    width, length = padded(n_labels), max(length, 2)
    # One allocation, since for a single sentence eight would cost more than the arithmetic.
    sizes = width, *[width * width] * 4, length * width, length * width, length
    buffer = aligned_zeros(sum(sizes), dtype)
    blank, *others = [buffer[a:b] for a, b in pairwise(accumulate(sizes, initial=0))]
    blank[n_labels:] = -np.inf
    # Scaled values stay within exp(2 * range) of 1, and what underflows then cannot matter.
    safe_range = 34.0 if blank.itemsize == 4 else 300.0
    return ChainWork(n_labels, width, safe_range, blank, *others)


@kernel
def add_at_ends(scores: Floats, offsets: Ints, ends: Floats) -> None:
    """Add ends[0] to each sequence's first row of `scores`, and ends[1] to its last."""
    width = scores.shape[1]
    for i in range(len(offsets) - 1):
        first, last = offsets[i] * width, (offsets[i + 1] - 1) * width
        for j in range(0, width if first <= last else 0, LANES):
            store(scores, first + j, load(scores, first + j) + load(ends, j))
            store(scores, last + j, load(scores, last + j) + load(ends, width + j))


@inner
def _transpose(matrix: Floats, n_labels: int, width: int, out: Floats) -> None:
    for i in range(n_labels):
        for j in range(n_labels):
            out[np.uint64(j * width + i)] = matrix[np.uint64(i * width + j)]


@inner
def prepare_log_space(work: ChainWork) -> None:
    _transpose(work.transitions, work.n_labels, work.width, work.backward)


@inner
def prepare(work: ChainWork) -> float:
    """Take up new `work.transitions`. Returns the shift for `marginals`: NaN means log space."""
    n_labels, width, transitions = work.n_labels, work.width, work.transitions
    top = depth = full(transitions, -np.inf)
    for i in range(n_labels):
        for j in range(0, width, LANES):
            row, blank = load(transitions, i * width + j), load(work.blank, j)
            top, depth = maximum(top, blank + row), maximum(depth, blank - row)
    shift = lane_max(top)
    if not shift + lane_max(depth) < work.safe_range:
        prepare_log_space(work)
        return np.nan
    for i in range(n_labels):
        for j in range(0, width, LANES):
            row = load(transitions, i * width + j) + load(work.blank, j)
            store(work.forward, i * width + j, exp(row - full(row, shift)))
    _transpose(work.forward, n_labels, width, work.backward)
    return np.float64(shift)


@inner
def _scaled_forward(work: ChainWork, scores: Floats, length: int) -> float:
    """Fills alpha, and beta with exp(scores). Returns the log-partition, less the pair shifts."""
    n_labels, width, alpha, beta = work.n_labels, work.width, work.alpha, work.beta
    log_partition = 0.0
    for at in range(0, length * width, width):
        top = row_max(scores, at, width)
        log_partition += top
        for j in range(at, at + width, LANES):
            store(beta, j, exp(load(scores, j) - full(scores, top)))
    # A row is stored as it comes and scaled when it is used, so that no step waits for a division.
    product, scale = 1.0, rounded(scores, 1)
    for t in range(length):
        at, total = t * width, full(scores, 0)
        for j in range(0, width, LANES):
            row = load(beta, at + j)
            if t > 0:
                reach = weighted_sum(alpha, at - width, n_labels, work.forward, j, width)
                row = row * full(row, scale) * reach
            store(alpha, at + j, row)
            total += row
        mass = lane_sum(total)
        work.scales[t] = scale = rounded(scores, 1) / mass
        product *= mass
        if not 1e-150 < product < 1e150:
            log_partition += np.log(product)
            product = 1.0
    return float(log_partition + np.log(product))


@inner
def _scaled_backward(work: ChainWork, scores: Floats, length: int) -> None:
    n_labels, width, alpha, beta = work.n_labels, work.width, work.alpha, work.beta
    for t in range(length - 1, -1, -1):
        at, scale = t * width, spread(work.scales, max(t - 1, 0))
        for j in range(0, width, LANES):
            if t < length - 1:
                rest = weighted_sum(beta, at + width, n_labels, work.backward, j, width)
            else:
                rest = spread(work.scales, t)
            store(scores, at + j, load(alpha, at + j) * rest)
            store(beta, at + j, load(beta, at + j) * scale * rest)
    outer_products(alpha, width, n_labels, beta[width:], width, length - 1, work.edges)
    for j in range(0, n_labels * width, LANES):
        store(work.edges, j, load(work.edges, j) * load(work.forward, j))


@inner
def log_step(work: ChainWork, source: Floats, matrix: Floats, scores: Floats, out: Floats) -> None:
    """out[j] = scores[j] + log(sum over i of exp(source[i] + matrix[i, j])), for one row."""
    n_labels, width = work.n_labels, work.width
    for j in range(0, width, LANES):
        top, total = best_sum(source, 0, n_labels, matrix, j, width), full(out, 0)
        for i in range(n_labels):
            total += exp(spread(source, i) + load(matrix, i * width + j) - top)
        top += load(scores, j)
        store(out, j, total)
        for k in range(j, min(j + LANES, n_labels)):
            out[k] = np.log(out[k])
        store(out, j, load(out, j) + top)


@inner
def log_forward_backward(work: ChainWork, scores: Floats, length: int) -> float:
    """Fills alpha and beta with logarithms, and returns the log-partition.

    Row t of `scores` is lowered so that alpha[t] peaks at 0. Then a token's marginal is
    exp(alpha + beta - scores), and a pair's is exp(alpha[t - 1] + transitions + beta[t]).
    """
    width, alpha, beta = work.width, work.alpha, work.beta
    log_partition = 0.0
    for at in range(0, length * width, width):
        log_partition += lower_to_zero(scores, at, width)
        if at == 0:
            for j in range(0, width, LANES):
                store(alpha, j, load(scores, j))
        else:
            log_step(work, alpha[at - width :], work.transitions, scores[at:], alpha[at:])
        top = lower_to_zero(alpha, at, width)
        if top == -np.inf:
            return -np.inf
        log_partition += top
        for j in range(at, at + width, LANES):
            store(scores, j, load(scores, j) - full(scores, top))
    last = (length - 1) * width
    rest = log_sum_exp(alpha, last, width)
    for j in range(last, last + width, LANES):
        store(beta, j, load(scores, j) - full(scores, rest))
    for at in range(last - width, -1, -width):
        log_step(work, beta[at + width :], work.backward, scores[at:], beta[at:])
    return float(log_partition + rest)


@inner
def _log_marginals(work: ChainWork, scores: Floats, length: int, with_edges: bool) -> float:
    n_labels, width, alpha, beta = work.n_labels, work.width, work.alpha, work.beta
    log_partition = log_forward_backward(work, scores, length)
    for at in range(0, length * width, width):
        for j in range(at, at + width, LANES):
            row = load(alpha, j) + (load(beta, j) - load(scores, j))
            store(scores, j, maximum(row, full(row, -np.inf)))  # a forbidden label gave NaN
        # The row sums to 1 already, but for rounding, which grows with the scores.
        lower_to_zero(scores, at, width)
        excess = full(scores, log_sum_exp(scores, at, width))
        for j in range(at, at + width, LANES):
            store(scores, j, exp(load(scores, j) - excess))
    for i in range(n_labels if with_edges else 0):
        for j in range(0, width, LANES):
            pair, total = load(work.transitions, i * width + j), full(scores, 0)
            for at in range(width, length * width, width):
                total += exp(spread(alpha, at - width + i) + pair + load(beta, at + j))
            store(work.edges, i * width + j, total)
    return log_partition


@inner
def marginals(
    work: ChainWork, shift: float, scores: Floats, length: int, with_edges: bool
) -> float:
    """Replace scores by marginals, fill `work.edges`, and return the log-partition. length > 0."""
    if np.isnan(shift):
        return _log_marginals(work, scores, length, with_edges)
    log_partition = _scaled_forward(work, scores, length) + (length - 1) * shift
    _scaled_backward(work, scores, length)
    return log_partition


@kernel
def batch_marginals(
    work: ChainWork, scores: Floats, offsets: Ints, with_edges: bool, log_partitions: Floats
) -> None:
    shift = prepare(work)
    for i in range(len(offsets) - 1):
        length = offsets[i + 1] - offsets[i]
        if length > 0:
            rows = scores[offsets[i] * work.width :]
            log_partitions[i] = marginals(work, shift, rows, length, with_edges)
