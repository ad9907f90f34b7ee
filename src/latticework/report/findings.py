"""What an evaluation shows beyond its scores: which labels are confused, and where.

Predictions arrive a piece at a time, and memory does not grow with their number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

import numpy as np

from latticework.metrics.report import Counts
from latticework.progress.terminal import text_table
from latticework.review.words import Context, Words

_MISTAKES = 20
_LONGEST_RUN = 12  # tokens
_NOTHING = "(nothing)"
_POINTS = 1500  # of a scatter plot
_PRINTED_LABELS, _CONFUSIONS = 50, 10


class Mistake(NamedTuple):
    """A wrong row, or a run of wrong tokens."""

    place: str
    gold: list[str]
    predicted: list[str]
    confidence: float | None = None
    context: Context | None = None


class Findings:
    """Watches the predictions of one evaluation.

    Attributes:
        unit: What was predicted: "tags", "arcs", "spans", "outputs", "classes", "label sets" or
            "numbers".
        points: A regression's (gold, predicted), for rows at even intervals.
    """

    def __init__(self, with_mistakes: bool = False) -> None:
        self.wants_confidences = self._with_mistakes = with_mistakes
        self.unit = ""
        self.points = np.zeros((0, 2))
        self._counts: Counter[tuple[Any, Any]] = Counter()  # of each (gold, predicted)
        self._own_counts: dict[str, Any] = {}  # by label, where `_counts` does not give them
        self._wrong_heads: Counter[str] = Counter()
        self._ranked: dict[Any, tuple[float, Mistake]] = {}
        self._least_rank = -np.inf
        self._examples: dict[tuple[str, str], Mistake] = {}
        self._rows, self._stride = 0, 1

    def tags(self, line: int, tokens: Any, gold: Any, predicted: Any, confidences: Any) -> None:
        self.unit = "tags"
        self._counts.update(zip(gold, predicted, strict=True))
        if not self._with_mistakes or gold == predicted:
            return
        for first, last in _wrong_runs(gold, predicted):
            labels = [list(map(_name, side[first:last])) for side in (gold, predicted)]
            confidence = None if confidences is None else min(confidences[first:last])
            context = Words(tokens).context(first, last)
            mistake = Mistake(f"line {line}", labels[0], labels[1], confidence, context)
            self._note(mistake, key=(context[1], *labels[0], *labels[1]))

    def arcs(self, line: int, tokens: Any, gold: Any, predicted: Any) -> None:
        self.unit = "arcs"
        for t, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
            if truth is None:
                continue
            pair = _name(truth[1]), _name(guess[1])
            self._counts[pair] += 1
            self._wrong_heads[pair[0]] += pair[0] == pair[1] and truth[0] != guess[0]
            if self._with_mistakes and pair[0] != pair[1] and pair not in self._examples:
                shown = [[Words(tokens).arc(arc)] for arc in (truth, guess)]
                context = Words(tokens).context(t, t + 1)
                self._examples[pair] = Mistake(f"line {line}", shown[0], shown[1], None, context)

    def spans(self, line: int, tokens: Any, gold: Any, predicted: Any) -> None:
        """A confusion is a span that was missed, and one of the same extent that was added."""
        self.unit, extents = "spans", defaultdict[Any, Any](lambda: ([], []))
        found = {(start, stop, _name(label)): p for (start, stop, label), p in predicted.items()}
        truth = dict.fromkeys((start, stop, _name(label)) for start, stop, label in gold)
        for span in truth | found:
            if span in truth and span in found:
                self._counts[span[2], span[2]] += 1
            else:
                extents[span[:2]][span in found].append(span[2])
        for extent, sides in extents.items():
            for missed, added in zip_longest(*sides, fillvalue=_NOTHING):
                self._counts[missed, added] += 1
                if self._with_mistakes:
                    context, p = Words(tokens).context(*extent), found.get((*extent, added))
                    mistake = Mistake(f"line {line}", [missed], [added], p, context)
                    self._note(mistake, key=(context[1], missed, added))

    def outputs(self, line: int, text: str, gold: Any, predicted: Any, confidence: float) -> None:
        """Symbols are paired along a shortest edit script."""
        from rapidfuzz.distance import Levenshtein

        self.unit, truth, guess = "outputs", list(map(str, gold)), list(map(str, predicted))
        for _, a, a_end, b, b_end in Levenshtein.opcodes(truth, guess).as_list():
            self._counts.update(zip_longest(truth[a:a_end], guess[b:b_end], fillvalue=_NOTHING))
        if self._with_mistakes and truth != guess:
            shown = [
                [side] if isinstance(side, str) else list(map(str, side))
                for side in (gold, predicted)
            ]
            self._note(
                Mistake(f"line {line}", shown[0], shown[1], confidence, ("", text, "")), text
            )

    def classes(self, gold: Any, predicted: Any, confidences: Any) -> None:
        self.unit, first = "classes", self._advance(len(gold))
        pairs = list(zip(gold.tolist(), predicted.tolist(), strict=True))
        self._counts.update(pairs)
        for i, (truth, guess) in enumerate(pairs if self._with_mistakes else ()):
            if truth != guess:
                confidence = None if confidences is None else float(confidences[i])
                mistake = Mistake(_row(first + i), [_name(truth)], [_name(guess)], confidence)
                self._note(mistake, key=first + i)

    def label_sets(self, gold: Any, predicted: Any, names: list[str]) -> None:
        """A confusion is a label that was missed in a row where another was wrongly added."""
        from latticework.metrics.multilabel import label_matrix

        truth, guess = label_matrix(gold, "gold"), label_matrix(predicted, "predicted")
        self.unit, first = "label sets", self._advance(len(truth))
        counts = np.stack([side.sum(axis=0) for side in (truth, guess, truth & guess)], axis=1)
        for name, row in zip(names, counts, strict=True):
            self._own_counts[name] = self._own_counts.get(name, 0) + row
            self._counts[name, name] += int(row[2])
        swaps = (truth & ~guess).T.astype(float) @ (guess & ~truth).astype(float)
        self._counts.update({(names[i], names[j]): int(swaps[i, j]) for i, j in np.argwhere(swaps)})
        for i, errors in self._worst((truth != guess).sum(axis=1)):
            sets = [[names[j] for j in np.flatnonzero(side[i])] for side in (truth, guess)]
            self._rank(first + i, errors, Mistake(_row(first + i), sets[0], sets[1]))

    def numbers(self, gold: Any, predicted: Any) -> None:
        self.unit, first = "numbers", self._advance(len(gold))
        for i, error in self._worst(abs(gold - predicted)):
            mistake = Mistake(_row(first + i), [f"{gold[i]:.6g}"], [f"{predicted[i]:.6g}"])
            self._rank(first + i, error, mistake)
        taken = slice(-first % self._stride, None, self._stride)
        self.points = np.r_[self.points, np.c_[gold[taken], predicted[taken]]]
        while len(self.points) > _POINTS:
            self.points, self._stride = self.points[::2], 2 * self._stride

    @property
    def noun(self) -> str:
        return {"arcs": "relation", "outputs": "symbol"}.get(self.unit, "label")

    @property
    def confusion_counts(self) -> Counter[tuple[str, str]]:
        """The count of each (gold, predicted)."""
        named: Counter[tuple[str, str]] = Counter()
        for (truth, guess), n in self._counts.items():
            if truth is not None:
                named[_name(truth), _name(guess)] += n
        return named

    @property
    def labels(self) -> dict[str, Counts]:
        """The commonest first. A relation is correct only with the right head."""
        found = {name: Counts(*row.tolist()) for name, row in self._own_counts.items()}
        if not found:
            counts, gold, predicted = self.confusion_counts, Counter[str](), Counter[str]()
            for (truth, guess), n in counts.items():
                gold[truth] += n
                predicted[guess] += n
            for name in gold | predicted:
                correct = counts[name, name] - self._wrong_heads[name]
                found[name] = Counts(gold[name], predicted[name], correct)
        return dict(sorted(found.items(), key=lambda item: (-item[1].gold, item[0])))

    @property
    def confusions(self) -> list[tuple[str, str, int]]:
        """(gold, predicted, count), the commonest first."""
        counts = self.confusion_counts.items()
        wrong = [(truth, guess, n) for (truth, guess), n in counts if truth != guess]
        return sorted(wrong, key=lambda item: (-item[2], item))

    @property
    def mistakes(self) -> list[Mistake]:
        """The most confident or largest. Without either measure, one of each common confusion."""
        if self._ranked:
            return [mistake for _, (_, mistake) in self._leaders()]
        pairs = [(truth, guess) for truth, guess, _ in self.confusions]
        examples = {id(m): m for pair in pairs if (m := self._examples.get(pair))}
        return list(examples.values())[:_MISTAKES]

    def as_dict(self) -> dict[str, Any]:
        if not (labels := self.labels):
            return {}
        keys, commonest = ("gold", "predicted", "count"), self.confusions[:_CONFUSIONS]
        return {
            "labels": {name: counts.as_dict() for name, counts in labels.items()},
            "confusions": [dict(zip(keys, row, strict=True)) for row in commonest],
        }

    def __str__(self) -> str:
        if not (labels := self.labels):
            return ""
        rows: list[Any] = [(self.noun, "precision", "recall", "F1", "gold", "predicted", "correct")]
        for name, c in list(labels.items())[:_PRINTED_LABELS]:
            rows.append((name, f"{c.precision:.2%}", f"{c.recall:.2%}", f"{c.f1:.2%}", *c))
        parts = [text_table(rows, "<>>>>>>")]
        if len(labels) > _PRINTED_LABELS:
            parts[0] += f"\nand {len(labels) - _PRINTED_LABELS} rarer, which --json lists"
        parts *= self.unit != "spans"  # whose scores come by type already
        if confusions := self.confusions[:_CONFUSIONS]:
            heads = ("missed", "added") if self.unit == "label sets" else ("gold", "predicted")
            table = text_table([(*heads, "count"), *confusions], "<<>")
            parts.append(f"commonest confusions\n{table}")
        return "\n\n".join(parts)

    def _advance(self, n_rows: int) -> int:
        self._rows += n_rows
        return self._rows - n_rows

    def _worst(self, errors: Any) -> list[tuple[int, float]]:
        order: Any = np.argsort(-errors, kind="stable")[:_MISTAKES] if self._with_mistakes else []
        return [(int(i), float(errors[i])) for i in order if errors[i]]

    def _note(self, mistake: Mistake, key: Any) -> None:
        if mistake.confidence is not None:
            self._rank(key, mistake.confidence, mistake)
            return
        for pair in zip(mistake.gold, mistake.predicted, strict=True):
            self._examples.setdefault(pair, mistake)

    def _rank(self, key: Any, rank: float, mistake: Mistake) -> None:
        """Of the mistakes with one key, such as a name that recurs, only the highest is kept."""
        if rank > self._ranked.get(key, (self._least_rank,))[0]:
            self._ranked[key] = rank, mistake
        if len(self._ranked) > 4 * _MISTAKES:
            self._ranked = dict(self._leaders())
            self._least_rank = min(rank for rank, _ in self._ranked.values())

    def _leaders(self) -> list[tuple[Any, tuple[float, Mistake]]]:
        return sorted(self._ranked.items(), key=lambda item: -item[1][0])[:_MISTAKES]


def _name(label: Any) -> str:
    """The label 3, the class 3.0 and the text "3" are one."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _row(index: int) -> str:
    return f"row {index + 1}"


def _wrong_runs(gold: Any, predicted: Any) -> Iterator[tuple[int, int]]:
    def is_wrong(t: int) -> bool:
        return gold[t] not in (None, predicted[t]) and _name(gold[t]) != _name(predicted[t])

    for wrong, run in groupby(range(len(gold)), is_wrong):
        if wrong:
            places = list(run)[:_LONGEST_RUN]
            yield places[0], places[-1] + 1
