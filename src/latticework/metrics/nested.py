"""Scores of spans that are given as (start, stop, label), and so may be nested."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from latticework.metrics.report import Counts

Spans = Iterable[Iterable[Any]]  # of one sequence


def nested_scores(gold: Iterable[Spans], predicted: Iterable[Spans]) -> dict[str, Any]:
    """Precision, recall, F1 and counts over the spans of all levels, and under "types" for each.

    Args:
        gold, predicted: For each sequence, a list of (start, stop, label), or of the spans that
            `predict_text` and `predict_spans` give. A span is correct if all three match.

    Returns:
        `precision`, `recall`, `f1` and the counts, and under `types` the same for each label.

    Raises:
        ValueError: If the two sides differ in their lengths.
    """
    return as_figures(count_by_type(zip_longest(gold, predicted)))


def count_by_type(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Counts]:
    """From each sequence's gold and predicted spans."""
    totals: list[Counter[str]] = [Counter(), Counter(), Counter()]
    for i, pair in enumerate(pairs):
        truth, guess = (_as_set(spans, i) for spans in pair)
        for total, spans in zip(totals, (truth, guess, truth & guess), strict=True):
            total.update(label for _, _, label in spans)
    names = sorted(totals[0] | totals[1])
    return {name: Counts(*(total[name] for total in totals)) for name in names}


def as_figures(by_type: dict[str, Counts]) -> dict[str, Any]:
    types = {name: counts.as_dict() for name, counts in by_type.items()}
    return {**Counts.sum_of(by_type.values()).as_dict(), "types": types}


def _as_set(spans: Any, i: int) -> set[tuple[int, int, str]]:
    if spans is None:
        raise ValueError(f"only one of gold and predicted has a sequence {i}")
    try:
        triples = ((s.start, s.stop, s.label) if hasattr(s, "stop") else s for s in spans)
        return {(start + 0, stop + 0, str(label)) for start, stop, label in triples}
    except (TypeError, ValueError):
        problem = f"sequence {i} needs a list of (start, stop, label), not {spans!r:.60}"
        raise ValueError(problem) from None
