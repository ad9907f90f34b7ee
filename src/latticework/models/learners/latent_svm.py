"""The structured SVM with hidden variables."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.losses.margin import MarginLoss
from latticework.losses.solvers import for_hinge
from latticework.models.fitted.prediction import Examples
from latticework.models.fitting import Fit
from latticework.models.learners.estimator import Scorer
from latticework.models.learners.preparation import Setup
from latticework.models.learners.svm import StructuredSVM
from latticework.optim.driver import Callback, Interrupted, Result
from latticework.optim.solvers.cccp import concave_convex
from latticework.settings import check_count
from latticework.structures.parts import Options


@dataclass(eq=False, repr=False, kw_only=True)
class LatentSVM(StructuredSVM):
    """A structured SVM whose outputs have a hidden part (Yu and Joachims 2009).

    The concave-convex procedure fills that part in, fits an SVM to it, and repeats.

    Args:
        structure: As for `StructuredSVM`. One with joint features also has the methods
            `best_hidden` and `initial_hidden`.
        n_states: The hidden states of each label, in a structure of parts. They start as clusters
            of the label's rows. A warm start takes the place of the first run's clusters.
        n_restarts: Further runs, from other starts. The one with the lowest objective is kept.
        cost, l1, l2, penalty, constraint, solver, standardise: As for `StructuredSVM`.
        template, lexicons, clusters, all_pairs, min_count, keep_names: The features, as for `CRF`.
        tag_constraints, constrain_ends, at_most_once, forbidden_transitions: The rules, likewise.
        class_weight, label_names, warm_start, random_state, n_jobs, verbose: As for `CRF`.
        tol: The relative gap of each SVM, and the relative fall of the objective that ends a run.
        max_passes: The most passes in a run, over all its SVMs.
        checkpoint: It follows the rounds, and holds the best weights of all runs.

    Attributes:
        gap_: None, since the optimum is a local one.
        history_: A dict for each round of the kept run, with the `objective` and the `inner_gap`.

    Examples:
        >>> import latticework as lw
        >>> X = [["Ada", "left", "Rome"], ["Rome", "met", "Ada"]]
        >>> y = [["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]]
        >>> lw.LatentSVM().fit(X, y).predict([["Ada", "met", "Rome"]])
        [['B-PER', 'O', 'B-LOC']]
    """

    _is_latent = True

    n_states: int = 3
    n_restarts: int = 0

    def predict_hidden(self, X: Examples, y: Examples | None = None) -> Any:
        """The hidden part of each prediction, or with `y` the best one for those outputs.

        On a chain or on classes it is a number below `n_states` for each label. Other structures
        give such a number for each local part, arranged as `CRF.predict_marginals` arranges its
        probabilities, and -1 for the parts that the output lacks.

        Args:
            X: The inputs, as `fit` took them.
            y: Outputs that the hidden states must agree with. By default the best ones.

        Returns:
            For each input, its hidden states, numbered from 0 within their label.
        """
        if joint := self._joint:
            return [output.hidden[0] for output in joint.outputs(joint.encode(X), y)]
        decoder, scored, inputs = self._score(X)
        return decoder.hidden(scored, inputs, y, self._rules())

    def _checked_fit(self) -> Fit:
        check_count("n_restarts", self.n_restarts, 0)
        check_count("n_states", self.n_states)
        return super()._checked_fit()

    def _options(self) -> Options:
        return super()._options()._replace(n_states=int(self.n_states))

    def _learn(self, fit: Fit, setup: Setup, score_dev: Scorer) -> Result:
        started, start = clock(), setup.start
        fit.check_start(lambda: _loss_at(start, setup, fit.rng), start)
        starts = [start, *[np.zeros_like(start)] * self.n_restarts]
        run = partial(_best_run, fit, setup, starts, started)
        return fit.follow(run, partial(self._keep, setup), score_dev)


def _best_run(
    fit: Fit, setup: Setup, starts: list[Floats], started: float, report: Callback
) -> Result:
    runs: list[Result] = []
    try:
        for start in starts:
            runs.append(_run(fit, setup, start, started, report))
    except KeyboardInterrupt as stop:
        if not (runs := [*runs, stop.result] if isinstance(stop, Interrupted) else runs):
            raise
        raise Interrupted(replace(_best(runs), status="interrupted")) from None
    return _best(runs)


def _best(runs: list[Result]) -> Result:
    best = min(runs, key=lambda run: run.objective)
    return replace(best, passes=sum(run.passes for run in runs), seconds=runs[-1].seconds)


def _loss_at(weights: Floats, setup: Setup, rng: np.random.Generator) -> MarginLoss:
    """With the hidden parts that these weights prefer. Zero weights leave the first guess."""
    loss: MarginLoss = setup.new_loss().guess_hidden(rng)
    return loss.impute(weights) if weights.any() else loss


def _run(fit: Fit, setup: Setup, start: Floats, started: float, report: Callback) -> Result:
    loss = _loss_at(start, setup, fit.rng)
    regulariser = fit.regulariser.on(loss)
    solver = for_hinge(fit.solver, loss, regulariser)
    limits: dict[str, Any] = {"tol": fit.tol, "max_passes": fit.max_passes, "rng": fit.rng}
    return concave_convex(
        loss, loss.impute, regulariser, solver, start, **limits, callback=report, started=started
    )
