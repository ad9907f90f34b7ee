"""A lower bound on the optimum, built from the gradients that a solver computes anyway."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from latticework._jit.vectors import add_scaled
from latticework.optim.problem import LowerBound
from latticework.optim.regulariser import Regulariser


class Certificate:
    """Keeps one plane that lies below a convex loss everywhere.

    Every tangent is such a plane, and so is any mixture of them. The minimum of a plane plus the
    penalty has a closed form, and cannot exceed the optimum. For a single tangent this is the usual
    duality gap, |gradient|^2 / (4 l2) under a squared penalty. Mixing in each new tangent, as
    bundle methods do (Kiwiel 1983), cancels the steep directions that make that gap loose.
    """

    def __init__(self, regulariser: Regulariser, n_penalised: int, floor: float) -> None:
        self._regulariser, self._floor = regulariser, floor
        self._plane = LowerBound(floor, np.zeros(n_penalised))
        self.bound = regulariser.lower_bound(self._plane, floor)  # None if there is no gap

    def add(self, plane: LowerBound, mix: bool = True) -> None:
        if self.bound is None:
            return
        with np.errstate(all="ignore"):  # a wild trial point may overflow
            found = [(-self._cost(plane), plane)]
            if mix and math.isfinite(self._plane.offset):
                found.append(self._best_mixture(plane))
        for bound, (offset, slope) in found:
            if bound > self.bound:
                self.bound, self._plane = bound, LowerBound(offset, slope.copy())

    def _cost(self, plane: LowerBound) -> float:
        bound = self._regulariser.lower_bound(plane, self._floor)
        return math.inf if bound is None else -bound

    def _best_mixture(self, new: LowerBound) -> tuple[float, LowerBound]:
        old = self._plane
        change, slope = new.slope - old.slope, np.empty_like(old.slope)

        def mixture(share: float) -> LowerBound:
            np.copyto(slope, old.slope)
            add_scaled(slope, share, change)
            return LowerBound(old.offset + share * (new.offset - old.offset), slope)

        search = minimize_scalar(
            lambda share: self._cost(mixture(share)),
            bounds=(0, 1),
            method="bounded",
            options={"maxiter": 8, "xatol": 1e-4},
        )
        return -float(search.fun), mixture(float(search.x))
