"""The one figure by which models are compared on held-out examples, and the full scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from latticework import metrics
from latticework.arrays import Ints
from latticework.metrics.nested import as_figures, count_by_type
from latticework.metrics.report import span_table
from latticework.review.examples import Examples

_MAIN = {
    "spans": "f1",
    "sets": "f1",
    "trees": "las",
    "graphs": "accuracy",
    "classes": "accuracy",
    "numbers": "r2",
}
_TITLES = {"f1": "F1", "las": "LAS", "r2": "R^2"}


class Metric(NamedTuple):
    """Higher is better. The name "score" stands for the estimator's own method."""

    name: str

    @classmethod
    def for_examples(cls, examples: Examples) -> Self:
        if examples.task != "tags":
            return cls(_MAIN.get(examples.task or "", "score"))
        return cls("f1" if examples.span_tags else "accuracy")

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name)

    def shown(self, value: float) -> str:
        return f"{value:.4f}" if self.name in ("r2", "score") else f"{value:.2%}"

    def of(self, model: Any, examples: Examples, predicted: Sequence[Any], at: Ints) -> float:
        """On the examples at these positions. `predicted` has the model's output for all."""
        part = examples.take(at)
        if found := full_scores(examples.task, part.y, [predicted[i] for i in at]):
            return float(found[0].get(self.name, 0.0))  # A few sequences may have no span.
        return float(model.score(part.X, part.y))


def full_scores(task: str | None, gold: Any, predicted: Any) -> tuple[dict[str, Any], str] | None:
    """As figures and as text. None where the estimator's `score` is all that there is."""
    if task in ("tags", "graphs"):
        report = metrics.evaluate(gold, predicted)
        return report.as_dict(), str(report)
    if task == "spans":
        by_type = count_by_type(zip(gold, predicted, strict=True))
        return as_figures(by_type), "\n".join(span_table(by_type))
    if task == "trees":
        figures = metrics.attachment_scores(gold, predicted)
        return figures, "UAS: {uas:.2%}\nLAS: {las:.2%}".format(**figures)
    if task == "sets":
        figures = metrics.multilabel_scores(gold, predicted)
        text = "exactly right: {accuracy:.2%}\nmean F1 over the rows: {f1:.2%}"
        return figures, text.format(**figures)
    return None
