"""The state of a fit between two passes, and the file that lets it go on after an interruption."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from latticework.data.modelfile.container import read_model, write_model
from latticework.errors import InputError
from latticework.models.checkpoint import CheckpointFile
from latticework.nn.training.config import TrainingConfig
from latticework.nn.training.network import to_arrays, to_tensors
from latticework.optim.driver import Record

_KIND = "checkpoint"


@dataclass
class FitState:
    """Each pass has its own seeds, so there is no random state to keep."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    history: list[Record] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    def keep_as_best(self) -> None:
        self.best = {name: tensor.to("cpu", copy=True) for name, tensor in self._weights().items()}

    def return_to_best(self) -> None:
        self.network.load_state_dict(self.best, strict=False)

    def write(self, path: Path, identity: str) -> None:
        tensors = {f"now/{name}": tensor for name, tensor in self._weights().items()}
        tensors |= {f"best/{name}": tensor for name, tensor in self.best.items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        header = {"identity": identity, "history": self.history}
        write_model(path, _KIND, header, to_arrays(tensors))

    def resume(self, content: bytes, file: CheckpointFile, identity: str) -> None:
        try:
            stored = read_model(content)
        except InputError:
            raise file.refusal("this is no checkpoint, or a damaged one") from None
        if stored.kind != _KIND or stored.header.get("identity") != identity:
            raise file.refusal("this is not a checkpoint of a fit with the same data and settings")
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in to_tensors(stored.arrays).items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        self.network.load_state_dict(parts.pop("now"), strict=False)
        self.best, self.history = parts.pop("best"), stored.header["history"]
        moments = {int(index): part for index, part in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def _weights(self) -> dict[str, Tensor]:
        """All that training can change. A frozen encoder may be a hundred times larger."""
        frozen = {name for name, p in self.network.named_parameters() if not p.requires_grad}
        return {name: t for name, t in self.network.state_dict().items() if name not in frozen}


def resumes_with_scores(config: TrainingConfig) -> bool:
    """Whether the fit goes on from a checkpoint whose passes were scored on held-out data."""
    file, is_scored = config.checkpoint, False
    if file is not None and config.ranks.rank == 0 and file.has_content:
        with suppress(InputError, LookupError, TypeError):  # which `resume` explains
            first = read_model(file.path).header["history"][0]
            is_scored = any(name.startswith("dev_") for name in first)
    return config.ranks.agree(is_scored)


def fingerprint(*values: Any) -> str:
    """A digest of arrays, sparse matrices, plain values, and lists and tuples of them."""
    digest = hashlib.sha256()

    def add(value: Any) -> None:
        if hasattr(value, "tocsr"):
            rows = value.tocsr()
            add((rows.shape, rows.indptr, rows.indices, rows.data))
        elif isinstance(value, Tensor):
            add(to_arrays({"": value})[""])
        elif isinstance(value, np.ndarray) and value.dtype != object:
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, list | tuple | np.ndarray):
            digest.update(f"[{len(value)}".encode())
            for item in value:
                add(item)
        else:
            digest.update(f"{value!a},".encode())

    add(values)
    return digest.hexdigest()
