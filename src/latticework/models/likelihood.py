"""The probability of given labels, for every tagger that has one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.structures.chain.batch import Chains
from latticework.structures.labels import Label, flat_labels, label_ids


def log_probabilities(
    batches: Iterable[Chains], y: Any, classes: list[Label], offsets: Ints
) -> list[float]:
    """log p(y | x) for each sequence of the batches, which have these `offsets` together."""
    labels = flat_labels(y, offsets, "y")
    unknown = set(labels) - {None, *classes}
    # An unknown label gets a number that no state has, so pinning it forbids them all.
    ids = label_ids(labels, [*classes, *unknown], offsets, "y")
    ids[ids >= len(classes)] = np.iinfo(ids.dtype).max
    found: list[float] = []
    first = 0
    for chains in batches:
        agreeing = chains.pinned(ids[first : first + len(chains.scores)])
        found += np.minimum(agreeing.marginals()[1] - chains.marginals()[1], 0.0).tolist()
        first += len(chains.scores)
    return found
