"""The fitted part of a neural estimator, and its weights as the arrays of a model file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from latticework._pickles import pickled_model
from latticework.settings import check_count

_DEEPEST = 1000  # layers, or steps of a descent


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
        cls._check_stored(header)
        try:
            with torch.random.fork_rng([]):
                with torch.device("meta"):  # A header's sizes are checked before memory is taken.
                    n_weights = sum(p.numel() for p in cls(header).parameters())
                if n_weights > sum(array.size for array in arrays.values()):
                    raise ValueError("it has fewer weights than its header says")
                network = cls(header)
            network.load_state_dict(to_tensors(arrays))
        except RuntimeError as error:
            raise ValueError(" ".join(str(error).split())[:300]) from error
        return network.eval()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_model(self)

    @classmethod
    def _check_stored(cls, spec: Mapping[str, Any]) -> None:
        """Raises ValueError for a value that building the network would not show to be wrong."""


def check_symbols(name: str, symbols: Any) -> None:
    if not (isinstance(symbols, list) and all(isinstance(each, str | int) for each in symbols)):
        raise ValueError(f"its {name} are not strings or integers")


def check_depth(name: str, value: object) -> int:
    if (depth := check_count(name, value)) > _DEEPEST:
        raise ValueError(f"{name} must be at most {_DEEPEST}, not {depth}")
    return depth


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    # NumPy has no bfloat16, and float32 holds it exactly.
    return {
        name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
        for name, tensor in tensors.items()
    }


def to_tensors(arrays: Mapping[str, Any]) -> dict[str, Tensor]:
    # joblib may hand over read-only maps, which torch does not take.
    return {name: torch.from_numpy(np.require(a, requirements="W")) for name, a in arrays.items()}


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """No dropout and no gradients."""
    network.eval()
    with torch.no_grad():
        yield
