"""Choosing l1 and l2 by their scores on held-out data."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from latticework.arrays import Floats
from latticework.models.learners.margin import MarginEstimator
from latticework.progress.terminal import text_table
from latticework.review.examples import Examples, blank_copy
from latticework.review.folds import copy_for, make_folds
from latticework.review.grid import Grid, Ladder, Penalties
from latticework.review.path import PenaltyPath, penalty_of
from latticework.review.scores import Metric
from latticework.review.tasks import ON_ROWS

_FOLDS = 3
_MUCH_SMALLER = 4  # times fewer weights, for a model to be pointed out


class Trial(NamedTuple):
    """One setting that `tune` tried.

    Attributes:
        l1, l2: The penalties, as they would be on all the training data.
        score: On the held-out data. By folds, their mean.
        n_weights: Those that are not zero. By folds, their mean.
        passes: Over the data. By folds, their sum.
        converged: Whether each fit met its tolerance.
    """

    l1: float
    l2: float
    score: float
    n_weights: int
    passes: int
    converged: bool


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. Print it for the table.

    Attributes:
        l1, l2: The choice.
        model: A copy of the estimator with those, fitted on all the training data if `refit`.
        metric: What the scores are, as in `CrossValidation`.
        trials: A `Trial` for each setting.
        folds: Their number, or None if the scores are on `dev`.
    """

    l1: float
    l2: float
    model: Any = field(repr=False)
    metric: str
    trials: list[Trial] = field(repr=False)
    folds: int | None

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON, as `train --tune --json` prints it.

        Returns:
            Every attribute but the model, with a dict for each trial.
        """
        own = {name: getattr(self, name) for name in ("l1", "l2", "metric", "folds")}
        return own | {"trials": [trial._asdict() for trial in self.trials]}

    def __str__(self) -> str:
        metric, chosen = Metric(self.metric), next(t for t in self.trials if t[:2] == self._point)
        where = "on dev" if self.folds is None else f"in {self.folds} folds"
        rows = [("l1", "l2", f"{metric.title} {where}", "weights", "passes", "")]
        for t in self.trials:
            note = ", ".join(["chosen"] * (t is chosen) + ["stopped short"] * (not t.converged))
            figures = metric.shown(t.score), f"{t.n_weights:,}", str(t.passes)
            rows.append((f"{t.l1:g}", f"{t.l2:g}", *figures, note))
        lines = [text_table(rows, ">>>>><"), f"chose {_named(self._point)}"]
        if max(trial.score for trial in self.trials) > chosen.score:
            reason = "since the best score is higher by less than two standard errors"
            lines[-1] = f"kept {_named(self._point)}, {reason}"
        small = min((t for t in self.trials if t.score >= chosen.score), key=lambda t: t.n_weights)
        if _MUCH_SMALLER * small.n_weights < chosen.n_weights:
            share = f"{small.n_weights / chosen.n_weights:.1%}"
            lines.append(f"{_named(small[:2])} scores as well with {share} of the weights")
        return "\n".join(lines)

    @property
    def _point(self) -> Penalties:
        return self.l1, self.l2


def tune(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    dev: Any = None,
    folds: int | None = None,
    l1: ArrayLike | None = None,
    l2: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    refit: bool = True,
    verbose: bool = False,
) -> Tuning:
    """Choose an estimator's l1 and l2 on held-out data, along a warm-started path.

    The search widens while the score clearly rises toward its edge. The estimator's own setting
    stays unless the best beats it by more than two standard errors.

    Args:
        estimator: A `CRF`, `StructuredSVM`, `LatentSVM`, `LinearClassifier` or `LinearRegressor`,
            with the other settings. It is not changed.
        X, y: Labelled data, in any form that its `fit` takes.
        dev: The data to score on, as for its `fit`.
        folds: In place of `dev`, the number of folds of the training data. By default 3. Memory
            holds the encoded data of them all.
        l1, l2: The values to try, or one to hold fixed. By default they are round values about
            the estimator's l2. A structured SVM keeps its own l1, which slows its solver.
        groups: For folds, as in `cross_validate`.
        sample_weight: A weight for each example in training. The scores are not weighted.
        refit: Fit the result's `model`, on X and y alone.
        verbose: Print a line on standard error for each setting.

    Returns:
        The choice, the model, and the score of each setting.

    Raises:
        ValueError: If the estimator has no l1 and l2, or has a penalty object or a constraint.

    Examples:
        >>> import latticework as lw
        >>> X, y = [[str(n), "cups"] for n in range(9)], [["B-QTY", "B-UNIT"]] * 9
        >>> lw.tune(lw.CRF(), X, y, l1=[0.1, 100], l2=1)
        Tuning(l1=0.1, l2=1.0, metric='f1', folds=3)
    """
    blank = blank_copy(estimator, "tuning")
    if not (hasattr(blank, "l1") and hasattr(blank, "l2")):
        name = type(blank).__name__
        raise ValueError(f"a {name} has no l1 and l2 to tune. Compare settings by cross_validate")
    if blank.penalty is not None or blank.constraint is not None or vars(blank).get("l0"):
        raise ValueError("tuning chooses l1 and l2. Leave out l0, the penalty and the constraint")
    if dev is not None and (folds is not None or groups is not None):
        raise ValueError("tuning scores either on dev or by folds. Give only one of the two")
    X, y = (list(each) if hasattr(each, "__next__") else each for each in (X, y))
    examples = Examples.of(blank, X, y, sample_weight)
    metric, grid = Metric.for_examples(examples), _grid(blank, examples, l1, l2, dev is None)
    if dev is None:
        folds = _FOLDS if folds is None else folds
        paths = _paths_in_folds(blank, examples, metric, folds, groups)
    else:
        paths = [PenaltyPath(blank, examples, examples.held_out(blank, dev), metric)]
    trials, (l1, l2) = _search(partial(_Result.of, paths, metric if verbose else None), grid)
    del paths  # which hold their encoded data
    model = clone(estimator).set_params(l1=l1, l2=l2)
    if refit:
        model.fit(X, y, sample_weight)
    return Tuning(l1, l2, model, metric.name, trials, folds)


class _Result(NamedTuple):
    trial: Trial
    block_scores: Floats  # of all paths, end to end

    @classmethod
    def of(cls, paths: list[PenaltyPath], shown: Metric | None, point: Penalties) -> Self:
        scores, blocks, sizes, passes, converged = zip(
            *(path.outcome(*point) for path in paths), strict=True
        )
        score = float(np.average(scores, weights=[len(path.held_out) for path in paths]))
        if shown:
            line = f"{_named(point)}: {shown.title} {shown.shown(score)}"
            print(line, file=sys.stderr, flush=True)
        trial = Trial(*point, score, sum(sizes) // len(sizes), sum(passes), all(converged))
        return cls(trial, np.concatenate(blocks))

    def clearly_beats(self, other: "_Result", n_errors: int = 1) -> bool:
        """By more than so many standard errors of the difference, paired over the blocks."""
        differences = self.block_scores - other.block_scores
        error = differences.std() / max(len(differences) - 1, 1) ** 0.5
        return bool(self.trial.score - other.trial.score > n_errors * error)


def _search(measure: Callable[[Penalties], _Result], grid: Grid) -> tuple[list[Trial], Penalties]:
    results = {point: measure(point) for point in grid.first}
    while True:
        # A tie goes to the stronger penalty.
        best = max(results, key=lambda point: (results[point].trial.score, point))
        uphill = [
            ahead
            for behind, ahead in grid.steps_through(best)
            if behind in results and ahead not in results
            if results[best].clearly_beats(results[behind])
        ]
        if not uphill:
            break
        results |= {point: measure(point) for point in uphill}
    # The best of several settings often leads by one standard error through luck alone.
    if grid.own is not None and not results[best].clearly_beats(results[grid.own], n_errors=2):
        best = grid.own
    trials = sorted((result.trial for result in results.values()), key=lambda t: (t.l1, -t.l2))
    return trials, best


def _grid(blank: Any, examples: Examples, l1: Any, l2: Any, is_by_folds: bool) -> Grid:
    """The scale of a table's columns is unknown, and its fits are quick, so its grid is wide."""
    own, is_wide = penalty_of(blank), examples.task in ON_ROWS
    centre = own.l2 or penalty_of(clone(blank).set_params(l1=0.0, l2=None)).l2 or 1.0
    l1 = own.l1 if l1 is None and isinstance(blank, MarginEstimator) else l1
    l1s = Ladder.for_l1(centre, is_wide) if l1 is None else Ladder.given("l1", l1)
    l2s = Ladder.for_l2(centre, is_wide) if l2 is None else Ladder.given("l2", l2)
    is_allowed = (l1 is None or own.l1 in l1s.values) and (l2 is None or own.l2 in l2s.values)
    is_sparing = is_by_folds and l1 is None and l2 is None and not is_wide
    return Grid(l1s, l2s, (own.l1, own.l2) if is_allowed else None, is_sparing)


def _paths_in_folds(
    blank: Any, examples: Examples, metric: Metric, n_folds: int, groups: Any
) -> list[PenaltyPath]:
    paths = []
    for fold in make_folds(examples, n_folds, groups):
        training = examples.take(fold.training)
        share = training.total_weight / (examples.total_weight or 1.0)
        with fold.fitting():
            model = copy_for(training, blank, examples)
            paths.append(PenaltyPath(model, training, examples.take(fold.held_out), metric, share))
    return paths


def _named(point: Penalties) -> str:
    return "l1={:g}, l2={:g}".format(*point)
