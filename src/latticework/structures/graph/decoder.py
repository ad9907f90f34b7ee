"""A fitted model's answers on graphs."""

import heapq
import warnings
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.limits import RANKED_NODES
from latticework.structures.decoder import Decoder, Labelling
from latticework.structures.parts import Inputs


class GraphDecoder(Decoder):
    def kbest(self, batch: Any, k: int) -> list[list[Labelling]]:
        """With cycles, the search can come upon a better labelling late."""
        longest = int(np.diff(batch.inputs.offsets).max(initial=0))
        RANKED_NODES.check(longest, "the k best of a graph with {} nodes are wanted", "Split it")
        return [sorted(own, key=lambda y: -y.log_probability) for own in super().kbest(batch, k)]

    def _ranked(self, one: Inputs, scores: Floats) -> Iterator[tuple[Any, float]]:
        """Lawler's partition by nodes, which are far fewer than the parts."""
        n_nodes, n_labels = int(one.offsets[1]), self.structure.n_labels
        waiting: list[tuple[float, int, Any, Ints, Bools]] = []
        subsets, ticket = iter([np.ones((n_nodes, n_labels), bool)]), count()
        while True:
            for allowed in subsets:
                masked = scores.copy()
                masked[np.flatnonzero(~allowed)] = -np.inf
                best = self.best_parts(one, masked)
                (y,), labels = self.structure.outputs_of(one, best), best.parts[:n_nodes] % n_labels
                heapq.heappush(
                    waiting, (-scores[best.parts].sum(), next(ticket), y, labels, allowed)
                )
            if not waiting:
                return
            cost, _, y, labels, allowed = heapq.heappop(waiting)
            yield y, -float(cost)
            subsets = _others(allowed, labels)

    def _check_solved(self, oracle: Any, inputs: Inputs) -> None:
        for i in np.flatnonzero(oracle.slacks)[:1]:
            message = (
                f"graph {inputs.number(i)}: the messages did not converge in "
                f"{oracle.schedule.max_iterations} iterations, so its probabilities are rough. "
                "Raise the structure's max_iterations, or the penalty, which weakens the edges"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)


def _others(allowed: Bools, labels: Ints) -> Iterator[Bools]:
    """The other allowed labellings, in sets by the first node at which they differ."""
    own = np.eye(allowed.shape[1], dtype=bool)[labels]
    for node in np.flatnonzero(allowed.sum(axis=1) > 1):
        yield np.vstack([own[:node], allowed[node] & ~own[node], allowed[node + 1 :]])
