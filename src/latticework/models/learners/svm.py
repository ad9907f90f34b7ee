"""The structured support vector machine."""

from dataclasses import dataclass, replace
from functools import partial

from latticework._jit import clock
from latticework.losses.solvers import for_hinge
from latticework.models.fitting import Fit
from latticework.models.learners.estimator import PenalisedEstimator, Scorer
from latticework.models.learners.margin import MarginEstimator
from latticework.models.learners.preparation import Setup
from latticework.optim.driver import Result

_DEFAULT_L2 = 2.0  # chosen on development data for chunking and handwriting


@dataclass(eq=False, repr=False, kw_only=True)
class StructuredSVM(MarginEstimator, PenalisedEstimator):
    """A structured SVM: the truth must outscore each other output by that output's cost.

    It minimises `sum(weight * max_y(cost + score(y) - score(truth)))` plus the penalties.

    Args:
        structure: As for `CRF`, where `argmax` is enough. It can also be an object with the
            methods `joint_features`, `cost`, `argmax` and `loss_augmented_argmax`.
        cost: "hamming", which counts wrong labels; a dict {(true, predicted): cost}, in which a
            missing pair costs 1; or a matrix [true, predicted] over the sorted labels.
        l2: None is 2, or 0 when `penalty` or `constraint` is given. On trees it is 10.
        standardise: As for `CRF`. False gives Crammer and Singer's SVM on X as it is.
        solver: "auto", "bcfw", "admm", "sgd", "fista", or an object from `latticework.optim`.
            A solver for smooth losses works on ever sharper smoothings of the hinge.
        l1, penalty, constraint, tol, max_passes, checkpoint: As for `CRF`.
        template, lexicons, clusters, all_pairs, min_count, keep_names: The features, as for `CRF`.
        tag_constraints, constrain_ends, at_most_once, forbidden_transitions: The rules, likewise.
        class_weight, label_names, warm_start, random_state, n_jobs, verbose: As for `CRF`.

    The attributes are those of `CRF`. `objective_` and `gap_` refer to the hinge itself, whichever
    solver ran.

    Examples:
        >>> import latticework as lw
        >>> X = [["Ada", "left", "Rome"], ["Rome", "met", "Ada"]]
        >>> y = [["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]]
        >>> lw.StructuredSVM().fit(X, y).predict([["Ada", "met", "Rome"]])
        [['B-PER', 'O', 'B-LOC']]
    """

    tol: float = 0.01
    max_passes: int = 2000

    def _learn(self, fit: Fit, setup: Setup, score_dev: Scorer) -> Result:
        started, loss = clock(), setup.new_loss()
        fit = replace(fit, solver=for_hinge(fit.solver, loss, fit.regulariser.on(loss)))
        return fit.solve(loss, setup.start, partial(self._keep, setup), started, score_dev)

    def _checked_fit(self) -> Fit:
        if self.cost is None:
            raise ValueError(
                'an SVM needs a cost, such as "hamming"; without one, zero weights win'
            )
        return Fit.of(self, default_l2=_DEFAULT_L2 * self._l2_factor)
