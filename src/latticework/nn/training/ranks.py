"""This process's place among those that train one model together, as under `torchrun`."""

import atexit
import os
from typing import NamedTuple, Self, TypeVar

import torch
from torch import distributed

T = TypeVar("T")


class Ranks(NamedTuple):
    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> Self:
        if distributed.is_available() and distributed.is_initialized():
            return cls(distributed.get_rank(), distributed.get_world_size())
        return cls()

    @classmethod
    def joined(cls, device: torch.device) -> Self:
        """Starts the process group that `torchrun` describes, unless the caller already has."""
        if _is_launched() and not distributed.is_initialized():
            if device.type == "cuda":
                torch.cuda.set_device(device)
            distributed.init_process_group(distributed.get_default_backend_for_device(device))
            atexit.register(_leave)
        return cls.current()

    def agree(self, value: T) -> T:
        """The first rank's value, on every rank."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def mean(self, value: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            distributed.all_reduce(value)
        return value / self.size

    def shard(self, items: list[T]) -> list[T]:
        """This rank's items. All ranks must step together, so the first few may be used twice."""
        steps = -(-len(items) // self.size)
        return [items[(step * self.size + self.rank) % len(items)] for step in range(steps)]


def local_device(setting: object) -> torch.device:
    """The device that `setting` names. Under `torchrun`, "cuda" is this process's own GPU."""
    try:
        device = torch.device(setting)  # type: ignore[call-overload]
        if device.type == "cuda" and device.index is None and _is_launched():
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.zeros(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0][:120]
        raise ValueError(f'device {setting!r} cannot be used ({reason}). Try "cpu"') from None
    return torch.device(device)


def _is_launched() -> bool:
    return distributed.is_available() and distributed.is_torchelastic_launched()


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
