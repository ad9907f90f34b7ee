"""The `cost` argument of the max-margin learners."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from latticework.arrays import Floats
from latticework.settings import check_number
from latticework.structures.labels import Label


def cost_matrix(cost: Any, classes: Sequence[Label]) -> Floats:
    """(labels, labels), indexed [true, predicted]. None makes every mistake free."""
    matrix = 1 - np.eye(len(classes))
    if cost is None:
        return 0 * matrix
    if isinstance(cost, Mapping):
        ids = {label: i for i, label in enumerate(classes)}
        for pair, value in cost.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise ValueError(f"a key of cost is a pair (true, predicted), not {pair!r}")
            if unknown := [label for label in pair if label not in ids]:
                raise ValueError(f"cost names a label that the data lacks: {unknown[0]!r}")
            matrix[ids[pair[0]], ids[pair[1]]] = check_number(f"cost[{pair!r}]", value)
    elif not (isinstance(cost, str) and cost == "hamming"):
        matrix[:] = _given_matrix(cost, len(classes))
    for i in np.flatnonzero(matrix.diagonal())[:1]:
        raise ValueError(f"the cost of predicting {classes[i]!r} correctly must be 0")
    return matrix


def _given_matrix(cost: Any, n_labels: int) -> Floats:
    expected = (
        'cost must be "hamming", a dict {(true, predicted): cost}, '
        f"or a {n_labels} by {n_labels} matrix over the sorted labels"
    )
    try:
        matrix = np.array(cost, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{expected}, not {cost!r:.60}") from None
    if matrix.shape != (n_labels, n_labels):
        raise ValueError(f"{expected}, not of shape {matrix.shape}")
    for i, j in np.argwhere(~(np.isfinite(matrix) & (matrix >= 0)))[:1]:
        check_number(f"cost[{i}, {j}]", float(matrix[i, j]))
    return matrix
