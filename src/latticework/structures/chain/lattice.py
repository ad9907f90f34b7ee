"""Inference on a chain with triples, or with pair scores that depend on the token.

A state is a tag, or else a listed pair of tags where triples need one (Cuong et al. 2014). A
backward pass in log space finds what each state leads to. Given that, the labellings form a Markov
chain whose steps are probabilities, so the forward pass cannot lose a path to underflow.

`tags` is flat (length, width), with minus infinity for padding and for forbidden tags. `edges` is
flat (length, listed pairs) or empty, and a token's row is for the pair that ends there.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inline, inner, kernel
from latticework._jit.rows import add_rows, copy_rows, log_sum_exp, lower_to_zero, row_max
from latticework._jit.simd import LANES, exp, full, load, minimum, padded, store
from latticework.arrays import Bools, Floats, Ints, aligned_zeros
from latticework.limits import check_memory
from latticework.structures.chain.inventory import Inventory


class Lattice(NamedTuple):
    """The buffers of one thread. Tag b is state b, and listed pair p is state width + p."""

    inventory: Inventory
    n_contexts: int  # the states that are pairs
    stride: int  # of a padded row of states
    negligible: float  # a probability that is lost in rounding
    arcs: Floats  # (states, width): the score of each next tag
    counts: Floats  # likewise, result: how often each arc is taken. Empty if that is not wanted
    beta: Floats  # (length, stride): what follows each state, lowered to a maximum of 0
    shifts: Floats  # (length,): by how much
    row: Floats  # (width,)
    flow: Floats  # (width,)
    pairs: Floats  # (listed pairs,): their probabilities at a token, if they have a block
    mass: Floats  # (3, stride): the states' probabilities at a token
    any_pair: Bools  # empty, for `advance`

    @classmethod
    def of(
        cls, inventory: Inventory, length: int, dtype: DTypeLike, arcs: Floats | None = None
    ) -> Self:
        """Without `arcs`, it has room for them, and for their counts."""
        n_contexts, width = n_states(inventory) - inventory.width, inventory.width
        stride, size = padded(width + n_contexts), (width + n_contexts) * width * (arcs is None)
        n_bytes = (length * (stride + 3 * width) + 2 * size) * np.dtype(dtype).itemsize
        check_memory(n_bytes, f"{length:,} tokens with {stride:,} states", "Split that sequence")
        sizes = size, size, length * stride, length, width, width, inventory.n_edges
        own, *buffers = (aligned_zeros(size, dtype) for size in sizes)
        negligible, mass = 1e-3 * float(np.finfo(own.dtype).eps), np.zeros((3, stride), dtype)
        arcs, any_pair = own if arcs is None else arcs, np.zeros(0, bool)
        return cls(inventory, n_contexts, stride, negligible, arcs, *buffers, mass, any_pair)  # type: ignore[call-arg,arg-type]

    def n_with(self, tag: int) -> int:
        """The states that end in a tag."""
        entering = self.inventory.entering
        return int(1 + (entering[tag + 1] - entering[tag] if self.n_contexts else 0))

    def state(self, tag: int, k: int) -> int:
        """One of those."""
        own = self.inventory
        return int(own.width + own.by_current[own.entering[tag] + k - 1] if k else tag)


def n_states(inventory: Inventory) -> int:
    """With those that only pad the tags."""
    return inventory.width + len(inventory.current) * (len(inventory.listing.triples) > 0)


@kernel
def write_arcs(inventory: Inventory, shared: Floats, arcs: Floats) -> None:
    width, n_tags = inventory.width, inventory.n_tags
    for b in range(n_tags):
        for c in range(n_tags):
            arcs[b * width + c] = shared[inventory.group_pair(b, c)] if inventory.n_groups else 0.0
    for pair in range(inventory.first_triple - inventory.first_pair):
        at = inventory.previous[pair] * width + inventory.current[pair]
        arcs[at] += shared[inventory.first_pair + pair]
    for pair in range(len(arcs) // width - width):
        copy_rows(arcs[inventory.current[pair] * width :], width, arcs[(width + pair) * width :])
    for k, triple in enumerate(inventory.listing.triples):
        pair = triple // n_tags
        arcs[(width + pair) * width + triple - pair * n_tags] += shared[inventory.first_triple + k]


@inner
def read_counts(lattice: Lattice, shared: Floats) -> None:
    """The transpose of `write_arcs`. It clears the counts."""
    inventory, counts = lattice.inventory, lattice.counts
    width, n_tags = inventory.width, inventory.n_tags
    for k, triple in enumerate(inventory.listing.triples):
        pair = triple // n_tags
        shared[inventory.first_triple + k] = counts[(width + pair) * width + triple - pair * n_tags]
    for pair in range(lattice.n_contexts):
        own = counts[inventory.current[pair] * width :]
        add_rows(counts[(width + pair) * width :], width, 1.0, own)
    for pair in range(inventory.first_triple - inventory.first_pair):
        at = inventory.previous[pair] * width + inventory.current[pair]
        shared[inventory.first_pair + pair] = counts[at]
    for part in range(inventory.first_pair):
        shared[part] = 0.0
    for b in range(n_tags if inventory.n_groups else 0):
        for c in range(n_tags):
            shared[inventory.group_pair(b, c)] += counts[b * width + c]
    fill(counts, len(counts), 0.0)


@inline
def fill(rows: Floats, size: int, value: float) -> None:
    for j in range(0, size, LANES):
        store(rows, j, full(rows, value))


@inner
def _look_ahead(lattice: Lattice, tags: Floats, edges: Floats, t: int, before: int) -> None:
    """Set `row` to the worth of each tag at token t, after the tag `before`, less the arc."""
    inventory, width = lattice.inventory, lattice.inventory.width
    own, beta, row = tags[t * width :], lattice.beta[t * lattice.stride :], lattice.row
    for j in range(0, width, LANES):
        store(row, j, load(own, j) + load(beta, j))
    if t == 0:
        return
    pairs = range(np.uint64(inventory.leaving[before]), np.uint64(inventory.leaving[before + 1]))
    if lattice.n_contexts:
        beta = beta[width:]
        for pair in pairs:
            row[inventory.current[pair]] = own[inventory.current[pair]] + beta[pair]
    if inventory.n_edges:
        edges = edges[t * inventory.n_edges :]
        for pair in pairs:
            row[inventory.current[pair]] += edges[pair]


@inline
def _leave(lattice: Lattice, state: int) -> None:
    """Set `flow` to `row` plus the arcs of a state."""
    width = lattice.inventory.width
    for j in range(0, width, LANES):
        store(lattice.flow, j, load(lattice.row, j) + load(lattice.arcs, state * width + j))


@kernel
def backward(lattice: Lattice, tags: Floats, edges: Floats, length: int, is_soft: bool) -> float:
    """Fills beta, and returns the log-partition or the best score. It lowers the rows of `tags`."""
    width, stride, total = lattice.inventory.width, lattice.stride, 0.0
    for t in range(length - 1, -1, -1):
        total += lower_to_zero(tags, t * width, width)
        beta = lattice.beta[t * stride :]
        fill(beta, stride, 0.0 if t == length - 1 else -np.inf)
        for tag in range(lattice.inventory.n_tags if t < length - 1 else 0):
            if tags[t * width + tag] == -np.inf:
                continue
            _look_ahead(lattice, tags, edges, t + 1, tag)
            for k in range(lattice.n_with(tag)):
                state, flow = lattice.state(tag, k), lattice.flow
                _leave(lattice, state)
                beta[state] = log_sum_exp(flow, 0, width) if is_soft else row_max(flow, 0, width)
        lattice.shifts[t] = lower_to_zero(beta, 0, stride)
        total += lattice.shifts[t]
    _look_ahead(lattice, tags, edges, 0, 0)
    row = lattice.row
    return float(total + (log_sum_exp(row, 0, width) if is_soft else row_max(row, 0, width)))


@kernel
def follow(
    lattice: Lattice, tags: Floats, edges: Floats, n_fixed: int, path: Ints, regrets: Floats
) -> None:
    """After a hard `backward`, complete the best path that keeps its first `n_fixed` tags.

    `regrets`, like `tags`, gets what each other tag would lose, after the same tags before it.
    """
    inventory, width, state = lattice.inventory, lattice.inventory.width, 0
    for t in range(len(path)):
        before = path[t - 1] if t else 0
        _look_ahead(lattice, tags, edges, t, before + 0)
        if t:
            _leave(lattice, state)
        worths = lattice.flow if t else lattice.row
        if t >= n_fixed:
            path[t] = first_highest(worths, inventory.n_tags)
        for j in range(0, width, LANES):
            store(regrets, t * width + j, full(worths, worths[path[t]]) - load(worths, j))
        pair = inventory.pair(before, path[t]) if t and lattice.n_contexts else -1
        state = path[t] if pair < 0 else width + pair


@inner
def first_highest(values: Floats, size: int) -> int:
    best = 0
    for j in range(1, size):
        best = j if values[j] > values[best] else best
    return best


@inner
def begin(lattice: Lattice, tags: Floats, edges: Floats, mass: Floats) -> None:
    """After a soft `backward`: the states' probabilities at the first token."""
    width, row = lattice.inventory.width, lattice.row
    _look_ahead(lattice, tags, edges, 0, 0)
    lower_to_zero(row, 0, width)
    total = full(row, log_sum_exp(row, 0, width))
    fill(mass, lattice.stride, 0.0)
    for j in range(0, width, LANES):
        store(mass, j, exp(load(row, j) - total))


