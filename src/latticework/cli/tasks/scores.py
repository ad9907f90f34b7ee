"""Scoring a file a part at a time, and printing scores."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from latticework.cli.kind import Scores
from latticework.cli.messages import show
from latticework.data.corpora.corpus import require_labels

Figures: TypeAlias = dict[str, Any]
LabelBatch: TypeAlias = tuple[list[Any], list[Any]]  # the gold and the predicted of some sequences


def print_scores(scores: Scores, as_json: bool) -> None:
    show(json.dumps(scores.figures) if as_json else scores.text)


def tagging_scores(parts: Iterable[LabelBatch], path: str) -> Scores:
    from latticework.metrics.scores import evaluate_chunks

    report = evaluate_chunks((_as_text(a), _as_text(b)) for a, b in labelled(parts, path))
    return Scores(report.as_dict(), str(report))


def labelled(parts: Iterable[LabelBatch], path: str) -> Iterator[LabelBatch]:
    """The same parts, and an error at the end if none had a gold label."""
    witness: list[Any] = []  # the gold labels of one part: the first that has any
    for gold, predicted in parts:
        if not any(label is not None for label in witness):
            witness = [label for labels in gold for label in labels] or witness
        yield gold, predicted
    require_labels([witness], path)


def pooled(parts: Iterable[Figures], **means: str) -> Figures:
    """Sums the parts' figures. A keyword such as uas="tokens" makes one a mean, weighted so."""
    totals: Figures = defaultdict(int)
    for figures in parts:
        for name, value in figures.items():
            totals[name] += value * max(figures[means[name]], 1) if name in means else value
    return {k: v / max(totals[means[k]], 1) if k in means else v for k, v in totals.items()}


def _as_text(sequences: list[Any]) -> list[list[str | None]]:
    """A model's label 3 is a CoNLL file's label "3"."""
    return [[None if label is None else str(label) for label in labels] for labels in sequences]
