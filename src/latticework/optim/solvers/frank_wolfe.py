"""Frank-Wolfe, and its away steps (Lacoste-Julien and Jaggi 2015)."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import sparse

from latticework._jit.vectors import dot
from latticework.arrays import Floats, offsets_of
from latticework.optim.objective import Evaluation, Objective
from latticework.optim.penalties.constraints import Constraint
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.method import Method, Run, Subproblem, estimate_smoothness

_ROUNDING = 1e-12
_MAX_TRIALS = 30
_RECENCY = 0.05  # the weight of the last step in the typical curvature


@dataclass(kw_only=True)
class FrankWolfe(Method):
    """Moves toward the constraint's best vertex, and never projects. Its error falls as 1 / t."""

    name = "fw"

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not problem.smooth:
            return "a smooth loss"
        if regulariser.l1 or regulariser.splitting:
            return "one constraint, and no penalty but l2"
        if regulariser.vertex(np.ones(problem.n_weights - problem.n_free)) is None:
            return "a bounded constraint with a linear oracle"
        return None

    def start(self, problem: Subproblem, rng: np.random.Generator) -> Run:
        return _FrankWolfeRun(problem, away=isinstance(self, AwayFrankWolfe))


@dataclass(kw_only=True)
class AwayFrankWolfe(FrankWolfe):
    """Frank-Wolfe that may also move away from a vertex, so it converges linearly on a polytope."""

    name = "afw"

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if need := super().refusal(problem, regulariser):
            return need
        return None if cast(Constraint, regulariser.other).polytope else "a constraint with corners"

    def catalyst_kappa(self, objective: Objective, mu: float, rng: np.random.Generator) -> float:
        # L - 2 mu, with L taken toward a vertex. The largest curvature of all lies along no step of
        # this method, and on correlated features it made Catalyst six times slower than none.
        regulariser, here = objective.regulariser, objective.evaluate(objective.best_weights)
        point, gradient = map(regulariser.penalised, (here.weights, here.gradient))
        direction = cast(Floats, regulariser.vertex(gradient)) - point
        return (
            estimate_smoothness(objective, np.pad(direction, (0, regulariser.n_free)), 1) - 2 * mu
        )


class _ActiveSet:
    """The point as a convex combination of sparse vertices. Any feasible start counts as one."""

    def __init__(self, start: Floats) -> None:
        self._keys: list[bytes] = []
        self._vertices = sparse.csr_array((0, len(start)))
        self.coefficients: Floats = np.zeros(0)
        self._earlier: Floats = np.zeros(0)  # the coefficients at the last `extrapolated`
        self.move_toward(start, 1.0)

    def move_toward(self, vertex: Floats, step: float) -> None:
        support = np.flatnonzero(vertex)
        key = support.tobytes() + vertex[support].tobytes()
        if key not in self._keys:
            row = sparse.csr_array(
                (vertex[support], support, offsets_of([support])), (1, len(vertex))
            )
            self._vertices = sparse.vstack([self._vertices, row], format="csr")
            self._keys.append(key)
            self.coefficients = np.append(self.coefficients, 0.0)
            self._earlier = np.append(self._earlier, 0.0)
        self.move(self._keys.index(key), step)

    def move(self, index: int, step: float) -> None:
        """Toward a vertex, or with a negative step away from it."""
        coefficients = self.coefficients * (1 - step)
        coefficients[index] += step
        self.adopt(coefficients)

    def adopt(self, coefficients: Floats) -> None:
        kept = np.flatnonzero(coefficients > 1e-15)
        if len(kept) < len(self._keys):
            self._keys = [self._keys[i] for i in kept]
            self._vertices, self._earlier = self._vertices[kept], self._earlier[kept]
        self.coefficients = coefficients[kept] / coefficients[kept].sum()

    def extrapolated(self, beta: float) -> tuple[Floats, Floats]:
        """The coefficients plus beta times their change since the last call, and their point."""
        ahead = np.maximum(self.coefficients + beta * (self.coefficients - self._earlier), 0.0)
        ahead, self._earlier = ahead / ahead.sum(), self.coefficients
        return ahead, self._vertices.T @ ahead

    def worst(self, gradient: Floats) -> tuple[int, Floats, float]:
        """The vertex in use that lies highest: its index, itself, and the longest step from it."""
        index = int(np.argmax(self._vertices @ gradient))
        entries, vertex = slice(*self._vertices.indptr[index : index + 2]), np.zeros(len(gradient))
        vertex[self._vertices.indices[entries]] = self._vertices.data[entries]
        weight = float(self.coefficients[index])
        return index, vertex, weight / (1 - weight) if weight < 1 else 0.0


