"""Inference as the losses call it, on scores that are padded to whole vectors.

The losses keep an example's scores in one flat array: the shared parts first, and then a row for
each row of features, in which each label is a run of hidden states. A place is a position in that
array. Only the chain works on places itself. `Adapted` serves every other structure.
"""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.simd import padded
from latticework.arrays import Floats, Ints
from latticework.structures.parts import NO_PART, Outputs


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


class PartIndex(NamedTuple):
    """From the numbers of parts to their places."""

    n_labels: int
    n_states: int
    width: int  # of a padded row of local parts
    shared_columns: int
    shared_width: int
    first_local: int

    @classmethod
    def of(cls, n_labels: int, n_states: int, shared_shape: tuple[int, int]) -> Self:
        n_rows, n_columns = shared_shape
        shared = n_columns, padded(n_columns), n_rows * padded(n_columns)
        return cls(n_labels, n_states, padded(n_labels * n_states), *shared)

    def place(self, part: int, n_rows: int) -> int:
        """Of a local part, that of its first hidden state."""
        shared = part - n_rows * self.n_labels
        if 0 <= shared < self.shared_columns:  # Most structures need no division, which is slow.
            return shared
        if shared >= 0:
            return shared // self.shared_columns * self.shared_width + shared % self.shared_columns
        row, label = divmod(part, self.n_labels) if part >= self.n_labels else (0, part + 0)
        return self.first_local + row * self.width + label * self.n_states


@kernel
def place_outputs(index: PartIndex, offsets: Ints, outputs: Outputs, places: Ints) -> None:
    for i in range(len(offsets) - 1):
        for k in range(outputs.starts[i], outputs.starts[i + 1]):
            part = outputs.parts[k]
            places[k] = index.place(part, offsets[i + 1] - offsets[i]) if part >= 0 else NO_PART


@kernel
def relink_outputs(oracle: Oracle, outputs: Outputs) -> None:
    for i in range(len(outputs.starts) - 1):
        oracle.relink(i, outputs.of(i))


class Adapted(NamedTuple):
    """An `Oracle` from one that takes plain vectors over the parts, as `Structure.compiled` gives.

    It adds the hidden states: a local part scores as its best state, or as all of them together.
    """

    plain: Any
    numbering: PartIndex
    offsets: Ints
    n_shared: int
    scores: Floats  # float64 (parts of the largest example,)
    found: Floats  # likewise

    @inner
    def argmax(self, i: int, scores: Floats, places: Ints) -> None:
        n_parts, n_rows = _unpad(self, i, scores, False), self.offsets[i + 1] - self.offsets[i]
        self.plain.argmax(i, self.scores[:n_parts], places)
        _sort(places)
        for k in range(len(places)):
            if places[k] >= 0:
                places[k] = self.numbering.place(places[k], n_rows)
        if self.numbering.n_states > 1:
            self.complete(i, scores, places)

    @inner
    def marginals(self, i: int, scores: Floats) -> float:
        index, n_rows = self.numbering, self.offsets[i + 1] - self.offsets[i]
        n_parts, part = _unpad(self, i, scores, True), 0
        log_partition = self.plain.marginals(i, self.scores[:n_parts], self.found[:n_parts])
        for row in range(n_rows):
            at = index.first_local + row * index.width
            for label in range(index.n_labels):
                first = at + label * index.n_states
                for place in range(first, first + index.n_states):
                    share = np.exp(scores[place]) if index.n_states > 1 else 1.0
                    scores[place] = share * self.found[part]
                part += 1
            for place in range(at + index.n_labels * index.n_states, at + index.width):
                scores[place] = 0.0
        for k in range(self.n_shared):
            scores[index.place(part + k, n_rows)] = self.found[part + k]
        return float(log_partition)

    @inner
    def complete(self, i: int, scores: Floats, places: Ints) -> None:
        index = self.numbering
        for k in range(len(places)):
            if places[k] >= index.first_local:
                state = (places[k] - index.first_local) % index.width % index.n_states
                first = best = places[k] - state
                for place in range(first + 1, first + index.n_states):
                    if scores[place] > scores[best]:
                        best = place
                places[k] = best

    def relink(self, i: int, places: Ints) -> None:
        """The shared parts know nothing of hidden states."""


def adapted(plain: Any, index: PartIndex, offsets: Ints) -> Adapted:
    n_shared = index.first_local and index.first_local // index.shared_width * index.shared_columns
    most = int(np.diff(offsets).max(initial=0)) * index.n_labels + n_shared
    return Adapted(plain, index, offsets, n_shared, np.zeros(most), np.zeros(most))


@inner
def _unpad(oracle: Adapted, i: int, scores: Floats, is_soft: bool) -> int:
    """Fill `oracle.scores`, and return the number of parts.

    A soft maximum over several states leaves each one's log-probability in `scores`.
    """
    index, part = oracle.numbering, 0
    n_rows = oracle.offsets[i + 1] - oracle.offsets[i]
    for row in range(n_rows):
        for label in range(index.n_labels):
            first = index.first_local + row * index.width + label * index.n_states
            top, stop = np.float64(scores[np.uint64(first)]), first + index.n_states
            for place in range(first + 1, stop):
                top = max(top, scores[place])
            if is_soft and index.n_states > 1 and top > -np.inf:
                total = 0.0
                for place in range(first, stop):
                    total += np.exp(scores[place] - top)
                top += np.log(total)
                for place in range(first, stop):
                    scores[place] -= top
            oracle.scores[np.uint64(part)] = top
            part += 1
    for k in range(oracle.n_shared):
        oracle.scores[np.uint64(part + k)] = scores[np.uint64(index.place(part + k, n_rows))]
    return part + oracle.n_shared


@inner
def _sort(parts: Ints) -> None:
    """In rising order, and NO_PART last. They mostly come sorted, so it inserts."""
    for k in range(1, len(parts)):
        part, at = parts[k], k
        while at > 0 and np.uint32(parts[at - 1]) > np.uint32(part):
            parts[at] = parts[at - 1]
            at -= 1
        parts[at] = part
