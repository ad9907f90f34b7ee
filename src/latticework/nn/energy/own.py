"""A user's feature network and energy, behind the interfaces of the built-in ones."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from latticework.nn.energy.row_layer import dense
from latticework.nn.own_modules import OwnModule


class OwnFeatures(OwnModule):
    """Runs a module from (examples, *positions, ...) to (examples, *positions, width)."""

    def __init__(self, modules: Mapping[str, nn.Module], n_axes: int) -> None:
        super().__init__("feature_network", modules)
        self.n_axes = n_axes

    def forward(self, x: Tensor) -> Tensor:
        found = self.call(x)
        # torch's recurrent layers give their last state too.
        found = found[0] if isinstance(found, tuple) else found
        return self.checked(found, *x.shape[: self.n_axes + 1], "width")

    def width(self, one_example: Any) -> int:
        return self.probe(self, dense(one_example)[0]).shape[-1]


class OwnEnergy(OwnModule):
    """Runs a module from relaxed labels, and the features if it takes them, to (examples,)."""

    def __init__(self, modules: Mapping[str, nn.Module]) -> None:
        super().__init__("energy", modules)

    def forward(self, y: Tensor, features: Tensor | None) -> Tensor:
        takes_features = "features" in inspect.signature(self.module.forward).parameters
        found = self.call(y, features=features) if takes_features else self.call(y)
        is_column = isinstance(found, Tensor) and found.shape[1:] == (1,)
        return self.checked(found[:, 0] if is_column else found, len(y))

    def gradient(self, y: Tensor, features: Tensor | None) -> Tensor:
        """By autograd. It is itself differentiable, unless gradients are off as in prediction."""
        is_training, slope = torch.is_grad_enabled(), None
        with torch.enable_grad():
            y = y if y.requires_grad else y.detach().requires_grad_()
            if (total := self(y, features).sum()).requires_grad:
                (slope,) = torch.autograd.grad(
                    total, y, create_graph=is_training, allow_unused=True
                )
        if slope is None:
            raise ValueError(
                "energy has no gradient in the relaxed labels, so nothing can descend on it. "
                "Compute it from them without rounding, argmax or detach"
            )
        return slope

    def check(self, n_labels: int, features: Tensor) -> None:
        """A trial on the `features` of one example."""
        y = torch.rand(*features.shape[:-1], n_labels).softmax(-1)
        self.probe(lambda ys: self.gradient(ys, features.expand(len(ys), *features.shape)), y)
