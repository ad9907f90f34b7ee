"""Everything in the objective but the loss, in the one form that solvers work with."""

import math
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints
from latticework.optim.penalties.constraints import Constraint
from latticework.optim.penalties.norms import L0, Penalty, as_elastic_net, soft_threshold
from latticework.settings import check_number


class _Weighted(Protocol):
    """What a regulariser needs to know of a `Problem`."""

    n_free: int

    def features(self) -> Ints: ...


@dataclass(frozen=True)
class Regulariser:
    """l1 * sum|w| + l2 * sum(w^2) + other(w), on all weights but the last `n_free`."""

    l1: float = 0.0
    l2: float = 0.0
    other: Penalty | None = None  # with l1 only if it is L0, for which the proxes compose
    n_free: int = 0

    @classmethod
    def from_settings(
        cls,
        *,
        l0: object = 0.0,
        l1: object = 0.0,
        l2: object = None,
        penalty: object = None,
        constraint: object = None,
        default_l2: float = 0.0,
    ) -> Self:
        """From an estimator's arguments. An l2 of None is the default, or 0 beside an object."""
        if l2 is None:
            l2 = default_l2 if penalty is None and constraint is None else 0.0
        l0, l1, l2 = check_number("l0", l0), check_number("l1", l1), check_number("l2", l2)
        other: Penalty | None = L0(l0) if l0 else None
        if penalty is not None:
            if not isinstance(penalty, Penalty):
                example = "an optim.Penalty, such as optim.L1(1)"
                raise ValueError(f"penalty must be {example}, not {penalty!r}")
            if l0 or l1 or l2:
                raise ValueError("penalty takes the place of l0, l1 and l2; give one or the others")
            net = as_elastic_net(penalty)
            l1, l2, other = (0.0, 0.0, penalty) if net is None else (net.l1, net.l2, None)
        if constraint is not None:
            if not isinstance(constraint, Constraint):
                example = "an optim.Constraint, such as optim.L1Ball(1)"
                raise ValueError(f"constraint must be {example}, not {constraint!r}")
            if l1 or other is not None:
                raise ValueError("a constraint combines with l2, and with no other penalty")
            other = constraint
        if l2 and other is not None and not other.has_prox:
            raise ValueError("a constraint needs a projection to combine with l2")
        return cls(l1, l2, other)

    def on(self, problem: _Weighted) -> Self:
        """Fitted to the problem's features and free weights."""
        other = self.other and self.other.on_features(problem.features())
        return replace(self, other=other, n_free=problem.n_free)

    @property
    def convex(self) -> bool:
        return self.other is None or self.other.convex

    @property
    def has_prox(self) -> bool:
        return self.other is None or self.other.has_prox

    def prox_refusal(self, convex: bool = True) -> str | None:
        """What a solver that takes proximal steps misses here."""
        if not self.has_prox:
            return "a constraint with a projection"
        return "a convex penalty" if convex and not self.convex else None

    def feasible(self, start: Floats) -> Floats:
        """The start, or a point in its place if it may lie outside the constraint."""
        if self.has_prox:
            return start if math.isfinite(self.value(start)) else self.prox(start, 0.0)
        point = start.copy()
        self.penalised(point)[:] = self.vertex(-self.penalised(start) - 1e-9)
        return point

    def vertex(self, slope: Floats) -> Floats | None:
        """The constraint's linear oracle, if there is one."""
        found = self.other.linear_oracle(slope) if isinstance(self.other, Constraint) else None
        return None if found is None else self._checked(found, slope)

    def penalised(self, weights: Floats) -> Floats:
        return weights[: len(weights) - self.n_free]

    def value(self, weights: Floats) -> float:
        part = self.penalised(weights)
        value = self.l2 * dot(part, part) if self.l2 else 0.0
        if self.l1:
            value += self.l1 * float(np.abs(part).sum())
        return value if self.other is None else value + float(self.other.value(part))

    def prox(self, point: Floats, step: float) -> Floats:
        result = point.copy()
        part = self.penalised(result)
        scale = 1 + 2 * step * self.l2
        part[:] = self.other_prox(soft_threshold(part, step * self.l1) / scale, step / scale)
        return result

    def other_prox(self, part: Floats, step: float) -> Floats:
        return part if self.other is None else self._checked(self.other.prox(part, step), part)

    def _checked(self, found: Floats, part: Floats) -> Floats:
        result = np.ascontiguousarray(found, np.float64)
        if result.shape != part.shape:
            name = type(self.other).__name__
            raise ValueError(f"{name} returned shape {result.shape} for a point of {part.shape}")
        return result
