"""The structured SVM with hidden variables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from latticework._jit import clock
from latticework.arrays import Floats, split
from latticework.losses.margin import MarginLoss
from latticework.losses.margin_solvers import for_hinge
from latticework.models.fitting import Fit
from latticework.models.linear_chain import LinearChain
from latticework.models.margin_setup import Setup
from latticework.models.own_model import OwnModel
from latticework.models.row_input import row_labels
from latticework.models.svm import StructuredSVM
from latticework.optim import Constraint, Penalty
from latticework.optim.driver import Callback, Result, Solver
from latticework.optim.interruption import Interrupted
from latticework.optim.solvers.cccp import concave_convex
from latticework.settings import check_count
from latticework.structures.chain.batch import Chains
from latticework.structures.labels import label_ids


class LatentSVM(StructuredSVM):
    """A structured SVM whose outputs have a hidden part (Yu and Joachims 2009).

    The concave-convex procedure fills that part in, fits an SVM to it, and repeats.

    Args:
        structure: "chain", "multiclass", or an object of your own, which also has the methods
            `best_hidden` and `initial_hidden`.
        n_states: The hidden states of each label, in a built-in structure. They start as clusters
            of the label's tokens.
        n_restarts: Further runs, from other starts. The one with the lowest objective is kept.
        tol: The relative gap of each SVM, and the relative fall of the objective that ends a run.
        max_passes: The most passes in a run, over all its SVMs.
        checkpoint: It follows the rounds, and holds the best weights of all runs.

    The other arguments are those of `StructuredSVM`.

    Attributes:
        gap_: None, since the optimum is a local one.
        history_: A dict for each round of the kept run, with the `objective` and the `inner_gap`.
    """

    def __init__(
        self,
        *,
        structure: Any = "chain",
        n_states: int = 3,
        n_restarts: int = 0,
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
        super().__init__(
            structure=structure,
            cost=cost,
            l1=l1,
            l2=l2,
            penalty=penalty,
            constraint=constraint,
            template=template,
            all_pairs=all_pairs,
            min_count=min_count,
            keep_names=keep_names,
            standardise=standardise,
            tag_constraints=tag_constraints,
            constrain_ends=constrain_ends,
            solver=solver,
            tol=tol,
            max_passes=max_passes,
            class_weight=class_weight,
            warm_start=warm_start,
            random_state=random_state,
            n_jobs=n_jobs,
            checkpoint=checkpoint,
            verbose=verbose,
        )
        self.n_states = n_states
        self.n_restarts = n_restarts

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: Any = None) -> Self:
        """As `StructuredSVM.fit`. A warm start takes the place of the first run's own start."""
        fit, n_restarts = self._checked_fit(), check_count("n_restarts", self.n_restarts, 0)
        dev = self._note_columns(X, y, dev)
        setup = self._set_up(fit, X, y, sample_weight, check_count("n_states", self.n_states))
        score_dev = self._weights_scorer(setup, dev)

        started, start = clock(), setup.start
        fit.check_start(lambda: _loss_at(start, setup, fit.rng), start)
        starts = [start, *[np.zeros_like(start)] * n_restarts]
        run = partial(_best_run, fit, setup, starts, started)
        fit.warn_if_short(fit.follow(run, partial(self._keep, setup), score_dev), setup.hint)
        return self

    def predict_hidden(self, X: Any, y: Any = None) -> Any:
        """The hidden part of each prediction, or with `y` the best one for those outputs.

        In a built-in structure it is a number below `n_states` for each label.
        """
        model: Any = self._fitted
        if isinstance(model, OwnModel):
            return [output.hidden[0] for output in model.outputs(model.encode(X), y)]
        if type(model) is LinearChain:
            return self._map_chains(_hidden_states, X, y)
        matrix = self._encoded(X)
        if y is not None:
            y = label_ids(row_labels(y, len(matrix.dense)), model.classes, matrix.offsets, "y")
        return model.best_states(matrix, y) % model.n_states


def _hidden_states(model: LinearChain, chains: Chains) -> list[list[int]]:
    return split((chains.argmax()[0] % model.n_states).tolist(), chains.offsets)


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
    loss = setup.new_loss(rng)
    if weights.any():
        loss.impute(weights)
    return loss


def _run(fit: Fit, setup: Setup, start: Floats, started: float, report: Callback) -> Result:
    loss = _loss_at(start, setup, fit.rng)
    regulariser = fit.regulariser.on(loss)
    solver = for_hinge(fit.solver, loss, regulariser)
    limits: dict[str, Any] = {"tol": fit.tol, "max_passes": fit.max_passes, "rng": fit.rng}
    return concave_convex(
        loss, loss.impute, regulariser, solver, start, **limits, callback=report, started=started
    )
