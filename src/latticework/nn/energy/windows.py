"""The built-in layers for sequences and grids. Tensors are (examples, *positions, channels)."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from latticework.nn.layers.elementwise import Dropout, Standardise

_CALIBRATED_EXAMPLES = 2000
_INITIAL_STD = 0.5  # of the energy's first layer


class Window(nn.Module):
    """A linear map of each position and its neighbours, which are zero beyond the edge.

    torch's convolutions prepare anew for each shape, which on ragged data costs five times more.
    """

    def __init__(self, n_axes: int, n_inputs: int, size: int) -> None:
        super().__init__()
        self.shifts = list(product((-1, 0, 1), repeat=n_axes))
        self.linear = nn.Linear(len(self.shifts) * n_inputs, size)

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.linear(torch.cat([_shifted(x, s) for s in self.shifts], -1)))

    def transposed(self, x: Tensor) -> Tensor:
        parts = (x @ self.linear.weight).chunk(len(self.shifts), -1)
        # The list of shifts, reversed, has the opposite of each.
        return reduce(torch.add, map(_shifted, parts, reversed(self.shifts)))


class WindowFeatures(nn.Module):
    """A layer on each position's scaled values, and a second one that adds its neighbours'."""

    def __init__(self, spec: Mapping[str, Any], n_axes: int) -> None:
        super().__init__()
        self.n_axes, self.n_inputs, size = n_axes, math.prod(spec["shape"]), spec["hidden_size"]
        self.standardise = Standardise(self.n_inputs)
        self.each = nn.Sequential(
            Dropout(spec["input_dropout"]),
            nn.Linear(self.n_inputs, size),
            nn.ReLU(),
            Dropout(spec["dropout"]),
        )
        self.window = Window(n_axes, size, size)

    def calibrate(self, X: Any) -> None:
        sample = X[:: -(-len(X) // _CALIBRATED_EXAMPLES)]
        values = np.concatenate([x.reshape(-1, self.n_inputs) for x in sample])
        self.standardise.calibrate(torch.from_numpy(values))

    def forward(self, X: Any) -> Tensor:
        values = torch.tensor(X, device=self.standardise.scale.device).reshape(-1, self.n_inputs)
        hidden = self.each(self.standardise(values)).unflatten(0, X.shape[: self.n_axes + 1])
        return torch.as_tensor(hidden + self.window(hidden))


class WindowEnergy(nn.Module):
    """The global energy of a set, on the labels of each window, and summed over the windows."""

    def __init__(self, n_axes: int, n_labels: int, size: int) -> None:
        super().__init__()
        self.measure = Window(n_axes, n_labels, size)
        nn.init.normal_(self.measure.linear.weight, std=_INITIAL_STD)
        self.weights = nn.Parameter(torch.zeros(size))

    def forward(self, y: Tensor, features: Tensor | None = None) -> Tensor:
        return (functional.softplus(self.measure(y)) @ self.weights).flatten(1).sum(1)

    def gradient(self, y: Tensor, features: Tensor | None = None) -> Tensor:
        return self.measure.transposed(torch.sigmoid(self.measure(y)) * self.weights)


def _shifted(x: Tensor, shift: tuple[int, ...]) -> Tensor:
    return functional.pad(x, [0, 0, *(side * by for by in shift[::-1] for side in (1, -1))])
