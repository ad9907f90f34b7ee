"""The chain's log-loss and its gradient, on a table of weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inline, inner, kernel
from latticework._jit.rows import add_rows, copy_rows, outer_products
from latticework._jit.simd import LANES, full, load, store
from latticework.arrays import Bools, Floats, Ints, aligned_zeros
from latticework.scoring.table import (
    PackedTokens,
    add_attributes,
    score_attributes,
    score_dense,
    shrink_rows,
)
from latticework.structures.chain.forward_backward import ChainWork, marginals, prepare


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
    spare_edges: Floats  # (labels, width)


def loss_work(tokens: PackedTokens, length: int, dtype: DTypeLike) -> LossWork:
    n_dense = tokens.dense.shape[1]
    # `outer_products` reads and writes up to three columns too many.
    sizes = [length * tokens.width] * 2 + [length * n_dense + 3, (n_dense + 3) * tokens.width]
    sizes.append(tokens.n_labels * tokens.width)
    return LossWork(*(aligned_zeros(size, dtype) for size in sizes))


@inline
def _pin(scores: Floats, at: int, width: int, label: int) -> None:
    kept = scores[at + label]
    for j in range(at, at + width, LANES):
        store(scores, j, full(scores, -np.inf))
    scores[at + label] = kept


@inner
def score_sequence(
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
def subtract_labels(labels: Ints, chain: ChainWork, nodes: Floats) -> None:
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
def dense_products(tokens: PackedTokens, length: int, nodes: Floats, work: LossWork) -> None:
    n_dense = tokens.dense.shape[1]
    outer_products(work.inputs, n_dense, n_dense, nodes, tokens.width, length, work.dense)


@inner
def add_sequence(
    tokens: PackedTokens, i: int, nodes: Floats, factor: float, work: LossWork, table: Floats
) -> None:
    """table += factor * features' nodes, after `dense_products`. Scales `nodes` in place."""
    width = tokens.width
    for j in range(0, (tokens.offsets[i + 1] - tokens.offsets[i]) * width, LANES):
        store(nodes, j, load(nodes, j) * full(nodes, factor))
    add_attributes(tokens, i, nodes, table)
    add_rows(work.dense, tokens.dense.shape[1] * width, factor, table[tokens.n_labels * width :])


@inner
def sequence_loss(
    tokens: PackedTokens,
    targets: ChainTargets,
    i: int,
    table: Floats,
    shift: float,
    chain: ChainWork,
    work: LossWork,
    wanted: bool,
) -> float:
    """The unweighted loss. If `wanted`, its gradient is left in work.scores and chain.edges."""
    labels, width = targets.labels[tokens.offsets[i] : tokens.offsets[i + 1]], tokens.width
    length, n_pairs, partial = len(labels), tokens.n_labels * width, False
    for label in labels:
        partial |= label < 0
    score_sequence(tokens, targets, i, table, 0.0, chain, work)
    if partial:
        # The truth is every labelling that agrees with the known labels.
        copy_rows(work.scores, length * width, work.spare)
        for t in range(length):
            if labels[t] >= 0:
                _pin(work.spare, t * width, width, labels[t])
        truth = marginals(chain, shift, work.spare, length, wanted)
        copy_rows(chain.edges, n_pairs, work.spare_edges)
    else:
        truth = _path_score(labels, chain, work.scores)
    loss = marginals(chain, shift, work.scores, length, wanted) - truth
    if wanted and partial:
        add_rows(work.spare, length * width, -1.0, work.scores)
        add_rows(work.spare_edges, n_pairs, -1.0, chain.edges)
    elif wanted:
        subtract_labels(labels, chain, work.scores)
    return loss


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
    n_pairs = tokens.n_labels * tokens.width
    copy_rows(table, n_pairs, chain.transitions)
    shift, total, wanted = prepare(chain), 0.0, len(gradient) > 0
    for i, weight in enumerate(targets.weights):
        total += weight * sequence_loss(tokens, targets, i, table, shift, chain, work, wanted)
        if wanted:
            add_rows(chain.edges, n_pairs, weight, gradient)
            dense_products(tokens, tokens.offsets[i + 1] - tokens.offsets[i], work.scores, work)
            add_sequence(tokens, i, work.scores, weight, work, gradient)
    return total
