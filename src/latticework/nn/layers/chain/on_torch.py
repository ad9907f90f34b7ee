"""The chain in plain torch: any device, any order of derivative, and exportable.

This is the reference for the other backends, which offer the same `expectations` and `viterbi`.

A boundary label stands before and after every row, so start and end weights are transitions like
any other, and a masked token simply leaves the recursion's state as it was.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from latticework.nn.layers.conventions import MASKED, at_least_zero
from latticework.nn.layers.log_space import log_sum_exp, peak_of


class ChainBatch(NamedTuple):
    """A batch of scored rows. Minus infinity forbids a label or a pair."""

    emissions: Tensor  # (batch, length, labels), float32 or float64, with length > 0
    mask: Tensor  # (batch, length), bool
    weights: Tensor  # (labels + 1, labels + 1), [previous, current]; the last label is the boundary


TensorPair = tuple[Tensor, Tensor]
Pick = Callable[[Tensor], Tensor]
State = TypeVar("State", Tensor, TensorPair)


def _scan(
    step: Callable[..., tuple[State, Tensor]], state: State, *inputs: Tensor, reverse: bool = False
) -> tuple[State, Tensor]:
    """Run `state, output = step(state, *slices)` along axis 1, and stack the outputs there."""
    if isinstance(inputs[0].shape[1], torch.SymInt):
        # An export for any length cannot unroll the loop.
        from torch._higher_order_ops.scan import scan

        def unaliased(state: Any, slices: list[Tensor]) -> tuple[Any, Tensor]:
            state, output = step(state, *slices)
            return state, output.clone()

        by_time = [tensor.transpose(0, 1) for tensor in inputs]
        state, stacked = scan(unaliased, state, by_time, reverse=reverse)
        return state, stacked.transpose(0, 1)
    order, outputs = -1 if reverse else 1, []
    for slices in list(zip(*(tensor.unbind(1) for tensor in inputs), strict=True))[::order]:
        state, output = step(state, *slices)
        outputs.append(output)
    return state, torch.stack(outputs[::order], 1)


def _live_scores(chain: ChainBatch) -> TensorPair:
    """Scores with the boundary's column and nothing from under the mask, and the mask to match."""
    live = chain.mask[:, :, None]
    return pad(chain.emissions.where(live, 0), (0, 1), value=-math.inf), live


def _at_boundary(chain: ChainBatch) -> Tensor:
    batch, _, n_labels = chain.emissions.shape
    return pad(chain.emissions.new_zeros(batch, 1), (n_labels, 0), value=-math.inf)


def _forward(chain: ChainBatch, reduce: Callable[[Tensor, int], Tensor]) -> tuple[Tensor, ...]:
    """The forward recursion, summing or maximising.

    Returns the scores of the last label before each token (batch, length, labels + 1), those of the
    row's last label with its end weight, and what was taken out of each step to keep them near 0.
    """

    def step(before: Tensor, scores: Tensor, live: Tensor) -> TensorPair:
        after = (reduce(before[:, :, None] + chain.weights, 1) + scores).where(live, before)
        peak = peak_of(after, 1)
        return after - peak, torch.cat([before, peak], 1)

    last, steps = _scan(step, _at_boundary(chain), *_live_scores(chain))
    return steps[:, :, :-1], last + chain.weights[:, -1], steps[:, :, -1]


def _path_pairs(chain: ChainBatch, labels: Tensor) -> TensorPair:
    """Each step's flat position in `weights`, the end's too, and whether the step is taken."""
    boundary = chain.emissions.shape[2]
    taken = pad(chain.mask, (1, 1), value=True)
    labels = pad(labels.where(chain.mask, 0), (1, 1), value=boundary)
    latest = (torch.arange(taken.shape[1], device=taken.device) * taken).cummax(1).values
    return labels.gather(1, latest[:, :-1]) * (boundary + 1) + labels[:, 1:], taken[:, 1:]


def step_scores(chain: ChainBatch, labels: Tensor) -> Tensor:
    """What each token, and then the end, adds to the score of the labels: (batch, length + 1)."""
    own = chain.emissions.gather(2, labels.where(chain.mask, 0)[:, :, None])[:, :, 0]
    places, taken = _path_pairs(chain, labels)
    return (pad(own, (0, 1)) + chain.weights.flatten()[places]).where(taken, 0)


def _values(chain: ChainBatch, labels: Tensor | None, last: Tensor, peaks: Tensor) -> Tensor:
    steps = torch.cat([peaks, log_sum_exp(last, 1)[:, None]], 1)
    if labels is None:
        return steps.sum(1)
    gold = step_scores(chain, labels)
    # Subtracting step by step keeps a small loss exact under large scores.
    forbidden = gold == -math.inf
    losses = (steps - gold.masked_fill(forbidden, 0)).sum(1)
    return at_least_zero(losses).masked_fill(forbidden.any(1) & ~losses.isnan(), math.inf)


