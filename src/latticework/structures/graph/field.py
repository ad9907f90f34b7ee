"""One graph's scores and messages, in the order of `Adjacency`.

Rows over labels are padded to whole vectors. A node's score is minus infinity in the padding, so
any finite number may lie there in a message.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from latticework._jit import inline
from latticework._jit.rows import best_sum, row_max
from latticework._jit.simd import LANES, full, load, maximum, padded, store
from latticework.arrays import Floats, Ints, aligned_zeros


class Schedule(NamedTuple):
    is_reweighted: bool  # False for loopy belief propagation
    max_iterations: int  # each is a sweep over the nodes, and one back
    # A labelling is good enough once its slack is within `tol` of the energy, `ceiling` - bound.
    tol: float = 0.0
    ceiling: float = 0.0


class Tables(NamedTuple):
    """A score for each pair of labels. A message costs labels^2."""

    n_labels: int
    scores: Floats  # flat (slots, own label, neighbour's label), and then a vector to read past

    @inline
    def at(self, slot: int, own: int, other: int) -> Any:
        return self.scores[(slot * self.n_labels + own) * self.n_labels + other]

    @inline
    def add_row(self, slot: int, own: int, out: Floats) -> None:
        first = (slot * self.n_labels + own) * self.n_labels
        for j in range(0, len(out), LANES):
            store(out, j, load(out, j) + load(self.scores, first + j))

    @inline
    def send(self, slot: int, cavity: Floats, messages: Floats, at: int) -> None:
        """For each label of the neighbour, the maximum over own labels of cavity + score."""
        n, first = self.n_labels, slot * self.n_labels**2
        for j in range(0, len(cavity), LANES):
            store(messages, at + j, best_sum(cavity, 0, n, self.scores, first + j, n))


class Potts(NamedTuple):
    """As `Tables`, where a pair scores only if its labels agree. A message costs labels."""

    rewards: Floats  # (slots,), at least 0

    @inline
    def at(self, slot: int, own: int, other: int) -> Any:
        return self.rewards[slot] * (own == other)

    @inline
    def add_row(self, slot: int, own: int, out: Floats) -> None:
        out[own] += self.rewards[slot]

    @inline
    def send(self, slot: int, cavity: Floats, messages: Floats, at: int) -> None:
        top, reward = (
            full(cavity, row_max(cavity, 0, len(cavity))),
            full(cavity, self.rewards[slot]),
        )
        for j in range(0, len(cavity), LANES):
            store(messages, at + j, maximum(load(cavity, j) + reward, top))


class Field(NamedTuple):
    """A pairwise Markov random field, with the buffers of one thread."""

    n_labels: int
    width: int
    pairs: Any  # Tables or Potts
    scores: Floats  # flat (nodes, width)
    messages: Floats  # flat (messages, width)
    belief: Floats  # (width,)
    cavity: Floats  # (width,)
    spare: Floats  # (2 * width,)
    labels: Ints  # int32 (nodes,)
    best: Ints  # likewise

    @classmethod
    def of(cls, n_nodes: int, n_messages: int, n_labels: int, pairs: Tables | Potts) -> Self:
        width, sizes = padded(n_labels), (n_nodes, n_messages, 1, 1, 2)
        scores, messages, belief, cavity, spare = (aligned_zeros(n * width, float) for n in sizes)
        scores.fill(-np.inf)
        labels, best = np.zeros((2, n_nodes), np.int32)
        return cls(n_labels, width, pairs, scores, messages, belief, cavity, spare, labels, best)


@inline
def gather(field: Field, node: int, start: int, stop: int, slots: Ints, column: int) -> None:
    """Set the belief to a node's scores, plus the messages that a column of these slots names."""
    width = field.width
    for j in range(0, width, LANES):
        total = load(field.scores, node * width + j)
        for slot in range(start, stop):
            total += load(field.messages, slots[slot, column] * width + j)
        store(field.belief, j, total)


@inline
def leave_out(field: Field, message: int, share: float) -> None:
    """Set the cavity to a share of the belief, less a message."""
    for j in range(0, field.width, LANES):
        part = full(field.belief, share) * load(field.belief, j)
        store(field.cavity, j, part - load(field.messages, message * field.width + j))
