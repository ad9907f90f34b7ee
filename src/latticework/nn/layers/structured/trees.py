"""Dependency trees on scores (batch, head, dependent), with or without a last axis of relations."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.data.corpora.trees import tree_fault
from latticework.limits import TREE_WORDS, check_memory
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.log_space import log_sum_exp, peak_of
from latticework.nn.layers.structured import on_torch
from latticework.nn.layers.structured.batch import Known, PartBatch, TypedBatch
from latticework.nn.layers.structured.inference import Inference, Join, beside
from latticework.nn.layers.structured.inputs import (
    candidates,
    check_shape,
    checked_ids,
    checked_lengths,
    whole_numbers,
    within,
)
from latticework.nn.layers.threads import over_rows
from latticework.structures.parts import NO_PART
from latticework.structures.trees.batch import best_trees, tree_marginals
from latticework.structures.trees.eisner import eisner
from latticework.structures.trees.lifting import lift_arcs
from latticework.structures.trees.matrix_tree import matrix_tree


class TreeInference(Inference):
    has_plain = True

    def __init__(self, is_projective: bool, lengths: Ints, size: int) -> None:
        self.is_projective = self.has_plain_argmax = is_projective
        self.lengths, self.size, self.longest = lengths, size, int(lengths.max(initial=0))
        TREE_WORDS.check(self.longest, "a row has {} words", "Split it")

    @cached_property
    def live(self) -> Bools:
        words = within(self.lengths, self.size)
        return (words[:, :, None] & words[:, None]).reshape(len(words), self.size**2)

    def marginals(self, scores: Floats) -> tuple[Floats, Floats]:
        found = np.zeros((len(scores), self.size, self.size))
        return self._run(tree_marginals, scores, found), found.reshape(scores.shape)

    def argmax(self, scores: Floats) -> tuple[Floats, Ints]:
        heads = np.full((len(scores), self.size), NO_PART)
        totals = self._run(best_trees, scores, heads)
        return totals, np.where(heads < 0, NO_PART, heads * self.size + np.arange(self.size))

    def plain(self, scores: Tensor, join: Join) -> Tensor:
        if scores.device.type == "cpu":  # A GPU refuses by itself what it cannot hold.
            n_bytes = 2 * len(scores) * self.longest**3 * scores.element_size()
            check_memory(n_bytes, "the plain torch path for these trees", "Use smaller batches")
        arcs = scores.reshape(len(scores), self.size, self.size)
        arcs, lengths = arcs[:, : self.longest, : self.longest], beside(scores, self.lengths)
        if self.is_projective:
            return on_torch.projective(arcs, lengths, join)
        return on_torch.spanning(arcs, lengths)

    def _run(self, kernel: Any, scores: Floats, out: np.ndarray) -> Floats:
        arcs, totals = scores.reshape(len(scores), self.size, self.size), np.zeros(len(scores))

        def run(rows: slice) -> None:
            work = (eisner if self.is_projective else matrix_tree)(self.longest)
            kernel(work, arcs[rows], self.lengths[rows], out[rows], totals[rows])

        over_rows(run, self.lengths**2 * 10)
        return totals


class Trees(PartBatch):
    """An output has each word's head, counted from 1, and 0 for the root."""

    inference: TreeInference

    def read(self, target: Any) -> Known:
        heads = self._heads(target)
        if (heads[self._words] == MASKED).any():
            return self.allowing(self._allowed_arcs(heads))
        return Known(self._arcs(heads))

    def output(self, parts: Ints) -> Any:
        heads, owners = np.full(self._words.shape, MASKED), np.nonzero(parts >= 0)[0]
        head, word = np.divmod(parts[parts >= 0], max(self.shape[1], 1))
        heads[owners, word] = np.where(head == word, 0, head + 1)
        return heads

    @cached_property
    def _words(self) -> Bools:
        return within(self.lengths, self.shape[1])

    def _heads(self, target: Any) -> Ints:
        """Counted from 0, with the root as its own head."""
        heads = checked_ids(target, self._words, self.lengths[:, None] + 1, "head")
        words = np.arange(self.shape[1])
        for row, word in np.argwhere(heads == words + 1)[:1]:
            raise ValueError(
                f"the target's row {row} has word {word + 1} as its own head. "
                "Heads count from 1, and the root's is 0"
            )
        is_whole = ~((heads == MASKED) & self._words).any(1)
        _check_trees(heads, self.lengths * is_whole, self.inference.is_projective)
        return np.where(heads > 0, heads - 1, np.where(heads == 0, words, MASKED))

    def _arcs(self, heads: Ints) -> Ints:
        return np.where(heads < 0, NO_PART, heads * self.shape[1] + np.arange(self.shape[1]))

    def _allowed_arcs(self, heads: Ints) -> Bools:
        return candidates(heads, self.shape[1]).transpose(0, 2, 1)


