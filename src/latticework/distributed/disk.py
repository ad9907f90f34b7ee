"""Shards that take turns in this process, and wait on disk meanwhile."""

import ctypes
import platform
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

from latticework.data.io.scratch import Scratch, Stored
from latticework.distributed.problem import Part

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class OnDisk:
    """Stands for a `Cluster`, with a `Stored` value in place of each future.

    Objects of the types `kept` are shared by the shards, and stay in memory.
    """

    def __init__(self, kept: tuple[type, ...]) -> None:
        self._scratch = Scratch(kept)
        _return_freed_arrays()

    def put(self, value: Any) -> Stored:
        return self._scratch.put(_Built(value) if isinstance(value, Part) else value)

    def hold(self, value: Any) -> Any:
        return value

    def put_aside(self, value: Any, *at_hand: str) -> "Waiting":
        """For a large object that is seldom needed, but for the attributes `at_hand`."""
        return Waiting(self.put(value), {name: getattr(value, name) for name in at_hand})

    def map(self, function: Callable[..., Any], values: Sequence[Any], *shared: Any) -> list[Any]:
        return [self.put(function(each.load(), *shared)) for each in values]

    def gather(self, values: Sequence[Stored]) -> Sequence[Any]:
        """Each is read when it is asked for, so a caller that keeps none needs little memory."""
        return _Loaded(values)

    def total_at(self, array: Any, function: Callable[..., Any], values: Any, *shared: Any) -> Any:
        _return_freed_arrays()
        return function(_Loaded(values), array, *shared)

    def placement(self, n_shards: int) -> tuple[list[list[int]], list[str]]:
        """One at a time, and no two share any memory."""
        return [[k] for k in range(n_shards)], [str(k) for k in range(n_shards)]


class Waiting:
    """Stands for an object on disk, which is read again for each attribute that is asked for."""

    def __init__(self, stored: Stored, at_hand: dict[str, Any]) -> None:
        self._stored = stored
        vars(self).update(at_hand)

    def load(self) -> Any:
        _return_freed_arrays()
        return self._stored.load()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.load(), name)

    def __iter__(self) -> Any:
        return iter(self.load())


def _return_freed_arrays() -> None:
    """The GNU C library keeps freed arrays of up to 32 MB for itself, which a limit would count.

    This has it give back all that is free now, and from now on arrays of 4 MB. See mallopt(3).
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option in _M_MMAP_THRESHOLD, _M_TRIM_THRESHOLD:
            libc.mallopt(option, 1 << 22)
        libc.malloc_trim(0)


class _Loaded(Sequence[Any]):
    def __init__(self, values: Sequence[Stored]) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, i: Any) -> Any:
        return self._values[i].load()


class _Built:
    """Pickles as a part whose problem is read back, which is quicker than making it anew."""

    def __init__(self, part: Part) -> None:
        self._part = part

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (partial(copy, self._part.problem), 0, self._part.places)


class DiskResidents:
    """As `Residents`. The one at work stays in memory until another is called."""

    def __init__(self, disk: OnDisk, parts: Sequence[Stored], start: Callable[..., Any]) -> None:
        self._disk, self._parts, self._start = disk, parts, start
        self.waves = disk.placement(len(parts))[0]
        self._states: dict[int, Stored] = {}
        self._at_work: tuple[int, Any, Any] | None = None  # its number, value and state's memory

    def make(self, function: Callable[..., Any], wave: Sequence[int], arguments: Any) -> None:
        (k,), (own,) = wave, arguments
        self._states[k] = self._disk.put(function(self._parts[k].load(), *own))

    def call(self, method: Callable[..., Any], wave: Sequence[int], arguments: Any) -> list[Any]:
        (k,), (own,) = wave, arguments
        if self._at_work and self._at_work[0] != k:
            self._states[self._at_work[0]].save(self._at_work[2])
            self._at_work = None
        if self._at_work is None:
            state, memory = self._states[k].open()
            self._at_work = k, self._start(self._parts[k].load(), state), memory
        return [method(self._at_work[1], *own)]
