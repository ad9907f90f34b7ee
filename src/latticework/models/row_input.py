"""A user's rows and their labels, checked and handed to an encoder as sequences of one token."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import show
from latticework.models.array_checks import check_values
from latticework.structures.labels import checked_labels

T = TypeVar("T")


def as_rows(X: Any, fitting: bool) -> Any:
    """A matrix of finite numbers, or a list with a dict or a list of strings for each example."""
    if not _is_matrix(X):
        X = list(X) if np.iterable(X) and not isinstance(X, Mapping) else [X]
        first: Any = next((row for row in X if not (isinstance(row, list) and not row)), [])
        if isinstance(first, Mapping) or (type(first) is list and str in map(type, first or [""])):
            return X
        if isinstance(first, str) or not np.iterable(first):
            raise ValueError(
                "X must be a 2-D array or a sparse matrix with a row per example, or a list with a "
                f"dict or a list of strings for each, but its first example is {show(first)}"
            )
    options = {"ensure_all_finite": False, "ensure_min_samples": int(fitting), "input_name": "X"}
    matrix = check_array(X, "csr", dtype=[np.float64, np.float32], **options)
    check_values("X", matrix)
    return matrix


def _is_matrix(X: Any) -> bool:
    """A flat array or a Series is none, if it holds a dict for each example."""
    if not hasattr(X, "__array__"):
        return bool(sparse.issparse(X))
    return getattr(X, "ndim", 2) != 1 or np.asarray(X).dtype != object


def fit_encoder(X: Any) -> tuple[FeatureEncoder, TokenMatrix]:
    rows = as_rows(X, fitting=True)
    encoder, matrix = _naming_examples(lambda: FeatureEncoder.fit([rows]))
    return encoder, _one_each(matrix)


def encode_rows(encoder: FeatureEncoder, X: Any) -> TokenMatrix:
    rows = as_rows(X, fitting=False)
    if encoder.kind == "dense" and hasattr(rows, "toarray"):
        rows = rows.toarray()
    elif encoder.kind == "sparse" and isinstance(rows, np.ndarray):
        rows = sparse.csr_array(rows)
    return _one_each(_naming_examples(lambda: encoder.transform([rows])))


def is_one_column(y: Any) -> bool:
    """Whether y has one label for each example, and not a set of them."""
    if sparse.issparse(y):
        return False
    values = np.asarray(y) if hasattr(y, "__array__") else np.array(y, object)
    is_nested = values.dtype == object and any(
        isinstance(v, list | set | tuple) for v in values.flat
    )
    return values.shape[1:] in ((), (1,)) and not is_nested


def row_labels(y: Any, n_examples: int) -> list[Any]:
    if y is None:
        raise ValueError("a fit or a score requires y to be passed, but the target y is None")
    values = np.asarray(y) if hasattr(y, "__array__") else np.zeros(0)
    if values.shape[1:] == (1,):
        values = column_or_1d(values, warn=True)
    y = values if hasattr(y, "__array__") else y
    if isinstance(y, str) or getattr(y, "ndim", 1) != 1 or not np.iterable(y):
        raise ValueError(f"y must hold one label for each example, but it is {show(y)}")
    # The readers of svmlight files give classes as floats.
    labels = [_whole(label) if isinstance(label, float | np.floating) else label for label in y]
    check_length(len(labels), n_examples)
    return _naming_examples(lambda: checked_labels([labels], np.array([0, n_examples]), "y"))


def _whole(label: Any) -> int:
    if np.isnan(label):
        raise ValueError("y contains NaN. Leave out the rows that have no label")
    if not float(label).is_integer():
        problem = f"y holds continuous values such as {label}. Give classes as strings or integers"
        raise ValueError(f"Unknown label type: {problem}")
    return int(label)


def check_length(n_labels: int, n_examples: int) -> None:
    if n_labels != n_examples:
        raise ValueError(f"X has {n_examples} examples, but y has {n_labels}")


def _one_each(matrix: TokenMatrix) -> TokenMatrix:
    return matrix._replace(offsets=np.arange(len(matrix.indptr)))


def _naming_examples(read: Callable[[], T]) -> T:
    try:
        return read()
    except ValueError as error:
        raise ValueError(str(error).replace("sequence 0, token", "example")) from None
