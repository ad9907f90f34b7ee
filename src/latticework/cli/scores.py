"""Scoring the labels of a file, and printing the result."""

import json
from collections.abc import Iterable
from typing import Any

from latticework.data.corpus import require_labels


def print_scores(pairs: Iterable[tuple[list[Any], list[Any]]], path: str, as_json: bool) -> None:
    """Score the (gold, predicted) labels of each sequence."""
    from latticework.metrics import evaluate

    gold, predicted = [], []
    for gold_labels, predicted_labels in pairs:
        gold.append(_as_text(gold_labels))
        predicted.append(_as_text(predicted_labels))
    require_labels(gold, path)
    report = evaluate(gold, predicted)
    print(json.dumps(report.as_dict()) if as_json else report)


def _as_text(labels: list[Any]) -> list[str | None]:
    """A model's label 3 is a CoNLL file's label "3"."""
    return [None if label is None else str(label) for label in labels]