@inner
def advance(
    lattice: Lattice, tags: Floats, edges: Floats, t: int, kept: Bools, mass: Floats
) -> None:
    """Move the states' probabilities on to token t.

    Unless it is empty, `kept` is flat (tags, tags), and only its pairs of tags are taken.
    """
    inventory, flow, moved, pairs = lattice.inventory, lattice.flow, lattice.mass[2], lattice.pairs
    fill(moved, lattice.stride, 0.0)
    for pair in range(len(pairs)):
        pairs[pair] = 0.0
    for tag in range(inventory.n_tags):
        if not _flow_from(lattice, tags, edges, t, tag, mass):
            continue
        for following in range(inventory.n_tags if len(kept) else 0):
            flow[following] *= kept[tag * inventory.n_tags + following]
        for pair in range(inventory.leaving[tag], inventory.leaving[tag + 1]):
            current = inventory.current[pair]
            if len(pairs):
                pairs[pair] = flow[current]
            if lattice.n_contexts:
                moved[inventory.width + pair], flow[current] = flow[current], 0.0
        add_rows(flow, inventory.width, 1.0, moved)
    copy_rows(moved, lattice.stride, mass)


@inner
def _flow_from(
    lattice: Lattice, tags: Floats, edges: Floats, t: int, tag: int, mass: Floats
) -> bool:
    """Set `flow` to the probabilities of `tag` and then each tag at t. False if they are all 0."""
    width, flow, counts, is_set = lattice.inventory.width, lattice.flow, lattice.counts, False
    for k in range(lattice.n_with(tag)):
        state = lattice.state(tag, k)
        if not mass[state] > lattice.negligible:
            continue
        if not is_set:
            _look_ahead(lattice, tags, edges, t, tag)
            fill(flow, width, 0.0)
            is_set = True
        total = full(flow, lattice.beta[(t - 1) * lattice.stride + state] + lattice.shifts[t - 1])
        for j in range(0, width, LANES):
            at = state * width + j
            worth = load(lattice.row, j) + load(lattice.arcs, at)
            taken = exp(minimum(worth - total, full(flow, 0))) * full(flow, mass[state])
            store(flow, j, load(flow, j) + taken)
            if len(counts):
                store(counts, at, load(counts, at) + taken)
    return is_set


@inner
def marginals(lattice: Lattice, tags: Floats, edges: Floats, length: int) -> float:
    """Replace the scores of tags and edges by marginals, and return the log-partition."""
    inventory, mass, n_edges = lattice.inventory, lattice.mass[0], lattice.inventory.n_edges
    log_partition = backward(lattice, tags, edges, length, True)
    begin(lattice, tags, edges, mass)
    for t in range(length):
        if t:
            advance(lattice, tags, edges, t, lattice.any_pair, mass)
        own = tags[t * inventory.width :]
        copy_rows(mass, inventory.width, own)
        for pair in range(lattice.n_contexts):
            own[inventory.current[pair]] += mass[inventory.width + pair]
        for pair in range(n_edges):
            edges[t * n_edges + pair] = lattice.pairs[pair] if t else 0.0
    return log_partition
