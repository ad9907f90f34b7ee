"""A lower bound on the optimum, built from the gradients that a solver computes anyway."""

import math
from functools import reduce
from typing import cast

import numpy as np
from scipy.optimize import minimize_scalar

from latticework._jit.vectors import add_scaled, dot, squared_excess
from latticework.arrays import Floats
from latticework.optim.penalties.base import Penalty, Sum
from latticework.optim.penalties.constraints import Box, Constraint
from latticework.optim.penalties.norms import L1, soft_threshold
from latticework.optim.penalties.splitting import Splitting
from latticework.optim.problem import LowerBound
from latticework.optim.regulariser import Regulariser


class Certificate:
    """Keeps one affine lower bound on a convex loss.

    Every tangent is such a bound, and so is any convex combination of tangents. Its minimum with
    the penalty added has a closed form, and cannot exceed the optimum. For a single tangent this is
    the usual duality gap, |gradient|^2 / (4 l2) under a squared penalty. Mixing in each new one, as
    bundle methods do (Kiwiel 1983), cancels the steep directions that make that gap loose.
    """

    def __init__(self, regulariser: Regulariser, n_penalised: int, floor: float) -> None:
        self._regulariser, self._floor = regulariser, floor
        self._affine = LowerBound(floor, np.zeros(n_penalised))
        self.bound = self._bound_from(self._affine)  # None if there is no gap

    def add(self, affine: LowerBound, mix: bool = True) -> None:
        if self.bound is None or affine.offset == -math.inf:
            return
        with np.errstate(all="ignore"):  # a wild trial point may overflow
            found = [(-self._cost(affine), affine)]
            if mix and math.isfinite(self._affine.offset):
                found.append(self._best_mixture(affine))
        for bound, (offset, slope) in found:
            if bound > self.bound:
                np.copyto(self._affine.slope, slope)
                self.bound, self._affine = bound, self._affine._replace(offset=offset)

    def refresh(self) -> None:
        """Call when the last point is evaluated again. Only a sum can learn from that."""

    def _cost(self, affine: LowerBound) -> float:
        bound = self._bound_from(affine)
        return math.inf if bound is None else -bound

    def _best_mixture(self, new: LowerBound) -> tuple[float, LowerBound]:
        old = self._affine
        slope = np.empty_like(old.slope)

        def mixture(fraction: float) -> LowerBound:
            np.multiply(old.slope, 1 - fraction, out=slope)
            add_scaled(slope, fraction, new.slope)
            return LowerBound(old.offset + fraction * (new.offset - old.offset), slope)

        search = minimize_scalar(
            lambda fraction: self._cost(mixture(fraction)),
            bounds=(0, 1),
            method="bounded",
            options={"maxiter": 8, "xatol": 1e-4},
        )
        return -float(search.fun), mixture(float(search.x))

    def _bound_from(self, affine: LowerBound) -> float | None:
        """A lower bound on the regulariser plus max(floor, affine). None if there never is one."""
        bounds = [self._exact_minimum(affine), self._rescaled_minimum(affine)]
        return max((bound for bound in bounds if bound is not None), default=None)

    def _exact_minimum(self, affine: LowerBound) -> float | None:
        """It is finite under l2, and over a bounded constraint."""
        regulariser, (offset, slope) = self._regulariser, affine
        l1, l2, other = regulariser.l1, regulariser.l2, regulariser.other
        if other is None:
            return offset - squared_excess(slope, l1) / (4 * l2) if l2 else None
        shrunk = soft_threshold(slope, l1)
        if not l2:
            vertex = regulariser.vertex(shrunk)
            if vertex is None:
                return None
            if l1 and isinstance(other, Box):  # which need not hold zero, as the balls do
                return offset + _lowest_in_box(slope, l1, *other.bounds(len(slope)))[1]
            return offset + dot(shrunk, vertex)
        best = regulariser.other_prox(shrunk / (-2 * l2), 1 / (2 * l2))
        rest = 0.0 if isinstance(other, Constraint) else other.value(best)
        return offset + dot(slope, best) + l2 * dot(best, best) + _l1(best, l1) + rest

    def _rescaled_minimum(self, affine: LowerBound) -> float | None:
        """Mixes in the floor until the slope lies in a norm penalty's dual ball. It needs no l2."""
        l1, other, (offset, slope) = self._regulariser.l1, self._regulariser.other, affine
        scale: float | None
        if l1 and isinstance(other, Box):
            scale, rest = _lowest_in_box(slope, l1, *other.bounds(len(slope)))
        else:
            scale, rest = _dual_norm(slope, l1, other), 0.0
        if scale is None or self._floor == -math.inf:
            return None
        return self._floor + (offset - self._floor) / max(scale, 1.0) + rest


