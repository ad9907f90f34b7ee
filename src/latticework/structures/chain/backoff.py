"""First-order inference on a large tag set, at a cost that follows the listed pairs.

A pair scores as the pair of its tags' groups, plus its own weight if it is listed. So a step sums
over the groups, and then corrects the listed pairs (Siddiqi and Moore 2005). `tags` is as in
`lattice`.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inner
from latticework._jit.rows import add_rows, copy_rows, lower_to_zero, row_max, weighted_sum
from latticework._jit.simd import LANES, exp, full, lane_sum, load, padded, spread, store
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.structures.chain.components import Subsets
from latticework.structures.chain.inventory import Inventory
from latticework.structures.chain.lattice import fill, first_highest


class Backoff(NamedTuple):
    """The buffers of one thread."""

    inventory: Inventory
    applies: bool
    span: int  # of a padded row of groups
    safe_range: float  # of the scores of pairs, as for the plain chain
    safe_drop: float  # of a listed pair below its groups, since its correction then cancels digits
    groups: Subsets
    group_pairs: Ints  # uint32 (pairs,): the shared part of each one's groups
    sources: Ints  # uint32 (pairs,): their first tags, in the order of `by_current`
    targets: Ints
    winners: Ints  # (2, groups): the best tag in each group, and the best before each
    forward: Floats  # (groups, span): exp(the scores of the groups' pairs - shift)
    backward: Floats  # its transpose
    crossings: Floats  # (groups, span): their expected counts, over `forward`
    extras: Floats  # (pairs,): what a listed pair adds to `forward`. For Viterbi, its whole score
    sorted_extras: Floats  # in the order of `by_current`
    uses: Floats  # likewise: their expected counts, over their factors
    alpha: Floats  # (length, width)
    sums: Floats  # (length, span): of alpha, by group
    scales: Floats  # (length,)
    beta: Floats  # (width,)
    row: Floats  # (width,)
    by_group: Floats  # (span,)
    reach: Floats  # (span,)

    @classmethod
    def of(cls, inventory: Inventory, dtype: DTypeLike) -> Self:
        """Without buffers, which `with_room` adds."""
        listing, n_groups = inventory.listing, inventory.n_groups
        applies = 0 < n_groups < inventory.n_tags and not (
            inventory.n_edges or len(listing.triples)
        )
        groups = listing.groups if applies else np.zeros(inventory.n_tags, int)
        span, previous, current = padded(n_groups), inventory.previous, inventory.current
        return cls(
            inventory,
            applies,
            span,
            *((34.0, 8.0) if np.dtype(dtype).itemsize == 4 else (300.0, 14.0)),
            Subsets.of(groups == np.arange(n_groups * applies)[:, None]),
            (groups[previous] * n_groups + groups[current]).astype(np.uint32),
            previous[inventory.by_current],
            current[inventory.by_current],
            np.zeros((2, 0), np.int64),
            *[np.zeros(0, dtype)] * 13,
        )

    def with_room(self, length: int) -> Self:
        if not self.applies:
            return self
        n_groups, width, span = self.inventory.n_groups, self.inventory.width, self.span
        sizes = *[n_groups * span] * 3, *[padded(len(self.sources))] * 3
        sizes += length * width, length * span, length, width, width, span, span
        buffers = [aligned_zeros(size, self.row.dtype) for size in sizes]
        fields: list[Any] = [*self[: -len(buffers) - 1], np.zeros((2, n_groups), np.int64)]
        return type(self)(*fields, *buffers)


@inner
def prepare(work: Backoff, shared: Floats) -> float:
    """Take up the weights for `marginals`. Returns their shift, or NaN if it cannot take them."""
    if not work.applies:
        return np.nan
    inventory, n_groups, span = work.inventory, work.inventory.n_groups, work.span
    own, top, bottom, drop = shared[inventory.first_pair :], -np.inf, np.inf, 0.0
    for score in shared[: inventory.first_pair]:
        top, bottom = max(top, score), min(bottom, score)
    for pair in range(len(work.sources)):
        score = shared[work.group_pairs[pair]] + own[pair]
        top, bottom, drop = max(top, score), min(bottom, score), max(drop, -own[pair])
        work.extras[pair], work.uses[pair] = score, shared[work.group_pairs[pair]]
    if not (top - bottom < work.safe_range and drop < work.safe_drop):
        return np.nan
    for g in range(n_groups):
        for h in range(n_groups):
            factor = np.exp(shared[g * n_groups + h] - top)
            work.forward[g * span + h] = work.backward[h * span + g] = factor
    shift = full(work.extras, top)
    for j in range(0, len(work.extras), LANES):
        store(work.extras, j, exp(load(work.extras, j) - shift) - exp(load(work.uses, j) - shift))
    for k, pair in enumerate(inventory.by_current):
        work.sorted_extras[k] = work.extras[pair]
    return top


@inner
def _across_groups(work: Backoff, sums: Floats, matrix: Floats, out: Floats) -> None:
    """Set each tag to what reaches its group."""
    for j in range(0, work.span, LANES):
        store(work.reach, j, weighted_sum(sums, 0, work.inventory.n_groups, matrix, j, work.span))
    fill(out, work.inventory.width, 0.0)
    work.groups.add_to(work.reach, out)


@inner
def _forward(work: Backoff, tags: Floats, length: int) -> float:
    """Fills alpha, with rows that sum to 1, and leaves exp(scores) in `tags`."""
    inventory, width, span, total = work.inventory, work.inventory.width, work.span, 0.0
    previous, current, extras = inventory.previous, inventory.current, work.extras
    for t in range(length):
        own, alpha = tags[t * width :], work.alpha[t * width :]
        if t:
            before = work.alpha[(t - 1) * width :]
            _across_groups(work, work.sums[(t - 1) * span :], work.forward, alpha)
            for k in range(np.uint64(len(current))):
                alpha[current[k]] += extras[k] * before[previous[k]]
        else:
            fill(alpha, width, 1.0)
        top, mass = row_max(own, 0, width), full(own, 0)
        for j in range(0, width, LANES):
            factor = exp(load(own, j) - full(own, top))
            store(own, j, factor)
            store(alpha, j, load(alpha, j) * factor)
            mass += load(alpha, j)
        if not lane_sum(mass) > 0:
            return -np.inf
        work.scales[t] = 1 / lane_sum(mass)
        total += top + np.log(np.float64(lane_sum(mass)))
        for j in range(0, width, LANES):
            store(alpha, j, load(alpha, j) * spread(work.scales, t))
        work.groups.sum_up(alpha, work.sums[t * span :])
    return total


@inner
def marginals(work: Backoff, shift: float, tags: Floats, length: int) -> float:
    """After `prepare`: replace the scores by marginals, and return the log-partition."""
    width, span, beta, ahead = work.inventory.width, work.span, work.beta, work.row
    sources, targets, extras, uses = work.sources, work.targets, work.sorted_extras, work.uses
    log_partition = _forward(work, tags, length) + (length - 1) * shift
    fill(work.crossings, len(work.crossings), 0.0)
    fill(uses, len(uses), 0.0)
    fill(beta, width, 1.0)
    for t in range(length - 1, -1, -1):
        own = tags[t * width :]
        for j in range(0, width, LANES):
            store(ahead, j, load(own, j) * load(beta, j) * spread(work.scales, t))
            store(own, j, load(work.alpha, t * width + j) * load(beta, j))
        if t == 0:
            break
        work.groups.sum_up(ahead, work.by_group)
        for g in range(work.inventory.n_groups):
            add_rows(work.by_group, span, work.sums[(t - 1) * span + g], work.crossings[g * span :])
        _across_groups(work, work.by_group, work.backward, beta)
        before = work.alpha[(t - 1) * width :]
        for k in range(np.uint64(len(sources))):
            source, rest = sources[k], ahead[targets[k]]
            beta[source] += extras[k] * rest
            uses[k] += before[source] * rest
    return log_partition


@inner
def read_counts(work: Backoff, shared: Floats) -> None:
    """After `marginals`: the expected count of each shared part."""
    inventory, n_groups, groups = (
        work.inventory,
        work.inventory.n_groups,
        work.inventory.listing.groups,
    )
    for g in range(n_groups):
        for h in range(n_groups):
            at = g * work.span + h
            shared[g * n_groups + h] = work.crossings[at] * work.forward[at]
    for k, pair in enumerate(inventory.by_current):
        extra = work.uses[k] * work.sorted_extras[k]
        base = work.forward[groups[work.sources[k]] * work.span + groups[work.targets[k]]]
        shared[work.group_pairs[pair]] += extra
        shared[inventory.first_pair + pair] = extra + work.uses[k] * base


@inner
def viterbi(work: Backoff, shared: Floats, tags: Floats, path: Ints) -> float:
    """Fill `path` with the best labelling, and return its score."""
    inventory, width, length, total = work.inventory, work.inventory.width, len(path), 0.0
    for pair in range(len(work.sources)):
        work.extras[pair] = shared[work.group_pairs[pair]] + shared[inventory.first_pair + pair]
    for t in range(length):
        best = work.alpha[t * width :]
        fill(best, width, 0.0)
        if t:
            _best_step(work, shared, work.alpha[(t - 1) * width :], best)
        add_rows(tags[t * width :], width, 1.0, best)
        total += lower_to_zero(best, 0, width)
    path[length - 1] = first_highest(work.alpha[(length - 1) * width :], inventory.n_tags)
    for t in range(length - 2, -1, -1):
        _entering(work, shared, work.alpha[t * width :], path[t + 1] + 0)
        path[t] = first_highest(work.row, inventory.n_tags)
    return total


@inner
def _best_step(work: Backoff, shared: Floats, before: Floats, best: Floats) -> None:
    inventory, n_groups, groups = (
        work.inventory,
        work.inventory.n_groups,
        work.inventory.listing.groups,
    )
    tops, leaders, origins = work.by_group, work.winners[0], work.winners[1]
    fill(tops, work.span, -np.inf)
    fill(work.reach, work.span, -np.inf)
    for tag in range(inventory.n_tags):
        if before[tag] > tops[groups[tag]]:
            tops[groups[tag]], leaders[groups[tag]] = before[tag], tag
    for g in range(n_groups):
        for h in range(n_groups):
            score = tops[g] + shared[g * n_groups + h]
            if score > work.reach[h]:
                work.reach[h], origins[h] = score, leaders[g]
    work.groups.add_to(work.reach, best)
    # That is too high where the best tag's own pair has a weight below zero.
    for h in range(n_groups):
        for pair in range(inventory.leaving[origins[h]], inventory.leaving[origins[h] + 1]):
            current = inventory.current[pair]
            if groups[current] == h and shared[inventory.first_pair + pair] < 0:
                _entering(work, shared, before, current + 0)
                best[current] = row_max(work.row, 0, inventory.width)
    for k in range(np.uint64(len(work.sources))):
        current = inventory.current[k]
        best[current] = max(best[current], before[inventory.previous[k]] + work.extras[k])


@inner
def _entering(work: Backoff, shared: Floats, before: Floats, tag: int) -> None:
    """Set `row` to `before` plus the score of each pair that ends in this tag."""
    inventory = work.inventory
    for g in range(inventory.n_groups):
        work.by_group[g] = shared[g * inventory.n_groups + inventory.listing.groups[tag]]
    copy_rows(before, inventory.width, work.row)
    work.groups.add_to(work.by_group, work.row)
    for k in range(inventory.entering[tag], inventory.entering[tag + 1]):
        work.row[work.sources[k]] += shared[inventory.first_pair + inventory.by_current[k]]
