"""The probability that a span of a chain has exactly its type and its boundaries."""

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.rows import add_rows, copy_rows, log_sum_exp
from latticework.arrays import Bools, Floats, Ints
from latticework.structures.chain.forward_backward import (
    ChainWork,
    log_forward_backward,
    log_step,
    prepare_log_space,
)


@inner
def _log_probability(
    work: ChainWork,
    scores: Floats,
    length: int,
    start: int,
    stop: int,
    members: Floats,
    joins: Floats,
    breaks: Floats,
) -> float:
    """The forward recursion over the labellings that break at both ends and join in between."""
    width = work.width
    mass, spare = work.edges, work.forward  # neither is in use
    if start == 0:
        copy_rows(scores, width, mass)
    else:
        log_step(work, work.alpha[(start - 1) * width :], breaks, scores[start * width :], mass)
    add_rows(members, width, 1.0, mass)
    for t in range(start + 1, stop):
        log_step(work, mass, joins, scores[t * width :], spare)
        mass, spare = spare, mass
    if stop == length:
        return float(
            log_sum_exp(mass, 0, width) - log_sum_exp(work.alpha, (stop - 1) * width, width)
        )
    log_step(work, mass, breaks, work.beta[stop * width :], spare)
    return float(log_sum_exp(spare, 0, width))


@inner
def _write_rules(work: ChainWork, types: Ints, continues: Bools, rules: Floats) -> None:
    """Three matrices (labels, width), in which minus infinity forbids a pair.

    They hold zeros for the labels of one type, the transitions that continue a span, and the rest.
    """
    for i in range(work.n_labels):
        for j in range(work.width):
            at, is_label = i * work.width + j, j < work.n_labels
            rules[0, at] = 0.0 if is_label and types[i] == types[j] else -np.inf
            rules[1, at] = work.transitions[at] if is_label and continues[i, j] else -np.inf
            rules[2, at] = work.transitions[at] if is_label and not continues[i, j] else -np.inf


@kernel
def span_probabilities(
    work: ChainWork,
    scores: Floats,
    offsets: Ints,
    spans: Ints,  # (3, spans) in order of position: start, stop, and a label of the span's type
    types: Ints,  # (labels,)
    continues: Bools,  # (labels, labels): whether the second label continues the first one's span
    rules: Floats,  # (3, labels * width), scratch
    out: Floats,
) -> None:
    prepare_log_space(work)
    _write_rules(work, types, continues, rules)
    members, joins, breaks, k = rules[0], rules[1], rules[2], 0
    for i in range(len(offsets) - 1):
        first, length = offsets[i], offsets[i + 1] - offsets[i]
        rows = scores[first * work.width :]
        if k < len(out) and spans[0, k] < first + length:
            log_forward_backward(work, rows, length)
        while k < len(out) and spans[0, k] < first + length:
            start, stop = spans[0, k] - first, spans[1, k] - first
            kin = members[spans[2, k] * work.width :]
            out[k] = np.exp(_log_probability(work, rows, length, start, stop, kin, joins, breaks))
            k += 1
