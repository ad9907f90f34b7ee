"""Values that stay beside their shards on Dask workers, and that calls change in place.

The scheduler cannot repeat the calls of a lost worker. The caller hears of it, and starts afresh.
"""

from collections.abc import Callable, Sequence
from typing import Any

from latticework.distributed.cluster import Cluster
from latticework.optim.solvers.sdca import DualsLost


class Residents:
    """One for each shard, which `start` makes from its part and from a state of plain arrays.

    `waves` are the shards that can work at once.
    """

    def __init__(self, cluster: Cluster, parts: Sequence[Any], start: Callable[..., Any]) -> None:
        self._cluster, self._parts, self._start = cluster, parts, start
        self.waves, self._homes = cluster.placement(len(parts))
        self._values: dict[int, Any] = {}
        self._n_calls = [0] * len(parts)

    def make(self, function: Callable[..., Any], wave: Sequence[int], arguments: Any) -> None:
        """`function` gives a state, from a shard's part and its own tuple of arguments."""
        for k, own in zip(wave, arguments, strict=True):
            home, message = self._homes[k], (self._start, function, own)
            self._values[k] = self._cluster.submit_to(home, _make, self._parts[k], *message)
        # Waiting keeps a queue from forming, out of which other workers would take tasks.
        self.call(id, wave, [()] * len(wave))

    def call(self, method: Callable[..., Any], wave: Sequence[int], arguments: Any) -> list[Any]:
        futures = []
        for k, own in zip(wave, arguments, strict=True):
            message = method, own, self._n_calls[k]
            futures.append(
                self._cluster.submit_to(self._homes[k], _call, self._values[k], *message)
            )
            self._n_calls[k] += 1
        results = self._cluster.gather(futures)
        if any(each is None for each in results):
            raise DualsLost
        return list(results)


class _Resident:
    def __init__(self, value: Any = None, n_calls: int = -1) -> None:
        self.value, self.n_calls = value, n_calls

    def __reduce__(self) -> tuple[Any, ...]:
        return _Resident, ()  # A copy might miss a change that is under way, so it is no use.

    def __sizeof__(self) -> int:
        return int(self.value.__sizeof__())


def _make(part: Any, start: Any, function: Any, arguments: tuple[Any, ...]) -> _Resident:
    return _Resident(start(part, function(part, *arguments)), 0)


def _call(
    resident: _Resident, method: Callable[..., Any], arguments: tuple[Any, ...], n_calls: int
) -> Any:
    """None if the value has missed a call."""
    if resident.n_calls != n_calls:
        return None
    resident.n_calls += 1
    return method(resident.value, *arguments)
