"""The chain kernels on the padded, masked batches of the torch layer.

`emissions` is (batch, length, labels) and `mask` is (batch, length). `weights` is
(labels + 1, labels + 1), indexed [previous, current], where the extra label is the boundary.
"""

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.simd import LANES, load, store
from latticework.arrays import Bools, Floats, Ints
from latticework.structures.chain.forward_backward import ChainWork, marginals, prepare
from latticework.structures.chain.viterbi import viterbi


@inner
def _take_weights(work: ChainWork, weights: Floats) -> int:
    """Fills `work.transitions`. Returns how many weights are NaN or plus infinity."""
    n_labels, faults = work.n_labels, 0
    for i in range(n_labels + 1):
        for j in range(n_labels + 1):
            faults += not weights[i, j] < np.inf
            if i < n_labels and j < n_labels:
                work.transitions[i * work.width + j] = weights[i, j]
    return faults


@inner
def _pack(
    work: ChainWork, emissions: Floats, mask: Bools, weights: Floats, scores: Floats, places: Ints
) -> tuple[int, int]:
    """Copy one row's live tokens to `scores`, with the boundary weights, and note their places.

    Returns their number, and how many of their scores are NaN or plus infinity. The chain kernels
    would take those for forbidden, and so hide a network that has diverged.
    """
    n_labels, width = work.n_labels, work.width
    length = faults = 0
    for t in range(len(mask)):
        if mask[t]:
            at = length * width
            store(scores, at + width - LANES, load(work.blank, width - LANES))
            for j in range(n_labels):
                score = emissions[np.uint64(t), np.uint64(j)]
                scores[np.uint64(at + j)] = score
                faults += not score < np.inf
            places[length] = t
            length += 1
    for j in range(n_labels if length else 0):
        scores[j] += weights[n_labels, j]
        scores[(length - 1) * width + j] += weights[j, n_labels]
    return length, faults


@inner
def _path_score(work: ChainWork, scores: Floats, places: Ints, labels: Ints) -> float:
    """The score of the labels at these places. NaN if one is out of range."""
    total, previous = 0.0, 0
    for t in range(len(places)):
        label = labels[places[t]]
        if not 0 <= label < work.n_labels:
            return np.nan
        total += scores[t * work.width + label]
        if t > 0:
            total += work.transitions[previous * work.width + label]
        previous = label
    return total


@inner
def _unpack(work: ChainWork, scores: Floats, places: Ints, tokens: Floats, pairs: Floats) -> None:
    n_labels, width = work.n_labels, work.width
    for t in range(len(places)):
        place = np.uint64(places[t])
        for j in range(n_labels):
            tokens[place, np.uint64(j)] = scores[np.uint64(t * width + j)]
    for i in range(n_labels):
        pairs[n_labels, i] = scores[i]
        pairs[i, n_labels] = scores[(len(places) - 1) * width + i]
        for j in range(n_labels):
            pairs[i, j] = work.edges[np.uint64(i * width + j)]


@inner
def _subtract_path(places: Ints, labels: Ints, tokens: Floats, pairs: Floats) -> None:
    previous = boundary = len(pairs) - 1
    for t in range(len(places)):
        label = labels[places[t]]
        tokens[places[t], label] -= 1
        pairs[previous, label] -= 1
        previous = label
    pairs[previous, boundary] -= 1


@kernel
def masked_expectations(
    work: ChainWork,
    emissions: Floats,
    mask: Bools,
    weights: Floats,
    labels: Ints,  # (batch, length), or with no rows
    scores: Floats,  # (length * width,), scratch
    places: Ints,  # (length,), scratch
    values: Floats,  # (batch,), zeros
    tokens: Floats,  # like emissions, zeros
    pairs: Floats,  # (batch, labels + 1, labels + 1), zeros
) -> None:
    """Each row's log-partition, less the score of its labels if given, and the gradient of that."""
    weight_faults = _take_weights(work, weights)
    shift, labelled = prepare(work), len(labels) > 0
    for row in range(len(emissions)):
        length, faults = _pack(work, emissions[row], mask[row], weights, scores, places)
        if length == 0:
            continue
        live = places[:length]
        gold = _path_score(work, scores, live, labels[row]) if labelled else 0.0
        if faults or weight_faults or np.isnan(gold):
            values[row] = np.nan
            for at in range(length * work.width):
                scores[at] = np.nan
            _unpack(work, scores, live, tokens[row], pairs[row])
        elif gold == -np.inf:
            values[row] = np.inf
        else:
            value = marginals(work, shift, scores, length, True) - gold
            if not value > -np.inf:
                values[row] = -np.inf
                continue
            values[row] = max(value, 0.0) if labelled else value
            _unpack(work, scores, live, tokens[row], pairs[row])
            if labelled:
                _subtract_path(live, labels[row], tokens[row], pairs[row])


@kernel
def masked_viterbi(
    work: ChainWork,
    emissions: Floats,
    mask: Bools,
    weights: Floats,
    scores: Floats,  # (length * width,), scratch
    places: Ints,  # (length,), scratch
    path: Ints,  # (length,), scratch
    paths: Ints,  # (batch, length): written at the live tokens of rows with a finite best score
    values: Floats,  # (batch,), zeros
) -> None:
    weight_faults = _take_weights(work, weights)
    for row in range(len(emissions)):
        length, faults = _pack(work, emissions[row], mask[row], weights, scores, places)
        if length == 0:
            continue
        values[row] = np.nan
        if not (faults or weight_faults):
            values[row] = viterbi(work, work.transitions, scores, length, path)
        for t in range(length if values[row] > -np.inf else 0):
            paths[row, places[t]] = path[t]
