"""The svmlight and LIBSVM format: a label or a set such as 0,2, and then index:value pairs."""

import re
import warnings
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from latticework.arrays import Ints, offsets_from_lengths
from latticework.data.io.output import StrPath
from latticework.data.io.text import BLANKS, check_writable_labels, split_ending
from latticework.data.tables.labelling import label_sets, single_labels
from latticework.data.tables.roles import FOR_SETS
from latticework.data.tables.schema import Request, Schema, Table, TableReader
from latticework.errors import InputError

MAX_INDEX = 2**28  # One vector of weights this long takes 2 GB.

_PAIR = np.dtype([("index", np.int64), ("value", np.float64)])
_FOR_CSV = "For comma-separated values give --format csv"
_SET = re.compile(r"\s*[^\s:#,]*,[^\s:#]*\s[^:#]*:")
_PAIRS_AT_ONCE = 1 << 16
_LABEL = re.compile(r"\s*(?:[^\s:#]+(?:\s+|(?=#)|$))?")


class Svmlight(TableReader):
    def __init__(self, path: StrPath, encoding: str, request: Request) -> None:
        super().__init__(path, encoding, request)
        if request.first_index not in (None, 0, 1):
            raise ValueError(f"the first index is 0 or 1, not {request.first_index!r}")
        if (like := request.like) and like.columns and (like.categories or like.multilabel):
            problem = "svmlight cannot hold the training file's columns. Give CSV or ARFF"
            raise InputError(problem, self._name)
        self._label_names = self._known_labels()
        self._lines: list[int] = []  # of each row
        self._first_index, self._has_warned = request.first_index, False

    def read(self, n_rows: int | None = None) -> Table:
        labels, offsets, pairs = self._parse(n_rows)
        indices, values = pairs["index"], np.ascontiguousarray(pairs["value"])
        self._refuse(~np.isfinite(values), offsets, "a value is not finite. Correct it")
        problem = f"an index is not from 0 to {MAX_INDEX:,}. Number the features consecutively"
        self._refuse((indices < 0) | (indices > MAX_INDEX), offsets, problem)
        first, width = self._columns(indices)
        stop = max(int(indices.max(initial=0)) + 1, first + width)
        X = sparse.csr_matrix((values, indices, offsets), shape=(len(labels), stop))
        X.sort_indices()
        if not X.has_canonical_format:
            repeats = np.diff(X.indices, prepend=-1) == 0
            repeats[offsets[offsets < X.nnz]] = False
            problem = f"the index {X.indices[repeats.argmax()]} occurs twice. Give it one value"
            self._refuse(repeats, offsets, problem)
        X.eliminate_zeros()
        self._warn_of_unseen(X, first, width)
        y, schema = self._labels(labels, Schema(width, first), len(values) > 0)
        return Table(X[:, first : first + width], y, _schema=schema)

    def annotate(self, predicted: list[Any], confidences: list[float] | None = None) -> str:
        """Put the prediction in place of the label. A confidence is a comment after the row."""
        if (names := self._label_names) is not None:
            predicted = [",".join(compress(names, row)) for row in predicted]
        else:
            check_writable_labels(predicted, f"{BLANKS}:#,", "svmlight")
        text = self._text.kept
        for row, (line, label) in enumerate(zip(self._lines, predicted, strict=True)):
            content, ending = split_ending(text[line])
            parts = [str(label), _LABEL.sub("", content, count=1)]
            if confidences is not None:
                parts.append(f"# confidence={confidences[row]:.4f}")
            text[line] = " ".join(filter(None, parts)) + ending
        return self._text.take(max(self._lines, default=None))

    @staticmethod
    def declares_label_sets(lines: Iterable[str]) -> bool:
        return any(map(_SET.match, lines))

    def _known_labels(self) -> list[str] | None:
        """The labels that sets are made of, unless this file is to tell."""
        given, like = self._request.labels, self._request.like
        known = list(like.outputs) if like and like.multilabel else None
        if given is None and not (like and not known and self._request.target == "sets"):
            return known
        if not isinstance(given, list | tuple):
            problem = "its labels are not named. Give --labels their names in order, such as 0,1,2"
            raise InputError(problem, self._name)
        if known not in (None, names := list(map(str, given))):
            problem = "the labels are not the training file's. Leave --labels out"
            raise InputError(problem, self._name)
        return names

    def _labels(self, labels: list[str], schema: Schema, has_pairs: bool) -> tuple[Any, Schema]:
        request, names = self._request, self._label_names
        several = [row for row, label in enumerate(labels) if "," in label]
        are_sets = names is not None or request.target == "sets"
        if several and not are_sets:
            is_open = request.has_labels is False or (request.like, request.target) == (None, None)
            if not (has_pairs and is_open):
                remedy = FOR_SETS if has_pairs else _FOR_CSV
                problem = f"{labels[several[0]]!r:.40} is not one label. {remedy}"
                raise InputError(problem, self._name, self._lines[several[0]])
            are_sets = request.has_labels is not False
        if are_sets:
            y, names = label_sets(labels, names, self._name, self._lines)
            is_given = request.has_labels or (request.has_labels is None and any(labels))
            return y if is_given else None, schema._replace(outputs=names, multilabel=True)
        texts = {text: code for code, text in enumerate(dict.fromkeys(labels))}
        codes = np.array([texts[label] for label in labels], np.int64)
        y, as_text = single_labels(list(texts), codes, request, self._name, self._lines)
        return y, schema._replace(text_labels=as_text)

    def _parse(self, n_rows: int | None) -> tuple[list[str], Ints, Any]:
        self._lines = []
        labels, lengths, parsed = [], [], [np.empty(0, _PAIR)]
        pending: list[str] = []
        for number, line in self._text:
            if fields := line.partition("#")[0].split():
                labels.append(self._take_label(fields, number))
                lengths.append(len(fields))
                self._lines.append(number)
                pending += fields
            if len(pending) >= _PAIRS_AT_ONCE:
                parsed.append(self._pairs(pending, lengths))
                pending = []
            if len(labels) == n_rows:
                break
        if pending:
            parsed.append(self._pairs(pending, lengths))
        return labels, offsets_from_lengths(np.array(lengths, np.int64)), np.concatenate(parsed)

    def _take_label(self, fields: list[str], number: int) -> str:
        """Remove the label and the query's number from the fields."""
        label = "" if ":" in fields[0] else fields.pop(0)
        if ";" in label:
            raise InputError(f"{label!r:.40} is not one label. {_FOR_CSV}", self._name, number)
        if fields and fields[0].startswith("qid:"):
            del fields[0]
        return label

    def _pairs(self, fields: list[str], lengths: list[int]) -> Any:
        """Parse the last of the fields that `lengths` counts."""
        try:
            return _load(fields)
        except ValueError:
            position = next(i for i, field in enumerate(fields) if not _is_pair(field))
        row = np.searchsorted(np.cumsum(lengths), sum(lengths) - len(fields) + position, "right")
        problem = (
            f"{fields[position]!r:.40} is not a pair such as 7:0.5. "
            "Correct it, or give --format if the file is not svmlight"
        )
        raise InputError(problem, self._name, self._lines[row])

    def _columns(self, indices: Ints) -> tuple[int, int]:
        """The index of the first feature, and the number of features."""
        like, first = self._request.like, self._first_index
        top = int(indices.max(initial=0))
        if first is None and like is not None:
            first = like.first_index
        if first is None:
            first = int(indices.min(initial=1) > 0)
            if like is not None and first and len(indices) and top < like.n_features:
                warnings.warn(
                    f"{self._name}: the first feature is taken to have the index 1. "
                    "Give --first-index 0 or 1 to be sure",
                    stacklevel=4,
                )
        self._first_index = first
        return first, (top + 1 - first if like is None else like.n_features)

    def _warn_of_unseen(self, X: Any, first: int, width: int) -> None:
        unseen = np.flatnonzero((X.indices < first) | (X.indices >= first + width))
        if len(unseen) and not self._has_warned:
            self._has_warned = True
            line = self._lines[np.searchsorted(X.indptr, unseen[0], "right") - 1]
            remedy = " If this file counts from 0, give --first-index 0"
            remedy = remedy if X.indices.min() < first else ""
            warnings.warn(
                f"{self._name}, line {line}: the index {X.indices[unseen[0]]} is outside the "
                f"features, {first} to {first + width - 1}. Such values are left out.{remedy}",
                stacklevel=4,
            )

    def _refuse(self, faulty: Any, offsets: Ints, problem: str) -> None:
        if faulty.any():
            row = np.searchsorted(offsets, faulty.argmax(), "right") - 1
            raise InputError(problem, self._name, self._lines[row])


def _load(fields: list[str]) -> Any:
    # Before 2.3, NumPy would cut the index 1.5 to 1, with only this warning.
    with warnings.catch_warnings(action="error", category=DeprecationWarning):
        return np.loadtxt(fields, _PAIR, delimiter=":", comments=None, ndmin=1)


def _is_pair(field: str) -> bool:
    try:
        _load([field])
    except ValueError:
        return False
    return True
