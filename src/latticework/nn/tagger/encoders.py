"""The tagger's encoders on arrays, and a user's own. Each gives one vector for each token."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from latticework.nn.layers.elementwise import Dropout, Standardise
from latticework.nn.own_modules import OwnModule
from latticework.nn.tagger.inputs import Batch, InputTokens, describe
from latticework.nn.training.batches import padded
from latticework.nn.training.network import check_depth

Spec: TypeAlias = Mapping[str, Any]


class BiLSTM(nn.Module):
    """Two one-way LSTMs on padded rows: torch's fused CPU kernel takes no packed sequences."""

    def __init__(self, n_inputs: int, size: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(n_inputs, size, batch_first=True)
        self.back = nn.LSTM(n_inputs, size, batch_first=True)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        ahead = self.ahead(padded(tokens, mask))[0][mask]
        # Reversing all the tokens reverses each row, and the order of the rows.
        mask = mask.flip(0)
        back = self.back(padded(tokens.flip(0), mask))[0][mask].flip(0)
        return torch.cat([ahead, back], 1)


class StackedBiLSTM(nn.Module):
    def __init__(self, n_inputs: int, size: int, depth: int, dropout: float) -> None:
        super().__init__()
        widths = [n_inputs] + [2 * size] * (depth - 1)
        self.layers = nn.ModuleList(BiLSTM(width, size) for width in widths)
        self.dropout = Dropout(dropout)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        for i, layer in enumerate(self.layers):
            tokens = layer(self.dropout(tokens) if i else tokens, mask)
        return tokens


def bilstm(n_inputs: int, spec: Spec) -> nn.Module:
    size, depth = spec["hidden_size"], check_depth("depth", spec.get("depth", 1))
    if depth == 1:
        return BiLSTM(n_inputs, size)
    return StackedBiLSTM(n_inputs, size, depth, spec["dropout"])


def mlp(n_inputs: int, size: int, dropout: float) -> nn.Module:
    first, second = nn.Linear(n_inputs, size), nn.Linear(size, size)
    return nn.Sequential(nn.Flatten(), first, nn.ReLU(), Dropout(dropout), second, nn.ReLU())


def cnn(channels: int, height: int, width: int, size: int, dropout: float) -> nn.Module:
    """Pooled 3x3 convolutions: two, and more until at most 16 positions are left."""
    layers: list[nn.Module] = []
    depth = 0
    while depth < 2 or height * width > 16:
        wider = min(32 << depth, 128)
        layers += [nn.Conv2d(channels, wider, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)]
        layers.append(nn.ReLU())
        channels, height, width, depth = wider, (height + 1) // 2, (width + 1) // 2, depth + 1
    layers += [
        nn.Flatten(),
        Dropout(dropout),
        nn.Linear(channels * height * width, size),
        nn.ReLU(),
    ]
    network: nn.Module = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


class Encoder(nn.Module):
    """`forward(data, batch)` gives (len(batch.rows), width), where `data` comes from `read`."""

    width: int

    def read(self, tokens: InputTokens) -> Any:
        """Done once for a whole data set."""
        return torch.from_numpy(tokens.values)

    def calibrate(self, data: Any) -> None:
        """Called with the training data, before the first step."""


class VectorEncoder(Encoder):
    """An MLP on each token, or a BiLSTM over them."""

    def __init__(self, spec: Spec, n_inputs: int | None = None) -> None:
        super().__init__()
        n_inputs = n_inputs or math.prod(spec["form"]["shape"])
        size, dropout = spec["hidden_size"], spec["dropout"]
        self.standardise = Standardise(n_inputs)
        if spec["encoder"] == "mlp":
            self.each, self.context, self.width = mlp(n_inputs, size, dropout), None, size
        else:
            self.each, self.context = Dropout(dropout), bilstm(n_inputs, spec)
            self.width = 2 * size

    def read(self, tokens: InputTokens) -> Tensor:
        return torch.from_numpy(tokens.values).float().reshape(len(tokens.values), -1)

    def calibrate(self, data: Tensor) -> None:
        self.standardise.calibrate(data)

    def forward(self, data: Tensor, batch: Batch) -> Tensor:
        vectors = self.each(self.standardise(data[batch.rows].to(batch.mask.device)))
        return torch.as_tensor(self.context(vectors, batch.mask) if self.context else vectors)


class ImageEncoder(Encoder):
    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.shape, self.width = [1, *spec["form"]["shape"]][-3:], spec["hidden_size"]
        channels, height, width = self.shape
        self.standardise = Standardise(channels)
        self.layers = cnn(channels, height, width, self.width, spec["dropout"])

    def read(self, tokens: InputTokens) -> Tensor:
        return torch.from_numpy(tokens.values).float().reshape(-1, *self.shape)

    def calibrate(self, data: Tensor) -> None:
        self.standardise.calibrate(data)

    def forward(self, data: Tensor, batch: Batch) -> Tensor:
        images = self.standardise(data[batch.rows].to(batch.mask.device))
        return torch.as_tensor(self.layers(images))


class OwnEncoder(OwnModule, Encoder):
    """A user's module, from (batch, steps, ...) or lists of tokens to (batch, steps, width)."""

    argument = "encoder"

    def __init__(self, modules: Mapping[str, nn.Module], width: int = 0) -> None:
        super().__init__(self.argument, modules)
        self.width = width
        self.takes_mask = "mask" in inspect.signature(self.module.forward).parameters

    def read(self, tokens: InputTokens) -> Any:
        if tokens.columns is None:
            return super().read(tokens)
        columns = tokens.columns
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    def forward(self, data: Any, batch: Batch) -> Tensor:
        mask = batch.mask
        if isinstance(data, Tensor):
            inputs: Any = padded(data[batch.rows].to(mask.device), mask)
            if not self.takes_mask:
                return self._by_length(inputs, mask)
        else:
            rows = np.split(batch.rows, mask.sum(1).cumsum(0).tolist()[:-1])
            inputs = [data[row[0] : row[-1] + 1] for row in rows]
        return self.encode(inputs, mask)[mask]

    def _by_length(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """A module with no mask would read padding as input, so it gets rows of one length."""
        lengths, outputs, places = mask.sum(1), [], []
        numbers = mask.flatten().cumsum(0).view_as(mask) - 1
        for length in sorted(set(lengths.tolist()) - {0}):
            rows = lengths == length
            outputs.append(self.encode(inputs[rows, :length], mask[rows, :length]).flatten(0, 1))
            places.append(numbers[rows, :length].flatten())
        return torch.cat(outputs)[torch.cat(places).argsort()]

    def encode(self, inputs: Any, mask: Tensor) -> Tensor:
        output = self.call(inputs, mask=mask) if self.takes_mask else self.call(inputs)
        if not (isinstance(output, Tensor) and output.shape[:-1] == mask.shape):
            found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            expected = f"a tensor of shape ({mask.shape[0]}, {mask.shape[1]}, width)"
            raise ValueError(f"the encoder must return {expected}, but it returned {found}")
        return output


def check_input(encoder: str, form: Spec) -> None:
    n_axes = len(form["shape"]) if 0 not in form.get("shape", [0]) else None
    if encoder == "cnn" and n_axes not in (2, 3):
        needed = "arrays of shape (steps, height, width) or (steps, channels, height, width)"
    elif encoder == "mlp" and not n_axes:
        needed = "arrays of shape (steps, features)"
    elif encoder == "bilstm" and not (n_axes or "columns" in form):
        needed = "words, or arrays of shape (steps, features)"
    elif encoder in ("frozen", "tuned") and "columns" not in form:
        encoder, needed = "pretrained", "words"
    else:
        return
    raise ValueError(f"the {encoder} encoder reads {needed}, but X has {describe(form)}")
