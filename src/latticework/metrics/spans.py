"""Matches predicted spans with gold ones, and counts them by type."""

import numpy as np

from latticework.arrays import Ints
from latticework.metrics.alignment import Alignment
from latticework.metrics.notations import ODD
from latticework.metrics.report import Counts, SpanCounts
from latticework.metrics.schemes import TaggedSpans, closest_scheme, scheme_named
from latticework.metrics.tags import TagSet

MODES = ("conlleval", "strict", "partial")


def count_spans(alignment: Alignment, tags: TagSet, mode: str, scheme: str | None) -> SpanCounts:
    gold = TaggedSpans(tags, alignment.gold, alignment.offsets)
    predicted = TaggedSpans(tags, alignment.predicted, alignment.offsets)
    scheme = scheme or closest_scheme(gold, predicted)
    bad_gold = gold.ill_formed(scheme_named(scheme))
    bad_predicted = predicted.ill_formed(scheme_named(scheme))

    match = _overlapping_pairs if mode == "partial" else _identical_pairs
    gold_matches, predicted_matches = match(gold, predicted)
    gold_types, predicted_types = gold.type_ids, predicted.type_ids
    if mode == "strict":
        gold_matches = gold_matches[~bad_gold[gold_matches] & ~bad_predicted[predicted_matches]]
        gold_types, predicted_types = gold_types[~bad_gold], predicted_types[~bad_predicted]

    columns = [
        np.bincount(type_ids, minlength=len(tags.type_names)).tolist()
        for type_ids in (gold_types, predicted_types, gold.type_ids[gold_matches])
    ]
    return SpanCounts(
        mode=mode,
        scheme=scheme,
        by_type=dict(zip(tags.type_names, map(Counts, *columns), strict=True)),
        ill_formed_gold=int(bad_gold.sum()),
        ill_formed_predicted=int(bad_predicted.sum()),
        odd_labels=_odd_labels(alignment, tags),
    )


def _identical_pairs(gold: TaggedSpans, predicted: TaggedSpans) -> tuple[Ints, Ints]:
    """The gold and predicted spans that have the same extent and type."""
    _, left, right = np.intersect1d(
        gold.starts, predicted.starts, assume_unique=True, return_indices=True
    )
    same = gold.stops[left] == predicted.stops[right]
    same &= gold.type_ids[left] == predicted.type_ids[right]
    return left[same], right[same]


def _overlapping_pairs(gold: TaggedSpans, predicted: TaggedSpans) -> tuple[Ints, Ints]:
    """A largest one-to-one matching of spans that share a type and a token.

    Spans on one side never overlap, so of the leftmost free pair at least one has no other partner.
    Taking that pair costs nothing, and the greedy matching is a largest one.
    """
    shared = np.flatnonzero(gold.tags.share_type(gold.label_ids, predicted.label_ids))
    lefts, rights = [-1], [-1]
    candidates = zip(gold.span_at(shared).tolist(), predicted.span_at(shared).tolist(), strict=True)
    for left, right in candidates:
        if left != lefts[-1] and right != rights[-1]:
            lefts.append(left)
            rights.append(right)
    return np.array(lefts)[1:], np.array(rights)[1:]


def _odd_labels(alignment: Alignment, tags: TagSet) -> dict[str, int]:
    """How often each label that is no tag occurs, on both sides together."""
    ids = np.concatenate([alignment.gold, alignment.predicted])
    odd, counts = np.unique(ids[tags.has_prefix(ODD)[ids]], return_counts=True)
    return {str(tags.labels[index]): int(n) for index, n in zip(odd, counts, strict=True)}
