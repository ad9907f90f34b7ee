"""The scores of arcs and of their relations (Dozat and Manning 2017)."""

import torch
from torch import Tensor, nn

from latticework.nn.layers.elementwise import Dropout
from latticework.nn.training.batches import padded

_ARC_WIDTH, _RELATION_WIDTH = 256, 64
_FARTHEST = 16  # Heads that are further away share one weight on each side.


class Biaffine(nn.Module):
    """`forward` gives each word four vectors, which the other methods take as `roles`: as the head
    and as the dependent of an arc, and likewise of a relation. A root is its own head.
    """

    def __init__(self, width: int, n_relations: int, dropout: float) -> None:
        super().__init__()
        self.roles = nn.Linear(width, 2 * (_ARC_WIDTH + _RELATION_WIDTH))
        self.dropout = Dropout(dropout)
        self.arc, self.root = nn.Linear(_ARC_WIDTH, _ARC_WIDTH), nn.Linear(_ARC_WIDTH, 1)
        # For each relation, a vector to multiply the head's with, and a term without the head.
        self.relation = nn.Linear(_RELATION_WIDTH, n_relations * (_RELATION_WIDTH + 1))
        for weight in (*self.arc.parameters(), *self.relation.parameters()):
            nn.init.zeros_(weight)

    def forward(self, vectors: Tensor) -> Tensor:
        return torch.as_tensor(self.dropout(nn.functional.leaky_relu(self.roles(vectors), 0.1)))

    def arcs(self, roles: Tensor, mask: Tensor) -> Tensor:
        """(sentences, head, dependent), with the root's arcs on the diagonal."""
        heads, dependents = roles[:, : 2 * _ARC_WIDTH].chunk(2, dim=1)
        scores = padded(heads, mask) @ padded(self.arc(dependents) / _ARC_WIDTH**0.25, mask).mT
        return scores.diagonal_scatter(padded(self.root(dependents)[:, 0], mask), 0, 1, 2)

    def relations(self, roles: Tensor, heads: Tensor) -> Tensor:
        """(words, candidates, relations), given the rows (words, candidates) of possible heads."""
        as_head, as_dependent = roles[:, 2 * _ARC_WIDTH :].chunk(2, dim=1)
        maps: Tensor = self.relation(as_dependent).unflatten(1, (_RELATION_WIDTH + 1, -1))
        return nn.functional.embedding(heads, nn.functional.pad(as_head, (0, 1), value=1.0)) @ maps


class Distances(nn.Module):
    """A score for how far the head lies from its dependent, and on which side."""

    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(2 * _FARTHEST + 1))

    def forward(self, n_words: int) -> Tensor:
        """(head, dependent)."""
        words = torch.arange(n_words, device=self.scores.device)
        return self.scores[(words[:, None] - words).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST]
