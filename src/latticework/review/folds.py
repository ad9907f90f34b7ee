"""Dealing examples into folds, such that no model is tested on an input that it has seen."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from latticework.arrays import Ints
from latticework.data.io.text import count
from latticework.features.knowledge import IdleKnowledgeWarning
from latticework.review.duplicates import first_copies
from latticework.review.examples import Examples
from latticework.review.tasks import ON_ROWS
from latticework.settings import check_count
from latticework.structures.labels import items_of

_RUNS = 10  # of consecutive examples, in each fold
_NAMING_LABELS = "class_weight", "at_most_once", "forbidden_transitions"


class Fold(NamedTuple):
    name: str  # such as "fold 2 of 5"
    training: Ints
    held_out: Ints

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Errors name the fold. That it lacks a lexicon's words says nothing of the whole data."""
        try:
            with warnings.catch_warnings(action="ignore", category=IdleKnowledgeWarning):
                yield
        except ValueError as error:
            raise ValueError(f"in {self.name}, counting its own examples: {error}") from error


def make_folds(examples: Examples, n_folds: int, groups: Any = None) -> Iterator[Fold]:
    """Copies of a sequence share a fold. In a table, equal rows are separate observations."""
    n_folds, size = check_count("folds", n_folds, 2), len(examples)
    copies = np.arange(size) if examples.task in ON_ROWS else first_copies(examples.X)
    units = copies if groups is None else _first_alike(groups, size)
    if (n_units := len(np.unique(units))) < n_folds:
        found = count(n_units, "distinct example" if groups is None else "group")
        raise ValueError(f"the data has {found}, which is too few for {n_folds} folds")
    folds: Ints
    if examples.task == "classes" and groups is None:
        folds = _first_alike(examples.y, size).argsort(kind="stable").argsort() % n_folds
    else:
        folds = _dealt_in_runs(units, n_folds)
    # Where groups keep copies apart, training does without those of the held-out examples.
    return (
        Fold(f"fold {k + 1} of {n_folds}", np.flatnonzero(~np.isin(copies, copies[held])), held)
        for k, held in enumerate(np.flatnonzero(folds == k) for k in range(n_folds))
    )


def fitted_folds(
    estimator: Any, examples: Examples, folds: Iterable[Fold], verbose: bool
) -> Iterator[tuple[Any, Ints]]:
    """A model for each fold, one at a time, with the positions of the examples that it lacks."""
    for fold in folds:
        if verbose:
            print(f"training without {fold.name}", file=sys.stderr, flush=True)
        with fold.fitting():
            training = examples.take(fold.training)
            model = training.fit(copy_for(training, estimator, examples))
        yield model, fold.held_out


def copy_for(training: Examples, estimator: Any, whole: Examples) -> Any:
    """A fit refuses settings that name a label which it lacks, as a fold may lack a rare one."""
    model, settings = clone(estimator), estimator.get_params(deep=False)
    if not any(settings.get(name) for name in _NAMING_LABELS):
        return model
    absent = whole.names - training.names
    if isinstance(weights := settings.get("class_weight"), Mapping):
        model.class_weight = {name: w for name, w in weights.items() if name not in absent}
    if absent and (names := settings.get("at_most_once")) and not isinstance(names, str):
        model.at_most_once = [name for name in names if name not in absent]
    if absent and (pairs := settings.get("forbidden_transitions")):
        model.forbidden_transitions = [pair for pair in pairs if absent.isdisjoint(pair)]
    return model


def _first_alike(values: Any, size: int) -> Ints:
    if len(items := items_of(values, "groups")) != size:
        raise ValueError(f"X has {size} examples, but groups has {len(items)}")
    firsts: dict[str, int] = {}
    return np.array([firsts.setdefault(str(value), i) for i, value in enumerate(items)], np.int64)


def _dealt_in_runs(units: Ints, n_folds: int) -> Ints:
    """Each example's fold. Neighbours often come from one document and share its names, so a
    shuffle would flatter the model. Several runs for each fold still cover a sorted file."""
    _, ranks, sizes = np.unique(units, return_inverse=True, return_counts=True)
    folds, totals = np.empty(len(sizes), np.int64), np.zeros(n_folds, np.int64)
    for run in np.array_split(np.arange(len(sizes)), min(_RUNS * n_folds, len(sizes))):
        folds[run] = smallest = totals.argmin()
        totals[smallest] += sizes[run].sum()
    return np.asarray(folds[ranks])
