"""Scoring the tags of a file, and printing scores."""

import json
from collections.abc import Iterable
from typing import Any

from latticework.cli.kind import Scores
from latticework.data.corpus import require_labels


def print_scores(scores: Scores, as_json: bool) -> None:
    print(json.dumps(scores.figures) if as_json else scores.text)


def tagging_scores(pairs: Iterable[tuple[list[Any], list[Any]]], path: str) -> Scores:
    """Score the (gold, predicted) labels of each sequence."""
    from latticework.metrics import evaluate

    gold, predicted = [], []
    for gold_labels, predicted_labels in pairs:
        gold.append(_as_text(gold_labels))
        predicted.append(_as_text(predicted_labels))
    require_labels(gold, path)
    report = evaluate(gold, predicted)
    return Scores(report.as_dict(), str(report))


def _as_text(labels: list[Any]) -> list[str | None]:
    """A model's label 3 is a CoNLL file's label "3"."""
    return [None if label is None else str(label) for label in labels]