class LabelledTrees(TypedBatch, Trees):
    """An output has (head, relation) for each word."""

    def merged(self, typed: Tensor, is_max: bool) -> Tensor:
        return typed.amax(2) if is_max else log_sum_exp(typed, 2)

    def shares(self, typed: Tensor) -> Tensor:
        mass = (typed - peak_of(typed, 2)).exp()
        return mass / mass.sum(2, keepdim=True).clamp(min=0.5)  # the sum is 0, or at least 1

    def chosen(self, typed: Floats) -> Bools:
        return candidates(typed.argmax(1), typed.shape[1])

    def read(self, target: Any) -> Known:
        pairs, n_relations = whole_numbers("the target", target), self.shape[3]
        shape = *self._words.shape, 2
        check_shape(pairs.shape == shape, "a target of (head, relation)", pairs, shape)
        heads = self._heads(pairs[:, :, 0])
        relations = checked_ids(pairs[:, :, 1], self._words, n_relations, "relation")
        if (pairs[self._words] == MASKED).any():
            arcs = beside(self.flat, self._allowed_arcs(heads))
            labels = beside(self.flat, candidates(relations, n_relations))
            return self.allowing(torch.logical_and(arcs[..., None], labels[:, None]))
        return Known(np.where(heads < 0, NO_PART, self._arcs(heads) * n_relations + relations))

    def output(self, parts: Ints) -> Any:
        arcs, relations = np.divmod(parts, self.shape[3])
        found, is_arc = np.full(self._words.shape, MASKED), parts >= 0
        found[np.nonzero(is_arc)[0], arcs[is_arc] % self.shape[1]] = relations[is_arc]
        return np.stack([super().output(arcs), found], 2)


def tree_batch(structure: Any, scores: Tensor, lengths: Any) -> PartBatch:
    is_right = scores.dim() in (3, 4) and scores.shape[1] == scores.shape[2]
    wanted = "(batch, words, words), or (batch, words, words, relations)"
    check_shape(is_right and 0 not in scores.shape[3:], "the scores of trees", scores, wanted)
    lengths = checked_lengths(lengths, *scores.shape[:2])
    inference = TreeInference(structure.is_projective, lengths, scores.shape[1])
    return (Trees if scores.dim() == 3 else LabelledTrees)(scores, lengths, inference)


def _are_trees(heads: Ints, words: Bools) -> Bools:
    """Whether a row has no second root, and its words reach the root by doubling their steps."""
    batch, n = heads.shape
    above = np.zeros((batch, n + 1), np.int64)
    above[:, 1:] = heads
    above += (roots := (n + 1) * np.arange(batch)[:, None])
    for _ in range(n.bit_length()):
        above = above.take(above)
    return np.asarray((above == roots).all(1) & (((heads == 0) & words).sum(1) < 2))


def _check_trees(heads: Ints, lengths: Ints, is_projective: bool) -> None:
    words = within(lengths, heads.shape[1])
    for row in np.flatnonzero(~_are_trees(np.where(words, heads, 0), words))[:1]:
        fault: Any = tree_fault(heads[row, : lengths[row]].tolist())
        raise ValueError(f"the target's row {row} is no tree: {fault[1]}")
    if not is_projective:
        return
    lift_arcs(offsets_from_lengths(lengths), lifted := heads[words].astype(np.int32))
    for row, word in np.argwhere(words)[lifted != heads[words]][:1]:
        raise ValueError(
            f"the target's row {row} is not projective: the arc to word {word + 1} crosses "
            f'another. Give {MASKED} for that head, leave the row out, or use "spanning-tree"'
        )
