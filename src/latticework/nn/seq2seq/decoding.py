"""Greedy decoding, beam search, and the probability of a given output."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from latticework.nn.seq2seq.network import Memory, State, Transducer, select


class Hypothesis(NamedTuple):
    output: Any  # from `beam_search` the symbols' numbers, which the estimator then spells
    score: float  # log_probability / (len(output) + 1) ** length_penalty
    log_probability: float
    finished: bool  # False if the limit on the length cut the output short


def greedy(
    network: Transducer, memory: Memory, state: State, symbols: Tensor, room: Tensor
) -> Tensor:
    """Continue outputs whose last `symbols` are (inputs, outputs), each by at most its `room`.

    Returns (inputs, outputs, most room), padded with `end`. An output that has ended leaves the
    batch, so the work follows the symbols written and not the longest output.
    """
    n_inputs, n_outputs = shape = room.shape
    result = symbols.new_full((n_inputs * n_outputs, max(int(room.max()), 0)), network.end)
    rows = torch.arange(len(result), device=room.device).view(shape)
    live = room > 0
    for t in range(result.shape[1]):
        counts = live.sum(1)
        if not (most := int(counts.max())):
            break
        if most < live.shape[1] or not counts.all():
            inputs = counts.nonzero()[:, 0]
            columns = live[inputs].argsort(dim=1, descending=True, stable=True)[:, :most]
            memory = memory if len(inputs) == len(live) else memory.select(inputs)
            state = select(state, inputs, columns)
            symbols, room, rows, live = (
                x[inputs[:, None], columns] for x in (symbols, room, rows, live)
            )
        scores, state = network.step(memory, state, symbols)
        symbols = scores.argmax(-1).masked_fill(~live, network.end)
        result[rows, t] = symbols
        live = (symbols != network.end) & (room > t + 1)
    return result.view(*shape, result.shape[1])


def log_probabilities(
    network: Transducer, memory: Memory, outputs: Tensor, lengths: Tensor
) -> Tensor:
    """Of outputs that are padded with `end`."""
    scores = network.follow(memory, outputs)[0].log_softmax(-1)
    picked = functional.pad(scores, (0, int(network.same_length))).gather(2, outputs[..., None])
    is_padding = torch.arange(outputs.shape[1], device=outputs.device) > lengths[:, None]
    return picked[..., 0].masked_fill(is_padding, 0).cpu().double().sum(1)


def beam_search(
    network: Transducer, memory: Memory, limits: Tensor, width: int, count: int, penalty: float
) -> list[list[Hypothesis]]:
    """The `count` best outputs of each input, by log-probability / (symbols + 1) ** penalty.

    Each step keeps the `width` likeliest extensions. Those that end are set aside, and the others
    fill the beam again at the next step. An input is done when no open output can enter its list,
    so stopping never changes the result. At its limit an output has to end.
    """
    found: list[list[Hypothesis]] = [[] for _ in limits]
    owners = torch.arange(len(limits), device=limits.device)
    state, symbols = network.start(memory), torch.full_like(limits[:, None], network.end)
    prefixes = symbols.new_zeros(len(limits), 1, 0)
    totals = memory.summary.new_zeros(len(limits), 1)
    to_beat = torch.full_like(totals[:, 0], -torch.inf)
    while len(owners):
        length = prefixes.shape[2]
        scores, state = network.step(memory, state, symbols)
        may_end = (scores.argmax(-1) == network.end) | network.same_length
        extended = totals[..., None] + _allowed(network, scores, limits == length)
        totals, picks = extended.flatten(1).topk(min(width, extended[0].numel()))
        parents, symbols = picks // extended.shape[2], picks % extended.shape[2]
        rows = torch.arange(len(owners), device=owners.device)[:, None]
        prefixes = torch.cat([prefixes[rows, parents], symbols[..., None]], 2)

        divisor = (length + 1) ** penalty
        ends = (symbols == network.end) & (totals / divisor > to_beat[owners, None])
        finished = may_end[rows, parents] | (limits > length)[:, None]
        parts = owners[:, None].expand_as(ends), prefixes[..., :-1], totals, finished
        for owner, output, total, flag in zip(*(x[ends].tolist() for x in parts), strict=True):
            best = [*found[owner], Hypothesis(output, total / divisor, total, flag)]
            found[owner] = sorted(best, key=lambda item: -item.score)[:count]
            if len(best) >= count:
                to_beat[owner] = found[owner][-1].score

        totals = totals.masked_fill(symbols == network.end, -torch.inf)
        # A log-probability only falls, and no divisor is larger than that of the longest output.
        going = (totals.amax(1) / (limits + 1) ** penalty > to_beat[owners]).nonzero()[:, 0]
        state = select(state, going, parents[going])
        if len(going) < len(owners):
            memory = memory.select(going)
            owners, limits, symbols, prefixes, totals = (
                x[going] for x in (owners, limits, symbols, prefixes, totals)
            )
    return found


def _allowed(network: Transducer, scores: Tensor, is_full: Tensor) -> Tensor:
    """The log-probabilities of the next symbol and of `end`; minus infinity where forbidden."""
    result = functional.pad(scores.log_softmax(-1), (0, int(network.same_length)))
    result[is_full, :, : network.end] = -torch.inf
    if network.same_length:
        result[~is_full, :, network.end] = -torch.inf
    return result
