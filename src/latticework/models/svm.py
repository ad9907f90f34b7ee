"""The structured support vector machine."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

from latticework._jit import clock
from latticework.losses.margin_solvers import for_hinge
from latticework.models.fitting import Fit
from latticework.models.margin import MarginEstimator
from latticework.optim import Constraint, Penalty
from latticework.optim.driver import Solver

_DEFAULT_L2 = 2.0  # chosen on development data for chunking and handwriting


class StructuredSVM(MarginEstimator):
    """Minimises sum(weight * max_y(cost + score(y) - score(truth))) + l1 * sum|w| + l2 * sum(w^2).

    Args:
        structure: "chain", "multiclass", "multilabel", or an object of your own with the methods
            `joint_features`, `cost`, `argmax` and `loss_augmented_argmax`.
        cost: "hamming", which counts wrong labels; a dict {(true, predicted): cost}, in which a
            missing pair costs 1; or a matrix [true, predicted] over the sorted labels.
        l2: None is 2, or 0 when `penalty` or `constraint` is given.
        standardise: Train on rows that are centred and on one scale, with an intercept. The fitted
            weights are in the units of X. False gives Crammer and Singer's SVM on X as it is. None
            is True for rows, unless a constraint or a group penalty speaks of the weights.
        solver: "auto", "bcfw", "sgd", "catalyst-svrg", or an object from `latticework.optim`.
            A solver for smooth losses works on ever sharper smoothings of the hinge.

    The other arguments and the attributes are those of `CRF`. `objective_` and `gap_` refer to the
    hinge itself, whichever solver ran.
    """

    def __init__(
        self,
        *,
        structure: Any = "chain",
        cost: Any = "hamming",
        l1: float = 0.0,
        l2: float | None = None,
        penalty: Penalty | None = None,
        constraint: Constraint | None = None,
        template: str | os.PathLike[str] | None = None,
        all_pairs: bool = False,
        min_count: int = 1,
        keep_names: bool = False,
        standardise: bool | None = None,
        tag_constraints: bool = True,
        constrain_ends: bool = True,
        solver: str | Solver = "auto",
        tol: float = 0.01,
        max_passes: int = 2000,
        class_weight: Mapping[Any, float] | str | None = None,
        warm_start: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        verbose: bool = False,
    ) -> None:
        self.structure = structure
        self.cost = cost
        self.l1 = l1
        self.l2 = l2
        self.penalty = penalty
        self.constraint = constraint
        self.template = template
        self.all_pairs = all_pairs
        self.min_count = min_count
        self.keep_names = keep_names
        self.standardise = standardise
        self.tag_constraints = tag_constraints
        self.constrain_ends = constrain_ends
        self.solver = solver
        self.tol = tol
        self.max_passes = max_passes
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.checkpoint = checkpoint
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: Any = None) -> Self:
        """Learn from inputs and their outputs. In a chain, tokens labelled None are cut out.

        `dev` is a pair (X, y). It is scored in `history_`, and has no effect on the fit.
        """
        fit = self._checked_fit()
        dev = self._note_columns(X, y, dev)
        setup = self._set_up(fit, X, y, sample_weight)
        score_dev = self._weights_scorer(setup, dev)

        started = clock()
        loss = setup.new_loss(fit.rng)
        fit = replace(fit, solver=for_hinge(fit.solver, loss, fit.regulariser))
        keep = partial(self._keep, setup)
        result = fit.solve(loss, setup.start, keep, started, score_dev)
        fit.warn_if_short(result, setup.hint)
        return self

    def _checked_fit(self) -> Fit:
        if self.cost is None:
            raise ValueError(
                'an SVM needs a cost, such as "hamming"; without one, zero weights win'
            )
        return Fit.of(self, default_l2=_DEFAULT_L2)
