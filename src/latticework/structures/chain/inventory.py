"""The parts that the labellings of a `RichChain` have, in the form that its kernels take.

A token has its tag's columns of the first block. Two neighbours have the pair of their tags'
groups, and if their own pair is listed, a shared part or a local one for that too. Three
neighbours have their triple, if it is listed. The shared parts are in that order.
"""

from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.simd import padded
from latticework.arrays import Ints
from latticework.structures.chain.components import Subsets
from latticework.structures.parts import NO_PART, Outputs


class Listing(NamedTuple):
    """What the training data decides. The model file has these arrays."""

    components: Ints  # (tags, most): each tag's, in rising order, and then -1
    groups: Ints  # (tags,), or empty if the template has no transitions
    pairs: Ints  # previous * tags + current, rising
    triples: Ints  # (the position of the first two in `pairs`) * tags + current, rising

    def checked(self, n_tags: int, n_components: int) -> Self:
        components, groups, pairs, triples = own = [
            a.astype(np.int64, casting="safe") for a in self
        ]
        limits = n_components, n_tags, n_tags**2, len(pairs) * n_tags
        if not (
            components.ndim == 2
            and len(components) == n_tags
            and groups.shape in ((0,), (n_tags,))
            and all(a.ndim == 1 and (np.diff(a) > 0).all() for a in (pairs, triples))
            and all((a < limit).all() for a, limit in zip(own, limits, strict=True))
            and all((a >= 0).all() for a in (components + 1, groups, pairs, triples))
        ):
            raise ValueError("the labels and their components, pairs or triples disagree")
        return type(self)(*map(np.ascontiguousarray, own))


class Inventory(NamedTuple):
    listing: Listing
    n_tags: int
    width: int  # of a padded row of tags
    n_whole: int  # the first columns, which are the tags themselves: all of them, or none
    n_columns: int  # with the components
    n_edges: int  # the labels of the block of pairs: all listed pairs, or none
    n_groups: int
    first_pair: int  # among the shared parts
    first_triple: int  # the same, unless the listed pairs have shared parts
    n_shared: int
    components: Subsets
    previous: Ints  # uint32 (pairs,)
    current: Ints
    leaving: Ints  # (tags + 1,): the first pair from each tag
    by_current: Ints  # the pairs, sorted by their second tag
    entering: Ints  # (tags + 1,): the first of those into each tag

    @classmethod
    def of(cls, listing: Listing, n_whole: int, n_components: int, has_edges: bool) -> Self:
        n_tags, n_pairs = len(listing.components), len(listing.pairs)
        n_groups = int(listing.groups.max(initial=-1)) + 1
        first_triple = n_groups**2 + n_pairs * (0 < n_groups < n_tags)
        has = np.zeros((n_components + 1, n_tags), bool)
        has[listing.components, np.arange(n_tags)[:, None]] = True
        previous, current = (each.astype(np.uint32) for each in np.divmod(listing.pairs, n_tags))
        by_current, tags = np.argsort(current, kind="stable"), np.arange(n_tags + 1)
        return cls(
            listing,
            n_tags,
            padded(n_tags),
            n_whole,
            n_whole + n_components,
            n_pairs * has_edges,
            n_groups,
            n_groups**2,
            first_triple,
            first_triple + len(listing.triples),
            Subsets.of(has[:-1]),
            previous,
            current,
            np.searchsorted(previous, tags),
            by_current,
            np.searchsorted(current[by_current], tags),
        )

    def group_pair(self, previous: int, current: int) -> int:
        return int(self.listing.groups[previous] * self.n_groups + self.listing.groups[current])

    def pair(self, previous: int, current: int) -> int:
        """Its position among the listed ones, or -1."""
        return _find(self.listing.pairs, previous * self.n_tags + current)

    @inner
    def list_parts(self, path: Ints, tallies: Ints, parts: Ints) -> None:
        """In rising order, and then NO_PART. `tallies` has a zero for each shared part."""
        n, length = 0, len(path)
        for t in range(length):
            if self.n_whole:
                parts[n], n = t * self.n_columns + path[t], n + 1
            for component in self.listing.components[path[t]]:
                if component >= 0:
                    parts[n], n = t * self.n_columns + self.n_whole + component, n + 1
        before = -1
        for t in range(1, length):
            pair = self.pair(path[t - 1], path[t])
            if self.n_groups:
                tallies[self.group_pair(path[t - 1], path[t])] += 1
            if pair >= 0 and self.n_edges:
                parts[n], n = length * self.n_columns + t * self.n_edges + pair, n + 1
            if pair >= 0 and self.first_triple > self.first_pair:
                tallies[self.first_pair + pair] += 1
            triple = _find(self.listing.triples, before * self.n_tags + path[t])
            if triple >= 0:
                tallies[self.first_triple + triple] += 1
            before = pair
        for part in range(self.n_shared):
            while tallies[part]:
                parts[n], n = length * (self.n_columns + self.n_edges) + part, n + 1
                tallies[part] -= 1
        for k in range(n, len(parts)):
            parts[k] = NO_PART


@inner
def _find(values: Ints, value: int) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low if low < len(values) and values[low] == value else -1


@kernel
def list_outputs(
    inventory: Inventory, labels: Ints, offsets: Ints, tallies: Ints, outputs: Outputs
) -> None:
    """A sequence with an unlabelled token is left as it is."""
    for i in range(len(offsets) - 1):
        path, is_whole = labels[offsets[i] : offsets[i + 1]], True
        for label in path:
            is_whole &= label >= 0
        if is_whole:
            inventory.list_parts(path, tallies, outputs.of(i))
