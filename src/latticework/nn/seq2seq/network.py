"""The recurrent encoder and decoder.

The decoder's cell reads only the symbols written so far, and attention comes after it. So a known
output takes one fused call of the cell, which feeding the context back into the cell would prevent.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from latticework.limits import SEQ2SEQ_STEPS
from latticework.nn.own_modules import HostNetwork
from latticework.nn.seq2seq.own import OwnCell, OwnEncoder
from latticework.nn.seq2seq.symbols import FORMS
from latticework.nn.training.network import check_depth, check_symbols
from latticework.settings import check_choice, check_count, check_switch

CELLS: dict[str, Any] = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}

_BACK, _AHEAD = 2, 5  # the moves of the attention that have a probability of their own
_FLOOR = 1e-6  # keeps every input step within reach, and the logarithm's gradient finite

# Each part is (inputs, outputs in progress, size): the attention's last weights, then the cell's.
State: TypeAlias = tuple[Tensor, ...]


class Memory(NamedTuple):
    """The encoded inputs. Many outputs in progress can read one input, which is never copied."""

    values: Tensor  # (inputs, steps, hidden)
    keys: Tensor
    padding: Tensor  # (inputs, 1, steps): 0 at a real step, minus infinity after the last
    summary: Tensor  # (inputs, 1, hidden)

    def select(self, inputs: Tensor) -> "Memory":
        return Memory(*(part[inputs] for part in self))


def select(state: State, inputs: Tensor, columns: Tensor) -> State:
    """`columns` (len(inputs), any number) says which outputs of each input go on."""
    rows = (inputs[:, None] * state[0].shape[1] + columns).flatten()
    return tuple(
        p.flatten(0, 1).index_select(0, rows).view(*columns.shape, p.shape[2]) for p in state
    )


class SequenceDropout(nn.Module):
    """One mask for all steps of a sequence (Gal and Ghahramani 2016), so few numbers are drawn."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        return x * ((torch.rand_like(x[:, :1]) >= self.rate) / (1 - self.rate))


class RecurrentEncoder(nn.Module):
    """Each input is followed by an end mark, so an empty one still has a step to attend to."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__()
        narrow, wide = spec["embedding_size"], spec["hidden_size"]
        self.embed: nn.Module = (
            nn.Embedding(len(spec["inputs"]) + 1, narrow, padding_idx=len(spec["inputs"]))
            if spec["row_size"] is None
            else nn.Linear(spec["row_size"], narrow)
        )
        self.end = nn.Parameter(torch.randn(narrow))
        self.dropout = SequenceDropout(spec["dropout"])
        sizes = [narrow] + [wide] * (spec["encoder_layers"] - 1)
        behind = wide // 2 if spec["bidirectional"] else 0
        cell = CELLS[spec["cell"]]
        self.forwards = nn.ModuleList(cell(n, wide - behind, batch_first=True) for n in sizes)
        self.backwards = nn.ModuleList(cell(n, behind, batch_first=True) for n in sizes if behind)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From inputs padded by at least one step: all states, and each direction's last."""
        rows = torch.arange(len(inputs), device=inputs.device)
        left = lengths[:, None] - torch.arange(inputs.shape[1], device=inputs.device)
        x = torch.where((left == 0)[..., None], self.end, self.embed(inputs))
        # Reversing each row within its length keeps the padding last, with no need for packed
        # sequences, which have no fused kernel on a CPU.
        mirror = (rows[:, None] * left.shape[1] + left % left.shape[1]).flatten()

        def mirrored(steps: Tensor) -> Tensor:
            return steps.flatten(0, 1).index_select(0, mirror).view(steps.shape)

        for layer, forwards in enumerate(self.forwards):
            below = self.dropout(x)
            x = forwards(below)[0]
            last = x[rows, lengths]
            if self.backwards:
                behind = mirrored(self.backwards[layer](mirrored(below))[0])
                x, last = torch.cat([x, behind], -1), torch.cat([last, behind[:, 0]], -1)
        return self.dropout(x), self.dropout(last[:, None])


class Attention(nn.Module):
    """Weights by content, times a prior that moves on from the last step's weights.

    The decoder says how likely each short move is, and how likely a jump to anywhere. Order is
    thus cheap to learn but not imposed. Compare forward attention (Zhang, Ling and Dai 2018).
    """

    def __init__(self, value_size: int, query_size: int) -> None:
        super().__init__()
        self.key = nn.Linear(value_size, query_size, bias=False)
        self.move = nn.Linear(query_size, _AHEAD + _BACK + 2)
        self.scale = query_size**-0.5

    def forward(self, memory: Memory, hidden: Tensor, last: Tensor) -> Tensor:
        """`last` has weights for each row of `hidden`, or only for the first of successive rows."""
        content = torch.baddbmm(memory.padding, hidden, memory.keys.mT, alpha=self.scale)
        moves = self.move(hidden).softmax(-1)
        near, far = moves[..., 1:, None], moves[..., :1] * 0.1 + _FLOOR
        size, weights = last.shape[1], []
        for scores, step, jump in zip(
            *(x.split(size, 1) for x in (content, near, far)), strict=True
        ):
            shifted = functional.pad(last, (_AHEAD, _BACK)).unfold(-1, last.shape[-1], 1)
            last = (scores + ((shifted * step).sum(-2) + jump).log()).softmax(-1)
            weights.append(last)
        return torch.cat(weights, 1)


