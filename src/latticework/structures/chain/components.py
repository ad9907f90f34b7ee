"""What the tags of a large set have in common: the components of tags like NOUN+Case=Nom|Num=Pl.

Giving the components weights follows Müller, Schmid and Schütze (2013).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inner
from latticework._jit.simd import LANES, choose, full, lane_sum, load, store
from latticework.arrays import Bools, Floats, Ints
from latticework.data.corpora.joined import label_cells
from latticework.data.corpora.lookalikes import SPAN_TAG
from latticework.structures.labels import Label

_MOST_GROUPS = 64


def components_of(tags: Sequence[Label]) -> list[list[str]] | None:
    """The names of each tag's components, or None unless they are fewer than the tags."""
    found = [_components(str(tag)) for tag in tags]
    return found if len(set().union(*found)) < len(tags) else None


def _components(tag: str) -> list[str]:
    cells = label_cells(tag)
    items = ((item, j) for j, cell in enumerate(cells) for item in dict.fromkeys(cell.split("|")))
    return [_name(item, j, len(cells)) for item, j in items]


def bundles_of(tag: Label) -> list[str]:
    """The names of a tag's columns that have several components, such as *+Case=Nom|Num=Pl."""
    cells = label_cells(str(tag))
    return [_name(cell, j, len(cells)) for j, cell in enumerate(cells) if "|" in cell]


def _name(text: str, column: int, n_columns: int) -> str:
    """It shows the column, as *+Case=Nom does."""
    return "*+" * column + text + "+*" * (n_columns - column - 1) if n_columns > 1 else f"{text}|*"


def has_span_tags(tags: Sequence[Label]) -> bool:
    """Whether some component is a tag such as B-PER."""
    items = (item for tag in tags for cell in label_cells(str(tag)) for item in cell.split("|"))
    return any(item != "O" and SPAN_TAG.fullmatch(item) for item in items)


def groups_of(tags: Sequence[Label]) -> Ints:
    """A coarse class for each tag: by its finest column with few values, or its first component."""
    cells = [label_cells(str(tag)) for tag in tags]
    columns = [[own[j] for own in cells] for j in range(min(map(len, cells)))]
    firsts = [own[0].partition("|")[0] for own in cells]
    most = min(_MOST_GROUPS, len(tags) - 1)
    for choices in columns, [firsts]:
        if few := [each for each in choices if 1 < len(set(each)) <= most]:
            return np.unique(max(few, key=lambda each: len(set(each))), return_inverse=True)[1]
    return np.zeros(len(tags), np.int64)


class Subsets(NamedTuple):
    """Sets of tags, each as masks on those vectors of a padded row in which it has a member."""

    starts: Ints  # (sets + 1,)
    owners: Ints  # uint32: the set of each mask
    places: Ints  # uint32: where the vector starts in the row
    masks: Ints  # uint16

    @classmethod
    def of(cls, has: Bools) -> Self:
        """From a matrix (sets, tags)."""
        whole = np.pad(has, ((0, 0), (0, -has.shape[1] % LANES)))
        masks = np.ascontiguousarray(np.packbits(whole, axis=1, bitorder="little")).view("<u2")
        sets, vectors = np.nonzero(masks)
        starts = np.searchsorted(sets, np.arange(len(has) + 1)).astype(np.uint32)
        return cls(
            starts,
            sets.astype(np.uint32),
            (vectors * LANES).astype(np.uint32),
            masks[sets, vectors],
        )

    @inner
    def add_to(self, values: Floats, row: Floats) -> None:
        """Add each set's value to its members."""
        for k in range(np.uint64(len(self.masks))):
            old = load(row, self.places[k])
            new = old + full(row, values[self.owners[k]])
            store(row, self.places[k], choose(new, old, self.masks[k]))

    @inner
    def sum_up(self, row: Floats, out: Floats) -> None:
        """Each set's sum over its members."""
        zero = full(row, 0)
        for j in range(len(self.starts) - 1):
            total = zero
            for k in range(np.uint64(self.starts[j]), np.uint64(self.starts[j + 1])):
                total += choose(load(row, self.places[k]), zero, self.masks[k])
            out[j] = lane_sum(total)
