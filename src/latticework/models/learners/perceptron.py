"""The structured perceptron."""

from dataclasses import dataclass
from functools import partial

from latticework._jit import clock
from latticework.losses.solvers import Perceptron
from latticework.models.fitting import Fit
from latticework.models.learners.estimator import Scorer
from latticework.models.learners.margin import Cost, MarginEstimator
from latticework.models.learners.preparation import Setup
from latticework.optim.regulariser import Regulariser
from latticework.settings import check_count, check_seed, check_switch


@dataclass(eq=False, repr=False, kw_only=True)
class StructuredPerceptron(MarginEstimator):
    """On each mistake, adds the truth's features and takes off the prediction's (Collins 2002).

    Args:
        average: Keep the mean of the weights over all visits, which generalises better.
        cost: None for the plain perceptron. With a cost as for `StructuredSVM`, the truth must
            win by that margin.
        max_passes: The passes to make, unless one of them has no mistake.
        structure, standardise: As for `StructuredSVM`.
        template, lexicons, clusters, all_pairs, min_count, keep_names: The features, as for `CRF`.
        tag_constraints, constrain_ends, at_most_once, forbidden_transitions: The rules, likewise.
        class_weight, label_names, warm_start, random_state, n_jobs, verbose: As for `CRF`.

    An example's weight scales its updates.

    Attributes:
        objective_: The loss met during the last pass. There is no optimum, so `gap_` is None.
        converged_: Whether a pass had no mistake. Real data seldom allows one, so nothing warns.

    Examples:
        >>> import latticework as lw
        >>> X = [["Ada", "left", "Rome"], ["Rome", "met", "Ada"]]
        >>> y = [["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]]
        >>> lw.StructuredPerceptron().fit(X, y).predict([["Ada", "met", "Rome"]])
        [['B-PER', 'O', 'B-LOC']]
    """

    average: bool = True
    cost: Cost = None
    max_passes: int = 20

    def _checked_fit(self) -> Fit:
        solver = Perceptron(check_switch("average", self.average))
        max_passes, rng = check_count("max_passes", self.max_passes), check_seed(self.random_state)
        return Fit(Regulariser(), solver, 0.0, max_passes, rng, bool(self.verbose))

    def _learn(self, fit: Fit, setup: Setup, score_dev: Scorer) -> None:
        started, loss = clock(), setup.new_loss()
        loss.keeps_last = True
        fit.solve(loss, setup.start, partial(self._keep, setup), started, score_dev)
