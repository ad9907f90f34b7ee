"""Passes of the chain's log-loss over a corpus: the gradient, and dual-free SDCA."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework.arrays import Bools, Floats, Ints, aligned_zeros
from latticework.kernels.chain import ChainWork, marginals, prepare
from latticework.kernels.jit import inline, inner, kernel
from latticework.kernels.rows import add_rows, copy_rows, outer_products
from latticework.kernels.simd import LANES, full, lane_sum, load, one_hot, prefetch, store
from latticework.kernels.table import (
    PackedTokens,
    add_attributes,
    score_attributes,
    score_dense,
    shrink_rows,
)


class ChainTargets(NamedTuple):
    labels: Ints  # int32 (tokens,): -1 for an unlabelled token
    given: Bools  # (tokens,): labels that the loss conditions on and does not predict
    weights: Floats  # (sequences,)
    has_transitions: bool


class LossWork(NamedTuple):
    """The buffers of one thread, beside its ChainWork."""

    scores: Floats  # (length, width)
    spare: Floats  # (length, width)
    inputs: Floats  # (length, dense columns)
    dense: Floats  # (dense columns, width): their weights, or a change to them


def loss_work(tokens: PackedTokens, length: int, dtype: DTypeLike) -> LossWork:
    n_dense = tokens.dense.shape[1]
    # `outer_products` reads and writes up to three columns too many.
    sizes = [length * tokens.width] * 2 + [length * n_dense + 3, (n_dense + 3) * tokens.width]
    return LossWork(*(aligned_zeros(size, dtype) for size in sizes))


@inline
def _pin(scores: Floats, at: int, width: int, label: int) -> None:
    kept = scores[at + label]
    for j in range(at, at + width, LANES):
        store(scores, j, full(scores, -np.inf))
    scores[at + label] = kept


@inner
def _score(
    tokens: PackedTokens,
    targets: ChainTargets,
    i: int,
    table: Floats,
    threshold: float,
    chain: ChainWork,
    work: LossWork,
) -> None:
    first, width, n_dense = tokens.offsets[i], tokens.width, tokens.dense.shape[1]
    score_attributes(tokens, i, table, threshold, chain.blank, work.scores)
    if n_dense:
        weights = table[tokens.n_labels * width :]
        if threshold > 0:
            shrink_rows(weights, n_dense * width, threshold, work.dense)
            weights = work.dense
        score_dense(tokens, i, weights, work.inputs, work.scores)
    for t in range(tokens.offsets[i + 1] - first):
        if targets.given[first + t]:
            _pin(work.scores, t * width, width, targets.labels[first + t])


@inner
def _subtract_labels(labels: Ints, chain: ChainWork, nodes: Floats) -> None:
    """Turn the marginals in `nodes` and `chain.edges` into the loss's gradient in the scores."""
    for t in range(len(labels)):
        nodes[t * chain.width + labels[t]] -= 1
        if t > 0:
            chain.edges[labels[t - 1] * chain.width + labels[t]] -= 1


@inner
def _path_score(labels: Ints, chain: ChainWork, scores: Floats) -> float:
    score = 0.0
    for t in range(len(labels)):
        score += scores[t * chain.width + labels[t]]
        if t > 0:
            score += chain.transitions[labels[t - 1] * chain.width + labels[t]]
    return score


@inner
def _dense_products(tokens: PackedTokens, length: int, nodes: Floats, work: LossWork) -> None:
    n_dense = tokens.dense.shape[1]
    outer_products(work.inputs, n_dense, n_dense, nodes, tokens.width, length, work.dense)


@inner
def _add_sequence(
    tokens: PackedTokens, i: int, nodes: Floats, factor: float, work: LossWork, table: Floats
) -> None:
    """table += factor * features' nodes, after `_dense_products`. Scales `nodes` in place."""
    width = tokens.width
    for j in range(0, (tokens.offsets[i + 1] - tokens.offsets[i]) * width, LANES):
        store(nodes, j, load(nodes, j) * full(nodes, factor))
    add_attributes(tokens, i, nodes, table)
    add_rows(work.dense, tokens.dense.shape[1] * width, factor, table[tokens.n_labels * width :])


