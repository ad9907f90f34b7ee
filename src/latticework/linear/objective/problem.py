"""A linear model as the solvers see it, and what `auto` stands for there."""

from collections.abc import Callable, Iterator

import numpy as np

from latticework.arrays import Floats
from latticework.linear.objective.duals import LinearDuals
from latticework.linear.objective.hessian import LinearHessian
from latticework.linear.objective.inverses import matrix_cost, row_matrix_cost
from latticework.linear.objective.losses import SmoothedHinge
from latticework.linear.objective.summed_loss import SummedLoss
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.penalties.norms import L0
from latticework.optim.problem import Duals, Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import Because, Fallback, while_falling
from latticework.optim.solvers.coordinate import CoordinateDescent
from latticework.optim.solvers.newton import Newton
from latticework.optim.solvers.sdca import SDCA
from latticework.optim.solvers.stepwise import Stepwise
from latticework.optim.solvers.subgradient import SGD

_CHEAP_HESSIAN = 10  # passes
_MOST_STIFFNESS = 100  # SDCA needs about this many passes per digit, at worst
_PATIENCE = 10


class LinearProblem(SummedLoss):
    """The loss with its Hessian, its dual variables, and its choice of solver."""

    def hessian(self, weights: Floats, damping: float) -> LinearHessian:
        _, scores, _, duals = self._at(weights)
        return LinearHessian(self, self.loss.curvatures(scores, self.targets, duals, damping))

    def bounding_hessian(self) -> LinearHessian:
        """One that needs no point: each example at about its largest curvature."""
        curvature = 1 / self.n_outputs if self.is_coupled else self.largest_curvature()
        return LinearHessian(self, np.full_like(self.targets, curvature))

    def smoothed(self, centre: Floats | None, width: float) -> "LinearProblem":
        loss = SmoothedHinge(np.zeros_like(self.targets) if centre is None else centre, width)
        intercept = bool(self.n_free)
        return LinearProblem(self.design, loss, self.targets, self.sample_weights, intercept)

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return self.bounding_hessian().scaling(l2)

    def duals(self, l1: float, l2: float, precise: bool) -> Duals:
        return LinearDuals(self, l1, l2)

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        if self.keeps_last:
            return _AveragedPerceptron()
        if type(regulariser.other) is L0 and self.smooth:
            return Stepwise()
        second_order = CoordinateDescent() if regulariser.l1 else Newton()
        if second_order.refusal(self, regulariser):
            return None
        if reason := self._against_sdca(regulariser):
            return Because(second_order, reason)
        dual_first = Fallback(SDCA(), second_order, _PATIENCE)
        return Because(dual_first, "the Hessian is costly, and l2 is strong enough for SDCA")

    def _against_sdca(self, regulariser: Regulariser) -> str | None:
        if regulariser.l1:
            return "it is the quickest under l1"
        if need := SDCA().refusal(self, regulariser):
            return f"SDCA needs {need}"
        if min(matrix_cost(self, None, coupled=False), row_matrix_cost(self)) <= _CHEAP_HESSIAN:
            return "the Hessian is cheap to factorise"
        if self.stiffness(regulariser.l2) > _MOST_STIFFNESS:
            return "l2 is too weak for SDCA"
        return None


class _AveragedPerceptron(Solver):
    """Its loss need never settle, so it stops when that has not fallen by 1% for some passes."""

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return SGD().refusal(problem, regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        rounds = SGD(step_size=1, schedule="constant", check_every=1)._run(objective, rng)
        return while_falling(rounds, objective, lambda: objective.best_value, 0.99, _PATIENCE)
