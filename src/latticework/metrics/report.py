"""The result of an evaluation. It stores counts, which add up over chunks, and derives scores."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

_UNTYPED = "(untyped)"


def fraction(part: int, whole: int) -> float:
    """Zero out of zero is zero, as in conlleval."""
    return part / whole if whole else 0.0


class Counts(NamedTuple):
    """Numbers of spans."""

    gold: int
    predicted: int
    correct: int

    @classmethod
    def sum_of(cls, each: Iterable["Counts"]) -> "Counts":
        return cls(*map(sum, zip((0, 0, 0), *each, strict=True)))

    @property
    def precision(self) -> float:
        return fraction(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return fraction(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return fraction(2 * self.correct, self.gold + self.predicted)

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


@dataclass(frozen=True)
class SpanCounts:
    mode: str
    scheme: str
    by_type: dict[str, Counts]
    ill_formed_gold: int
    ill_formed_predicted: int
    odd_labels: dict[str, int]

    @property
    def total(self) -> Counts:
        return Counts.sum_of(self.by_type.values())


@dataclass(frozen=True)
class Report:
    """What `evaluate` found. Read it with `as_dict()`, or print it."""

    _tokens: int
    _correct_tokens: int
    _unlabelled_tokens: int
    _spans: SpanCounts | None

    def as_dict(self) -> dict[str, Any]:
        """Scores as fractions, and counts, ready for JSON. Span keys need labels that are tags.

        Returns:
            `accuracy`, and for span tags `precision`, `recall`, `f1` and `types`.
        """
        result: dict[str, Any] = {
            "accuracy": fraction(self._correct_tokens, self._tokens),
            "tokens": self._tokens,
            "correct_tokens": self._correct_tokens,
            "unlabelled_tokens": self._unlabelled_tokens,
        }
        if (spans := self._spans) is None:
            return result
        return {
            **result,
            **spans.total.as_dict(),
            "types": {name: counts.as_dict() for name, counts in spans.by_type.items()},
            "mode": spans.mode,
            "scheme": spans.scheme,
            "ill_formed": {"gold": spans.ill_formed_gold, "predicted": spans.ill_formed_predicted},
            "odd_labels": dict(spans.odd_labels),
        }

    def __str__(self) -> str:
        accuracy = fraction(self._correct_tokens, self._tokens)
        lines = [f"accuracy: {accuracy:.2%} ({self._correct_tokens} of {self._tokens} tokens)"]
        if self._unlabelled_tokens:
            lines.append(f"unlabelled tokens, not scored: {self._unlabelled_tokens}")
        if self._spans is None:
            lines.append("no span scores: the labels are not span tags")
        else:
            lines += ["", *span_table(self._spans.by_type), "", *_notes(self._spans)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        scores = self.as_dict()
        shown = [key for key in ("accuracy", "precision", "recall", "f1") if key in scores]
        return f"Report({', '.join(f'{key}={scores[key]:.4f}' for key in shown)})"


def merged(first: Report, second: Report) -> Report:
    spans = first._spans or second._spans
    if (a := first._spans) and (b := second._spans):
        nothing = Counts(0, 0, 0)
        by_type = {
            name: Counts(*map(add, a.by_type.get(name, nothing), b.by_type.get(name, nothing)))
            for name in sorted(a.by_type | b.by_type)
        }
        spans = SpanCounts(
            b.mode,
            b.scheme,
            by_type,
            a.ill_formed_gold + b.ill_formed_gold,
            a.ill_formed_predicted + b.ill_formed_predicted,
            dict(Counter(a.odd_labels) + Counter(b.odd_labels)),
        )
    return Report(
        first._tokens + second._tokens,
        first._correct_tokens + second._correct_tokens,
        first._unlabelled_tokens + second._unlabelled_tokens,
        spans,
    )


def span_table(by_type: dict[str, Counts]) -> list[str]:
    rows = [(name or _UNTYPED, counts) for name, counts in by_type.items()]
    rows.append(("all spans", Counts.sum_of(by_type.values())))
    width = max(len(name) for name, _ in rows)
    line = f"{{:<{width}}} {{:>10}} {{:>8}} {{:>8}} {{:>8}} {{:>10}} {{:>8}}".format
    return [line("type", "precision", "recall", "F1", "gold", "predicted", "correct")] + [
        line(name, f"{counts.precision:.2%}", f"{counts.recall:.2%}", f"{counts.f1:.2%}", *counts)
        for name, counts in rows
    ]


def _notes(spans: SpanCounts) -> list[str]:
    fate = "left out" if spans.mode == "strict" else "scored"
    notes = [
        f"mode: {spans.mode}; scheme: {spans.scheme}",
        f"ill-formed spans ({fate}): "
        f"{spans.ill_formed_gold} gold, {spans.ill_formed_predicted} predicted",
    ]
    if spans.odd_labels:
        listed = ", ".join(f"{label!r} ({n})" for label, n in spans.odd_labels.items())
        notes.append(f"labels that are not span tags, read as O: {listed}")
    return notes
