"""The dual blocks of the hinge, for block-coordinate Frank-Wolfe.

Each example has a few outputs in slots, with a dual coefficient for each; they sum to 1. A packed
triangle holds the inner products of the outputs' features less the gold one's. With it, any number
of steps among known outputs touches neither the features nor the weights.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework._jit.vectors import copy_pieces, dot
from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.optim.solvers.bcfw import Blocks

_SPARE_SLOTS = 4
_ROUNDING = 1e-13
_MOST_STEPS = 4  # for each output
_ENOUGH = 0.1  # of the first step's slope. The other examples will move the optimum anyway


class Atoms(Protocol):
    """The outputs in the slots, as a named tuple for compiled code or as any object for Python.

    At first, each example has its gold output in slot 0. A slot is idle if its coefficient is 0.
    """

    def prefetch(self, i: int) -> None: ...

    def most_violated(self, i: int, point: Floats, coefficients: Floats, out: Floats) -> float:
        """Call the oracle. Fill `out` with the slots' violations. An idle one may get -inf."""

    def keep(self, i: int, slot: int) -> float:
        """Put the oracle's output in a slot, and return its cost."""

    def products(self, i: int, slot: int, out: Floats) -> None:
        """The inner products of this slot with the first len(out)."""

    def move(self, i: int, amounts: Floats, point: Floats) -> None:
        """point += the sum over slots of amount * (its features - the gold output's)."""

    def with_room(self, counts: Ints, room: Ints) -> "Atoms":
        """The same outputs, of which each example has `counts`, with `room` slots for each."""


class _Slots(NamedTuple):
    counts: Ints  # int64 (examples,): the slots that have been used
    starts: Ints  # int64 (examples + 1,)
    gram_starts: Ints  # likewise
    coefficients: Floats  # (slots,)
    costs: Floats  # (slots,)
    grams: Floats
    violations: Floats  # scratch, as long as the most slots of an example
    changes: Floats  # likewise

    def of(self, i: int) -> Floats:
        return self.coefficients[self.starts[i] : self.starts[i] + self.counts[i]]


class ActiveSets(Blocks):
    def __init__(
        self, atoms: Atoms, weights: Floats, l2: float, point: Floats, places: Ints
    ) -> None:
        """`point` is zero, and has the weights at `places`."""
        self.atoms: Any = atoms
        self.point, self._places = point, places
        self._weights, self._scales = weights, weights / (2 * l2)
        n = len(weights)
        self.gaps, self._crowded, self._visits = np.zeros(n), 0, 0
        # Put all dual mass on the gold output, so w = 0.
        steps, zeros = np.arange(n + 1), np.zeros(n)
        self._slots = _Slots(np.ones(n, np.int64), steps, steps, np.ones(n), *[zeros] * 4)
        self._make_room()

    @property
    def counts(self) -> Ints:
        return self._slots.counts

    def coefficients(self, i: int) -> Floats:
        return self._slots.of(i)

    def _make_room(self) -> None:
        """Give every example some slots beyond those it uses."""
        old, counts = self._slots, self._slots.counts
        room = counts + counts // 2 + _SPARE_SLOTS
        starts, coefficients = spread(old.coefficients, old.starts, counts, room)
        costs = spread(old.costs, old.starts, counts, room)[1]
        cells, grams = spread(old.grams, old.gram_starts, _triangle(counts), _triangle(room))
        scratch = np.zeros((2, room.max()))
        self._slots = _Slots(counts, starts, cells, coefficients, costs, grams, *scratch)
        self.atoms = self.atoms.with_room(counts, room)
        self._visits = self._crowded = 0

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Compiled if the atoms can be, and else the same source as plain Python."""
        function = function if isinstance(self.atoms, tuple) else function.__wrapped__  # type: ignore[attr-defined]
        return function(self.atoms, self._slots, self._scales, self.point, *arguments)

    def visit(self, order: Ints) -> None:
        self._crowded += self._run(visit_blocks, order, self._weights, self.gaps)
        self._visits += len(order)
        # Moving costs about a pass, so it waits until enough visits have been wasted.
        if self._crowded * self._visits > len(self.gaps) ** 2 / 4:
            self._make_room()

    def set_l2(self, l2: float) -> None:
        self._scales = self._weights / (2 * l2)

    def rebuild(self, changed: Bools) -> None:
        """Follow a change to these examples' outputs, which has left their costs alone."""
        self.point.fill(0.0)
        self.gaps.fill(0.0)
        self._run(rebuild_blocks, changed)

    def offset(self) -> float:
        slots = self._slots
        costs = np.add.reduceat(slots.coefficients * slots.costs, slots.starts[:-1])
        return dot(costs, self._weights)

    def weights(self, point: Floats) -> Floats:
        return point[self._places]

    def as_point(self, weights: Floats) -> Floats:
        point = np.zeros_like(self.point)
        point[self._places] = weights
        return point