def values(chain: ChainBatch, labels: Tensor | None) -> Tensor:
    """Each row's log-partition or, with labels, their negative log-likelihood."""
    _, last, peaks = _forward(chain, log_sum_exp)
    return _values(chain, labels, last, peaks)


def expectations(chain: ChainBatch, labels: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """`values`, and each one's gradient in the emissions and in the weights.

    Without labels those are the marginals of tokens and of pairs. An infinite value has gradient 0.
    """
    alphas, last, peaks = _forward(chain, log_sum_exp)
    found = _values(chain, labels, last, peaks)

    def softmax(scores: Tensor) -> Tensor:
        mass = (scores - peak_of(scores, 1)).exp()
        return mass / mass.sum(1, keepdim=True).clamp(min=0.5)  # the sum is 0, or at least 1

    def step(state: TensorPair, before: Tensor, live: Tensor) -> tuple[TensorPair, Tensor]:
        # Given a token's label, the one before it depends on the forward scores alone.
        current, pairs = state
        joint = softmax(before[:, :, None] + chain.weights) * (current * live)[:, None, :]
        return (joint.sum(2).where(live, current), pairs + joint), current

    final, live = softmax(last), chain.mask[:, :, None]
    ends = pad(final[:, :, None], (chain.emissions.shape[2], 0))
    (_, pairs), tokens = _scan(step, (final, ends), alphas, live, reverse=True)
    tokens = tokens[:, :, :-1]
    if labels is not None:
        places, taken = _path_pairs(chain, labels)
        pairs = pairs.flatten(1).scatter_add(1, places, -taken.to(pairs.dtype)).view_as(pairs)
        tokens = tokens - one_hot(labels, tokens.shape[2]).to(tokens.dtype)
    counted = ~found.isinf()[:, None, None]
    return found, tokens.where(live & counted, 0), pairs.where(counted, 0)


def one_hot(labels: Tensor, n_labels: int) -> Tensor:
    """Bools (batch, length, labels). Unlike torch's, it takes any label."""
    return labels[:, :, None] == torch.arange(n_labels, device=labels.device)


def _trace_back(chain: ChainBatch, alphas: Tensor, last: Tensor, count: int, pick: Pick) -> Tensor:
    """`count` labellings (batch, count, length), each label picked given the one after it."""
    incoming = chain.weights.T.contiguous()

    def step(current: Tensor, before: Tensor, live: Tensor) -> TensorPair:
        previous = pick(before[:, None, :] + incoming[current])
        return previous.where(live, current), current.where(live, MASKED)

    final = pick(last[:, None, :].expand(-1, count, -1))
    _, paths = _scan(step, final, alphas, chain.mask[:, :, None], reverse=True)
    return paths.where(last.amax(1).isfinite()[:, None, None], MASKED).transpose(1, 2)


def viterbi(chain: ChainBatch) -> TensorPair:
    """The best labels (batch, length) and their scores. A row with no finite score is MASKED."""
    alphas, last, peaks = _forward(chain, torch.amax)
    paths = _trace_back(chain, alphas, last, 1, lambda scores: scores.argmax(2))
    return paths[:, 0], peaks.sum(1) + last.amax(1)


def sample(chain: ChainBatch, count: int, generator: torch.Generator | None) -> Tensor:
    """Exact samples (batch, count, length): forward filtering, then Gumbel-max going back."""

    def draw(scores: Tensor) -> Tensor:
        noise = scores.new_empty(scores.shape).exponential_(generator=generator)
        return (scores - noise.clamp(min=torch.finfo(noise.dtype).tiny).log()).argmax(2)

    alphas, last, _ = _forward(chain, log_sum_exp)
    return _trace_back(chain, alphas, last, count, draw)


def kbest(chain: ChainBatch, k: int) -> TensorPair:
    """The k best labellings (batch, k, length) and their scores, minus infinity past the last."""
    size, device = len(chain.weights), chain.weights.device
    weights = chain.weights.repeat_interleave(k, 0).T  # [current, (previous, rank)]
    stay = torch.arange(size * k, device=device)

    def forward(state: TensorPair, scores: Tensor, live: Tensor) -> tuple[TensorPair, Tensor]:
        lists, total = state
        best, origins = (lists[:, None, :] + weights).topk(k)
        lists = (best + scores[:, :, None]).flatten(1).where(live, lists)
        peak = peak_of(lists, 1)
        return (lists - peak, total + peak), origins.flatten(1).where(live, stay)

    def backward(entries: Tensor, origins: Tensor, live: Tensor) -> TensorPair:
        return origins.gather(1, entries), (entries // k).where(live, MASKED)

    start = pad(_at_boundary(chain)[:, :, None], (0, k - 1), value=-math.inf).flatten(1)
    scores, live = _live_scores(chain)
    (lists, total), origins = _scan(forward, (start, torch.zeros_like(start[:, :1])), scores, live)
    best, entries = (lists + weights[-1]).topk(k)
    _, paths = _scan(backward, entries, origins, live, reverse=True)
    return paths.transpose(1, 2).where(best.isfinite()[:, :, None], MASKED), best + total
