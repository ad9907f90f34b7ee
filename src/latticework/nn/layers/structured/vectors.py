"""Inference by a structure's oracle, which takes each example's parts as one vector."""

from collections.abc import Callable
from typing import Any

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.nn.layers.structured.inference import Inference
from latticework.nn.layers.threads import over_rows
from latticework.structures.parts import NO_PART, Outputs
from latticework.structures.vectors import PartVectors, argmax_each, marginals_each


class VectorInference(Inference):
    """An example's vector is the live entries of its row.

    Args:
        live: (batch, parts).
        oracle_of: Gives a plain oracle for the rows with these numbers.
        capacities: (batch,): the most parts of an output.
        nanoseconds: Roughly, for each live part. With 0 the oracle runs on the caller's thread.
    """

    takes_forbidden = False  # whether the oracle's marginals are right under minus infinity

    def __init__(
        self, live: Bools, oracle_of: Callable[[Ints], Any], capacities: Ints, nanoseconds: int = 0
    ) -> None:
        self._live, self._oracle_of, self._capacities = live, oracle_of, capacities
        self._sizes = np.count_nonzero(live, axis=1)
        self._starts, self._nanoseconds = offsets_from_lengths(self._sizes), nanoseconds

    @property
    def live(self) -> Bools:
        return self._live

    def marginals(self, scores: Floats) -> tuple[Floats, Floats]:
        local, is_faulty = self._packed(scores)
        floored = np.zeros(0, int) if self.takes_forbidden else self._floor(local)
        totals, found = np.empty(len(scores)), np.zeros(scores.shape)

        def run(oracle: Any, vectors: PartVectors, rows: slice) -> None:
            marginals_each(oracle, vectors, np.empty_like(vectors.buffer), totals[rows])
            self.check_solved(oracle, rows)

        self._each(run, local)
        # If every output has a forbidden part, their expected number is at least one.
        totals[np.bincount(self._owners(floored), local[floored], len(scores)) > 0.5] = -np.inf
        local[floored] = 0
        found[self._live] = local
        found[totals == -np.inf] = 0
        totals[is_faulty], found[is_faulty] = np.nan, np.where(self._live[is_faulty], np.nan, 0)
        return totals, found

    def argmax(self, scores: Floats) -> tuple[Floats, Ints]:
        local, is_faulty = self._packed(scores)
        self._floor(local)
        parts = np.full((len(scores), self._capacities.max(initial=0)), NO_PART, np.int32)

        def run(oracle: Any, vectors: PartVectors, rows: slice) -> None:
            starts = offsets_from_lengths(self._capacities[rows])
            outputs = Outputs(starts, np.empty(starts[-1], np.int32))
            argmax_each(oracle, vectors, outputs)
            parts[rows][np.arange(parts.shape[1]) < self._capacities[rows, None]] = outputs.parts

        self._each(run, local)
        owners, _ = found = np.nonzero(parts >= 0)
        places = np.flatnonzero(self._live)[self._starts[owners] + parts[found]]
        parts[found] = places - owners * scores.shape[1]
        totals = np.bincount(
            owners, np.nan_to_num(scores.take(places), neginf=-np.inf), len(scores)
        )
        return np.where(is_faulty, np.nan, totals), parts.astype(np.int64)

    def finite_vectors(self, scores: Floats) -> tuple[list[Floats], Bools]:
        """What the oracle's `argmax` is given, and which rows had NaN or plus infinity."""
        local, is_faulty = self._packed(scores)
        self._floor(local)
        return np.split(local, self._starts[1:])[:-1], is_faulty

    def check_solved(self, oracle: Any, rows: slice) -> None:
        """For an iterative oracle, which has just found the marginals of these rows."""

    def _each(self, run: Callable[[Any, PartVectors, slice], None], local: Floats) -> None:
        def on_rows(rows: slice) -> None:
            vectors = PartVectors.joining(
                self._starts[rows.start : rows.stop + 1], local, local[:0]
            )
            run(self._oracle_of(np.arange(rows.start, rows.stop)), vectors, rows)

        over_rows(on_rows, self._sizes * self._nanoseconds)

    def _owners(self, places: Ints) -> Ints:
        return self._starts.searchsorted(places, "right") - 1

    def _packed(self, scores: Floats) -> tuple[Floats, Bools]:
        """The vectors end to end, and which rows had NaN or plus infinity, which no oracle sees."""
        local, is_faulty = scores[self._live], np.zeros(len(scores), bool)
        faults = np.flatnonzero(~(local < np.inf))
        local[faults], is_faulty[self._owners(faults)] = 0, True
        return local, is_faulty

    def _floor(self, local: Floats) -> Ints:
        """Replace minus infinity by a score so low that all outputs with it weigh nothing.

        Returns its places.
        """
        places = np.flatnonzero(local == -np.inf)
        if len(places):
            local[places], filled = 0, self._sizes > 0
            largest = np.zeros(len(filled))
            largest[filled] = np.maximum.reduceat(np.abs(local), self._starts[:-1][filled])
            floors = -50 - self._capacities * (2 * largest + np.log(self._sizes + 1))
            local[places] = floors[self._owners(places)]
        return places
