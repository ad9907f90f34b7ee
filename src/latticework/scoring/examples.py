"""The weighted sequences that a chain loss sums over."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints, ranges
from latticework.features.matrix import TokenMatrix


class ChainExamples(NamedTuple):
    """Sequences that are not empty, with weights above zero."""

    matrix: TokenMatrix
    labels: Ints  # int32 (tokens,): -1 for an unlabelled token
    given: Bools  # (tokens,): labels that are context, and not to be predicted
    weights: Floats  # (sequences,)


def weighted_examples(
    matrix: TokenMatrix, labels: Ints, sample_weights: Floats, class_weights: Floats
) -> ChainExamples:
    """Apply weights per sequence and per label.

    A chain's loss has no term per token to multiply by a class weight. So the weights are cut into
    layers. The lowest covers whole sequences. Each further layer covers the runs of tokens that
    weigh at least that much, and asks for their labels given the true labels on either side. This
    stays convex, and without transitions it is exactly a weight on each token's log-loss.
    """
    matrix, offsets = matrix.nonzero(), matrix.offsets
    starts, stops, weights = _layers(labels, offsets, class_weights)
    sequences = np.searchsorted(offsets, starts, side="right") - 1
    weights *= sample_weights[sequences]
    n_labelled = np.r_[0, np.cumsum(labels >= 0)]
    keep = (weights > 0) & (n_labelled[stops] > n_labelled[starts])
    starts, stops, weights, sequences = starts[keep], stops[keep], weights[keep], sequences[keep]

    before, after = starts > offsets[sequences], stops < offsets[sequences + 1]
    starts, stops = starts - before, stops + after
    if np.array_equal(starts, offsets[:-1]) and np.array_equal(stops, offsets[1:]):
        windows = matrix
    else:
        windows, labels = matrix.windows(starts, stops), labels[ranges(starts, stops - starts)]
    given = np.zeros(len(labels), bool)
    given[windows.offsets[:-1][before]] = given[windows.offsets[1:][after] - 1] = True
    return ChainExamples(windows, labels, given, weights)


def labelled_runs(examples: ChainExamples) -> ChainExamples:
    """Cut the unlabelled tokens out, so that each run of labelled ones is a sequence."""
    matrix, labels, given, weights = examples
    known = labels >= 0
    if known.all():
        return examples
    starts, stops = _runs(known, matrix.offsets)
    sequences = np.searchsorted(matrix.offsets, starts, side="right") - 1
    runs = matrix.windows(starts, stops)
    return ChainExamples(runs, labels[known], given[known], weights[sequences])


def _runs(inside: Bools, offsets: Ints) -> tuple[Ints, Ints]:
    """The starts and stops of the runs of marked tokens, within their sequences."""
    joined = np.r_[False, inside] & np.r_[inside, False]
    joined[offsets] = False
    return np.flatnonzero(inside & ~joined[:-1]), np.flatnonzero(inside & ~joined[1:]) + 1


def _layers(labels: Ints, offsets: Ints, class_weights: Floats) -> tuple[Ints, Ints, Floats]:
    """The distinct runs of all layers: starts, stops and summed thicknesses."""
    n_tokens = len(labels)
    token_weights = np.append(class_weights, np.inf)[labels]  # no run ends at an unlabelled token
    levels = np.unique(class_weights)
    keys, thicknesses = [], []
    for level, thickness in zip(levels, np.diff(levels, prepend=0), strict=True):
        starts, stops = _runs(token_weights >= level, offsets)
        keys.append(starts * (n_tokens + 1) + stops)
        thicknesses.append(np.full(len(starts), thickness))
    distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
    starts, stops = np.divmod(distinct, n_tokens + 1)
    return starts, stops, np.bincount(which, np.concatenate(thicknesses)).astype(np.float64)
