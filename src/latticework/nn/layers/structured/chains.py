"""A chain for `StructuredLayer`, by the backends of `ChainCRF`."""

from typing import Any

import torch
from torch import Tensor

from latticework.nn.layers.chain import backends, losses
from latticework.nn.layers.chain.inputs import checked_chain, joined
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.structured.inference import beside
from latticework.nn.layers.structured.inputs import (
    as_marks,
    candidates,
    check_shape,
    checked_ids,
    checked_lengths,
    checked_scores,
    within,
)


class Chains:
    """It has the methods of a `PartBatch` that the layer calls."""

    def __init__(self, structure: Any, scores: Tensor, lengths: Any, pairs: Any = None) -> None:
        is_right = scores.dim() == 3 and scores.shape[2] > 0
        check_shape(is_right, "the scores of chains", scores, "(batch, tokens, labels)")
        self.shape, n = scores.shape, scores.shape[2]
        pairs = scores.new_zeros(n, n) if pairs is None else checked_scores("pairs", pairs, scores)
        check_shape(pairs.shape == (n, n), "pairs", pairs, (n, n))
        self.lengths = checked_lengths(lengths, *scores.shape[:2])
        self._tokens = within(self.lengths, scores.shape[1])
        self._chain = checked_chain(scores, beside(scores, self._tokens), joined(pairs, None, None))
        self._backend = "auto"

    def use(self, backend: str) -> None:
        self._backend = backend

    def log_partition(self) -> Tensor:
        return backends.values(self._chain, None, self._backend)

    def marginals(self) -> Tensor:
        return backends.marginals(self._chain, self._backend)[:, : self.shape[1]]

    def decode(self) -> Tensor:
        return backends.viterbi(self._chain, self._backend)[0][:, : self.shape[1]]

    def loss(self, target: Any) -> Tensor:
        return losses.log_loss(self._chain, self._labels(target), self._backend)

    def margin_loss(self, target: Any, cost: float) -> Tensor:
        return losses.hinge(self._chain, self._labels(target), cost, self._backend)

    def _labels(self, target: Any) -> Tensor:
        """Unlike in `ChainCRF`, a token without a label stays in the chain."""
        emissions = self._chain.emissions
        if (labels := as_marks(target, emissions)) is not None:
            check_shape(labels.shape == self.shape, "a target of bools", labels, tuple(self.shape))
        else:
            ids = checked_ids(target, self._tokens, self.shape[2], "label")
            is_partial = (ids[self._tokens] == MASKED).any()
            labels = beside(emissions, candidates(ids, self.shape[2]) if is_partial else ids)
        return labels if self.shape[1] else torch.zeros_like(self._chain.mask, dtype=torch.int64)
