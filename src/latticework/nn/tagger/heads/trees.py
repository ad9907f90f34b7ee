"""A biaffine parser: a distribution over trees, and given the tree one over each arc's relation."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Ints, split
from latticework.limits import check_tree_length
from latticework.nn.layers.structured.layer import StructuredLayer
from latticework.nn.tagger.encoders import Spec
from latticework.nn.tagger.heads.base import Head, Losses, as_floats
from latticework.nn.tagger.heads.biaffine import Biaffine, Distances
from latticework.nn.tagger.heads.tree_decoder import LabelledArcDecoder
from latticework.nn.tagger.inputs import Batch
from latticework.nn.training.batches import padded
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.labels import restored_labels
from latticework.structures.one_label import Truth
from latticework.structures.parts import Inputs
from latticework.structures.trees.lifting import lift_arcs
from latticework.structures.trees.sentences import permitted_relations, read_trees
from latticework.structures.trees.structure import DependencyTree


class RelationBans(nn.Module):
    """A root gets only a relation that roots had in training, and likewise the other words."""

    def __init__(self, permits: Any, n_relations: int) -> None:
        super().__init__()
        self.permits = np.array(permits, bool)  # (2, relations): for other words, and for roots
        if self.permits.shape != (2, n_relations) or not self.permits.any(axis=1).all():
            raise ValueError("the relations and their limits disagree")

    def forward(self, scores: Tensor, is_root: Tensor) -> Tensor:
        permits = torch.from_numpy(self.permits).to(scores.device)
        return scores.where(permits[is_root.long()], -torch.inf)


@dataclass
class TreeHead(Head):
    structure: DependencyTree
    output: Biaffine
    distances: Distances
    bans: RelationBans

    @staticmethod
    def read(structure: DependencyTree, inputs: Inputs, y: Any, name: str) -> list[Any]:
        _check_lengths(inputs)
        heads, relations = read_trees(y, inputs.offsets, name)
        return split(list(zip(heads.tolist(), relations, strict=True)), inputs.offsets)

    @staticmethod
    def learn(structure: DependencyTree, inputs: Inputs, outputs: list[Any]) -> dict[str, Any]:
        heads, (classes, ids) = _flat(outputs, inputs.offsets)
        permits = permitted_relations(heads, ids, len(classes))
        return {"classes": classes, "scheme": None, "permits": permits.tolist()}

    @staticmethod
    def fitted(structure: DependencyTree, spec: Spec) -> DependencyTree:
        structure = copy.copy(structure)
        structure.classes = restored_labels(spec["classes"])
        return structure

    @staticmethod
    def layers(structure: DependencyTree, width: int, spec: Spec) -> dict[str, nn.Module]:
        n_relations = len(structure.classes)
        return {
            "output": Biaffine(width, n_relations, spec["dropout"]),
            "distances": Distances(),
            "bans": RelationBans(spec["permits"], n_relations),
        }

    def shared_weights(self) -> nn.Module:
        return self.distances

    def losses(self, inputs: Inputs, outputs: list[Any], is_margin: bool) -> Losses:
        offsets, layer = inputs.offsets, StructuredLayer(self.structure)
        heads, relations = _flat(outputs, offsets)
        if self.structure.is_projective:
            lift_arcs(offsets, heads)
        words = np.arange(len(heads)) - np.repeat(offsets[:-1], np.diff(offsets))
        steps = np.where(heads == 0, 0, heads - 1 - words)  # from each word to its head
        gold = torch.from_numpy(np.stack([heads, steps, relations.among(self.structure.classes)]))
        tree_loss = layer.margin_loss if is_margin else layer.loss

        def losses(vectors: Tensor, batch: Batch) -> Tensor:
            heads, steps, relations = gold[:, batch.rows].to(vectors.device)
            roles, mask = self.output(vectors), batch.mask
            arcs = self._arcs(roles, mask)
            trees = tree_loss(arcs, padded(heads, mask), mask.sum(1), reduction="none")
            logs = self._relations(roles, steps[:, None])[:, 0]
            return trees - padded(logs.gather(1, relations[:, None])[:, 0], mask).sum(1)

        return losses

    def admit(self, inputs: Inputs) -> None:
        _check_lengths(inputs)

    def scored(self, vectors: Tensor, inputs: Inputs) -> Iterator[Scored]:
        """One sentence at a time, since each has a score for each pair of words and relation."""
        every = self.output(vectors)
        for i, (start, stop) in enumerate(pairwise(inputs.offsets.tolist())):
            roles, words = every[start:stop], torch.arange(stop - start, device=vectors.device)
            arcs = self._arcs(roles, torch.ones_like(words[None], dtype=torch.bool))[0]
            scores = arcs.T[:, :, None] + self._relations(roles, words - words[:, None])
            yield Scored(as_floats(scores.flatten(1)), inputs.take(np.array([i])))

    def decoder(self) -> Decoder:
        return LabelledArcDecoder(self.structure)

    def _arcs(self, roles: Tensor, mask: Tensor) -> Tensor:
        return torch.as_tensor(self.output.arcs(roles, mask) + self.distances(mask.shape[1]))

    def _relations(self, roles: Tensor, steps: Tensor) -> Tensor:
        """Log-probabilities (words, candidates, relations), for heads so many steps away."""
        heads = torch.arange(len(steps), device=steps.device)[:, None] + steps
        return torch.log_softmax(self.bans(self.output.relations(roles, heads), steps == 0), 2)


def _flat(outputs: list[Any], offsets: Ints) -> tuple[Ints, Truth]:
    heads = np.array([head for arcs in outputs for head, _ in arcs], np.int32)
    return heads, Truth.of([relation for arcs in outputs for _, relation in arcs], offsets)


def _check_lengths(inputs: Inputs) -> None:
    if len(lengths := np.diff(inputs.offsets)):
        check_tree_length(int(lengths.max()), f"sequence {lengths.argmax()}")
