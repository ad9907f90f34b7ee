"""What a fitted model can say of trees."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.parts import NO_PART, Inputs, Outputs
from latticework.structures.trees.oracle import arc_part
from latticework.structures.trees.sentences import read_trees


class TreeDecoder(Decoder):
    def marginals(self, batch: Scored) -> list[Floats]:
        """For each sentence, (words, 1 + words): the probability of each head, as y numbers it."""
        found, matrices = self.infer(batch.inputs, self.local(batch))[0], []
        lengths = np.diff(batch.inputs.offsets)
        firsts = self._starts(batch.inputs)[:-1] + lengths * self.structure.n_labels
        for first, n in zip(firsts.tolist(), lengths.tolist(), strict=True):
            arcs = found[first + _arcs_into(n)]
            matrices.append(np.column_stack([arcs.diagonal(), arcs * (1 - np.eye(n))]))
        return matrices

    def log_probabilities(self, batches: Iterable[Any], inputs: Inputs, y: Any) -> list[float]:
        """Minus infinity for a tree that would be lifted, or has a relation that it cannot."""
        y = list(y) if isinstance(y, Iterator) else y
        truth, found = self.structure.read(inputs, y), super().log_probabilities(batches, inputs, y)
        outputs = self.structure.parts_of(inputs, truth)
        is_lifted = np.repeat(truth.heads != read_trees(y, inputs.offsets, "y")[0], 3)
        impossible = set(outputs.owners[is_lifted | (outputs.parts == NO_PART)].tolist())
        return [-np.inf if i in impossible else value for i, value in enumerate(found)]

    def _ranked(self, one: Inputs, scores: Floats) -> Iterator[tuple[Any, float]]:
        """As in the base class, but the sets are split by a tree's own 2n local parts.

        Set j keeps the first j of those and lacks the next, all by scores of minus infinity.
        """
        n, n_labels, ticket = int(one.offsets[1]), self.structure.n_labels, count()
        choosers = np.full(len(scores), NO_PART)  # A tree has one part with each of these.
        choosers[: n * n_labels] = np.repeat(np.arange(n), n_labels)
        choosers[n * n_labels + _arcs_into(n)] = n + np.arange(n)[:, None]
        waiting: list[tuple[float, int, Outputs, tuple[Ints, Ints]]] = []
        sets: list[tuple[Ints, Ints]] = [(np.zeros(0, int), np.zeros(0, int))]
        while True:
            for kept, lacked in sets:
                is_banned: Bools = np.isin(choosers, choosers[kept])
                is_banned[kept], is_banned[lacked] = False, True
                best = self.best_parts(one, np.where(is_banned, -np.inf, scores))
                totals, local = self._totals(best, np.array([0, len(scores)]), scores)
                if not is_banned[local].any() and self.structure.is_permitted(one, best):
                    heapq.heappush(waiting, (-totals[0], next(ticket), best, (kept, lacked)))
            if not waiting:
                return
            score, _, best, (kept, lacked) = heapq.heappop(waiting)
            yield self.structure.outputs_of(one, best)[0], -float(score)
            free = np.setdiff1d(best.parts[best.parts < len(scores)], kept)
            sets = [(np.r_[kept, free[:j]], np.r_[lacked, part]) for j, part in enumerate(free)]


def _arcs_into(n: int) -> Ints:
    """[dependent, head]: the arc's part among those of the pairs."""
    return np.asarray(arc_part(np.arange(n), np.arange(n)[:, None]))
