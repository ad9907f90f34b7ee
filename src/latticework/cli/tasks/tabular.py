"""Files with a row of features for each example: classes, numbers and sets of labels."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Collection, Iterator
from itertools import chain
from operator import eq
from pathlib import Path
from typing import Any, Literal

import numpy as np

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import LabelledData, Scores, Task, Wanted, Watcher
from latticework.cli.tasks.scores import Figures, pooled
from latticework.data.formats import table_format_of
from latticework.data.io.text import count
from latticework.data.tables.reading import open_table, require_rows
from latticework.data.tables.schema import (
    Request,
    Schema,
    Table,
    TableReader,
    describe_table,
    joined_schema,
    schema_of,
)

CHUNK_ROWS = 4096


class Tabular(Task):
    _flags: Collection[str] = options.TABLE
    _subject: str
    _target: Literal["class", "number", "sets"]

    def read(self, source: Source, start: Any = None) -> LabelledData:
        return self._examples(source, {} if start is None else self._remembered(start))

    def read_dev(self, path: str, source: Source, training: LabelledData) -> LabelledData:
        return self._examples(source.like(path), training.metadata)

    def joined(self, metadata: list[dict[str, Any]]) -> dict[str, Any]:
        schema = joined_schema([Schema(**each["table"]) for each in metadata])
        return metadata[0] | {"table": schema._asdict()}

    def predict(self, model: Any, source: Source, wanted: Wanted) -> Iterator[str]:
        wanted.refuse_lists()
        if wanted.confidences and not hasattr(model, "predict_proba"):
            raise ValueError("--confidence needs a CRF, or a classifier with the logistic loss")
        reader = self._open(source, self._remembered(model), has_labels=False)
        for table in _parts(reader):
            confidences = _confidences(model, table.X).tolist() if wanted.confidences else None
            yield reader.annotate(model.predict(table.X).tolist(), confidences)
        yield reader.annotate([], [] if wanted.confidences else None)

    def evaluate(self, model: Any, source: Source, watcher: Watcher) -> Scores:
        reader = self._open(source, self._remembered(model), has_labels=True)
        first = require_rows(reader.read(CHUNK_ROWS), source.path)
        parts = chain([first], _parts(reader))
        return self._scores(self._measure(model, table, watcher) for table in parts)

    def _labels(self, table: Table) -> Collection[Any]:
        """The distinct ones, of which a regression has none."""
        return ()

    @abstractmethod
    def _measure(self, model: Any, table: Table, watcher: Watcher) -> Figures:
        """The figures of some rows."""

    @abstractmethod
    def _scores(self, parts: Iterator[Figures]) -> Scores: ...

    def _remembered(self, model: Any) -> dict[str, Any]:
        """What is known of the training data."""
        # The reader matches the names, and then hands over a plain matrix.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        if (schema := schema_of(model)) is None:
            return dict(model.metadata_)
        return {**model.metadata_, "table": schema._asdict()}

    def _open(self, source: Source, metadata: dict[str, Any], has_labels: bool) -> TableReader:
        source.allow_only(self._flags, self._subject)
        request = Request(
            source.label_column,
            _label_names(source.labels),
            has_labels,
            source.header,
            _names(source.categorical),
            _names(source.ignore),
            source.first_index,
            Schema(**metadata["table"]) if "table" in metadata else None,
            self._target,
            source.decimal,
            keep_text=not has_labels,
        )
        return open_table(source.path, _format(source, metadata), source.encoding, request)

    def _examples(self, source: Source, metadata: dict[str, Any]) -> LabelledData:
        table = require_rows(self._open(source, metadata, has_labels=True).read(), source.path)
        size = describe_table(table)
        if len(table.label_names) == 1 and table._schema.has_header:
            size += f", target {table.label_names[0]!r}"
        remembered = {"format": _format(source, metadata), "table": table._schema._asdict()}
        return LabelledData(table.X, table.y, size, self._labels(table), remembered, table.weights)


class Classification(Tabular):
    _subject = "a model that gives each row one class"
    _target = "class"

    def _labels(self, table: Table) -> Collection[Any]:
        return set(table.y.tolist())

    def _measure(self, model: Any, table: Table, watcher: Watcher) -> Figures:
        predicted = model.predict(table.X)
        is_rated = watcher.wants_confidences and hasattr(model, "predict_proba")
        watcher.classes(table.y, predicted, _confidences(model, table.X) if is_rated else None)
        return {"right": sum(map(eq, table.y.tolist(), predicted.tolist())), "examples": len(table)}

    def _scores(self, parts: Iterator[Figures]) -> Scores:
        right, n = pooled(parts).values()
        figures = {"accuracy": right / n, "examples": n}
        return Scores(figures, f"accuracy: {right / n:.2%} ({right} of {n} rows)")


class Regression(Tabular):
    _subject = "a regressor"
    _target = "number"

    def _measure(self, model: Any, table: Table, watcher: Watcher) -> Figures:
        watcher.numbers(table.y, predicted := model.predict(table.X))
        # Moments about a value of the data lose no digits to a large mean.
        self._origin: float = getattr(self, "_origin", float(table.y[0]))
        errors, gold = table.y - predicted, table.y - self._origin
        sums = {"squared": errors**2, "absolute": abs(errors), "first": gold, "second": gold**2}
        return {name: float(each.sum()) for name, each in sums.items()} | {"examples": len(table)}

    def _scores(self, parts: Iterator[Figures]) -> Scores:
        *sums, n = pooled(parts).values()
        mse, mae, first, second = (total / n for total in sums)
        variance = max(second - first**2, 0.0)
        r2 = 1 - mse / variance if variance else None
        lines = [
            f"root mean squared error: {math.sqrt(mse):.6g}",
            f"mean absolute error: {mae:.6g}",
            f"R^2: {'undefined, since the target is constant' if r2 is None else f'{r2:.4f}'}",
            count(n, "row"),
        ]
        figures = {"rmse": math.sqrt(mse), "mae": mae, "r2": r2, "examples": n}
        return Scores(figures, "\n".join(lines))


class MultiLabel(Tabular):
    _flags = (*options.TABLE, "labels")
    _subject = "a multi-label model"
    _target = "sets"

    def __init__(self, takes_one_label: bool = True) -> None:
        self._takes_one_label = takes_one_label

    def _labels(self, table: Table) -> Collection[Any]:
        if len(table.label_names) < 2 and not self._takes_one_label:
            raise ValueError("sets need two labels or more. Name a single one with --label-column")
        return table.label_names

    def _measure(self, model: Any, table: Table, watcher: Watcher) -> Figures:
        from latticework.metrics.multilabel import multilabel_scores

        scores = multilabel_scores(table.y, predicted := model.predict(table.X))
        watcher.label_sets(table.y, predicted, table.label_names)
        return scores

    def _scores(self, parts: Iterator[Figures]) -> Scores:
        means = "accuracy", "precision", "recall", "f1", "hamming_loss"
        scores = pooled(parts, **dict.fromkeys(means, "examples"))
        lines = [
            f"exactly right: {scores['accuracy']:.2%} of {count(scores['examples'], 'row')}",
            "mean over the rows: precision {precision:.2%}, recall {recall:.2%}, F1 {f1:.2%}",
            "Hamming loss: {hamming_loss:.2%}",
        ]
        return Scores(scores, "\n".join(lines).format(**scores))


def _parts(reader: TableReader) -> Iterator[Table]:
    while len(table := reader.read(CHUNK_ROWS)):
        yield table


def _confidences(model: Any, X: Any) -> Any:
    """The probability of each row's prediction."""
    if hasattr(model, "log_probability"):
        return np.exp(model.log_probability(X, model.predict(X)))
    return model.predict_proba(X).max(axis=1)


def _format(source: Source, metadata: dict[str, Any]) -> str:
    usual = metadata.get("format", "svmlight" if source.labels is None else "arff")
    return table_format_of(source.path, source.format, usual)


def _names(text: str | None) -> list[str]:
    return [] if text is None else [name.strip() for name in text.split(",")]


def _label_names(text: str | None) -> str | int | list[str] | None:
    if text is None or text.lower().endswith(".xml") or ("," not in text and Path(text).is_file()):
        return text
    return int(text) if text.removeprefix("-").isdecimal() else _names(text)