class SumCertificate:
    """For a sum of penalties, whose minimum with an affine function has no closed form.

    It has a `Certificate` for each term, in which the other terms count as part of the loss, by the
    tangents that splitting has found. The best of those bounds holds.
    """

    def __init__(self, regulariser: Regulariser, n_penalised: int, floor: float) -> None:
        self._splitting = cast(Splitting, regulariser.splitting)
        self._last, self._updates = LowerBound(floor, np.zeros(n_penalised)), 0
        terms = cast(Sum, regulariser.other).terms
        self._parts: dict[int, Certificate] = {}
        for k, term in enumerate(terms):
            l1, other = (term.strength, None) if type(term) is L1 else (0.0, term)
            rest = sum(each.least_value for j, each in enumerate(terms) if j != k)
            part = Certificate(Regulariser(l1, regulariser.l2, other), n_penalised, floor + rest)
            if part.bound is not None:
                self._parts[k] = part

    @property
    def bound(self) -> float | None:
        return max((cast(float, part.bound) for part in self._parts.values()), default=None)

    def add(self, affine: LowerBound, mix: bool = True) -> None:
        self._last = LowerBound(affine.offset, affine.slope.copy())
        self._updates = self._splitting.updates
        tangents = self._splitting.tangents()
        for k, part in self._parts.items():
            offsets, slopes = zip(affine, *tangents[:k], *tangents[k + 1 :], strict=True)
            part.add(LowerBound(sum(offsets), reduce(np.add, slopes)), mix)

    def refresh(self) -> None:
        """The terms' tangents may improve while the weights, and so the loss's, stand still."""
        if self._updates != self._splitting.updates:
            self.add(self._last)


def certificate_of(
    regulariser: Regulariser, n_penalised: int, floor: float
) -> Certificate | SumCertificate:
    kind = Certificate if regulariser.splitting is None else SumCertificate
    return kind(regulariser, n_penalised, floor)


def _l1(weights: Floats, l1: float) -> float:
    return l1 * float(np.abs(weights).sum()) if l1 else 0.0


def _dual_norm(slope: Floats, l1: float, other: Penalty | None) -> float | None:
    """Of l1 |w|_1 + other(w), or an upper bound on it that is exact at 1 and close nearby."""
    if not l1:
        return None if other is None else other.dual_norm(slope)
    alone = float(max(slope.max(initial=0), -slope.min(initial=0))) / l1
    rest = None if other is None else other.dual_norm(soft_threshold(slope, l1))
    if rest is None:
        return alone
    # It is the root of other.dual_norm(soft_threshold(slope, t * l1)) - t. That is convex in t, so
    # its chord from t = 1 to t = `alone` crosses zero beyond the root.
    return 1.0 if rest <= 1 else 1 + (alone - 1) * (rest - 1) / (rest - 1 + alone)


def _lowest_in_box(slope: Floats, l1: float, lower: Floats, upper: Floats) -> tuple[float, float]:
    """What divides the slope so that slope . w + l1 |w|_1 is bounded in a box, and that bound."""
    down, up = np.isfinite(lower), np.isfinite(upper)
    scale = float(max(slope[~down].max(initial=l1), -slope[~up].min(initial=-l1))) / l1
    slope, best = slope / scale, np.clip(0.0, lower, upper)
    best = np.where(down & (slope > l1), lower, np.where(up & (slope < -l1), upper, best))
    return scale, dot(slope, best) + _l1(best, l1)
