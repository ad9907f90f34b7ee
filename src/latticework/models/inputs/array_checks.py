"""Checks of the arrays that a linear model is given, with errors that name the entry."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from latticework.arrays import Floats

_LARGEST = 1e100  # squares and their sums must not overflow


def check_values(name: str, array: Any) -> None:
    """Refuse the first number that is not finite, or whose square might not be."""
    is_sparse = bool(sparse.issparse(array))
    values = array.data if is_sparse else array
    flat, limit = values.ravel("K"), min(_LARGEST, float(np.finfo(values.dtype).max))
    with np.errstate(all="ignore"):
        if flat @ flat <= limit or -limit <= flat.min() <= flat.max() <= limit:
            return
    place = tuple(np.argwhere(~(np.abs(values) <= limit))[0])
    value = float(values[place])
    if is_sparse:
        place = np.searchsorted(array.indptr, place[0], "right") - 1, array.indices[place[0]]
    where = f"{name}[{', '.join(map(str, place))}]"
    if np.isfinite(value):
        raise ValueError(f"{where} is {value:g}, which would overflow; scale {name} down")
    raise ValueError(f"{where} is {'NaN' if np.isnan(value) else value}; it must be finite")


def checked_labels(y: Any, n: int, name: str) -> Any:
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = column_or_1d(y, warn=True)
    if len(y) != n:
        raise ValueError(f"X has {n} rows, but {name} has {len(y)}")
    if y.dtype.kind == "f":
        check_values(name, y)
    return y


def example_weights(given: Any, n: int) -> Floats:
    if given is None:
        return np.ones(n)
    weights: Floats = np.array(given, np.float64)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight needs shape ({n},), not {weights.shape}")
    check_values("sample_weight", weights)
    if weights.min() < 0:
        raise ValueError(f"sample_weight[{weights.argmin()}] is negative: {weights.min():g}")
    if not weights.any():
        raise ValueError("there is nothing to learn from: every sample_weight is zero")
    return weights
