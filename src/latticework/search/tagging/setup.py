"""Sets up the built-in tagging task."""

from typing import NamedTuple, Self

import numpy as np

from latticework.arrays import Bools, Ints
from latticework.features.matrix import TokenMatrix
from latticework.search.engine.running import Workload
from latticework.search.tagging.moves import N_COLUMNS, TaggingTask
from latticework.structures.chain.schemes import AllowedTags


class Limits(NamedTuple):
    """The labels that a token may get. See `TaggingTask`."""

    follows: Bools
    kinds: Ints
    permits: Bools

    @classmethod
    def by_kind(cls, kinds: Ints, permits: Bools) -> Self:
        n_labels = permits.shape[1]
        return cls(np.ones((n_labels + 1, n_labels), bool), kinds.astype(np.int32), permits)

    @classmethod
    def none(cls, n_tokens: int, n_labels: int) -> Self:
        return cls.by_kind(np.zeros(n_tokens, np.int32), np.ones((1, n_labels), bool))

    @classmethod
    def of_tags(cls, allowed: AllowedTags, offsets: Ints) -> Self:
        """A greedy tagger must take no label from which the remaining tokens have no way on."""
        lengths, permits = np.diff(offsets), [allowed.last]  # by the tokens that remain
        for _ in range(lengths.max(initial=0) - 1):
            if ((before := allowed.pairs @ permits[-1]) == permits[-1]).all():
                break
            permits.append(before)
        remaining = np.repeat(offsets[1:], lengths) - np.arange(1, offsets[-1] + 1)
        kinds = np.minimum(remaining, len(permits) - 1).astype(np.int32)
        return cls(np.vstack([allowed.first, allowed.pairs]), kinds, np.array(permits))


def tagging_workload(
    matrix: TokenMatrix,
    limits: Limits,
    first_history_key: int = -1,
    gold: Ints | None = None,
    beam_size: int = 1,
) -> Workload:
    """The matrix has no dense columns; see `without_dense`."""
    offsets, indptr, n_labels = matrix.offsets, matrix.indptr, limits.permits.shape[1]
    lengths, most_features = np.diff(offsets), np.diff(indptr).max(initial=0) + 2
    task = TaggingTask(  # type: ignore[call-arg]  # mypy takes its functions for fields
        offsets,
        indptr,
        matrix.indices,
        matrix.values,
        first_history_key,
        np.full(offsets[-1], -1, np.int32) if gold is None else gold,
        *limits,
        n_actions=n_labels,
        states=np.zeros((lengths.max(initial=0) * beam_size + 1, N_COLUMNS), np.int64),
        actions=np.zeros(n_labels, np.int32),
        keys=np.zeros(most_features, np.int32),
        values=np.zeros(most_features, np.float32),
        output=np.zeros(offsets[-1], np.int32),
    )
    sizes = np.column_stack([lengths, np.diff(indptr[offsets]) + 2 * lengths])
    return Workload(task, len(lengths), True, sizes)


def without_dense(matrix: TokenMatrix, first_key: int) -> TokenMatrix:
    """The same matrix, with its dense columns as attributes from `first_key` on."""
    n_tokens, width = matrix.dense.shape
    if not width:
        return matrix
    ends = np.repeat(matrix.indptr[1:], width)
    values = matrix.values if len(matrix.values) else np.ones(len(matrix.indices))
    return TokenMatrix(
        matrix.offsets,
        matrix.indptr + width * np.arange(n_tokens + 1),
        np.insert(matrix.indices, ends, np.tile(first_key + np.arange(width), n_tokens)),
        np.insert(values, ends, matrix.dense.ravel()),
        np.empty((n_tokens, 0)),
    )
