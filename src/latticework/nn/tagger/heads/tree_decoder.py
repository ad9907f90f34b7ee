"""What a parser can say of trees, if each arc has its own scores for the relations."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np
import torch

from latticework.arrays import Floats, Ints
from latticework.nn.layers.structured.layer import StructuredLayer
from latticework.structures.decoder import Decoder, Labelling, Scored
from latticework.structures.one_label import Truth
from latticework.structures.parts import Inputs
from latticework.structures.trees.lifting import lift_arcs
from latticework.structures.trees.sentences import Arc, read_trees


class LabelledArcDecoder(Decoder):
    """A batch is one sentence, with scores (words, heads * relations). A root is its own head.

    A tree is known by its `choices`: for each word, a column of those scores.
    """

    def __init__(self, structure: Any) -> None:
        super().__init__(structure, np.zeros(0))
        self.layer, self.relations = StructuredLayer(structure), structure.classes

    def outputs(self, batch: Scored) -> list[list[Arc]]:
        return [self._arcs_of(self._best(batch.scores))]

    def marginals(self, batch: Scored) -> list[Floats]:
        """(words, 1 + words): the probability of each head, as y numbers it."""
        arcs = self.layer.marginals(self._summed(batch.scores))[0].numpy().T.clip(0.0, 1.0)
        return [np.column_stack([arcs.diagonal(), arcs * (1 - np.eye(len(arcs)))])]

    def kbest(self, batch: Scored, k: int) -> list[list[Labelling]]:
        total, best = self._log_partition(batch.scores), islice(self._trees(batch.scores), k)
        return [[Labelling(self._arcs_of(tree), min(score - total, 0.0)) for tree, score in best]]

    def log_probabilities(self, batches: Iterable[Scored], inputs: Inputs, y: Any) -> list[float]:
        """Minus infinity for a tree that would be lifted, or has a relation that it cannot."""
        offsets, found = inputs.offsets, []
        heads, names = read_trees(y, offsets, "y")
        relations, lifted = Truth.of(names, offsets).among(self.relations), heads.copy()
        if self.structure.is_projective:
            lift_arcs(offsets, lifted)
        for batch, start in zip(batches, offsets, strict=False):
            words = np.arange(len(batch.scores))
            own = start + words
            choices = np.where(heads[own], heads[own] - 1, words) * len(self.relations)
            score = batch.scores[words, choices + relations[own]].sum()
            if (relations[own] < 0).any() or (lifted[own] != heads[own]).any():
                score = -np.inf
            found.append(min(float(score) - self._log_partition(batch.scores), 0.0))
        return found

    def _by_head(self, scores: Floats) -> Floats:
        return scores.reshape(len(scores), len(scores), len(self.relations))

    def _summed(self, scores: Floats) -> torch.Tensor:
        """(1, head, dependent), over the relations."""
        return torch.from_numpy(self._by_head(scores)).logsumexp(2).T[None]

    def _log_partition(self, scores: Floats) -> float:
        return float(self.layer.log_partition(self._summed(scores)))

    def _best(self, scores: Floats) -> Ints | None:
        """None if the scores forbid every tree."""
        words, by_head = np.arange(len(scores)), self._by_head(scores)
        heads = self.layer.decode(torch.from_numpy(by_head.max(axis=2).T[None]))[0].numpy()
        if (heads < 0).any():
            return None
        heads = np.where(heads, heads - 1, words)
        return np.asarray(heads * len(self.relations) + by_head[words, heads].argmax(axis=1))

    def _arcs_of(self, choices: Any) -> list[Arc]:
        pairs = (divmod(choice, len(self.relations)) for choice in choices.tolist())
        return [(0 if h == d else h + 1, self.relations[r]) for d, (h, r) in enumerate(pairs)]

    def _trees(self, scores: Floats) -> Iterator[tuple[Ints, float]]:
        """All trees with their scores, best first (Lawler 1972).

        A set of trees has the same choices for the first words, and lacks some for the next.
        """
        words, ticket = np.arange(len(scores)), count()
        waiting: list[tuple[float, int, Ints, int, list[int]]] = []
        sets: list[tuple[Ints, list[int]]] = [(words[:0], [])]
        while True:
            for kept, lacked in sets:
                edited, fixed = scores.copy(), words[: len(kept)]
                edited[fixed] = edited[len(kept) : len(kept) + 1, lacked] = -np.inf
                edited[fixed, kept] = 0.0
                if (tree := self._best(edited)) is not None:
                    score = float(scores[words, tree].sum())
                    heapq.heappush(waiting, (-score, next(ticket), tree, len(kept), lacked))
            if not waiting:
                return
            score, _, tree, first, lacked = heapq.heappop(waiting)
            yield tree, -score
            sets = [(tree[:d], [*lacked * (d == first), tree[d]]) for d in range(first, len(tree))]
