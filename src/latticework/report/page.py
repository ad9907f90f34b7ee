"""The report: one HTML page that needs no other file, and runs no script."""

from importlib import resources
from typing import Any, NamedTuple

import jinja2
import numpy as np

from latticework.arrays import Floats
from latticework.data.io.output import StrPath, atomic_output
from latticework.metrics.report import Counts
from latticework.progress.terminal import printable
from latticework.report.findings import Findings
from latticework.report.overview import Overview
from latticework.report.page_plots import history_image, scatter_image
from latticework.review.suspects import Audit

_SIDE = 30  # labels in a matrix
_LABELS, _FEATURES, _SUSPECTS = 200, 8, 100
_PERCENTAGES = {
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "uas": "UAS",
    "las": "LAS",
    "wer": "word error rate",
    "per": "symbol error rate",
    "hamming_loss": "Hamming loss",
}
_NUMBERS = {"rmse": "RMSE", "mae": "mean absolute error", "r2": "R²"}


class ScoredFile(NamedTuple):
    name: str
    figures: dict[str, Any]
    findings: Findings


class AuditedFile(NamedTuple):
    name: str
    audit: Audit
    top: int | None = None


class Heatmap(NamedTuple):
    labels: list[str]
    rows: list[list[tuple[str, float]]]  # each cell's text, and its shade from -1 to 1
    n_left_out: int


def write_page(
    path: StrPath,
    model: Overview | None,
    evaluation: ScoredFile | None,
    audited: AuditedFile | None = None,
) -> None:
    """A page on folds or on an audit may have no model."""
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    values: dict[str, Any] = {
        "model": model,
        "evaluation": evaluation,
        "audited": audited,
        "most": _LABELS,
    }
    values |= {} if model is None else _of_model(model)
    values |= {} if evaluation is None else _of_evaluation(evaluation)
    values |= {} if audited is None else {"suspects": audited.audit[: audited.top or _SUSPECTS]}
    page = environment.from_string(template).render(**values)
    with atomic_output(path) as file:
        file.write(page.encode())


def _shown(value: Any) -> Any:
    """A macro's result is markup, which has been escaped already."""
    return value if hasattr(value, "__html__") else printable(value)


def _of_model(model: Overview) -> dict[str, Any]:
    transitions, features, _ = model.weights
    return {
        "history": history_image(model.history),
        "transitions": transitions and _weights(transitions.labels, transitions.weights),
        "of_sets": transitions and transitions.of_sets,
        "features": features.strongest(_FEATURES) if features else {},
    }


def _of_evaluation(evaluation: ScoredFile) -> dict[str, Any]:
    _, figures, findings = evaluation
    headline = {name: f"{figures[key]:.2%}" for key, name in _PERCENTAGES.items() if key in figures}
    headline |= {v: f"{figures[k]:.5g}" for k, v in _NUMBERS.items() if figures.get(k) is not None}
    types = {
        name or "(untyped)": Counts(row["gold"], row["predicted"], row["correct"])
        for name, row in figures.get("types", {}).items()
    }
    return {
        "headline": headline,
        "tables": {
            "span type": types,
            findings.noun: findings.labels if findings.unit != "spans" else {},
        },
        "confusion": _confusion(findings) if findings.labels else None,
        "scatter": scatter_image(findings.points) if len(findings.points) else None,
        "mistakes": findings.mistakes,
    }


def _confusion(findings: Findings) -> Heatmap:
    labels, found = list(findings.labels), findings.confusion_counts
    shown = sorted(labels[:_SIDE], key=_by_type)
    counts = np.array([[found[truth, guess] for guess in shown] for truth in shown])
    wrong = counts * ~np.eye(len(shown), dtype=bool)
    shades = np.where(wrong, -np.sqrt(wrong / max(wrong.max(), 1)), 0.3 * (counts > 0))
    rows = [
        [(f"{n:,}" if n else "", shade) for n, shade in zip(*row, strict=True)]
        for row in zip(counts.tolist(), shades.tolist(), strict=True)
    ]
    return Heatmap(shown, rows, len(labels) - len(shown))


def _weights(labels: list[str], weights: Floats) -> Heatmap:
    """Of the labels with the largest weights."""
    sizes = np.abs(np.nan_to_num(weights))
    chosen = np.argsort(-(sizes.sum(axis=0) + sizes.sum(axis=1)), kind="stable")[:_SIDE]
    chosen = np.array(sorted(chosen, key=lambda i: _by_type(labels[i])))
    scale = sizes.max() or 1.0
    rows = [
        [("", 0.0) if np.isnan(weight) else (f"{weight:.1f}", weight / scale) for weight in row]
        for row in weights[np.ix_(chosen, chosen)].tolist()
    ]
    return Heatmap([labels[i] for i in chosen], rows, len(labels) - len(chosen))


def _by_type(label: str) -> tuple[str, str]:
    """B-PER stands beside I-PER."""
    return label.partition("-")[2], label
