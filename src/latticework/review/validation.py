"""Cross-validation: each example is predicted by a model that has not seen it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latticework.arrays import Ints
from latticework.progress.terminal import text_table
from latticework.review.examples import Examples, blank_copy
from latticework.review.folds import fitted_folds, make_folds
from latticework.review.scores import Metric, full_scores


@dataclass(frozen=True)
class CrossValidation:
    """What `cross_validate` found. Print it for the tables.

    Attributes:
        metric: "f1" for spans and sets of labels, "las" for trees, "accuracy" for other labels,
            "r2" for numbers, and otherwise "score", which is the estimator's own method.
        score: The metric over all folds together.
        scores: The metric in each fold.
        figures: All scores over all folds together, named as `evaluate --json` names them.
        folds: For each example, the fold that held it out, from 0.
        predictions: For each example, what that fold's model gave. For strings, their spans.
    """

    metric: str
    score: float
    scores: list[float]
    figures: dict[str, Any] = field(repr=False)
    folds: list[int] = field(repr=False)
    predictions: list[Any] = field(repr=False)
    _text: str = field(repr=False)

    @property
    def deviation(self) -> float:
        """The standard deviation of the folds' scores."""
        return float(np.std(self.scores, ddof=1))

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON, as `evaluate --folds --json` prints it.

        Returns:
            The `figures`, and under "folds" each fold's size and score.
        """
        rows = zip(np.bincount(self.folds).tolist(), self.scores, strict=True)
        return self.figures | {"folds": [{"examples": n, self.metric: s} for n, s in rows]}

    def __str__(self) -> str:
        metric, sizes = Metric(self.metric), np.bincount(self.folds).tolist()
        names = [*range(1, len(sizes) + 1), "all"]
        shown = map(metric.shown, [*self.scores, self.score])
        rows = zip(names, [*sizes, sum(sizes)], shown, strict=True)
        table = text_table([("fold", "examples", metric.title), *rows], "<>>")
        spread = f"standard deviation over the folds: {metric.shown(self.deviation)}"
        return f"{table}\n{spread}\n\n{self._text}".rstrip()


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    folds: int = 5,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    verbose: bool = False,
) -> CrossValidation:
    """Score an estimator's settings on labelled data, by leaving out one fold at a time.

    Copies of a sequence share a fold, and so, mostly, do its neighbours.

    Args:
        estimator: Any of this library's estimators. It is not changed, and if it is fitted, only
            its settings count.
        X, y: Labelled data, in any form that its `fit` takes.
        folds: The number of folds, and so of fits.
        groups: For each example, a value such as its document. A group is never divided.
        sample_weight: A weight for each example in training. The scores are not weighted.
        verbose: Print a line on standard error before each fit.

    Returns:
        The scores, and each example's prediction, in which labels go by any `label_names`.

    Raises:
        ValueError: If the data has fewer distinct examples or groups than folds.

    Examples:
        >>> import latticework as lw
        >>> X, y = [[str(n), "cups"] for n in range(9)], [["B-QTY", "B-UNIT"]] * 9
        >>> lw.cross_validate(lw.CRF(), X, y, folds=3)
        CrossValidation(metric='f1', score=1.0, scores=[1.0, 1.0, 1.0])
    """
    blank = blank_copy(estimator, "cross-validation")
    examples = Examples.of(blank, X, y, sample_weight)
    found = validated(blank, examples, folds, groups, verbose)
    if (corpus := examples.corpus) is None or corpus.texts is None:
        return found
    return replace(found, predictions=replace(corpus, labels=found.predictions).spans)


def validated(
    blank: Any,
    examples: Examples,
    n_folds: int,
    groups: Any,
    verbose: bool,
    watch: Callable[[Any, Ints], None] | None = None,
) -> CrossValidation:
    """`watch` sees each fold's model, with the positions of the examples that it lacks."""
    metric, scores = Metric.for_examples(examples), []
    predictions: list[Any] = [None] * len(examples)
    numbers, folds = np.empty(len(examples), int), make_folds(examples, n_folds, groups)
    for k, (model, held_out) in enumerate(fitted_folds(blank, examples, folds, verbose)):
        part, numbers[held_out] = examples.take(held_out), k
        predicted = part.predict(model)
        scores.append(metric.of(model, part, predicted, np.arange(len(part))))
        for i, output in zip(held_out, predicted, strict=True):
            predictions[i] = output
        if watch:
            watch(model, held_out)
    mean = {metric.name: float(np.average(scores, weights=np.bincount(numbers)))}
    figures, text = full_scores(examples.task, examples.y, predictions) or (mean, "")
    score = figures[metric.name]
    return CrossValidation(metric.name, score, scores, figures, numbers.tolist(), predictions, text)
