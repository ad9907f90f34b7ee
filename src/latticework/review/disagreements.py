"""Where a model's predictions differ from the given labels, and how probable it finds each side."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from latticework.data.corpora.nesting import Triple, in_order
from latticework.metrics.tags import TagSet, tagged_spans
from latticework.models.fitted.text import token_spans
from latticework.review.examples import Examples

_Sides = tuple[list[Triple], list[Triple]]  # the given spans, and the predicted


class Disagreement(NamedTuple):
    example: int
    given: list[Triple]  # (start, stop, label). A label that is no span tag covers its one token
    proposed: list[Triple]
    given_probability: float
    probability: float


def of_labels(model: Any, part: Examples) -> Iterator[Disagreement]:
    """For a label on each token, on each node or on each row, and for each word's head."""
    columns = {label: j for j, label in enumerate(model.classes_)}

    def probability(row: Any, label: Any) -> float:
        if part.task == "tags":
            return float(row.get(label, 0.0))
        if part.task == "trees":
            return float(row[label[0]])
        return float(row[columns[label]]) if label in columns else 0.0

    if part.task == "classes":  # A row is a sequence of one.
        sides = _listed(part.y), _listed(model.predict(part.X)), model.predict_proba(part.X)
        gold, predicted, marginals = ([[each] for each in side] for side in sides)
    else:
        gold, predicted, marginals = part.y, model.predict(part.X), model.predict_marginals(part.X)
    for i, (truths, guesses, rows) in enumerate(zip(gold, predicted, marginals, strict=True)):
        for t, (truth, guess) in enumerate(zip(_listed(truths), _listed(guesses), strict=True)):
            if truth is not None and (
                truth[0] != guess[0] if part.task == "trees" else truth != guess
            ):
                both = probability(rows[t], truth), probability(rows[t], guess)
                yield Disagreement(i, [(t, t + 1, truth)], [(t, t + 1, guess)], *both)


def of_spans(model: Any, part: Examples, tags: TagSet | None) -> Iterator[Disagreement]:
    """`tags` are those of all the data, or None for nested spans. A side with several spans is as
    probable as its least, and one with none as its tokens are to lie outside."""
    gold = [list(map(tuple, y)) for y in part.y] if tags is None else tagged_spans(part.y, tags)
    predicted = [{(a, b, x): p for x, a, b, p in each} for each in token_spans(model, part.X)]
    found = {}
    for i, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
        labels = () if tags is None else part.y[i]
        if own := [sides for sides in _differences(truth, guess) if _is_known(sides, labels)]:
            found[i] = own
    X = [part.X[i] for i in found]
    missed = [in_order(span for given, _ in own for span in given) for own in found.values()]
    rated = zip(found.items(), missed, span_probabilities(model, X, missed), strict=True)
    for ((i, own), spans, values), outside in zip(rated, _outside(model, X, tags), strict=True):
        known = predicted[i] | dict(zip(spans, values, strict=True))
        for given, proposed in own:
            if given and proposed:
                absent = 1.0
            elif outside is None:
                absent = 1 - max(known[span] for span in given + proposed)
            else:
                absent = min(outside[slice(*extent_of(given + proposed))])
            both = (min((known[s] for s in side), default=absent) for side in (given, proposed))
            yield Disagreement(i, given, proposed, *both)


def extent_of(spans: Sequence[Triple]) -> tuple[int, int]:
    return min(span[0] for span in spans), max(span[1] for span in spans)


def span_probabilities(model: Any, X: list[Any], spans: list[list[Triple]]) -> list[list[float]]:
    """Of each span, that it has just this type and extent. They are in order of their starts."""
    decoder, scored, inputs = model._score(X)
    waiting, found = iter(spans), []
    for batch in decoder.batches(scored, inputs.offsets, None, model._rules()):
        size = len(getattr(batch, "inputs", batch).offsets) - 1
        found += decoder.span_probabilities(batch, list(islice(waiting, size)))
    return found


def _differences(gold: Sequence[Triple], predicted: Any) -> list[_Sides]:
    """The spans that only one side has, in groups: one that has another type, or those that
    overlap. The first kind come apart, or an outer span would take in all that it holds."""
    shared = set(gold) & set(predicted)
    missed, added = (in_order(s for s in side if s not in shared) for side in (gold, predicted))
    extents = {span[:2] for span in missed} & {span[:2] for span in added}
    retyped: dict[Any, _Sides] = {extent: ([], []) for extent in sorted(extents)}
    overlapping: list[_Sides] = []
    reach = 0
    both = [(span, side) for side, spans in enumerate((missed, added)) for span in spans]
    for span, side in sorted(both, key=lambda pair: pair[0][0]):
        if span[:2] in retyped:
            retyped[span[:2]][side].append(span)
            continue
        if span[0] >= reach:
            overlapping.append(([], []))
        overlapping[-1][side].append(span)
        reach = max(reach, span[1])
    return [*retyped.values(), *overlapping]


def _is_known(sides: _Sides, labels: Sequence[Any]) -> bool:
    """A span beside an unlabelled token may go on there."""
    start, stop = extent_of([*sides[0], *sides[1]])
    return None not in labels[max(start - 1, 0) : stop + 1]


def _outside(model: Any, X: list[Any], tags: TagSet | None) -> Iterator[list[float] | None]:
    """For each sequence, each token's probability of lying in no span. None if spans nest."""
    if tags is None:
        return iter([None] * len(X))
    labels = [label for label, name in zip(tags.labels, tags.types, strict=True) if name is None]
    marginals = model.predict_marginals(X)
    return ([sum(row.get(label, 0.0) for label in labels) for row in rows] for rows in marginals)


def _listed(values: Any) -> list[Any]:
    return values.tolist() if hasattr(values, "tolist") else values  # type: ignore[no-any-return]
