"""The fitted part of a neural estimator, and its weights as the arrays of a model file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """A module that `spec`, a dict of JSON values, is enough to build again."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__()
        self.spec = dict(spec)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.spec, to_arrays(self.state_dict())

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        try:
            with torch.random.fork_rng([]):
                network = cls(header)
            network.load_state_dict(to_tensors(arrays))
        except RuntimeError as error:
            raise ValueError(" ".join(str(error).split())[:300]) from error
        return network.eval()


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    # NumPy has no bfloat16, and float32 holds it exactly.
    return {
        name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
        for name, tensor in tensors.items()
    }


def to_tensors(arrays: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """No dropout and no gradients."""
    network.eval()
    with torch.no_grad():
        yield
