"""Each row's loss on a chain. Labels are ids (batch, length), or bools that mark candidates."""

import math

import torch
from torch import Tensor

from latticework.nn.layers.chain import backends
from latticework.nn.layers.chain.on_torch import ChainBatch, one_hot, step_scores
from latticework.nn.layers.conventions import at_least_zero


def log_loss(chain: ChainBatch, labels: Tensor, backend: str) -> Tensor:
    if labels.dtype != torch.bool:
        return backends.values(chain, labels, backend)
    # Lowering each token's scores changes no probability, and keeps the difference exact.
    peaks = chain.emissions.detach().amax(2, keepdim=True).nan_to_num(0, 0, 0)
    chain = ChainBatch(chain.emissions - peaks, chain.mask, chain.weights)
    everything = backends.values(chain, None, backend)
    candidates = backends.values(_within(chain, labels), None, backend)
    return at_least_zero(everything - candidates).masked_fill(candidates == -math.inf, math.inf)


def hinge(chain: ChainBatch, labels: Tensor, cost: float, backend: str) -> Tensor:
    if labels.dtype == torch.bool:
        right = labels
        labels, reachable = backends.viterbi(_within(chain, right), backend)
        labels, impossible = labels.clamp(min=0), reachable == -math.inf
    else:
        right, impossible = one_hot(labels, chain.emissions.shape[2]), None
    raised = chain.emissions.where(right, chain.emissions + cost)
    raised_chain = ChainBatch(raised, chain.mask, chain.weights)
    most_violated, best = backends.viterbi(raised_chain, backend)
    gold = step_scores(chain, labels)
    losses = (step_scores(raised_chain, most_violated.clamp(min=0)) - gold).sum(1)
    forbidden = (gold == -math.inf).any(1) if impossible is None else impossible
    # Multiply by NaN where a row's scores are NaN, so that its gradient is NaN too.
    return at_least_zero(losses).masked_fill(forbidden, math.inf) * best.where(best.isnan(), 1)


def _within(chain: ChainBatch, candidates: Tensor) -> ChainBatch:
    return ChainBatch(chain.emissions.where(candidates, -math.inf), chain.mask, chain.weights)
