"""Likely errors in labelled data: the labels that a model which lacks them finds least likely."""

from typing import Any

from numpy.typing import ArrayLike

from latticework.arrays import Ints
from latticework.data.corpora.nesting import Triple
from latticework.models.fitted.text import has_probabilities
from latticework.review.disagreements import Disagreement, extent_of, of_labels, of_spans
from latticework.review.examples import Examples, blank_copy
from latticework.review.folds import fitted_folds, make_folds
from latticework.review.suspects import Audit, Suspect
from latticework.review.words import Words, word_column

_NOTHING = "(no span)"
_TINY = 1e-300


def audit(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    folds: int = 5,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    verbose: bool = False,
) -> Audit:
    """Rank the labels that are likely to be wrong, by out-of-fold probabilities.

    Each example is predicted by a model that has seen neither it nor a copy of it. Where the two
    differ, the rank follows the odds of the model's label against the given one. Spans are judged
    whole, other labels one at a time, and of a tree the heads.

    Args:
        estimator: One that has probabilities, such as `CRF()`. It is not changed, and if it is
            fitted, only its settings count.
        X, y: Labelled data, in any form that its `fit` takes. A `Corpus` also gives the lines.
        folds, groups, sample_weight, verbose: As for `cross_validate`.

    Returns:
        The suspects, the likeliest error first.

    Raises:
        ValueError: If the estimator has no probabilities for single labels.

    Examples:
        >>> import latticework as lw
        >>> X = [[str(n), "cups"] for n in range(20)]
        >>> y = [["B-QTY", "B-UNIT"]] * 19 + [["B-QTY", "B-QTY"]]
        >>> [(s.example, s.given, s.proposed) for s in lw.audit(lw.CRF(), X, y)]
        [(19, 'QTY', 'UNIT')]
    """
    blank = blank_copy(estimator, "an audit")
    examples = Examples.of(blank, X, y, sample_weight)
    if problem := refusal(blank, examples.task):
        raise ValueError(problem)
    auditor, dealt = Auditor(examples), make_folds(examples, folds, groups)
    for model, held_out in fitted_folds(blank, examples, dealt, verbose):
        auditor.check(model, held_out)
    return auditor.result()


def refusal(estimator: Any, task: str | None) -> str | None:
    if task not in ("tags", "spans", "trees", "graphs", "classes"):
        return "an audit is for tags, spans, trees, graphs and classes. This model gives others"
    if not (has_probabilities(estimator) or hasattr(estimator, "predict_proba")):
        return (
            f"an audit needs probabilities, and this {type(estimator).__name__} has none. Use a CRF"
        )
    return None


class Auditor:
    """Collects the suspects, a fold at a time."""

    def __init__(self, examples: Examples) -> None:
        self._examples, self._found = examples, list[Disagreement]()
        self._tags = examples.span_tags
        self._column = word_column(examples.X) if examples.corpus else 0

    def check(self, model: Any, held_out: Ints) -> None:
        part = self._examples.take(held_out)
        has_spans = self._tags is not None or part.task == "spans"
        found = of_spans(model, part, self._tags) if has_spans else of_labels(model, part)
        self._found += [each._replace(example=int(held_out[each.example])) for each in found]

    def result(self) -> Audit:
        def rank(each: Disagreement) -> tuple[float, int]:
            return max(each.given_probability, _TINY) / max(each.probability, _TINY), each.example

        return Audit(list(map(self._suspect, sorted(self._found, key=rank))), len(self._examples))

    def _suspect(self, found: Disagreement) -> Suspect:
        (i, given, proposed), corpus = found[:3], self._examples.corpus
        start, stop = extent = extent_of(given + proposed)
        if corpus is None:
            node = ("", f"node {start}", "") if self._examples.task == "graphs" else None
            names = str(given[0][2]), str(proposed[0][2])
            return Suspect(i, start, stop, *names, *found[3:], node, given, proposed)
        words, line = Words(self._examples.X[i], self._column), None
        if corpus.texts and corpus.offsets:
            words = words._replace(text=corpus.texts[i], offsets=corpus.offsets[i])
        if corpus.places:
            first, rows = corpus.places[i]
            line = first + rows[min(start, len(rows) - 1)]  # A record is one row.
        names = self._named(given, extent, words), self._named(proposed, extent, words)
        given, proposed = ([(*words.place(a, b), x) for a, b, x in side] for side in found[1:3])
        context, file = words.context(start, stop), getattr(corpus.tokens, "source", None)
        return Suspect(
            i, *words.place(start, stop), *names, *found[3:], context, given, proposed, file, line
        )

    def _named(self, spans: list[Triple], extent: tuple[int, int], words: Words) -> str:
        """A span that is only a part of the tokens in question has its words too."""
        if self._examples.task == "trees":
            return words.arc(spans[0][2])
        names = (
            str(label) if (a, b) == extent else f'{label} "{words.between(a, b)}"'
            for a, b, label in spans
        )
        return ", ".join(names) or _NOTHING
