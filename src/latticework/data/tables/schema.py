"""What every table format has in common: a request to read, and the table that results."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, NamedTuple

from latticework.data.io.output import StrPath
from latticework.data.io.text import count, source_name
from latticework.data.tables.transcript import Transcript

MISSING = frozenset(("", "?"))
NOT_AVAILABLE = MISSING | {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}  # among numbers

_PADDED = re.compile(r"0\d")  # A code such as 007, which a number would not keep.


class Schema(NamedTuple):
    """How a file became a matrix, so that another file can be read alike. It is valid JSON."""

    n_features: int
    first_index: int | None = None  # svmlight's number for the first feature
    columns: Sequence[str] | None = None  # all of the file's, in order
    has_header: bool = False  # without one, a column's name is its number
    inputs: Sequence[str] = ()
    categories: dict[str, list[str]] | None = None  # inputs that have a feature for each value
    outputs: Sequence[str] = ()
    multilabel: bool = False
    text_labels: bool | None = None
    means: dict[str, float] | None = None  # which stand in for ARFF's missing numbers
    decimal: str | None = None  # the mark of a CSV file whose separator leaves it open

    @property
    def feature_names(self) -> list[str] | None:
        if self.columns is None:
            return None
        categories = self.categories or {}
        return [
            name if value is None else f"{name}={value}"
            for name in self.inputs
            for value in categories.get(name, [None])
        ]


class Request(NamedTuple):
    """The options for reading a table. None takes one from `like`, or else guesses it."""

    label_column: int | str | None = None
    labels: StrPath | int | Sequence[str] | None = None
    has_labels: bool | None = None
    header: bool | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    first_index: int | None = None
    like: Schema | None = None
    target: Literal["class", "number", "sets"] | None = None  # what the learner predicts
    decimal: str | None = None
    keep_text: bool = False  # for `annotate`


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Examples and their labels, as `fit` takes them.

    Attributes:
        X: A row for each example: a float64 array, or a CSR matrix if the file is sparse.
        y: A label for each row, a 0/1 matrix for a multi-label file, or None without labels.
        weights: A `sample_weight` for each row, if the file gives any.
    """

    X: Any
    y: Any
    weights: Any = None
    _schema: Schema = field(kw_only=True)

    @property
    def feature_names(self) -> list[str] | None:
        """A name for each column of X, such as "age" or "colour=red". None for svmlight."""
        return self._schema.feature_names

    @property
    def label_names(self) -> list[str]:
        """The columns of the file that hold y. In svmlight, the labels of its sets, if any."""
        return list(self._schema.outputs)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def __repr__(self) -> str:
        return f"<Table of {describe_table(self)}>"


class TableReader(ABC):
    """Reads one file as tables, and writes it again with predictions. A subclass is a format."""

    def __init__(self, path: StrPath, encoding: str, request: Request) -> None:
        self._name, self._request = source_name(path), request
        self._text = Transcript(path, encoding, request.keep_text)

    @abstractmethod
    def read(self, n_rows: int | None = None) -> Table:
        """The next rows, by default all. Parts need a request with `like`, so that they agree."""

    @abstractmethod
    def annotate(self, predicted: list[Any], confidences: list[float] | None = None) -> str:
        """The text that the last `read` covered, with a prediction for each row."""

    @staticmethod
    def declares_label_sets(lines: Iterable[str]) -> bool:
        """Whether a file's own text shows that a row has several labels."""
        return False


def schema_of(model: Any) -> Schema | None:
    """What a model knows of its training table. One fitted in Python knows only its features."""
    if "table" in (metadata := getattr(model, "metadata_", {})):
        return Schema(**metadata["table"])
    if not hasattr(model, "n_features_in_"):
        return None
    as_text = any(isinstance(label, str) for label in getattr(model, "classes_", ()))
    names = list(getattr(model, "feature_names_in_", ()))
    return Schema(model.n_features_in_, has_header=bool(names), inputs=names, text_labels=as_text)


def joined_schema(schemas: Sequence[Schema]) -> Schema:
    """One that reads several files alike, though each lacks some features or categories."""
    first = schemas[0]._replace(text_labels=any(schema.text_labels for schema in schemas))
    forms = [
        (schema.columns is None, {*schema.inputs}, {*(schema.categories or ())})
        for schema in schemas
    ]
    for i in [i for i, form in enumerate(forms) if form != forms[0]][:1]:
        raise ValueError(
            f"file {i + 1} differs from the first in its columns, or in which hold categories. "
            "Give all files the same columns"
        )
    if first.columns is None:
        start = min(schema.first_index or 0 for schema in schemas)
        stop = max((schema.first_index or 0) + schema.n_features for schema in schemas)
        return first._replace(n_features=stop - start, first_index=start)
    categories = {
        name: sorted({value for schema in schemas for value in (schema.categories or {})[name]})
        for name in first.categories or {}
    }
    n_features = len(first.inputs) + sum(len(values) - 1 for values in categories.values())
    known = [schema.means for schema in schemas if schema.means]
    means = {name: sum(each[name] for each in known) / len(known) for name in chain(*known[:1])}
    return first._replace(n_features=n_features, categories=categories, means=means or None)


def describe_table(table: Table) -> str:
    return f"{count(len(table), 'row')}, {count(table.X.shape[1], 'feature')}"


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def are_text(labels: Sequence[str]) -> bool:
    """Whether labels are names, and not numbers of which +1, 1 and 1.0 are the same."""
    return not all(is_number(label) and not _PADDED.match(label) for label in labels)