class _FrankWolfeRun(Run):
    follows_start = False
    inner_steps = 3  # of 2 to 30, the best on quadratics and on colon-cancer

    def __init__(self, problem: Subproblem, away: bool) -> None:
        super().__init__(problem)
        self._regulariser = self.objective.regulariser
        self._here = self.objective.evaluate(self.objective.best_weights)
        self._n = len(self._here.weights) - self._regulariser.n_free
        self._active = _ActiveSet(self._here.weights[: self._n]) if away else None
        self.curvature = 0.0
        self._curvatures = {"vertex": 0.0, "free": 0.0}  # along the last direction of each kind

    def __call__(self, weights: Floats) -> Floats:
        gradient, point = self._smooth_part(self._here)[1][: self._n], self._here.weights[: self._n]
        vertex = cast(Floats, self._regulariser.vertex(gradient))
        index, worst, longest = self._active.worst(gradient) if self._active else (0, point, 0.0)
        is_away = longest and dot(gradient, worst - point) > dot(gradient, point - vertex)
        if self._active and is_away:
            self._active.move(index, -self._search("vertex", point - worst, longest))
        else:
            step = self._search("vertex", vertex - point, 1.0)
            if self._active and step:
                self._active.move_toward(vertex, step)
        if self._regulariser.n_free:
            self._search("free", -self._smooth_part(self._here)[1][self._n :], math.inf)
        self.value = self._here.value
        return self._here.weights

    def follow_centre(self, beta: float) -> None:
        """Vertex steps alone would need many rounds to catch up with the centre, which may lie
        outside the set. So the same momentum goes to the coefficients, if that helps."""
        coefficients, point = cast(_ActiveSet, self._active).extrapolated(beta)
        if beta and self.objective.passes_left > 0:
            trial = self.objective.evaluate(np.append(point, self.problem.centre[self._n :]))
            if self._smooth_part(trial)[0] < self._smooth_part(self._here)[0]:
                self._here = trial
                cast(_ActiveSet, self._active).adopt(coefficients)

    def error(self, weights: Floats) -> float:
        """The Frank-Wolfe gap. Along free weights, the proximal term bounds the rest."""
        gradient, free = np.split(self._smooth_part(self._here)[1], [self._n])
        vertex = cast(Floats, self._regulariser.vertex(gradient))
        return dot(gradient, weights[: self._n] - vertex) + dot(free, free) / self.problem.kappa / 2

    def _smooth_part(self, point: Evaluation) -> tuple[float, Floats]:
        """The value and gradient of everything but the constraint."""
        weights, loss, gradient, _ = point
        problem, l2, part = self.problem, self._regulariser.l2, weights[: self._n]
        gradient = gradient + problem.kappa * (weights - problem.centre)
        gradient[: self._n] += 2 * l2 * part
        return loss + l2 * dot(part, part) + problem.proximal_term(weights), gradient

    def _search(self, kind: str, part: Floats, longest: float) -> float:
        """Move the constrained or the free weights along a direction, by secants of the slope."""
        direction = np.zeros(len(self._here.weights))
        direction[slice(self._n) if kind == "vertex" else slice(self._n, None)] = part
        value, gradient = self._smooth_part(self._here)
        fall, size = -dot(gradient, direction), dot(direction, direction)
        for _ in range(_MAX_TRIALS if fall > 0 else 0):
            curvature = self._curvatures[kind] * size
            step = min(fall / curvature if curvature > 0 else 1.0, longest)
            trial = self.objective.evaluate(self._here.weights + step * direction)
            new_value, new_gradient = self._smooth_part(trial)
            secant = (dot(new_gradient, direction) + fall) / step
            is_noise = abs(new_value - value) <= _ROUNDING * abs(value)
            if step * secant < 1.8 * fall and (new_value < value or is_noise):
                self._here, self._curvatures[kind] = trial, max(secant, curvature / 4) / size
                if kind == "vertex":
                    self._note_curvature(secant / size - self.problem.kappa)
                return step
            self._curvatures[kind] = (
                max(secant if secant < math.inf else 0.0, 2 * fall / step) / size
            )
        return 0.0

    def _note_curvature(self, curvature: float) -> None:
        """Keeps a running geometric mean, since it changes by orders of magnitude during a fit."""
        if curvature > 0:
            usual = self.curvature or curvature
            self.curvature = usual * (curvature / usual) ** _RECENCY