class Transducer(HostNetwork):
    """Output symbols are numbered from 0. The next number, `end`, also starts an output.

    A same-length model has no score for `end`.
    """

    places: ClassVar = {"encoder": "encoder", "decoder_cell": "cell"}

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        narrow, wide = spec["embedding_size"], spec["hidden_size"]
        self.end: int = len(spec["outputs"])
        self.same_length: bool = spec["same_length"]
        own = spec.get("modules", {})
        self.encoder = (
            OwnEncoder(spec, SequenceDropout(spec["dropout"]))
            if "encoder" in own
            else RecurrentEncoder(spec)
        )
        self.embed = nn.Embedding(self.end + 1, narrow)
        if "decoder_cell" in own:
            self.cell, query_size = OwnCell(spec), spec["cell_sizes"][0]
        else:
            self.cell, query_size = CELLS[spec["cell"]](narrow, wide, batch_first=True), wide
        self.attention = Attention(wide, query_size) if spec["attention"] else None
        self.combine = nn.Linear(query_size + wide, wide)
        self.output = nn.Linear(wide, self.end + (not self.same_length))
        self.dropout = SequenceDropout(spec["dropout"])

    @classmethod
    def _check_stored(cls, spec: Mapping[str, Any]) -> None:
        check_choice("normalize", spec["normalize"], FORMS)
        check_depth("encoder_layers", spec["encoder_layers"])
        check_switch("same_length", spec["same_length"])
        for side in "input", "output":
            check_symbols(f"{side}s", spec[f"{side}s"])
            length = check_count(f"longest_{side}", spec[f"longest_{side}"])
            SEQ2SEQ_STEPS.check(length, f"the model's longest {side} had {{}} steps", "Train again")
        if spec["writes_text"] and not all(isinstance(each, str) for each in spec["outputs"]):
            raise ValueError("its outputs are not text")

    def encode(self, inputs: Tensor, lengths: Tensor) -> Memory:
        values, summary = self.encoder(inputs, lengths)
        is_padding = torch.arange(inputs.shape[1], device=inputs.device) > lengths[:, None, None]
        padding = values.new_zeros(is_padding.shape).masked_fill(is_padding, -torch.inf)
        if self.attention is None:
            return Memory(values[:, :0], values[:, :0], padding[..., :0], summary)
        return Memory(values, self.attention.key(values), padding, summary)

    def start(self, memory: Memory) -> State:
        weights = torch.zeros_like(memory.padding)
        weights[..., :1] = 1
        if isinstance(self.cell, OwnCell):
            return weights, *self.cell.start(memory.summary)
        return weights, *[memory.summary] * (2 if isinstance(self.cell, nn.LSTM) else 1)

    def step(self, memory: Memory, state: State, symbols: Tensor) -> tuple[Tensor, State]:
        """After each output's last symbol (inputs, outputs): the next one's scores and state."""
        _, parts = self._recur(symbols.reshape(-1, 1), state)
        parts = tuple(part.reshape(*symbols.shape, -1) for part in parts)
        scores, weights = self._read(memory, parts[0], state[0])
        return scores, (weights, *parts)

    def follow(self, memory: Memory, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The scores and the attention at each step of known outputs (inputs, steps)."""
        state = self.start(memory)
        hidden, _ = self._recur(functional.pad(outputs[:, :-1], (1, 0), value=self.end), state)
        return self._read(memory, self.dropout(hidden), state[0])

    def _recur(self, symbols: Tensor, state: State) -> tuple[Tensor, State]:
        x = self.dropout(self.embed(symbols))
        if isinstance(self.cell, OwnCell):
            hidden, last = self.cell(x, state[1:])
            return hidden, last
        parts = tuple(part.reshape(1, len(symbols), -1).contiguous() for part in state[1:])
        is_pair = len(parts) == 2
        hidden, last = self.cell(x, parts if is_pair else parts[0])
        return hidden, last if is_pair else (last,)

    def _read(self, memory: Memory, hidden: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        if self.attention is None:
            context = memory.summary.expand(-1, hidden.shape[1], -1)
        else:
            weights = self.attention(memory, hidden, weights)
            context = weights @ memory.values
        features = functional.silu(self.combine(torch.cat([hidden, context], -1)))
        return self.output(self.dropout(features)), weights