@kernel
def loss_and_gradient(
    tokens: PackedTokens,
    targets: ChainTargets,
    table: Floats,
    chain: ChainWork,
    work: LossWork,
    gradient: Floats,
) -> float:
    """The weighted loss. Adds its gradient to `gradient`, a table, unless that is empty."""
    width, n_pairs = tokens.width, tokens.n_labels * tokens.width
    copy_rows(table, n_pairs, chain.transitions)
    shift, total, wanted = prepare(chain), 0.0, len(gradient) > 0
    for i in range(len(targets.weights)):
        labels, weight = (
            targets.labels[tokens.offsets[i] : tokens.offsets[i + 1]],
            targets.weights[i],
        )
        length, partial = len(labels), False
        for label in labels:
            partial |= label < 0
        _score(tokens, targets, i, table, 0.0, chain, work)
        if partial:
            # The truth is every labelling that agrees with the known labels.
            copy_rows(work.scores, length * width, work.spare)
            for t in range(length):
                if labels[t] >= 0:
                    _pin(work.spare, t * width, width, labels[t])
            truth = marginals(chain, shift, work.spare, length, wanted)
            if wanted:
                add_rows(chain.edges, n_pairs, -weight, gradient)
        else:
            truth = _path_score(labels, chain, work.scores)
        total += weight * (marginals(chain, shift, work.scores, length, wanted) - truth)
        if not wanted:
            continue
        if partial:
            add_rows(work.spare, length * width, -1.0, work.scores)
        else:
            _subtract_labels(labels, chain, work.scores)
        add_rows(chain.edges, n_pairs, weight, gradient)
        _dense_products(tokens, length, work.scores, work)
        _add_sequence(tokens, i, work.scores, weight, work, gradient)
    return total


class ChainDuals(NamedTuple):
    """Each sequence's running gradient in its scores. The weights are a linear function of them."""

    nodes: Floats  # (tokens, width)
    edges: Floats  # (sequences, labels, width)
    masses: Floats  # (tokens,): the squared norm of a token's attributes
    distances: Floats  # (sequences,): how far each was from its fresh gradient at its last visit


@inner
def _differences(
    labels: Ints, width: int, running: Floats, masses: Floats, work: LossWork
) -> tuple[float, float, float]:
    """Set work.spare = d = fresh - running gradient, from the marginals in work.scores.

    Returns |d|^2, the summed variances of each token's d, and that sum weighted by `masses`.
    The variance is taken halfway between the fresh marginals and the running ones.
    """
    zero = full(running, 0)
    squares, variances, weighted = zero, zero, zero
    mean_squares = weighted_mean_squares = 0.0
    for t in range(len(labels)):
        at, first, second = t * width, zero, zero
        for j in range(at, at + width, LANES):
            fresh = load(work.scores, j)
            change = fresh - load(running, j) - one_hot(fresh, at + labels[t] - j)
            store(work.spare, j, change)
            moment = (fresh - full(fresh, 0.5) * change) * change
            first += moment
            second += moment * change
            squares += change * change
        mean = lane_sum(first)
        variances += second
        weighted += second * full(second, masses[t])
        mean_squares += mean * mean
        weighted_mean_squares += mean * mean * masses[t]
    return (
        float(lane_sum(squares)),
        lane_sum(variances) - mean_squares,
        lane_sum(weighted) - weighted_mean_squares,
    )


@inner
def _squared_norm(rows: Floats, size: int) -> float:
    total = full(rows, 0)
    for j in range(0, size, LANES):
        total += load(rows, j) * load(rows, j)
    return float(lane_sum(total))


@kernel
def dual_sweep(
    tokens: PackedTokens,
    targets: ChainTargets,
    duals: ChainDuals,
    order: Ints,
    table: Floats,
    target: Floats,
    l1: float,
    l2: float,
    damping: float,
    chain: ChainWork,
    work: LossWork,
) -> None:
    """Visit sequences in `order`, moving each running gradient toward the fresh one.

    This is dual-free SDCA (Shalev-Shwartz 2016). The table holds -(summed running gradients) /
    (2 l2), and its soft threshold is the weights. The step 1 / (1 + damping * curvature / (2 l2))
    estimates SDCA's exact line search; it is a heuristic, so the caller has to watch the objective.
    Changes go to `target`, which is the table itself except in a warm start.
    """
    width, n_pairs, threshold = tokens.width, tokens.n_labels * tokens.width, l1 / (2 * l2)
    for i in order:
        first, stop = tokens.offsets[i], tokens.offsets[i + 1]
        labels, length, reach = (
            targets.labels[first:stop],
            stop - first,
            targets.weights[i] / (2 * l2),
        )
        nodes, edges = duals.nodes[first * width :], duals.edges[i * n_pairs :]
        shrink_rows(table, n_pairs, threshold, chain.transitions)
        shift = prepare(chain)
        _score(tokens, targets, i, table, threshold, chain, work)
        marginals(chain, shift, work.scores, length, targets.has_transitions)
        size, variance, curvature = _differences(labels, width, nodes, duals.masses[first:], work)
        duals.distances[i] = np.sqrt(size)
        if not size > 0:
            continue
        _dense_products(tokens, length, work.spare, work)
        curvature += variance * _squared_norm(work.dense, tokens.dense.shape[1] * width) / size
        step = 1 / (1 + damping * reach * max(curvature, 0.0) / size)
        add_rows(work.spare, length * width, step, nodes)
        _add_sequence(tokens, i, work.spare, -step * reach, work, target)
        if targets.has_transitions:
            _subtract_labels(labels, chain, work.scores)
            add_rows(edges, n_pairs, -1.0, chain.edges)
            add_rows(chain.edges, n_pairs, step, edges)
            add_rows(chain.edges, n_pairs, -step * reach, target)
