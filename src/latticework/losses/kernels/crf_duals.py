"""Dual-free SDCA (Shalev-Shwartz 2016) for the chain's log-loss.

Exact SDCA would keep a distribution over label pairs at every token, and needs its entropy. This
keeps one row per token and one matrix per sequence.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.rows import add_rows
from latticework._jit.simd import LANES, choose, full, lane_sum, load, one_hot, prefetch, store
from latticework.arrays import Floats, Ints
from latticework.losses.kernels.crf import (
    ChainTargets,
    LossWork,
    add_sequence,
    dense_products,
    score_sequence,
    subtract_labels,
)
from latticework.scoring.table import PackedTokens, prefetch_sequence, shrink_rows
from latticework.structures.chain.forward_backward import ChainWork, marginals, prepare


class ChainDuals(NamedTuple):
    """Each sequence's running gradient in its scores. The weights are a linear function of them."""

    nodes: Floats  # (tokens, width)
    edges: Floats  # (sequences, labels, width)
    masses: Floats  # (tokens,): the squared norm of a token's attributes
    distances: Floats  # (sequences,): how far each was from its fresh gradient at its last visit
    dampings: Floats  # (sequences,): each one's own factor on the estimated curvature
    trail: Floats  # (tokens,): the direction of the last visit, at the true labels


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


@inner
def _adapt_damping(
    duals: ChainDuals, i: int, first: int, labels: Ints, width: int, change: Floats
) -> None:
    """Damp a sequence more if its direction has turned back since its last visit, and else less.

    This corrects what the curvature estimate leaves out: tokens that share attributes, and labels
    that change together.
    """
    product = new_size = old_size = 0.0
    for t in range(len(labels)):
        new, old = np.float64(change[t * width + labels[t]]), duals.trail[first + t]
        duals.trail[first + t] = new
        product += new * old
        new_size += new * new
        old_size += old * old
    if new_size * old_size > 0:
        cosine = product / np.sqrt(new_size * old_size)
        factor = np.exp(-cosine * (0.4 if cosine < 0 else 0.2))
        duals.dampings[i] = max(duals.dampings[i] * factor, 0.36)


@inner
def _add_transitions(tokens: PackedTokens, edges: Floats, factor: float, table: Floats) -> None:
    """table += factor * edges, on the transitions that have a weight."""
    for j in range(0, tokens.n_labels * tokens.width, LANES):
        row = load(table, j)
        moved = row + full(table, factor) * load(edges, j)
        store(table, j, choose(moved, row, tokens.masks[j // LANES]))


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

    The table holds -(summed running gradients) / (2 l2), and its soft threshold is the weights.
    The step 1 / (1 + damping * curvature / (2 l2)) estimates SDCA's exact line search. It is a
    heuristic, so the caller has to watch the objective. Changes go to `target`, which is the table
    itself except in a warm start.
    """
    width, n_pairs, threshold = tokens.width, tokens.n_labels * tokens.width, l1 / (2 * l2)
    for visit, i in enumerate(order):
        first, stop = tokens.offsets[i], tokens.offsets[i + 1]
        labels, length = targets.labels[first:stop], stop - first
        nodes, edges = duals.nodes[first * width :], duals.edges[i * n_pairs :]
        prefetch_sequence(tokens, order[min(visit + 1, len(order) - 1)])
        shrink_rows(table, n_pairs, threshold, chain.transitions)
        shift = prepare(chain)
        score_sequence(tokens, targets, i, table, threshold, chain, work)
        for j in range(0, min(length * width, 1024), LANES):
            prefetch(nodes, j)
        marginals(chain, shift, work.scores, length, targets.has_transitions)
        for j in range(0, min(n_pairs, 1024), LANES):
            prefetch(edges, j)
        size, variance, curvature = _differences(labels, width, nodes, duals.masses[first:], work)
        duals.distances[i] = np.sqrt(size)
        if not size > 0:
            continue
        _adapt_damping(duals, i, first, labels, width, work.spare)
        dense_products(tokens, length, work.spare, work)
        curvature += variance * _squared_norm(work.dense, tokens.dense.shape[1] * width) / size
        reach = targets.weights[i] / (2 * l2)
        step = 1 / (1 + damping * duals.dampings[i] * reach * max(curvature, 0.0) / size)
        add_rows(work.spare, length * width, step, nodes)
        add_sequence(tokens, i, work.spare, -step * reach, work, target)
        if targets.has_transitions:
            subtract_labels(labels, chain, work.scores)
            add_rows(edges, n_pairs, -1.0, chain.edges)
            add_rows(chain.edges, n_pairs, step, edges)
            _add_transitions(tokens, chain.edges, -step * reach, target)
