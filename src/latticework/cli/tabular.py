"""Files with a row of features for each example: classes, numbers and sets of labels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import Examples, Scores
from latticework.data.blocks import count
from latticework.data.formats import table_format_of
from latticework.data.schema import Request, Schema, Table, TableFormat, describe_table
from latticework.data.table import open_table, require_rows
from latticework.errors import InputError


class Tabular(ABC):
    _flags: Collection[str] = options.TABLE
    _subject: str
    _text_labels: bool | None = None

    def read(self, source: Source, start: Any = None) -> Examples:
        return self._examples(source, {} if start is None else self._remembered(start))

    def read_dev(self, path: str, source: Source, training: Examples) -> Examples:
        dev = Source(path, source.format, source.encoding, header=source.header)
        return self._examples(dev, training.metadata)

    def predict(self, model: Any, source: Source, with_confidences: bool) -> Iterator[str]:
        if with_confidences and not hasattr(model, "predict_proba"):
            raise ValueError("--confidence needs a classifier with the logistic loss")
        reader = self._open(source, self._remembered(model), has_labels=False)
        X = reader.read().X
        if not X.shape[0]:
            yield reader.annotate([], [] if with_confidences else None)
            return
        confidences = model.predict_proba(X).max(axis=1).tolist() if with_confidences else None
        yield reader.annotate(model.predict(X).tolist(), confidences)

    def evaluate(self, model: Any, source: Source) -> Scores:
        examples = self._examples(source, self._remembered(model))
        return self._scores(examples.y, model.predict(examples.X))

    @abstractmethod
    def _labels(self, table: Table) -> Collection[Any]: ...

    @abstractmethod
    def _scores(self, gold: Any, predicted: Any) -> Scores: ...

    def _remembered(self, model: Any) -> dict[str, Any]:
        """What is known of the training file. A model from Python knows little but its width."""
        if "table" in model.metadata_ or not hasattr(model, "n_features_in_"):
            return dict(model.metadata_)
        as_text = any(isinstance(label, str) for label in getattr(model, "classes_", ()))
        schema = Schema(model.n_features_in_, text_labels=as_text)
        return {"table": schema._asdict()}

    def _open(self, source: Source, metadata: dict[str, Any], has_labels: bool) -> TableFormat:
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
            self._text_labels,
        )
        return open_table(source.path, _format(source, metadata), source.encoding, request)

    def _examples(self, source: Source, metadata: dict[str, Any]) -> Examples:
        table = require_rows(self._open(source, metadata, has_labels=True).read(), source.path)
        size = describe_table(table)
        if len(table.label_names) == 1 and table._schema.has_header:
            size += f", target {table.label_names[0]!r}"
        remembered = {"format": _format(source, metadata), "table": table._schema._asdict()}
        return Examples(table.X, table.y, size, self._labels(table), remembered)


class Classification(Tabular):
    _subject = "a model that gives each row one class"

    def _labels(self, table: Table) -> Collection[Any]:
        return set(table.y.tolist())

    def _scores(self, gold: Any, predicted: Any) -> Scores:
        pairs = zip(gold.tolist(), predicted.tolist(), strict=True)
        right, n = sum(truth == guess for truth, guess in pairs), len(gold)
        figures = {"accuracy": right / n, "examples": n}
        return Scores(figures, f"accuracy: {right / n:.2%} ({right} of {n} rows)")


class Regression(Tabular):
    _subject = "a regressor"
    _text_labels = False

    def _labels(self, table: Table) -> Collection[Any]:
        return ()

    def _scores(self, gold: Any, predicted: Any) -> Scores:
        errors, variance = gold - predicted, float(gold.var())
        mse, mae = float((errors**2).mean()), float(abs(errors).mean())
        r2 = 1 - mse / variance if variance else None
        lines = [
            f"root mean squared error: {math.sqrt(mse):.6g}",
            f"mean absolute error: {mae:.6g}",
            f"R^2: {'undefined, since the target is constant' if r2 is None else f'{r2:.4f}'}",
            count(len(gold), "row"),
        ]
        figures = {"rmse": math.sqrt(mse), "mae": mae, "r2": r2, "examples": len(gold)}
        return Scores(figures, "\n".join(lines))


class MultiLabel(Tabular):
    _flags = (*options.TABLE, "labels")
    _subject = "a multi-label model"

    def _open(self, source: Source, metadata: dict[str, Any], has_labels: bool) -> TableFormat:
        if source.labels is None and not metadata.get("table", {}).get("multilabel"):
            problem = "its labels are not named. Give --labels, with a MULAN XML file or a number"
            raise InputError(problem, source.name)
        return super()._open(source, metadata, has_labels)

    def _labels(self, table: Table) -> Collection[Any]:
        return table.label_names

    def _scores(self, gold: Any, predicted: Any) -> Scores:
        from latticework.metrics.multilabel import multilabel_scores

        scores = multilabel_scores(gold, predicted)
        lines = [
            f"exactly right: {scores['accuracy']:.2%} of {count(scores['examples'], 'row')}",
            "mean over the rows: precision {precision:.2%}, recall {recall:.2%}, F1 {f1:.2%}",
            "Hamming loss: {hamming_loss:.2%}",
        ]
        return Scores(scores, "\n".join(lines).format(**scores))


def _format(source: Source, metadata: dict[str, Any]) -> str:
    usual = metadata.get("format", "svmlight" if source.labels is None else "arff")
    return table_format_of(source.path, source.format, usual)


def _names(text: str | None) -> list[str]:
    return [] if text is None else [name.strip() for name in text.split(",")]


def _label_names(text: str | None) -> str | int | list[str] | None:
    if text is None or text.lower().endswith(".xml") or ("," not in text and Path(text).is_file()):
        return text
    return int(text) if text.removeprefix("-").isdecimal() else _names(text)
