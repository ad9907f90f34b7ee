"""The cells of a CSV or ARFF file as numbers, and the table that they make."""

import math
import warnings
from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress
from operator import call
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework.arrays import Ints, offsets_from_lengths
from latticework.data.io.text import count
from latticework.data.tables.labelling import single_labels, truth_values, warn_of_variants
from latticework.data.tables.roles import Roles
from latticework.data.tables.schema import MISSING, NOT_AVAILABLE, Request, Schema, Table
from latticework.errors import InputError


class CellError(ValueError):
    """What is wrong with a cell, and the remedy, to follow its text in a message."""


class Codes(dict[str, int]):
    """Numbers each text in the order in which it first comes."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))


class CellParser(NamedTuple):
    """How to read a cell. With `codes` it becomes the number of its text."""

    convert: Callable[[str], float]
    codes: dict[str, int] | None = None
    may_be_missing: bool = False  # whether ? is allowed

    @classmethod
    def coded(cls, codes: dict[str, int]) -> "CellParser":
        return cls(codes.__getitem__, codes)


SKIPPED = CellParser(bool)


class Grid:
    """Collects the rows of a file. Either all of them are dense, or all are sparse."""

    def __init__(
        self, name: str, roles: Roles, columns: Sequence[CellParser], categorical: Collection[str]
    ) -> None:
        self._name, self._roles, self._columns = name, roles, columns
        self._categorical = categorical
        self._converters = [column.convert for column in columns]
        self._position = {column: j for j, column in enumerate(roles.columns)}
        self._with_unseen: set[str] = set()
        self.clear()

    def clear(self) -> None:
        self._values, self._indices, self._lengths = array("d"), array("i"), array("q")
        self.lines: list[int] = []  # of each row
        self._kept: Any = None

    def add(self, line: int, cells: Sequence[str], indices: Sequence[int] | None = None) -> None:
        converters: Iterable[Callable[[str], float]] = self._converters
        if indices is not None:
            converters = map(self._converters.__getitem__, indices)
            self._indices.extend(indices)
            self._lengths.append(len(indices))
        elif len(cells) != len(self._columns):
            raise InputError(
                f"the row has {count(len(cells), 'value')}, but there are {len(self._columns)} "
                "columns. Give each column one value, in quotes if it holds the separator",
                self._name,
                line,
            )
        try:
            numbers = list(map(call, converters, cells))
        except (ValueError, KeyError):
            numbers = [math.nan]
        if not math.isfinite(sum(numbers)):
            places = zip(indices or range(len(cells)), cells, strict=True)
            numbers = [self._number(j, cell, line) for j, cell in places]
        self._values.fromlist(numbers)
        self.lines.append(line)

    def keep_labelled(self) -> Any:
        """Leave out the rows whose class is missing, unless all are. Returns which rows stay."""
        outputs = self._roles.outputs
        if self._roles.multilabel or not outputs or outputs[0] not in self._position:
            return slice(None)
        texts, codes = self._coded(self._cells(), outputs[0])
        kept = np.not_equal(texts, "?")[codes]
        if kept.all() or not kept.any():
            return slice(None)
        where, n = f"{self._name}, line {self.lines[kept.argmin()]}", int((~kept).sum())
        warnings.warn(f"{where}: left out {count(n, 'row')} whose label is ?", stacklevel=5)
        self._kept, self.lines = kept, list(compress(self.lines, kept))
        return kept

    def table(self, request: Request) -> Table:
        roles, like, cells = self._roles, request.like, self._cells()
        categories, means = self._categories(like), self._fill_in_means(cells, like)
        X = self._features(cells, categories)
        if like is not None and X.shape[1] != like.n_features:
            problem = f"it has {count(X.shape[1], 'feature')}, but the model has {like.n_features}"
            raise InputError(f"{problem}. Give the columns of the training data", self._name)
        y, as_text = self._labels(cells, request)
        schema = Schema(X.shape[1], categories=categories, text_labels=as_text, **roles._asdict())
        return Table(X, y, _schema=schema._replace(means=means))

    def _number(self, j: int, cell: str, line: int) -> float:
        """NaN for a missing value."""
        try:
            if math.isfinite(number := self._converters[j](cell)):
                return number
            fault = "which is not finite. Correct it"
        except KeyError:
            fault = "which is not among its declared values. Correct it"
        except CellError as error:
            fault = str(error)
        except ValueError:
            fault = (
                "which is not a plain number such as 1234.5. "
                "Correct it, or name the column in --categorical or --ignore"
            )
        if cell == "?" and self._columns[j].may_be_missing:
            return math.nan
        if cell.strip().lower() in NOT_AVAILABLE:
            fault = "a missing value. Fill it in, delete the row, or name the column in --ignore"
        problem = f"the column {self._roles.columns[j]!r} has {cell!r:.40}, {fault}"
        raise InputError(problem, self._name, line)

    def _cells(self) -> Any:
        cells: Any = np.asarray(self._values)
        if self._lengths:
            offsets = offsets_from_lengths(np.asarray(self._lengths))
            shape = len(self._lengths), len(self._columns)
            cells = sparse.csr_matrix((cells, np.asarray(self._indices), offsets), shape).tocsc()
        else:
            cells = cells.reshape(-1, len(self._columns))
        return cells if self._kept is None else cells[self._kept]

    def _fill_in_means(self, cells: Any, like: Schema | None) -> dict[str, float] | None:
        """Each missing number becomes its column's mean in training. Returns those means."""
        columns = self._columns
        places = [j for j, each in enumerate(columns) if each.may_be_missing and each.codes is None]
        means = None if like is None else like.means
        if not places:
            return means
        rows, holes = (cells != cells).nonzero()  # NaN, in either storage
        rows, holes = (each[np.isin(holes, places)] for each in (rows, holes))
        if like is None:
            cells[rows, holes] = 0.0
            counts = len(self.lines) - np.bincount(holes, minlength=len(columns))
            found = np.ravel(cells.sum(axis=0)) / np.maximum(counts, 1)
            means = {self._roles.columns[j]: float(found[j]) for j in places}
        if means and len(holes):
            cells[rows, holes] = [means[self._roles.columns[j]] for j in holes]
        return means

    def _coded(self, cells: Any, column: str) -> tuple[list[str], Ints]:
        """A column's texts, and for each row the number of its text."""
        j = self._position[column]
        values = cells[:, j] if isinstance(cells, np.ndarray) else cells[:, j].toarray().ravel()
        if (codes := self._columns[j].codes) is not None:
            texts = [text.strip() for text in codes]
            return [*texts, "?"], np.nan_to_num(values, nan=len(texts)).astype(np.int64)
        numbers, inverse = np.unique(values, return_inverse=True)
        return [repr(number).removesuffix(".0") for number in numbers.tolist()], inverse

    def _categories(self, like: Schema | None) -> dict[str, list[str]]:
        coded = {
            column: sorted({text.strip() for text in codes})
            for column in self._roles.inputs
            if (codes := self._columns[self._position[column]].codes) is not None
        }
        if like is None:
            for column, values in coded.items():
                warn_of_variants(values, f"{self._name}: in the column {column!r},")
            return coded
        for column in sorted(coded.keys() - (like.categories or {})):
            problem = f"the column {column!r} holds categories, but the model needs numbers there"
            raise InputError(problem, self._name)
        return like.categories or {}

    def _features(self, cells: Any, categories: dict[str, list[str]]) -> Any:
        inputs = self._roles.inputs
        numeric = [self._position[column] for column in inputs if column not in categories]
        if not (categories or sparse.issparse(cells)):
            return cells.take(numeric, axis=1)
        blocks = [self._one_hot(cells, column, categories[column]) for column in categories]
        X = sparse.hstack([sparse.csr_matrix(cells[:, numeric]), *blocks], "csr")
        # Put the features back in the order of their columns.
        rank = {column: i for i, column in enumerate(inputs)}
        ranks = [rank[column] for column in inputs if column not in categories]
        ranks += [rank[column] for column, values in categories.items() for _ in values]
        X = X[:, np.argsort(ranks, kind="stable")]
        X.eliminate_zeros()
        return X.sorted_indices()

    def _one_hot(self, cells: Any, column: str, values: list[str]) -> Any:
        texts, codes = self._coded(cells, column)
        feature_of = {value: k for k, value in enumerate(values)}
        features = np.array([feature_of.get(text, -1) for text in texts], np.int64)[codes]
        known = features >= 0
        unseen = ~known & np.not_equal(texts, "?")[codes]
        if unseen.any() and column not in self._with_unseen:
            self._with_unseen.add(column)
            row = int(unseen.argmax())
            warnings.warn(
                f"{self._name}, line {self.lines[row]}: the training file had no "
                f"{texts[codes[row]]!r:.40} in the column {column!r}. Such values are left out",
                stacklevel=7,
            )
        parts = np.ones(known.sum()), features[known], offsets_from_lengths(known.astype(np.int64))
        return sparse.csr_matrix(parts, (len(codes), len(values)))

    def _labels(self, cells: Any, request: Request) -> tuple[Any, bool | None]:
        outputs = self._roles.outputs
        are_present = bool(outputs) and all(column in self._position for column in outputs)
        if request.has_labels is False or not are_present:
            return None, None
        coded = [self._coded(cells, column) for column in outputs]
        if not self._roles.multilabel:
            is_text = outputs[0] in self._categorical
            return single_labels(*coded[0], request, self._name, self.lines, is_text)
        given = (texts[code] for texts, codes in coded for code in np.unique(codes))
        if not request.has_labels and MISSING.issuperset(given):
            return None, None
        y = np.column_stack([truth_values(texts)[codes] for texts, codes in coded])
        for row, k in np.argwhere(y < 0)[:1]:
            texts, codes = coded[k]
            problem = f"the label {outputs[k]!r} is {texts[codes[row]]!r:.40}. Write 0 or 1"
            raise InputError(problem, self._name, self.lines[row])
        return y.astype(np.int64), None
