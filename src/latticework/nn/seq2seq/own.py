"""A user's encoder and decoder cell, behind the interfaces of the built-in ones."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from latticework.nn.own_modules import OwnModule
from latticework.nn.training.network import evaluating


class OwnEncoder(OwnModule):
    """Runs a module from (batch, steps, ...) to (batch, steps, width).

    It reads the vectors of symbols, or arrays as they were given. The end mark is added after it.
    """

    def __init__(self, spec: Mapping[str, Any], dropout: nn.Module) -> None:
        super().__init__("encoder", spec["modules"])
        wide, unseen = spec["hidden_size"], len(spec["inputs"])
        self.embed: nn.Module = (
            nn.Embedding(unseen + 1, spec["embedding_size"], padding_idx=unseen)
            if spec["row_size"] is None
            else nn.Unflatten(2, spec["row_shape"])
        )
        self.project = nn.Linear(spec["encoder_width"], wide)
        self.end = nn.Parameter(torch.randn(wide) * wide**-0.5)
        self.summarise = nn.Linear(3 * wide, wide)
        self.dropout = dropout

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """As `RecurrentEncoder`. The summary is of the first, the last and the mean state."""
        rows = torch.arange(len(inputs), device=inputs.device)
        left = lengths[:, None] - torch.arange(inputs.shape[1], device=inputs.device)
        x, is_step = self.embed(inputs), left > 0
        values = self.end * (left == 0)[..., None]
        for group in self._groups(lengths):
            steps = int(lengths[group].max())
            mask = is_step[group, :steps]
            found = _encode(self, x[group, :steps], mask, self.project.in_features)
            row, step = mask.nonzero(as_tuple=True)
            values[group[row], step] = self.project(found[mask])
        mean = values.sum(1) / (lengths[:, None] + 1)
        parts = [values[:, 0], values[rows, (lengths - 1).clamp_min(0)], mean]
        summary = self.summarise(torch.cat(parts, 1)).tanh()
        return self.dropout(values), self.dropout(summary[:, None])

    def _groups(self, lengths: Tensor) -> list[Tensor]:
        """The rows of each call. No input is empty, and only a module with a mask sees padding."""
        keys = lengths.clamp_max(1) if _takes_mask(self.module) else lengths
        return [(keys == key).nonzero()[:, 0] for key in sorted(set(keys.tolist()) - {0})]


class OwnCell(OwnModule):
    """Runs a module that is called as torch's `GRUCell` and `LSTMCell` are."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__("decoder_cell", spec["modules"])
        self.sizes, self.has_tuple = spec["cell_sizes"], spec["cell_has_tuple"]
        self.bridge = nn.Linear(spec["hidden_size"], sum(self.sizes))

    def start(self, summary: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.bridge(summary).tanh().split(self.sizes, -1))

    def forward(self, x: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
        """From (rows, steps, embedding): each step's output, and the last state."""
        outputs, state = [], tuple(part.reshape(len(x), -1) for part in state)
        for step in x.unbind(1):
            found = self.call(step, state if self.has_tuple else state[0])
            parts = zip(found if self.has_tuple else [found], self.sizes, strict=True)
            state = tuple(self.checked(part, len(x), size) for part, size in parts)
            outputs.append(state[0])
        return torch.stack(outputs, 1), state


def probed_sizes(
    modules: Mapping[str, nn.Module], spec: Mapping[str, Any], longest: Any
) -> dict[str, Any]:
    """What trial calls show of the modules, for the spec. `longest` is an encoded input."""
    sizes: dict[str, Any] = {}
    if "encoder" in modules:
        if spec["row_size"] is None:
            example = torch.randn(len(longest), spec["embedding_size"])
        else:
            example = torch.tensor(longest).view(-1, *spec["row_shape"])
        sizes |= _encoder_sizes(OwnModule("encoder", modules), example)
    if "decoder_cell" in modules:
        sizes |= _cell_sizes(OwnModule("decoder_cell", modules), spec["embedding_size"])
    return sizes


def _encoder_sizes(encoder: OwnModule, example: Tensor) -> dict[str, Any]:
    def unpadded(x: Tensor) -> Tensor:
        return _encode(encoder, x, torch.ones(x.shape[:2], dtype=torch.bool), "width")

    return {"encoder_width": encoder.probe(unpadded, example).shape[1]}


def _cell_sizes(cell: OwnModule, embedding_size: int) -> dict[str, Any]:
    if isinstance(cell.module, nn.RNNBase):
        name = type(cell.module).__name__
        raise ValueError(f"decoder_cell takes one step at a time. Give a {name}Cell, not a {name}")
    with evaluating(cell):
        found = cell.call(torch.zeros(2, embedding_size), None)
    has_tuple = isinstance(found, tuple | list) and len(found) > 0
    parts = [cell.checked(part, 2, "size") for part in (found if has_tuple else [found])]
    return {"cell_sizes": [part.shape[1] for part in parts], "cell_has_tuple": has_tuple}


def _encode(encoder: OwnModule, x: Tensor, mask: Tensor, width: int | str) -> Tensor:
    found = encoder.call(x, mask=mask) if _takes_mask(encoder.module) else encoder.call(x)
    # torch's recurrent layers give their last state too.
    return encoder.checked(found[0] if isinstance(found, tuple) else found, *mask.shape, width)


def _takes_mask(module: nn.Module) -> bool:
    """A `TransformerEncoder` has a `mask` of another meaning, beside one for its padding."""
    parameters = inspect.signature(module.forward).parameters
    return "mask" in parameters and "src_key_padding_mask" not in parameters
