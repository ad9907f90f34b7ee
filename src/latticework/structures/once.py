"""The best paths of a trellis on which each of some types of span opens at most once.

Only the types that the best path repeats are tracked, one more each time, until it repeats none.
That path is the best of a larger set than the one asked for, so the result is exact.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.limits import ONCE_SCORES
from latticework.structures.trellis import OPENS, TARGET, Trellis, best_path

_PATIENCE = 20  # the paths in a row that a ranking skips before it tracks one more type


class Path(NamedTuple):
    tokens: Ints  # of each step
    arcs: Ints
    score: float


class _Table(NamedTuple):
    scores: Floats  # (tokens, columns)
    bits: Ints  # as for `best_path`
    best: Floats  # (1 + tokens, nodes, subsets)


class PathFinder:
    """Its methods take one sequence's scores (tokens, columns), and its number for messages."""

    def __init__(self, trellis: Trellis, n_types: int) -> None:
        self.trellis, self.n_types = trellis, n_types
        self._opens = trellis.arcs[:, OPENS] + 1

    def best(self, scores: Floats, sequence: int, tracked: list[int]) -> Path | None:
        """`tracked` has the types to start with, and gains those that were needed."""
        return self._solved(scores, sequence, tracked)[1]

    def ranked(self, scores: Floats, sequence: int) -> Iterator[Path]:
        """All paths that keep the rule, best first."""
        tracked: list[int] = []
        given: set[bytes] = set()
        while True:
            skipped, n_skipped = np.zeros(self.n_types, int), 0
            for path in self._walk_back(self._solved(scores, sequence, tracked)[0]):
                if (repeats := self._counts(path) > 1).any():
                    skipped, n_skipped = skipped + repeats, n_skipped + 1
                    if n_skipped > _PATIENCE:
                        break
                elif (key := path.arcs.tobytes()) not in given:
                    given.add(key)
                    n_skipped = 0
                    yield path
            else:
                return
            tracked.append(int(skipped.argmax()))

    def _counts(self, path: Path) -> Ints:
        return np.bincount(self._opens[path.arcs], minlength=self.n_types + 1)[1:]

    def _solved(
        self, scores: Floats, sequence: int, tracked: list[int]
    ) -> tuple[_Table, Path | None]:
        while True:
            table, path = self._viterbi(scores, sequence, tracked)
            if path is None or (counts := self._counts(path)).max(initial=0) < 2:
                return table, path
            del table  # before one of twice its size is made
            tracked.append(int(counts.argmax()))

    def _viterbi(
        self, scores: Floats, sequence: int, tracked: list[int]
    ) -> tuple[_Table, Path | None]:
        trellis, bits = self.trellis, np.zeros(self.n_types + 1, np.int64)
        for place, kind in enumerate(tracked):
            bits[kind + 1] = 1 << place
        size = (len(scores) + 1) * trellis.n_nodes << len(tracked)
        if tracked:
            problem = (
                f"sequence {sequence} would repeat {len(tracked)} or more of the types in "
                f"at_most_once, so its {len(scores):,} tokens need a table of {{}} scores"
            )
            ONCE_SCORES.check(size, problem, "Split it into its records, list fewer types")
        best, steps = np.empty(size), np.empty((2, len(scores) * trellis.n_nodes), np.int32)
        n_steps = best_path(trellis, scores, bits, best, steps)
        table = _Table(scores, bits, best.reshape(len(scores) + 1, trellis.n_nodes, -1))
        tokens, arcs = steps[:, :n_steps][:, ::-1]
        path = Path(tokens, arcs, float(table.best[-1, trellis.final, -1]))
        return table, path if n_steps else None

    def _walk_back(self, table: _Table) -> Iterator[Path]:
        """A* from the end, with Viterbi's scores as the exact estimate (Soong and Huang 1991)."""
        trellis, bits, best = self.trellis, table.bits.tolist(), table.best
        everything = best.shape[2] - 1
        # A way back has its shortfall from the best path. Among equals, the newest goes on.
        ticket, top = count(0, -1), best.item(-1, trellis.final, everything)
        waiting: list[Any] = [(0.0, next(ticket), len(best) - 1, trellis.final, everything, ())]
        while waiting:
            shortfall, _, t, node, subset, trail = heapq.heappop(waiting)
            if t == 0:
                yield _unrolled(trail, top - shortfall)
                continue
            row, here = [*table.scores[t - 1].tolist(), 0.0], best.item(t, node, subset)
            for arc, weight, source, first, second, opens in self._entering[node]:
                if subset & (bit := bits[opens + 1]) != bit:
                    continue
                before = t - (source < 0), source % trellis.n_nodes, subset - bit
                if (score := best.item(before) + (weight + row[first] + row[second])) > -np.inf:
                    step = t - 1, arc, trail
                    heapq.heappush(
                        waiting, (shortfall + (here - score), next(ticket), *before, step)
                    )

    @cached_property
    def _entering(self) -> list[list[tuple[Any, ...]]]:
        """For each node, the arcs into it: each one's number, weight, and fields but the target."""
        entering: list[list[tuple[Any, ...]]] = [[] for _ in range(self.trellis.n_nodes)]
        arcs = zip(self.trellis.arcs.tolist(), self.trellis.weights.tolist(), strict=True)
        for arc, (fields, weight) in enumerate(arcs):
            entering[fields.pop(TARGET)].append((arc, weight, *fields))
        return entering


def most_repeated(owners: Ints, types: Ints, n_types: int) -> dict[int, int]:
    """For each sequence that repeats a type, the commonest. Spans of type -1 do not count."""
    keys = np.sort((owners * n_types + types)[types >= 0])
    again = keys[1:][keys[1:] == keys[:-1]]
    found: dict[int, int] = {}
    for key, _ in Counter(again.tolist()).most_common():
        found.setdefault(*divmod(key, n_types))
    return found


def _unrolled(trail: Any, score: float) -> Path:
    steps = []
    while trail:
        t, arc, trail = trail
        steps.append((t, arc))
    tokens, arcs = np.array(steps).T
    return Path(tokens, arcs, score)
