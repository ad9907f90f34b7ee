"""Runs a structure's plain oracle on each example's vector of part scores."""

from typing import Any, NamedTuple, Self

import numpy as np

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints
from latticework.structures.parts import Outputs


class PartVectors(NamedTuple):
    starts: Ints  # (examples + 1,), in `local`
    local: Floats
    shared: Floats
    buffer: Floats

    @classmethod
    def joining(cls, starts: Ints, local: Floats, shared: Floats) -> Self:
        return cls(starts, local, shared, np.empty(np.diff(starts).max(initial=0) + len(shared)))

    @inner
    def of(self, i: int) -> Floats:
        """Example i's vector over its parts."""
        own = self.local[self.starts[i] : self.starts[i + 1]]
        for k in range(np.uint64(len(own))):
            self.buffer[k] = own[k]
        rest = self.buffer[len(own) :]
        for k in range(np.uint64(len(self.shared))):
            rest[k] = self.shared[k]
        return self.buffer[: len(own) + len(self.shared)]


@kernel
def argmax_each(plain: Any, scores: PartVectors, outputs: Outputs) -> None:
    for i in range(len(outputs.starts) - 1):
        plain.argmax(i, scores.of(i), outputs.of(i))


@kernel
def marginals_each(plain: Any, scores: PartVectors, out: Floats, log_partitions: Floats) -> None:
    """Replaces the local scores by their marginals. `out` is scratch, like `scores.buffer`."""
    for i in range(len(log_partitions)):
        vector, own = scores.of(i), scores.local[scores.starts[i] : scores.starts[i + 1]]
        log_partitions[i] = plain.marginals(i, vector, out[: len(vector)])
        for k in range(np.uint64(len(own))):
            own[k] = out[k]
