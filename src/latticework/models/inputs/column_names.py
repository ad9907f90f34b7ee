"""The names of a data frame's columns, by which a model on rows finds its features again."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from latticework.data.tables.roles import some_columns
from latticework.data.tables.schema import schema_of


def column_names(X: Any) -> list[str] | None:
    """Of a frame of pandas, Polars or the like. Numbers for names are as good as none."""
    names = list(getattr(X, "columns", ()))
    return list(map(str, names)) if names and all(isinstance(n, str) for n in names) else None


def names_array(names: Sequence[str] | None) -> Any:
    """As `feature_names_in_`, which a model without names lacks."""
    if names is None:
        raise AttributeError("feature_names_in_ needs a fit on a data frame with named columns")
    return np.array(names, object)


def by_name(X: Any, names: Sequence[str] | None) -> Any:
    """These columns of a frame, in this order. Without names on either side, X as it is."""
    given = column_names(X)
    if names is None or given is None or given == list(names):
        return X
    present = set(given)
    if absent := [name for name in names if name not in present]:
        raise ValueError(
            f"X lacks {some_columns(absent)} of the training data. Give it the same feature "
            "names, or give an array with the features in the same order"
        )
    return X[list(names)]


def as_in_training(estimator: Any, X: Any) -> Any:
    """X in the order of the frame, or of the file, that the estimator learned from."""
    names = getattr(estimator, "feature_names_in_", None)
    if column_names(X) is None:
        if names is not None:  # scikit-learn's words, which users know and filter
            message = f"X does not have valid feature names, but {type(estimator).__name__}"
            warnings.warn(f"{message} was fitted with feature names", stacklevel=4)
        return X
    if names is None and (schema := schema_of(estimator)) and schema.has_header:
        names = schema.feature_names
    return by_name(X, names)


def check_width(estimator: Any, X: Any) -> None:
    if X.shape[1] != (width := getattr(estimator, "n_features_in_", X.shape[1])):
        model = type(estimator).__name__
        raise ValueError(
            f"X has {X.shape[1]} features, but {model} is expecting {width} features as input"
        )
