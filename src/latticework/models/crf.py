"""The linear-chain conditional random field."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from latticework._jit import clock
from latticework.losses.chain_likelihood import ChainLikelihood
from latticework.models.fitting import Fit
from latticework.models.linear_chain import LinearChain
from latticework.models.prediction import CRFPredictor
from latticework.models.tagger import ChainTagger
from latticework.models.training_data import prepare_training, scaling_hint
from latticework.optim import Constraint, Penalty
from latticework.optim.driver import Result, Solver
from latticework.optim.problem import Problem
from latticework.settings import check_switch

_DEFAULT_L2 = 0.3


class CRF(ChainTagger, CRFPredictor):
    """A tagger that minimises sum(weight * -log p(y | x)) + l1 * sum|w| + l2 * sum(w^2).

    Args:
        l1, l2: The penalties, equal to CRFsuite's c1 and c2. An l2 of None is 0.3, or 0 when
            `penalty` or `constraint` is given.
        penalty: An object from `latticework.optim`, in place of l1 and l2.
        constraint: An object from `latticework.optim`, such as `L2Ball(radius)`.
        template: A CRF++ template, as a path or as text. Words get default features without one.
        all_pairs: Give an attribute a weight for every label, not only those it was seen with.
        min_count: Keep the attributes that occur at least this many times.
        keep_names: Save the name of every attribute. Otherwise, with words for tokens, those that
            only one training sequence had are saved by a key, so that the file does not quote it.
        tag_constraints: Predict only labellings that fit the training data's tag scheme.
        constrain_ends: Let the scheme limit the first and last tag too. Turn it off for windows
            that may begin or end inside a span.
        solver: A name such as "auto", "sdca" or "lbfgs", or an object from `latticework.optim`.
        tol: Stop when `gap_ <= tol * objective_`.
        max_passes: The most passes over the data.
        class_weight: A weight for each label, as a dict, or "balanced".
        warm_start: Start from the current weights. The data may bring new labels and attributes.
        random_state: The seed for the order of the examples.
        n_jobs: Threads for whole passes and for prediction. None is one, and -1 is all cores.
        checkpoint: A model file that follows the fit. A fit that finds it goes on from there.
        verbose: Show progress on standard error.

    Attributes:
        objective_: The value reached.
        gap_: An upper bound on `objective_` minus the optimum. None with unlabelled tokens, or
            with no penalty.
        converged_, n_passes_, seconds_: Whether the solver met `tol`, and what that took.
        history_: A dict for each time that the objective was measured.
        metadata_: A dict of JSON values that is saved with the model.
    """

    _kind = "crf"

    def __init__(
        self,
        *,
        l1: float = 0.0,
        l2: float | None = None,
        penalty: Penalty | None = None,
        constraint: Constraint | None = None,
        template: str | os.PathLike[str] | None = None,
        all_pairs: bool = False,
        min_count: int = 1,
        keep_names: bool = False,
        tag_constraints: bool = True,
        constrain_ends: bool = True,
        solver: str | Solver = "auto",
        tol: float = 2e-4,
        max_passes: int = 5000,
        class_weight: Mapping[Any, float] | str | None = None,
        warm_start: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        verbose: bool = False,
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.penalty = penalty
        self.constraint = constraint
        self.template = template
        self.all_pairs = all_pairs
        self.min_count = min_count
        self.keep_names = keep_names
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
        """Learn from sequences of tokens and their labels. A label of None is unknown.

        `dev` is a pair (X, y). It is scored in `history_`, and has no effect on the fit.
        """
        fit, earlier = self._checked_fit()
        dev = self._note_columns(X, y, dev)
        model, examples = prepare_training(
            X,
            y,
            sample_weight,
            template=self.template,
            all_pairs=self.all_pairs,
            min_count=self.min_count,
            keep_names=self.keep_names,
            class_weight=self.class_weight,
        )
        problem = partial(ChainLikelihood, examples, model.layout, fit.n_threads)
        result = self._solve(fit, problem, model, earlier, dev)
        fit.warn_if_short(result, lambda: scaling_hint(examples.matrix, model.encoder))
        return self

    def fit_shards(self, client: Any, shards: Sequence[Any], dev: Any = None) -> Self:
        """As `fit`, on data that the workers of a `distributed.Client` read and keep.

        A shard is a file's path, a tuple (X, y) or (X, y, sample_weight), or a function or future
        that gives such a tuple. The solver must be one that takes whole passes, such as "lbfgs".
        """
        from latticework.distributed.cluster import Cluster
        from latticework.models.chain_shards import sharded_chain

        fit, earlier = self._checked_fit()
        model, problem, head = sharded_chain(Cluster(client), shards, self, fit.n_threads)
        dev = self._note_columns(*head, dev)
        if columns := self._column_metadata.get("columns"):
            columns["used"] = model.encoder.used_columns
        fit.warn_if_short(self._solve(fit, lambda: problem, model, earlier, dev))
        return self

    def predict_shards(self, client: Any, shards: Sequence[Any]) -> list[Any]:
        """A future of each shard's predictions. A shard is a path, X, or a function or future."""
        from latticework.models.chain_shards import read_tokens
        from latticework.models.shards import predict_shards

        return predict_shards(self, client, shards, read_tokens)

    def _checked_fit(self) -> tuple[Fit, LinearChain | None]:
        for name in ("tag_constraints", "constrain_ends"):
            check_switch(name, getattr(self, name))
        fit = Fit.of(self, default_l2=_DEFAULT_L2)
        return fit, fit.earlier_model(self)

    def _solve(
        self,
        fit: Fit,
        new_problem: Callable[[], Problem],
        blank: LinearChain,
        earlier: LinearChain | None,
        dev: Any,
    ) -> Result:
        def keep(result: Result) -> None:
            self._finish(replace(blank, weights=result.weights).pruned(), result)

        start = blank.weights if earlier is None else blank.with_weights_of(earlier).weights
        score_dev, started = self._dev_scorer(blank, dev), clock()
        return fit.solve(new_problem(), start, keep, started, score_dev)
