"""A lower bound on the optimum, built from the gradients that a solver computes anyway."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from latticework._jit.vectors import add_scaled, dot, squared_excess
from latticework.optim.penalties.constraints import Constraint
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
                self.bound, self._affine = bound, LowerBound(offset, slope.copy())

    def _cost(self, affine: LowerBound) -> float:
        bound = self._bound_from(affine)
        return math.inf if bound is None else -bound

    def _best_mixture(self, new: LowerBound) -> tuple[float, LowerBound]:
        old = self._affine
        change, slope = new.slope - old.slope, np.empty_like(old.slope)

        def mixture(fraction: float) -> LowerBound:
            np.copyto(slope, old.slope)
            add_scaled(slope, fraction, change)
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
        l2, other = regulariser.l2, regulariser.other
        if not l2:
            vertex = regulariser.vertex(slope)
            return None if vertex is None else offset + dot(slope, vertex)
        if other is None:
            return offset - squared_excess(slope, regulariser.l1) / (4 * l2)
        best = regulariser.other_prox(slope / (-2 * l2), 1 / (2 * l2))
        rest = 0.0 if isinstance(other, Constraint) else float(other.value(best))
        return offset + dot(slope, best) + l2 * dot(best, best) + rest

    def _rescaled_minimum(self, affine: LowerBound) -> float | None:
        """Mixes in the floor until the slope lies in a norm penalty's dual ball. It needs no l2."""
        l1, other, dual_norm = self._regulariser.l1, self._regulariser.other, None
        if l1:
            dual_norm = float(max(affine.slope.max(initial=0), -affine.slope.min(initial=0))) / l1
        elif other is not None:
            dual_norm = other.dual_norm(affine.slope)
        if dual_norm is None or self._floor == -math.inf:
            return None
        return self._floor + (affine.offset - self._floor) / max(dual_norm, 1.0)
