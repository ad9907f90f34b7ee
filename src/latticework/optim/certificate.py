"""A lower bound on the optimum, built from the gradients that a solver computes anyway."""

import numpy as np
from scipy.optimize import minimize_scalar

from latticework.arrays import Floats
from latticework.kernels.vectors import add_scaled, dot
from latticework.optim.protocols import Penalty


class Certificate:
    """Keeps one plane, offset + slope . w, that lies below a convex loss everywhere.

    Every tangent is such a plane, and so is any mixture of them. The minimum of a plane plus the
    penalty has a closed form, and cannot exceed the optimum. For a single tangent this is the usual
    duality gap, |gradient|^2 / (4 l2) under a squared penalty. Mixing in each new tangent, as
    bundle methods do (Kiwiel 1983), cancels the steep directions that make that gap loose.
    """

    def __init__(self, penalty: Penalty, n_weights: int) -> None:
        self._penalty = penalty
        self._offset = 0.0  # the loss is never negative
        self._slope: Floats = np.zeros(n_weights)
        self.bound = penalty.lower_bound(self._offset, self._slope)

    def add(self, weights: Floats, loss: float, gradient: Floats) -> None:
        if self.bound is None:
            return
        offset = loss - dot(gradient, weights)
        change, mixed = gradient - self._slope, np.empty_like(gradient)

        def mix(share: float) -> float:
            np.copyto(mixed, self._slope)
            add_scaled(mixed, share, change)
            return self._offset + share * (offset - self._offset)

        def cost(share: float) -> float:
            return -(self._penalty.lower_bound(mix(share), mixed) or 0.0)

        with np.errstate(all="ignore"):  # a wild trial point may overflow
            search = minimize_scalar(
                cost, bounds=(0, 1), method="bounded", options={"maxiter": 8, "xatol": 1e-4}
            )
        alone = self._penalty.lower_bound(offset, gradient) or 0.0
        if alone > self.bound and not -search.fun > alone:
            self._offset, self._slope, self.bound = offset, gradient.copy(), alone
        elif -search.fun > self.bound:
            self._offset, self._slope, self.bound = mix(search.x), mixed, float(-search.fun)
