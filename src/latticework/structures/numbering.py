"""The numbers of an example's parts, and their places in the padded scores of the losses.

Numbers run through each block of local parts, row by row, and then through the shared parts. The
losses keep the shared parts first, and pad each row to whole vectors. In the first block, each
label is a run of hidden states there.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.simd import padded
from latticework._jit.vectors import copy_pieces
from latticework.arrays import Bools, Ints
from latticework.structures.parts import NO_PART, Outputs


class Numbering(NamedTuple):
    offsets: Ints  # int64 (blocks, examples + 1): each example's first row
    n_labels: Ints  # int64 (blocks,)
    widths: Ints  # int64 (blocks,): of a padded row
    n_states: int
    n_shared: int
    shared_columns: int
    shared_width: int
    first_local: int  # the place after the shared parts

    @classmethod
    def of(
        cls, offsets: Sequence[Ints], n_labels: list[int], n_states: int, shared: tuple[int, int]
    ) -> Self:
        widths = [padded(n_labels[0] * n_states), *map(padded, n_labels[1:])]
        blocks = (np.array(each, np.int64) for each in (offsets, n_labels, widths))
        (n_rows, n_columns), width = shared, padded(shared[1])
        return cls(*blocks, n_states, n_rows * n_columns, n_columns, width, n_rows * width)  # type: ignore[call-arg,arg-type]

    @property
    def local_starts(self) -> Ints:
        """Of each example, in a vector of all examples' local parts end to end."""
        return np.asarray(self.n_labels @ self.offsets)

    @property
    def most_places(self) -> int:
        return self.first_local + int(np.diff(self.widths @ self.offsets).max(initial=0))

    def in_block(self, block: int, outputs: Outputs) -> tuple[Bools, Ints, Ints]:
        """Which entries are parts of a block, and the row among all rows and the label of those."""
        owners, sizes = outputs.owners, np.diff(self.offsets) * self.n_labels[:, None]
        parts = outputs.parts - sizes[:block].sum(axis=0)[owners]
        is_inside = (parts >= 0) & (parts < sizes[block][owners])
        rows, labels = np.divmod(parts[is_inside], self.n_labels[block])
        return is_inside, self.offsets[block][owners[is_inside]] + rows, labels

    def interleaved(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """From a matrix over each block's rows, one vector that has the examples in turn."""
        if len(blocks) == 1:
            return blocks[0].ravel()
        joined = np.empty(sum(block.size for block in blocks), blocks[0].dtype)
        sizes = np.array([block.shape[1] for block in blocks])[:, None] * self.offsets
        firsts = sizes.sum(axis=0)[:-1]
        for block, starts in zip(blocks, sizes, strict=True):
            copy_pieces(
                block.astype(joined.dtype, copy=False).ravel(),
                starts,
                np.diff(starts),
                firsts,
                joined,
            )
            firsts = firsts + np.diff(starts)
        return joined

    def block_of(self, block: int, local: np.ndarray) -> np.ndarray:
        """The inverse of `interleaved`, for one block of a vector over the local parts."""
        sizes = self.n_labels[:, None] * self.offsets
        firsts = sizes[:block, 1:].sum(axis=0) + sizes[block:, :-1].sum(axis=0)
        matrix = np.empty((self.offsets[block, -1], self.n_labels[block]), local.dtype)
        copy_pieces(local, firsts, np.diff(sizes[block]), sizes[block], matrix.reshape(-1))
        return matrix

    def n_rows(self, block: int, i: int) -> int:
        return int(self.offsets[block, i + 1] - self.offsets[block, i])

    @inner
    def place(self, i: int, part: int) -> int:
        """Of a part with hidden states, that of the first."""
        first = self.first_local
        for block in range(len(self.widths)):
            n_labels, n_rows = self.n_labels[block], self.n_rows(block, i)
            if part < n_rows * n_labels:
                row = part // n_labels if part >= n_labels else 0  # A division is slow.
                label = part - row * n_labels
                return int(
                    first + row * self.widths[block] + label * (1 if block else self.n_states)
                )
            part, first = part - n_rows * n_labels, first + n_rows * self.widths[block]
        row = part // self.shared_columns if part >= self.shared_columns else 0
        return part + row * (self.shared_width - self.shared_columns)

    def places(self, outputs: Outputs) -> Outputs:
        placed = Outputs(outputs.starts, np.empty_like(outputs.parts))
        _place_outputs(self, outputs, placed.parts)
        return placed


@kernel
def _place_outputs(numbering: Numbering, outputs: Outputs, places: Ints) -> None:
    for i in range(len(outputs.starts) - 1):
        for k in range(outputs.starts[i], outputs.starts[i + 1]):
            places[k] = (
                numbering.place(i, outputs.parts[k] + 0) if outputs.parts[k] >= 0 else NO_PART
            )
