"""The structured perceptron."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from latticework._jit import clock
from latticework.losses.margin_solvers import Perceptron
from latticework.models.fitting import Fit
from latticework.models.margin import MarginEstimator
from latticework.optim.regulariser import Regulariser
from latticework.settings import check_count, check_seed, check_switch


class StructuredPerceptron(MarginEstimator):
    """On each mistake, adds the truth's features and takes off the prediction's (Collins 2002).

    Args:
        average: Keep the mean of the weights over all visits, which generalises better.
        cost: None for the plain perceptron. With a cost as for `StructuredSVM`, the truth must
            win by that margin.
        max_passes: The passes to make, unless one of them has no mistake.

    The other arguments are those of `StructuredSVM`.

    Attributes:
        objective_: The loss met during the last pass. There is no optimum, so `gap_` is None.
        converged_: Whether a pass had no mistake. Real data seldom allows one, so nothing warns.
    """

    def __init__(
        self,
        *,
        structure: Any = "chain",
        average: bool = True,
        cost: Any = None,
        template: str | os.PathLike[str] | None = None,
        all_pairs: bool = False,
        min_count: int = 1,
        keep_names: bool = False,
        standardise: bool | None = None,
        tag_constraints: bool = True,
        constrain_ends: bool = True,
        max_passes: int = 20,
        class_weight: Mapping[Any, float] | str | None = None,
        warm_start: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.structure = structure
        self.average = average
        self.cost = cost
        self.template = template
        self.all_pairs = all_pairs
        self.min_count = min_count
        self.keep_names = keep_names
        self.standardise = standardise
        self.tag_constraints = tag_constraints
        self.constrain_ends = constrain_ends
        self.max_passes = max_passes
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: Any = None) -> Self:
        """As `StructuredSVM.fit`. An example's weight is the size of its updates."""
        solver, rng = (
            Perceptron(check_switch("average", self.average)),
            check_seed(self.random_state),
        )
        max_passes = check_count("max_passes", self.max_passes)
        fit = Fit(Regulariser(), solver, 0.0, max_passes, rng, bool(self.verbose))
        dev = self._note_columns(X, y, dev)
        setup = self._set_up(fit, X, y, sample_weight)
        score_dev = self._weights_scorer(setup, dev)

        started = clock()
        loss = setup.new_loss(rng)
        loss.keeps_last = True
        fit.solve(loss, setup.start, partial(self._keep, setup), started, score_dev)
        return self
