"""Inference as the losses call it, on the places of `Numbering`.

The chain works on places itself. `Adapted` serves any structure with plain vectors over its parts.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import LANES, full, store
from latticework.arrays import Floats, Ints
from latticework.structures.numbering import Numbering
from latticework.structures.parts import Outputs


class Oracle(Protocol):
    """A named tuple with these methods. Equal outputs must list their places in the same order."""

    def argmax(self, i: int, scores: Floats, places: Ints) -> None:
        """Fill `places` with the best output of example i, and then with NO_PART."""

    def marginals(self, i: int, scores: Floats) -> float:
        """Replace the scores by the marginals, and return the log-partition."""

    def complete(self, i: int, scores: Floats, places: Ints) -> None:
        """Give the output in `places` its best hidden states. It may change the scores."""

    def relink(self, i: int, places: Ints) -> None:
        """Bring an output's shared parts up to date, after a change of its hidden states."""


@kernel
def relink_outputs(oracle: Oracle, outputs: Outputs) -> None:
    for i in range(len(outputs.starts) - 1):
        oracle.relink(i, outputs.of(i))


class Adapted(NamedTuple):
    """An `Oracle` from one that takes plain vectors over the parts, as `Structure.compiled` gives.

    It adds the hidden states: a local part scores as its best state, or as all of them together.
    """

    plain: Any
    numbering: Numbering
    scores: Floats  # float64 (parts of the largest example,)
    found: Floats  # likewise

    @inner
    def argmax(self, i: int, scores: Floats, places: Ints) -> None:
        self.plain.argmax(i, self.scores[: _unpad(self, i, scores, False)], places)
        _sort(places)
        for k in range(len(places)):
            if places[k] >= 0:
                places[k] = self.numbering.place(i, places[k] + 0)
        if self.numbering.n_states > 1:
            self.complete(i, scores, places)

    @inner
    def marginals(self, i: int, scores: Floats) -> float:
        numbering, n_parts = self.numbering, _unpad(self, i, scores, True)
        log_partition = self.plain.marginals(i, self.scores[:n_parts], self.found[:n_parts])
        found, rest = self.found, scores[numbering.first_local :]
        for block in range(len(numbering.widths)):
            n_labels, width = numbering.n_labels[block], numbering.widths[block]
            n_states = 1 if block else numbering.n_states
            for _ in range(numbering.n_rows(block, i)):
                if n_states > 1:
                    for j in range(n_labels * n_states):
                        rest[j] = np.exp(rest[j]) * found[j // n_states]
                    for j in range(n_labels * n_states, width):
                        rest[j] = 0.0
                else:
                    store(rest, width - LANES, full(rest, 0))
                    _copy(found, n_labels, rest)
                found, rest = found[n_labels:], rest[width:]
        for row in range(numbering.n_shared and numbering.n_shared // numbering.shared_columns):
            first, n_columns = row * numbering.shared_width, numbering.shared_columns
            _copy(found[row * n_columns :], n_columns, scores[first:])
        return float(log_partition)

    @inner
    def complete(self, i: int, scores: Floats, places: Ints) -> None:
        numbering, width = self.numbering, self.numbering.widths[0]
        for k in range(len(places)):
            at = places[k] - numbering.first_local
            if 0 <= at < numbering.n_rows(0, i) * width:
                first = best = places[k] - at % width % numbering.n_states
                for place in range(first + 1, first + numbering.n_states):
                    if scores[place] > scores[best]:
                        best = place
                places[k] = best

    def relink(self, i: int, places: Ints) -> None:
        """Only the first block's parts know of hidden states."""


def adapted(plain: Any, numbering: Numbering) -> Adapted:
    most = int(np.diff(numbering.local_starts).max(initial=0)) + numbering.n_shared
    return Adapted(plain, numbering, np.zeros(most), np.zeros(most))


@inline
def _copy(source: Floats, size: int, out: Floats) -> None:
    for j in range(np.uint64(size)):
        out[j] = source[j]


@inner
def _unpad(oracle: Adapted, i: int, scores: Floats, is_soft: bool) -> int:
    """Fill `oracle.scores`, and return the number of parts."""
    numbering = oracle.numbering
    out, rest = oracle.scores, scores[numbering.first_local :]
    for block in range(len(numbering.widths)):
        n_labels, n_states = numbering.n_labels[block], 1 if block else numbering.n_states
        for _ in range(numbering.n_rows(block, i)):
            if n_states == 1:
                _copy(rest, n_labels, out)
            for label in range(n_labels if n_states > 1 else 0):
                out[label] = _join_states(rest[label * n_states :][:n_states], is_soft)
            out, rest = out[n_labels:], rest[numbering.widths[block] :]
    for row in range(numbering.n_shared and numbering.n_shared // numbering.shared_columns):
        first, n_columns = row * numbering.shared_width, numbering.shared_columns
        _copy(scores[first:], n_columns, out[row * n_columns :])
    return len(oracle.scores) - len(out) + numbering.n_shared


@inner
def _join_states(scores: Floats, is_soft: bool) -> float:
    """The maximum. The soft one leaves each state's log-probability in `scores`."""
    top, total = -np.inf, 0.0
    for score in scores:
        top = max(top, score)
    if not is_soft or top == -np.inf:
        return top
    for score in scores:
        total += np.exp(score - top)
    top += np.log(total)
    for state in range(len(scores)):
        scores[state] -= top
    return float(top)


@inner
def _sort(parts: Ints) -> None:
    """In rising order, and NO_PART last. They mostly come sorted, so it inserts."""
    for k in range(1, len(parts)):
        part, at = parts[k], k
        while at > 0 and np.uint32(parts[at - 1]) > np.uint32(part):
            parts[at] = parts[at - 1]
            at -= 1
        parts[at] = part
