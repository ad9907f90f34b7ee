"""The runs of tokens that a loss sums over, where labels have weights or are missing."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths, ranges


class Windows(NamedTuple):
    """Runs of tokens within their sequences. None is empty, and each weighs more than zero."""

    starts: Ints
    stops: Ints
    weights: Floats
    given: Bools  # for their tokens end to end: the labels that are context, and not predicted

    @property
    def offsets(self) -> Ints:
        return offsets_from_lengths(self.stops - self.starts)

    @property
    def tokens(self) -> Ints:
        return ranges(self.starts, self.stops - self.starts)


def weighted_windows(
    labels: Ints, offsets: Ints, sample_weights: Floats, class_weights: Floats
) -> Windows:
    """Apply weights per sequence and per label. A label of -1 is unknown.

    A chain's loss has no term per token to multiply by a class weight. So the weights are cut into
    layers. The lowest covers whole sequences. Each further layer covers the runs of tokens that
    weigh at least that much, and asks for their labels given the true labels on either side. This
    stays convex, and without transitions it is exactly a weight on each token's log-loss.
    """
    starts, stops, weights = _layers(labels, offsets, class_weights)
    sequences = np.searchsorted(offsets, starts, side="right") - 1
    weights *= sample_weights[sequences]
    n_labelled = np.r_[0, np.cumsum(labels >= 0)]
    keep = (weights > 0) & (n_labelled[stops] > n_labelled[starts])
    starts, stops, weights, sequences = starts[keep], stops[keep], weights[keep], sequences[keep]

    before, after = starts > offsets[sequences], stops < offsets[sequences + 1]
    starts, stops = starts - before, stops + after
    ends = offsets_from_lengths(stops - starts)
    given = np.zeros(ends[-1], bool)
    given[ends[:-1][before]] = given[ends[1:][after] - 1] = True
    return Windows(starts, stops, weights, given)


def labelled_runs(windows: Windows, labels: Ints) -> Windows:
    """Cut the unlabelled tokens out, so that each run of labelled ones is a window."""
    if (labels >= 0).all():
        return windows
    tokens, offsets = windows.tokens, windows.offsets
    known = labels[tokens] >= 0
    starts, stops = _runs(known, offsets)
    weights = windows.weights[np.searchsorted(offsets, starts, side="right") - 1]
    return Windows(tokens[starts], tokens[stops - 1] + 1, weights, windows.given[known])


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
