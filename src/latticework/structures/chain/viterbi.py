"""The best labelling of a chain, and the k best. Layouts are those of `chain`.

Ties go to the lower label.
"""

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework._jit.rows import best_sum, lower_to_zero
from latticework._jit.simd import LANES, load, store
from latticework.arrays import Floats, Ints
from latticework.structures.chain.forward_backward import ChainWork


@inner
def best_path(
    n_labels: int, width: int, transitions: Floats, scores: Floats, best: Floats, path: Ints
) -> float:
    """Fill `path` with the best labelling, and return its score. `best` is scratch, as `scores`."""
    length, score = len(path), 0.0
    for at in range(0, length * width, width):
        for j in range(0, width, LANES):
            row = load(scores, at + j)
            if at > 0:
                row += best_sum(best, at - width, n_labels, transitions, j, width)
            store(best, at + j, row)
        # Or else one huge score would round away every difference after it.
        score += lower_to_zero(best, at, width)
    # Finding the one predecessor that is needed is cheaper than recording them all.
    label = 0
    for t in range(length - 1, -1, -1):
        following, top = label, -np.inf
        for i in range(n_labels):
            value = best[np.uint64(t * width + i)]
            if t < length - 1:
                value += transitions[np.uint64(i * width + following)]
            if value > top:
                label, top = i, value
        path[t] = label
    return score


@inline
def viterbi(work: ChainWork, transitions: Floats, scores: Floats, length: int, path: Ints) -> float:
    return best_path(work.n_labels, work.width, transitions, scores, work.alpha, path[:length])


@kernel
def batch_viterbi(
    n_labels: int,
    transitions: Floats,
    scores: Floats,
    offsets: Ints,
    best: Floats,
    paths: Ints,
    path_scores: Floats,
) -> None:
    width = len(transitions) // n_labels
    for i in range(len(offsets) - 1):
        rows, path = scores[offsets[i] * width :], paths[offsets[i] : offsets[i + 1]]
        path_scores[i] = best_path(n_labels, width, transitions, rows, best, path)


@inner
def _merge(lists: Floats, bonus: Floats, heads: Ints, values: Floats, origins: Ints) -> None:
    """The k largest of lists[label, rank] + bonus[label], where each list is in falling order."""
    n_labels, k = lists.shape
    for label in range(n_labels):
        heads[label] = 0
    for rank in range(k):
        winner, top = 0, -np.inf
        for label in range(n_labels):
            value = lists[label, heads[label]] + bonus[label]
            if value > top:
                winner, top = label, value
        values[rank], origins[rank] = top, winner * k + heads[winner]
        heads[winner] += 1


@kernel
def list_viterbi(
    scores: Floats,  # (length, at least labels)
    incoming: Floats,  # (labels + 1, labels): transitions [current, previous], then zeros
    lists: Floats,  # (2, labels, k), scratch
    origins: Ints,  # (length + 1, labels, k), scratch
    heads: Ints,  # (labels,), scratch
    paths: Ints,  # (k, length), result
    path_scores: Floats,  # (k,), result: minus infinity where labellings run out
) -> None:
    """The k best labellings, exactly (Seshadri and Sundberg 1994)."""
    length, (_, n_labels, k) = len(scores), lists.shape
    for t in range(length):
        for label in range(n_labels):
            values = lists[t % 2, label]
            if t > 0:
                _merge(lists[1 - t % 2], incoming[label], heads, values, origins[t, label])
            for rank in range(k):
                if t == 0:
                    values[rank] = 0.0 if rank == 0 else -np.inf
                values[rank] += scores[t, label]
    _merge(lists[1 - length % 2], incoming[n_labels], heads, path_scores, origins[length, 0])
    for path in range(k):
        label, rank = 0, path
        for t in range(length, 0, -1):
            origin = origins[t, label, rank]
            label, rank = origin // k, origin % k
            paths[path, t - 1] = label
