"""A list that moves to disk when it would take much of the memory limit."""

import pickle
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from latticework.collector import collector_paused
from latticework.data.io.scratch import Scratch, Stored
from latticework.limits import MEMORY_MB

_CHUNK = 10_000  # elements of the items, such as tokens
_MOST_SHARE = 0.01  # of the memory limit
_EXPANSION = 10  # Python's small objects take about so many times the bytes of their pickle


class Spool(Sequence[Any]):
    """Append the items, and then take `settled`. Reading in order is quick, and at random slow."""

    def __init__(self) -> None:
        self._tail: list[Any] = []  # the items that are still in memory
        self._size, self._most = 0, float(_CHUNK)  # their elements, and when to look at those
        self._is_measured = False
        self._scratch: Scratch | None = None
        self._chunks: list[Stored] = []
        self._starts = [0]  # of each chunk, and then of the tail
        self._opened: tuple[int, list[Any]] = -1, []

    def append(self, item: Any) -> None:
        self._tail.append(item)
        self._size += _size_of(item)
        if self._size < self._most:
            return
        if self._is_measured:
            self._flush()
        else:
            self._most, self._is_measured = self._size * _room_for(self._tail), True

    def extend(self, items: Iterable[Any]) -> None:
        for item in items:
            self.append(item)

    def settled(self) -> Any:
        """A plain list, unless some items have gone to disk."""
        return self if self._chunks else self._tail

    def _flush(self) -> None:
        scratch = self._scratch = self._scratch or Scratch()
        step = max(len(self._tail) * _CHUNK // self._size, 1)
        for start in range(0, len(self._tail), step):
            self._chunks.append(scratch.put(chunk := self._tail[start : start + step]))
            self._starts.append(self._starts[-1] + len(chunk))
        self._tail, self._size, self._most = [], 0, _CHUNK

    def __len__(self) -> int:
        return self._starts[-1] + len(self._tail)

    def __iter__(self) -> Iterator[Any]:
        for number in range(len(self._starts)):
            yield from self._chunk(number)

    def __getitem__(self, which: Any) -> Any:
        if isinstance(places := range(len(self))[which], range):
            return [self[i] for i in places]
        number = bisect_right(self._starts, places) - 1
        return self._chunk(number)[places - self._starts[number]]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def _chunk(self, number: int) -> list[Any]:
        if number == len(self._chunks):
            return self._tail
        if (opened := self._opened)[0] != number:
            with collector_paused():
                opened = self._opened = number, self._chunks[number].load()
        return opened[1]


def _size_of(item: Any) -> int:
    return 1 + (len(item) if isinstance(item, list) else getattr(item, "size", 0))


def _room_for(items: list[Any]) -> float:
    """How many times so many items may stay in memory."""
    try:
        n_bytes = _EXPANSION * len(pickle.dumps(items, 5))
    except (pickle.PicklingError, TypeError, AttributeError):
        return float("inf")
    return _MOST_SHARE * MEMORY_MB.value * 1e6 / n_bytes
