"""The labels of a table's rows, checked as scikit-learn would check them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from latticework.features.sequences import show
from latticework.structures.labels import checked_labels

T = TypeVar("T")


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
    return naming_examples(lambda: checked_labels([labels], np.array([0, n_examples]), "y"))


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


def naming_examples(read: Callable[[], T]) -> T:
    """Rows are read as the tokens of one sequence, but messages should call them examples."""
    try:
        return read()
    except ValueError as error:
        raise ValueError(str(error).replace("sequence 0, token", "example")) from None
