"""The loss of one batch: teacher forcing, or SEARNN (Leblond et al. 2018).

SEARNN rolls in once. At chosen steps it tries some symbols, rolls each out to a whole output, and
takes that output's cost. Then it trains the steps' scores on those costs, which are constants.
As in the paper, a chosen step is called a cell.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from latticework.nn.seq2seq.costs import Cost
from latticework.nn.seq2seq.decoding import greedy
from latticework.nn.seq2seq.network import Memory, State, Transducer, select
from latticework.nn.training.network import evaluating

LOSSES = ("ll", "kl", "cost-augmented")
SAMPLINGS = ("policy", "top", "uniform")
MAX_SEARNN_STEPS = 200  # the roll-outs of an output take memory in proportion to its square

_SLACK = 3  # how far past the gold length the model may write while it trains


def teacher_forcing(network: Transducer, memory: Memory, gold: Tensor, smoothing: float) -> Tensor:
    """The mean over the symbols, and the ends, of `gold`, which is padded with `end`."""
    gold = gold[:, : max(gold.shape[1] - network.same_length, 1)]
    is_step = _steps(network, gold)
    scores = network.follow(memory, gold)[0][is_step]
    total = functional.cross_entropy(
        scores, gold[is_step], label_smoothing=smoothing, reduction="sum"
    )
    return total / max(len(scores), 1)


def _steps(network: Transducer, outputs: Tensor) -> Tensor:
    """Where the decoder makes a choice."""
    is_symbol = outputs != network.end
    return is_symbol if network.same_length else functional.pad(is_symbol, (1, -1), value=True)


@dataclass(frozen=True)
class Searnn:
    network: Transducer
    cost: Cost
    roll_in: str
    roll_out: str
    loss: str
    cost_scale: float
    state_fraction: float
    max_actions: int | None
    action_sampling: str
    smoothing: float

    def __call__(self, memory: Memory, gold: Tensor, done: float) -> Tensor:
        network = self.network
        if network.same_length and gold.shape[1] == 1:  # only empty outputs: nothing to choose
            return teacher_forcing(network, memory, gold, self.smoothing)
        limits = (gold != network.end).sum(1) + (0 if network.same_length else _SLACK)
        with evaluating(network):
            path, states = self.rolled_in(memory, gold, limits, done)
        network.train()
        cells, is_cell = self._cells(path)
        scores = network.follow(memory, path)[0]
        scores = scores.gather(1, cells[..., None].expand(-1, -1, scores.shape[2]))
        with evaluating(network):
            symbols = self._symbols(scores, path, cells, gold)
            outputs = self.rolled_out(memory, states, path, cells, symbols, gold, limits)
            costs = _on_arrays(self.cost, outputs.flatten(1, 2), gold).view(symbols.shape)
        network.train()
        return self._loss(scores[is_cell], symbols[is_cell], costs[is_cell])

    def rolled_in(
        self, memory: Memory, gold: Tensor, limits: Tensor, done: float
    ) -> tuple[Tensor, State]:
        """The symbol chosen at each step, and the state that it was chosen in."""
        network = self.network
        p_reference = {"reference": 1.0, "learned": 0.0, "mixed": 1 - done}[self.roll_in]
        state, symbols = network.start(memory), torch.full_like(gold[:, :1], network.end)
        path, states, is_over = gold[:, :0], [], torch.zeros_like(symbols, dtype=torch.bool)
        while path.shape[1] < int(limits.max()) + (not network.same_length) and not is_over.all():
            scores, state = network.step(memory, state, symbols)
            symbols = scores.argmax(-1)
            if p_reference:
                reference = _on_arrays(self.cost.next_symbols, path[:, None], gold)
                symbols = reference.where(torch.rand_like(scores[..., 0]) < p_reference, symbols)
            is_over = is_over | (symbols == network.end) | (limits[:, None] <= path.shape[1])
            symbols = symbols.masked_fill(is_over, network.end)
            path = torch.cat([path, symbols], 1)
            states.append(state)
        return path, tuple(torch.cat(parts, 1) for parts in zip(*states, strict=True))

    def rolled_out(
        self,
        memory: Memory,
        states: State,
        path: Tensor,
        cells: Tensor,
        symbols: Tensor,
        gold: Tensor,
        limits: Tensor,
    ) -> Tensor:
        """The whole output of each symbol tried at a cell: (examples, cells, symbols, steps)."""
        end, shape = self.network.end, symbols.shape
        cells, symbols = cells.repeat_interleave(shape[2], 1), symbols.flatten(1)
        steps = torch.arange(path.shape[1], device=path.device)
        prefixes = _before(path, cells, end).where(steps != cells[..., None], symbols[..., None])
        outputs = _on_arrays(self.cost.completed, prefixes, gold)
        # All roll-outs of an example follow one policy, so that their costs can be compared.
        p_learned = {"reference": 0.0, "learned": 1.0, "mixed": 0.5}[self.roll_out]
        own = (torch.rand(len(path), device=path.device) < p_learned).nonzero()[:, 0]
        width = max(outputs.shape[2], int(limits.max()))
        outputs = functional.pad(outputs, (0, width - outputs.shape[2]), value=end)
        prefixes = functional.pad(prefixes, (0, width - prefixes.shape[2]), value=end)
        is_open = (symbols != end) & _steps(self.network, path).gather(1, cells)
        if len(own):
            room = ((limits[:, None] - cells - 1) * is_open)[own]
            state = select(states, own, cells[own])
            rest = greedy(self.network, memory.select(own), state, symbols[own], room)
            places = torch.arange(width, device=path.device) - cells[own, :, None] - 1
            rest = functional.pad(rest, (0, 1), value=end).gather(2, places.clamp(0, rest.shape[2]))
            outputs[own] = rest.where(places >= 0, prefixes[own])
        return outputs.where(is_open[..., None], prefixes).reshape(*shape, width)

    def _cells(self, path: Tensor) -> tuple[Tensor, Tensor]:
        """The steps to learn from (examples, cells), and which of those are not padding."""
        is_step = _steps(self.network, path)
        priority = torch.rand(path.shape, device=path.device) + 2 * is_step
        if not self.network.same_length:
            priority += is_step & (path == self.network.end)  # the last step teaches when to stop
        counts = (is_step.sum(1, keepdim=True) * self.state_fraction).ceil()
        cells, ranks = priority.topk(int(counts.max())).indices.sort()
        return cells, ranks < counts

    def _symbols(self, scores: Tensor, path: Tensor, cells: Tensor, gold: Tensor) -> Tensor:
        """What to try at each cell. The reference's choice is first, and so wins ties."""
        reference = _on_arrays(self.cost.next_symbols, _before(path, cells, self.network.end), gold)
        priority = torch.zeros_like(scores) if self.action_sampling == "uniform" else scores.clone()
        if self.action_sampling != "top":  # Gumbel noise: the top k are a draw without replacement
            priority -= torch.rand_like(scores).clamp_min(1e-20).log().neg().log()
        count = min(self.max_actions or scores.shape[2], scores.shape[2])
        if not self.network.same_length and count > 2:
            priority[..., self.network.end] = torch.finfo(scores.dtype).max
        priority.scatter_(2, reference.clamp_max(scores.shape[2] - 1)[..., None], torch.inf)
        return priority.topk(count).indices

    def _loss(self, scores: Tensor, symbols: Tensor, costs: Tensor) -> Tensor:
        """The softmax is over the symbols tried. Smoothing is over all, as in teacher forcing."""
        tried = scores.gather(1, symbols)
        regrets = self.cost_scale * (costs - costs.amin(1, keepdim=True)).to(scores)
        target = (-regrets).softmax(1) if self.loss == "kl" else regrets.argmin(1)
        if self.loss == "cost-augmented":
            tried = tried + regrets
        loss = functional.cross_entropy(tried, target)
        return (1 - self.smoothing) * loss - self.smoothing * scores.log_softmax(1).mean()


def _before(path: Tensor, cells: Tensor, end: int) -> Tensor:
    """The prefix that each cell follows: (examples, cells, steps)."""
    steps = torch.arange(path.shape[1], device=path.device)
    return path[:, None].where(steps < cells[..., None], end)


def _on_arrays(function: Any, outputs: Tensor, gold: Tensor) -> Tensor:
    result = function(outputs.numpy(force=True), gold.numpy(force=True))
    return torch.from_numpy(result).to(gold.device)
