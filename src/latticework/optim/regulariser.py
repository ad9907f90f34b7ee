"""Everything in the objective but the loss, in the one form that solvers work with."""

import math
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints
from latticework.optim.penalties.base import Penalty, Sum
from latticework.optim.penalties.concave import MCP
from latticework.optim.penalties.constraints import Box, Constraint, L1Ball, L2Ball
from latticework.optim.penalties.norms import (
    L0,
    L1,
    GroupLasso,
    L2Norm,
    as_elastic_net,
    soft_threshold,
)
from latticework.optim.penalties.shaping import on_vector
from latticework.optim.penalties.splitting import Splitting
from latticework.settings import check_number

# Beside l1, the prox of these is their own, applied after the soft threshold (Yu 2013).
_FOLLOW_L1 = (L0, MCP, L2Norm, GroupLasso, Box, L1Ball, L2Ball)


class _Weighted(Protocol):
    """What a regulariser needs to know of a `Problem`."""

    n_free: int
    n_outputs: int

    def features(self) -> Ints: ...


@dataclass(frozen=True)
class Regulariser:
    """l1 * sum|w| + l2 * sum(w^2) + other(w), on all weights but the last `n_free`."""

    l1: float = 0.0
    l2: float = 0.0
    other: Penalty | None = None  # with l1 only if the proxes compose; else l1 is a term of it
    n_free: int = 0
    splitting: Splitting | None = None  # of `other`, if that is a sum. It follows the fit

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
        others: list[Penalty] = [L0(l0)] if l0 else []
        for term in _terms(penalty, constraint):
            if net := as_elastic_net(term):
                l1, l2 = l1 + net.l1, l2 + net.l2
            else:
                others.append(term)
        if (l1 or l2 or len(others) > 1) and not all(term.has_prox for term in others):
            raise ValueError("a constraint needs a projection to combine with a penalty")
        if not others or (len(others) == 1 and (not l1 or type(others[0]) in _FOLLOW_L1)):
            return cls(l1, l2, others[0] if others else None)
        for term in others:
            if not term.convex:
                allowed = "l1 and l2" if type(term) in _FOLLOW_L1 else "l2"
                name = type(term).__name__
                raise ValueError(f"{name} is not convex, so it combines only with {allowed}")
        # The last terms shape the result most: l1 makes zeros, and a constraint has to hold.
        terms = [*others, L1(l1)] if l1 else others
        return cls(0.0, l2, Sum(sorted(terms, key=lambda term: isinstance(term, Constraint))))

    def on(self, problem: _Weighted) -> Self:
        """Fitted to the problem's features and free weights, for one fit."""
        if self.other is None:
            return replace(self, n_free=problem.n_free)
        features, given = problem.features(), Sum([self.other]).terms
        terms = [t if type(t) is L1 else on_vector(t, features, problem.n_outputs) for t in given]
        if len(terms) == 1:
            return replace(self, other=terms[0], n_free=problem.n_free)
        splitting = Splitting(terms, features.shape)
        return replace(self, other=Sum(terms), n_free=problem.n_free, splitting=splitting)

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
        return self.other.linear_oracle(slope) if isinstance(self.other, Constraint) else None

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
        return part if self.other is None else (self.splitting or self.other).prox(part, step)


def _terms(penalty: object, constraint: object) -> list[Penalty]:
    if isinstance(penalty, list | tuple):
        penalty = Sum(penalty)
    if not isinstance(penalty, Penalty | None):
        raise ValueError(f"penalty must be an optim.Penalty, such as optim.L1(1), not {penalty!r}")
    penalties = [] if penalty is None else list(Sum([penalty]).terms)
    if constraint is None:
        return penalties
    sets: Any = constraint.terms if isinstance(constraint, Sum) else constraint
    sets = sets if isinstance(sets, list | tuple) else [sets]
    if not all(isinstance(each, Constraint) for each in sets):
        example = "an optim.Constraint, such as optim.L1Ball(1)"
        raise ValueError(f"constraint must be {example}, not {constraint!r}")
    return [*penalties, *sets]
