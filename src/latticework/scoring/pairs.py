"""Which pairs of attribute and label get a weight."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.features.matrix import TokenMatrix
from latticework.limits import check_memory
from latticework.scoring.layout import Shape, WeightLayout
from latticework.settings import check_count, check_switch

_BYTES_PER_WEIGHT, _BYTES_PER_SCORE = 64, 24  # the least that a fit takes


class Sightings(NamedTuple):
    """What some training data has of the attributes."""

    attributes: Ints  # with `labels`, the pairs that occur in gold parts, sorted
    labels: Ints
    counts: Ints  # of each attribute. Empty if nothing depends on them


class PairChoice(NamedTuple):
    all_pairs: bool
    min_count: int

    @classmethod
    def checked(cls, all_pairs: object, min_count: object) -> Self:
        return cls(check_switch("all_pairs", all_pairs), check_count("min_count", min_count, 0))

    def frequent(self, matrix: TokenMatrix, row_weights: Floats, n_attributes: int) -> Bools:
        if self.min_count <= 1:
            return np.ones(n_attributes, bool)
        return _counts(matrix, row_weights, n_attributes) >= self.min_count

    def sightings(
        self,
        matrix: TokenMatrix,
        weights: Floats,
        gold: tuple[Ints, Ints],
        shape: Shape,
        n_attributes: int,
    ) -> Sightings:
        """`gold` has the rows and the labels of the gold parts, and `weights` are the examples'."""
        longest = int(np.diff(matrix.offsets).max(initial=0))
        _check_memory(shape, n_attributes, 0, longest)
        seen = np.zeros((n_attributes, -(-shape.n_labels // 8)), np.uint8)
        _mark_pairs(matrix.indptr, matrix.indices, gold[0], gold[1].astype(np.int32), seen)
        # Only the bytes with a bit set are unpacked, since labels may number thousands.
        filled = np.flatnonzero(seen)
        bits = np.flatnonzero(np.unpackbits(seen.ravel()[filled], bitorder="little"))
        attributes, labels = np.divmod(filled[bits >> 3] * 8 + (bits & 7), seen.shape[1] * 8)
        counts: Ints = np.zeros(0, np.int64)
        if self.min_count > 1:
            counts = _counts(matrix, np.repeat(weights, np.diff(matrix.offsets)), n_attributes)
        return Sightings(attributes, labels, counts)

    def layout(
        self, seen: Sightings, shape: Shape, n_attributes: int, n_states: int
    ) -> WeightLayout:
        """Each frequent attribute gets the labels it was seen with, in all their states, or all."""
        usable = seen.counts >= self.min_count if len(seen.counts) else np.ones(n_attributes, bool)
        # With one label, an attribute that no gold part has is what speaks against a part.
        if self.all_pairs or shape.n_labels == n_states:
            _check_memory(shape, n_attributes, int(usable.sum()), 0)
            counts = usable * shape.n_labels
            labels = np.tile(np.arange(shape.n_labels), usable.sum())
        else:
            kept = usable[seen.attributes]
            counts = np.bincount(seen.attributes[kept], minlength=n_attributes) * n_states
            labels = (seen.labels[kept, None] * n_states + np.arange(n_states)).ravel()
        return WeightLayout(shape, offsets_from_lengths(counts), labels.astype(np.int32))


def joined_sightings(
    found: Sequence[Sightings], ids: Sequence[Ints], n_attributes: int
) -> Sightings:
    """Of several shards. `ids` has the number among all attributes of each one's own."""
    counts, keys = np.zeros(n_attributes * (len(found[0].counts) > 0), np.int64), []
    for seen, own in zip(found, ids, strict=True):
        counts[own[: len(seen.counts)]] += seen.counts
        keys.append(own[seen.attributes].astype(np.int64) << 16 | seen.labels)
        if sum(map(len, keys[1:])) > len(keys[0]) / 2:  # so that repeats do not pile up
            keys = [_distinct(keys)]
    attributes, labels = np.divmod(_distinct(keys), 1 << 16)
    return Sightings(attributes, labels, counts)


def _distinct(pieces: Sequence[Ints]) -> Any:
    """Sorted. `np.unique` would take several times the memory."""
    keys = np.concatenate(pieces)
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


def _counts(matrix: TokenMatrix, row_weights: Floats, n_attributes: int) -> Ints:
    counted = matrix.indices[np.repeat(row_weights > 0, np.diff(matrix.indptr))]
    return np.bincount(counted, minlength=n_attributes)


def _check_memory(shape: Shape, n_attributes: int, n_full: int, longest: int) -> None:
    n_weights = shape.shared[0] * shape.shared[1] + (shape.n_dense + n_full) * shape.n_labels
    others = shape.n_labels * (_BYTES_PER_SCORE * longest + n_attributes // 8)
    sizes = f"{n_attributes:,} attributes, {shape.n_labels:,} labels"
    check_memory(
        _BYTES_PER_WEIGHT * n_weights + others,
        f"{sizes} and sequences of {longest:,} tokens" if longest else f"{sizes} and their weights",
        "Raise min_count, leave all_pairs off, or split the longest sequences",
    )


@kernel
def _mark_pairs(indptr: Ints, indices: Ints, rows: Ints, labels: Ints, seen: Ints) -> None:
    """Set a bit of `seen`, uint8 (attributes, labels / 8), for each pair that occurs."""
    for j, row in enumerate(rows):
        for k in range(indptr[row], indptr[row + 1]):
            seen[indices[k], labels[j] >> 3] |= np.uint8(1 << (labels[j] & 7))
