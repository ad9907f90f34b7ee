"""The record of a training run, with the keys and the wording of python-crfsuite's."""

import math
from collections import Counter
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, split
from latticework.compat.pycrfsuite.dataset import Part
from latticework.metrics.alignment import UNLABELLED
from latticework.metrics.report import Counts, fraction
from latticework.models.fitted.model import StructuredModel
from latticework.models.fitted.prediction import CRFPredictor
from latticework.optim.driver import Record
from latticework.structures.labels import Label


class LabelScore(NamedTuple):
    match: int
    model: int
    ref: int
    precision: float | None  # None for a label that is neither true nor predicted anywhere
    recall: float | None
    f1: float | None


class TrainingLog:
    """`iterations` has a dict for each time that the loss was measured."""

    def __init__(self) -> None:
        self.log: list[str] = []
        self.iterations: list[dict[str, Any]] = []
        self.featgen_num_features: int | None = None
        self.featgen_seconds: float | None = None
        self.training_seconds: float | None = None
        self.storing_seconds: float | None = None

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None


def iteration_info(number: int, seconds: float, record: Record, weights: Floats) -> dict[str, Any]:
    return {
        "num": number,
        "scores": {},
        "loss": record["objective"],
        "gap": record["gap"],
        "feature_norm": float(np.linalg.norm(weights)),
        "active_features": int(np.count_nonzero(weights)),
        "time": seconds,
        # Our solvers have none of these. They stay numbers, for programs that print them.
        **dict.fromkeys(("error_norm", "linesearch_trials", "linesearch_step"), math.nan),
    }


def holdout_info(model: StructuredModel, data: Part) -> dict[str, Any]:
    gold, inputs = split(data.labels, data.matrix.offsets), data.inputs
    predicted = CRFPredictor._of(model, "crf", {})._decode(model, data.matrix, inputs)
    sequences = [
        [pair for pair in zip(*rows, strict=True) if pair[0] != UNLABELLED]
        for rows in zip(gold, predicted, strict=True)
    ]
    pairs = list(chain.from_iterable(sequences))
    n_true, n_predicted = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    n_right = Counter(a for a, b in pairs if a == b)
    labels: dict[Label, None] = dict.fromkeys([*model.classes, *n_true])
    scores = {y: _label_score(Counts(n_true[y], n_predicted[y], n_right[y])) for y in labels}
    info: dict[str, Any] = {"scores": scores}
    for name in ("precision", "recall", "f1"):
        info[f"avg_{name}"] = sum(getattr(s, name) or 0.0 for s in scores.values()) / len(scores)
    whole = sum(all(a == b for a, b in sequence) for sequence in sequences)
    totals = {"item": (n_right.total(), len(pairs)), "instance": (whole, len(predicted))}
    for unit, (right, total) in totals.items():
        info[f"{unit}_accuracy"] = Fraction(right, total or 1)
        info[f"{unit}_accuracy_float"] = fraction(right, total)
    return info


def _label_score(counts: Counts) -> LabelScore:
    if not (counts.gold or counts.predicted):
        return LabelScore(0, 0, 0, None, None, None)
    rates = counts.precision, counts.recall, counts.f1
    return LabelScore(counts.correct, counts.predicted, counts.gold, *rates)


def iteration_lines(info: dict[str, Any]) -> list[str]:
    lines = [f"***** Iteration #{info['num']} *****", f"Loss: {info['loss']:f}"]
    if info["gap"] is not None:
        lines.append(f"Gap: {info['gap']:f}")
    lines += [
        f"Feature norm: {info['feature_norm']:f}",
        f"Active features: {info['active_features']}",
        f"Seconds required for this iteration: {info['time']:.3f}",
    ]
    if info["scores"]:
        lines.append("Performance by label (#match, #model, #ref) (precision, recall, F1):")
        for label, score in info["scores"].items():
            rates = ", ".join("******" if rate is None else f"{rate:.4f}" for rate in score[3:])
            lines.append(f"    {label}: {score[:3]} ({rates})")
        means = ", ".join(f"{info[f'avg_{name}']:f}" for name in ("precision", "recall", "f1"))
        lines.append(f"Macro-average precision, recall, F1: ({means})")
        lines.append(f"Item accuracy: {info['item_accuracy_float']:.4f}")
        lines.append(f"Instance accuracy: {info['instance_accuracy_float']:.4f}")
    return lines