def spread(values: Any, starts: Ints, used: Ints, sizes: Ints) -> tuple[Ints, Any]:
    """Move the used part of each piece into pieces of new sizes. Returns their starts too."""
    new_starts = offsets_from_lengths(sizes)
    moved = np.zeros(new_starts[-1], values.dtype)
    copy_pieces(values, starts, used, new_starts, moved)
    return new_starts, moved


def _triangle(side: Ints) -> Ints:
    return side * (side + 1) // 2


@inline
def _cell(a: int, b: int) -> int:
    high = max(a, b)
    return high * (high + 1) // 2 + min(a, b)


@kernel
def visit_blocks(
    atoms: Atoms,
    slots: _Slots,
    scales: Floats,  # (examples,): weight / (2 l2)
    point: Floats,
    order: Ints,
    weights: Floats,
    gaps: Floats,  # (examples,), result
) -> int:
    """Returns how many outputs found no slot."""
    violations, crowded = slots.violations, 0
    for visit, i in enumerate(order):
        atoms.prefetch(order[min(visit + 1, len(order) - 1)])
        found, known, mean = atoms.most_violated(i, point, slots.of(i), violations), -np.inf, 0.0
        for k, coefficient in enumerate(slots.of(i)):
            if coefficient:
                mean += coefficient * violations[k]
            known = max(known, violations[k])
        top = max(found, known)
        gaps[i], noise = weights[i] * max(top - mean, 0.0), _ROUNDING * abs(top)
        if not top - mean > noise:
            continue
        if found - known > noise:
            slot = _free_slot(slots, i)
            crowded += slot < 0
            if slot >= 0:
                violations[slot], slots.costs[slots.starts[i] + slot] = found, atoms.keep(i, slot)
                _fill_gram(atoms, slots, i, slot)
        coefficients, changes = slots.of(i), slots.changes[: slots.counts[i]]
        for k in range(len(changes)):
            changes[k] = coefficients[k]
        pairwise_steps(slots.grams[slots.gram_starts[i] :], scales[i], violations, coefficients)
        for k in range(len(changes)):
            changes[k] = scales[i] * (changes[k] - coefficients[k])
        atoms.move(i, changes, point)
    return crowded


@kernel
def rebuild_blocks(
    atoms: Atoms, slots: _Slots, scales: Floats, point: Floats, changed: Bools
) -> None:
    for i in range(len(scales)):
        for slot in range(slots.counts[i] if changed[i] else 0):
            _fill_gram(atoms, slots, i, slot)
        for slot, coefficient in enumerate(slots.of(i)):
            slots.changes[slot] = -scales[i] * coefficient
        atoms.move(i, slots.changes[: slots.counts[i]], point)


@inner
def _free_slot(slots: _Slots, i: int) -> int:
    """An idle slot, or else a new one, or else -1."""
    count = slots.counts[i]
    for k in range(count):
        if slots.coefficients[slots.starts[i] + k] == 0:
            return k
    if slots.starts[i] + count == slots.starts[i + 1]:
        return -1
    slots.counts[i] += 1
    return int(count)


@inner
def _fill_gram(atoms: Atoms, slots: _Slots, i: int, slot: int) -> None:
    products = slots.changes[: slots.counts[i]]
    atoms.products(i, slot, products)
    for k in range(len(products)):
        slots.grams[slots.gram_starts[i] + _cell(slot, k)] = products[k]


@kernel
def pairwise_steps(gram: Floats, scale: float, violations: Floats, coefficients: Floats) -> None:
    """Move dual mass from the least violated output to the most violated, by exact line search.

    The violations are kept up to date. `scale` is the weight / (2 l2).
    """
    enough = 0.0
    for _ in range(_MOST_STEPS * len(coefficients)):
        to = away = 0
        lowest = np.inf
        for k in range(len(coefficients)):
            if violations[k] > violations[to]:
                to = k
            if coefficients[k] > 0 and violations[k] < lowest:
                away, lowest = k, violations[k]
        slope = violations[to] - lowest
        if not slope > enough:
            return
        enough = max(enough, _ENOUGH * slope)
        curvature = scale * (
            gram[_cell(to, to)] + gram[_cell(away, away)] - 2 * gram[_cell(to, away)]
        )
        step = coefficients[away] if slope >= curvature * coefficients[away] else slope / curvature
        coefficients[to] += step
        coefficients[away] -= step
        for k in range(len(coefficients)):
            violations[k] -= scale * step * (gram[_cell(k, to)] - gram[_cell(k, away)])
