"""A `RichChain`'s inference for the losses, on plain vectors over its parts."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.structures.chain import backoff, lattice
from latticework.structures.chain.backoff import Backoff
from latticework.structures.chain.inventory import Inventory
from latticework.structures.chain.lattice import Lattice


class RichOracle(NamedTuple):
    inventory: Inventory
    offsets: Ints
    backoff: Backoff
    lattice: Lattice  # for whatever `backoff` cannot take
    tags: Floats  # (length, width)
    regrets: Floats  # likewise
    path: Ints  # (length,)
    tallies: Ints  # (shared parts,)

    @classmethod
    def of(cls, inventory: Inventory, offsets: Ints, dtype: DTypeLike) -> Self:
        longest = int(np.diff(offsets).max(initial=0))
        works = (
            Backoff.of(inventory, dtype).with_room(longest),
            Lattice.of(inventory, longest, dtype),
        )
        tags, regrets = (aligned_zeros(longest * inventory.width, dtype) for _ in range(2))
        path, tallies = np.zeros(longest, np.int32), np.zeros(inventory.n_shared, np.int64)
        return cls(inventory, offsets, *works, tags, regrets, path, tallies)

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        inventory, length = self.inventory, self.offsets[i + 1] - self.offsets[i]
        edges, path = scores[length * inventory.n_columns :], self.path[:length]
        shared = edges[length * inventory.n_edges :]
        score_tags(inventory, scores, inventory.n_columns, length, self.tags)
        if length and self.backoff.applies:
            backoff.viterbi(self.backoff, shared, self.tags, path)
        elif length:
            lattice.write_arcs(inventory, shared, self.lattice.arcs)
            lattice.backward(self.lattice, self.tags, edges, length, False)
            lattice.follow(self.lattice, self.tags, edges, 0, path, self.regrets)
        inventory.list_parts(path, self.tallies, parts)

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        inventory, length = self.inventory, self.offsets[i + 1] - self.offsets[i]
        first_edge, log_partition = length * inventory.n_columns, 0.0
        first_shared = first_edge + length * inventory.n_edges
        score_tags(inventory, scores, inventory.n_columns, length, self.tags)
        shift = backoff.prepare(self.backoff, scores[first_shared:])
        if length and not np.isnan(shift):
            log_partition = backoff.marginals(self.backoff, shift, self.tags, length)
            backoff.read_counts(self.backoff, out[first_shared:])
        else:
            for k in range(np.uint64(first_edge), np.uint64(first_shared)):
                out[k] = scores[k]
            lattice.write_arcs(inventory, scores[first_shared:], self.lattice.arcs)
            if length:
                log_partition = lattice.marginals(self.lattice, self.tags, out[first_edge:], length)
            lattice.read_counts(self.lattice, out[first_shared:])
        for t in range(length):
            own, row = self.tags[t * inventory.width :], out[t * inventory.n_columns :]
            for tag in range(np.uint64(inventory.n_whole)):
                row[tag] = own[tag]
            inventory.components.sum_up(own, row[inventory.n_whole :])
        return log_partition


@kernel
def score_tags(inventory: Inventory, rows: Floats, stride: int, length: int, tags: Floats) -> None:
    """From rows of the first block: each tag's own score, plus those of its components."""
    for t in range(length):
        row, own = rows[t * stride :], tags[t * inventory.width :]
        lattice.fill(own, inventory.width, 0.0)
        for tag in range(np.uint64(inventory.n_whole)):
            own[tag] = row[tag]
        for lane in range(inventory.n_tags, inventory.width):
            own[lane] = -np.inf
        inventory.components.add_to(row[inventory.n_whole :], own)
