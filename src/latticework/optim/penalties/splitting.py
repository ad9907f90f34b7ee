"""The prox of a sum of convex penalties, from the prox of each."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats

_AGREEMENT = 0.05  # between the terms' points, relative to the solver's last move
_ROUNDING = 1e-14
_NOISE = 1e-15  # of a few operations
_MOST_SWEEPS = 25  # in one call. The next goes on from there
_MOST_ROUNDS = 2000


class _Term(Protocol):
    least_value: float

    def value(self, weights: Floats) -> float: ...

    def prox(self, point: Floats, step: float) -> Floats: ...


class Splitting:
    """The prox of a sum, for a series of points that draw together.

    It keeps a subgradient of each term. A sweep applies each term's prox in turn, to the point less
    the other terms' subgradients. A gradient step and one sweep are a step of three-operator
    splitting (Davis and Yin 2017, in the form of Pedregosa and Gidel 2018). More sweeps are
    Dykstra's method, which tends to the exact prox. They cost no pass over the data and let a
    solver keep its momentum, so they go on until the terms nearly agree.
    """

    def __init__(self, terms: Sequence[_Term], shape: tuple[int, ...]) -> None:
        self._terms = terms
        self._subgradients: list[Floats] = [np.zeros(shape)] * len(terms)
        self._points: list[Floats] = []  # where each of those holds
        self._last: Floats | None = None
        self._step, self.updates = 0.0, 0

    def prox(self, point: Floats, step: float) -> Floats:
        shifts = [step * each for each in self._subgradients]
        points = [point - sum(shifts)]
        for sweep in range(1, _MOST_ROUNDS):
            points, discord = self._sweep(points[-1], shifts, step)
            if not math.isfinite(discord):
                return points[-1]  # a wild trial, which the solver will reject
            move = _squares(points[-1] if self._last is None else points[-1] - self._last)
            agree = discord <= max(_AGREEMENT**2 * move, _ROUNDING**2 * _squares(point))
            if agree or (move and sweep >= _MOST_SWEEPS):  # a solver that stands still will stop
                break
        found = self._allowed_point(points)
        if step:
            self._subgradients = [shift / step for shift in shifts]
            self._points, self._step, self._last = points, step, found
            self.updates += 1
        return found.copy()

    def converged_prox(self, point: Floats, step: float) -> Floats:
        """For a single point."""
        found = self.prox(point, step)
        for _ in range(_MOST_ROUNDS):
            before, found = found, self.prox(point, step)
            if _squares(found - before) <= _ROUNDING**2 * _squares(point):
                break
        return found

    def _allowed_point(self, points: list[Floats]) -> Floats:
        """The last of these at which every term is finite, or one by alternating projections."""
        for _ in range(_MOST_ROUNDS):
            for point in reversed(points):
                if all(term.value(point) < math.inf for term in self._terms):
                    return point
            points = self._sweep(points[-1], [np.zeros_like(each) for each in points], 0.0)[0]
        raise ValueError("the constraints have no point in common, or touch too narrowly")

    def _sweep(self, at: Floats, shifts: list[Floats], step: float) -> tuple[list[Floats], float]:
        """Updates `shifts`. Returns each term's point, and the squared length of their path."""
        points, discord = [], 0.0
        for k, term in enumerate(self._terms):
            shifted = at + shifts[k]
            points.append(term.prox(shifted.copy(), step))
            shifts[k], move, at = shifted - points[-1], points[-1] - at, points[-1]
            discord += _squares(move)
        return points, discord

    def tangents(self) -> list[tuple[float, Floats]]:
        """For each term, the offset and the slope of an affine function that lies below it.

        They hold however far the sweeps are from their end, which is what keeps the gap true.
        """
        if not self._points:
            return [
                (t.least_value, slope)
                for t, slope in zip(self._terms, self._subgradients, strict=True)
            ]
        found = []
        for term, point, slope in zip(self._terms, self._points, self._subgradients, strict=True):
            # The slope is a difference of points over the step, so a tiny step leaves only noise.
            size = _squares(point)
            noise = _NOISE * (size / self._step + math.sqrt(size * _squares(slope)))
            offset = term.value(point) - dot(slope, point) - noise
            found.append((offset if math.isfinite(offset) else -math.inf, slope))
        return found


def _squares(array: Floats) -> float:
    return dot(array.ravel(), array.ravel())
