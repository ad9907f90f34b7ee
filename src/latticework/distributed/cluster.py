"""Values that live on a Dask cluster's workers.

Each is the result of a task that the scheduler can repeat, so that of a lost worker comes back.
"""

import logging
import pickle
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from operator import add
from typing import Any

import numpy as np

from latticework.extras import needs_extra
from latticework.threads import thread_count

_FAN_IN = 4
_SECONDS_FOR_A_WORKER = 60

# A terminal signals the workers too, but the client needs them to end its pass. They exit with it.
_IGNORE_THE_TERMINAL = """
import signal
for number in signal.Signals:
    if number.name in ("SIGINT", "SIGHUP"):
        signal.signal(number, signal.SIG_IGN)
"""


class Cluster:
    def __init__(self, client: Any) -> None:
        self._dask = _import_distributed()
        if not isinstance(client, self._dask.Client):
            raise ValueError(f"client must be a distributed.Client, not {client!r:.60}")
        self._client = client
        self._slots = self._present_slots()
        if not self._slots:
            self._wait_for_a_worker()

    def _present_slots(self) -> list[str]:
        """First one thread of each worker, so that a few shards still spread over all machines."""
        threads = self._client.nthreads().items()
        return [w for _, w in sorted((i, w) for w, n in threads for i in range(n))]

    def _wait_for_a_worker(self) -> None:
        """An adaptive cluster starts one only for a waiting task, perhaps after a long queue."""
        task = self._client.submit(int, pure=False)
        while True:
            try:
                task.result(_SECONDS_FOR_A_WORKER)
            except TimeoutError:
                if not getattr(self._client.cluster, "plan", None):
                    problem = "the scheduler has no workers. Start `dask worker ADDRESS`"
                    raise ValueError(problem) from None
            else:
                return

    def _n_runs(self, n_shards: int) -> int:
        """A cluster that began empty may grow, so there each shard is a task that can move."""
        return min(len(self._slots), n_shards) or n_shards

    def _slots_of(self, n_shards: int) -> list[int]:
        return [i * self._n_runs(n_shards) // n_shards for i in range(n_shards)]

    def placement(self, n_shards: int) -> tuple[list[list[int]], list[str]]:
        """Waves of shards that have a thread each, and each shard's worker.

        The workers are those of `spread` if all are still there, and else those of the moment.
        """
        while not (slots := self._present_slots()):
            self._wait_for_a_worker()
        if self._slots and set(self._slots) <= set(slots):
            slots = self._slots
        own = [i * min(len(slots), n_shards) // n_shards for i in range(n_shards)]
        waves: dict[int, list[int]] = {}
        for shard, slot in enumerate(own):
            waves.setdefault(shard - bisect_left(own, slot), []).append(shard)
        return list(waves.values()), [slots[slot] for slot in own]

    def submit_to(self, worker: str, function: Callable[..., Any], future: Any, *rest: Any) -> Any:
        """A future of `function(future's value, *rest)`, from this worker unless it is gone."""
        place = {"workers": [worker], "allow_other_workers": True}
        with _sending_data():
            return self._client.submit(
                _apply, future, _pickled((function, rest)), pure=False, **place
            )

    def hold(self, value: Any) -> Any:
        """As bytes, so that Dask does not search the value for tasks."""
        return self._submitted(pickle.loads, _pickled(value))

    def put_aside(self, value: Any, *at_hand: str) -> Any:
        """Only `OnDisk` is short of memory."""
        return value

    def spread(self, function: Callable[[Any], Any], shards: Sequence[Any]) -> list[Any]:
        """A future for each shard's result. Each of the workers' threads takes a run of shards."""
        if isinstance(shards, str | bytes) or not len(shards := list(shards)):
            raise ValueError("shards must be a list with at least one file, function or future")
        futures = []
        for shard, slot in zip(shards, self._slots_of(len(shards)), strict=True):
            place = {}
            if not isinstance(shard, self._dask.Future):  # which stays where it lies
                shard = self.hold(shard)
                if self._slots:
                    place = {"workers": [self._slots[slot]], "allow_other_workers": True}
            futures.append(self._client.submit(function, shard, pure=False, **place))
        return futures

    def map(self, function: Callable[..., Any], futures: Sequence[Any], *shared: Any) -> list[Any]:
        return [self._client.submit(function, each, *shared, pure=False) for each in futures]

    def gather(self, futures: Any) -> Any:
        try:
            return self._client.gather(futures)
        except self._dask.KilledWorker:
            raise MemoryError("workers keep dying on one shard, so make it smaller") from None

    def total(self, function: Callable[..., Any], futures: Sequence[Any], *shared: Any) -> Any:
        """The sum of the tuples that `function` gives for each thread's list of shards.

        The tree is fixed, and so the rounding is.
        """
        runs: dict[int, list[Any]] = {}
        for future, slot in zip(futures, self._slots_of(len(futures)), strict=True):
            runs.setdefault(slot, []).append(future)
        level = self.map(function, list(runs.values()), *shared)
        while len(level) > _FAN_IN:
            groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
            level = [self._client.submit(added, *group, pure=False) for group in groups]
        return added(*self.gather(level))  # The client is the root, which saves a hop.

    def total_at(self, array: Any, function: Callable[..., Any], futures: Any, *shared: Any) -> Any:
        """As `total`, with an array. A few workers get it with their tasks; many pass it on."""
        if self._n_runs(len(futures)) > _FAN_IN:
            array = self._submitted(np.asarray, array)
        with _sending_data():
            return self.total(function, futures, array, *shared)

    def _submitted(self, function: Callable[[Any], Any], data: Any) -> Any:
        """Not `scatter`: its data is lost with a worker, and it can hang while one is dying."""
        with _sending_data():
            return self._client.submit(function, data, pure=False)


class InProcess:
    """Stands for a `Cluster` where the data is at hand, so that one code prepares both."""

    def hold(self, value: Any) -> Any:
        return value

    gather, put_aside = hold, Cluster.put_aside

    def map(self, function: Callable[..., Any], values: Sequence[Any], *shared: Any) -> list[Any]:
        return [function(each, *shared) for each in values]


@contextmanager
def _sending_data() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def added(first: tuple[Any, ...], *others: tuple[Any, ...]) -> tuple[Any, ...]:
    for other in others:
        first = tuple(map(add, first, other))
    return first


def _apply(value: Any, message: bytes) -> Any:
    function, rest = pickle.loads(message)
    return function(value, *rest)


def _pickled(value: Any) -> bytes:
    import cloudpickle  # which, unlike pickle, takes a lambda. It comes with Dask.

    return bytes(cloudpickle.dumps(value))


@contextmanager
def connected(address: str, most_workers: int) -> Iterator[Any]:
    """A client of the scheduler at this address, or for "local" of processes on this machine."""
    dask = _import_distributed()
    with ExitStack() as stack:
        target = address
        if address == "local":
            target = stack.enter_context(local_cluster(min(thread_count(-1), most_workers)))
        yield stack.enter_context(dask.Client(target, direct_to_workers=address == "local"))


def local_cluster(n_workers: int) -> Any:
    """It listens on the loopback interface alone."""
    return _import_distributed().LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        preload=[_IGNORE_THE_TERMINAL],
    )


def _import_distributed() -> Any:
    with needs_extra("a cluster"):
        import distributed
    return distributed
