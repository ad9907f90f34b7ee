"""The tagger's encoders on arrays, and a user's own. Each gives one vector for each token."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from latticework.nn.layers.blocks import BiLSTM, Dropout, Standardise, cnn, mlp
from latticework.nn.training.batches import padded
from latticework.nn.training.inputs import Batch, Tokens, describe

Spec: TypeAlias = Mapping[str, Any]


class Encoder(nn.Module):
    """`forward(data, batch)` gives (len(batch.rows), width), where `data` comes from `read`."""

    width: int

    def read(self, tokens: Tokens) -> Any:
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
            self.each, self.context = Dropout(dropout), BiLSTM(n_inputs, size)
            self.width = 2 * size

    def read(self, tokens: Tokens) -> Tensor:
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

    def read(self, tokens: Tokens) -> Tensor:
        return torch.from_numpy(tokens.values).float().reshape(-1, *self.shape)

    def calibrate(self, data: Tensor) -> None:
        self.standardise.calibrate(data)

    def forward(self, data: Tensor, batch: Batch) -> Tensor:
        images = self.standardise(data[batch.rows].to(batch.mask.device))
        return torch.as_tensor(self.layers(images))


class OwnEncoder(Encoder):
    """A user's module, from (batch, steps, ...) or lists of tokens to (batch, steps, width)."""

    def __init__(self, module: nn.Module, width: int = 0) -> None:
        super().__init__()
        self.module, self.width = module, width
        self.takes_mask = "mask" in inspect.signature(module.forward).parameters

    def read(self, tokens: Tokens) -> Any:
        if tokens.columns is None:
            return super().read(tokens)
        columns = tokens.columns
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    def forward(self, data: Any, batch: Batch) -> Tensor:
        mask = batch.mask
        if isinstance(data, Tensor):
            inputs: Any = padded(data[batch.rows].to(mask.device), mask)
        else:
            rows = np.split(batch.rows, mask.sum(1).cumsum(0).tolist()[:-1])
            inputs = [data[row[0] : row[-1] + 1] for row in rows]
        output = self.module(inputs, mask=mask) if self.takes_mask else self.module(inputs)
        if not (isinstance(output, Tensor) and output.shape[:-1] == mask.shape):
            found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            expected = f"a tensor of shape ({mask.shape[0]}, {mask.shape[1]}, width)"
            raise ValueError(f"the encoder must return {expected}, but it returned {found}")
        return output[mask]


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
