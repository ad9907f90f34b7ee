"""A user's rows and their labels, checked and handed to an encoder as sequences of one token."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import show
from latticework.models.inputs.array_checks import check_values
from latticework.structures.row_labels import naming_examples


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
    encoder, matrix = naming_examples(lambda: FeatureEncoder.fit([rows]))
    return encoder, _one_each(matrix)


def encode_rows(encoder: FeatureEncoder, X: Any) -> TokenMatrix:
    rows = as_rows(X, fitting=False)
    if encoder.kind == "dense" and hasattr(rows, "toarray"):
        rows = rows.toarray()
    elif encoder.kind == "sparse" and isinstance(rows, np.ndarray):
        rows = sparse.csr_array(rows)
    return _one_each(naming_examples(lambda: encoder.transform([rows])))


def _one_each(matrix: TokenMatrix) -> TokenMatrix:
    return matrix._replace(offsets=np.arange(len(matrix.indptr)))
