"""Sets of labels: X is a matrix, and y a 0/1 matrix, each with a row for an example."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.metrics.multilabel import label_matrix, multilabel_scores
from latticework.models.inputs.column_names import by_name, column_names
from latticework.nn.energy.decision import ThresholdRule, best_rule
from latticework.nn.energy.network import Energy
from latticework.nn.energy.outputs import Outputs
from latticework.nn.energy.row_layer import checked_rows
from latticework.optim.driver import Record

_ROWS_AT_ONCE = 1024
_VALUES_AT_ONCE = 1 << 18  # of inputs with further axes, such as images


class LabelSets(Outputs):
    """For a user's feature network, an input may have further axes, and the spec has its shape."""

    def read_training(self, X: Any, y: Any) -> tuple[Any, Bools]:
        rows, labels = _examples(X, y, "")
        self.spec |= {"names": column_names(X), "n_features": rows.shape[1]}
        self.spec |= {"shape": list(rows.shape[1:]), "n_labels": labels.shape[1]}
        return rows, labels

    def read_dev(self, X: Any, y: Any) -> tuple[Any, Bools]:
        rows, labels = _examples(by_name(X, self.spec["names"]), y, "dev's ")
        found = _count(rows.shape[1:]), labels.shape[1]
        if found != (wanted := (self._n_features, self.spec["n_labels"])):
            raise ValueError(
                f"dev has {found[0]} features and {found[1]} labels, "
                f"but the training data has {wanted[0]} and {wanted[1]}"
            )
        return rows, labels

    def read_inputs(self, X: Any) -> Any:
        rows = checked_rows(X, "X")
        if (found := _count(rows.shape[1:])) != self._n_features:
            raise ValueError(f"X has {found} features, but the model has {self._n_features}")
        return rows

    def sizes(self, y: Bools) -> Ints:
        return np.ones(len(y), int)

    def label_counts(self, y: Bools) -> tuple[Ints, int]:
        return y.sum(axis=0), len(y)

    def groups(self, X: Any, examples: Ints) -> Iterator[tuple[Ints, Any]]:
        size = _ROWS_AT_ONCE if X.ndim == 2 else _VALUES_AT_ONCE // (math.prod(X.shape[1:]) + 1) + 1
        for start in range(0, len(examples), size):
            yield (group := examples[start : start + size]), X[group]

    def indicators(self, y: Bools) -> Bools:
        return y

    def relaxed(self, network: Energy, X: Any) -> Floats:
        result = np.empty((X.shape[0], self.spec["n_labels"]), np.float32)
        for group, rows in self.groups(X, np.arange(len(result))):
            result[group] = network.relaxed(rows)
        return result

    def decide(self, relaxed: Floats) -> Ints:
        rule = ThresholdRule(self.spec["threshold"], self.spec["keeps_top"])
        return rule.apply(relaxed).astype(np.int64)

    def dev_scores(self, relaxed: Floats, y: Bools) -> Record:
        return {"dev_f1": best_rule(relaxed, y, self.spec["keeps_top"])[1]}

    def score(self, y: Any, predicted: Ints) -> float:
        return float(multilabel_scores(y, predicted)["f1"])

    @property
    def _n_features(self) -> str:
        return _count(self.spec.get("shape", [self.spec["n_features"]]))


def _count(shape: Any) -> str:
    return " x ".join(map(str, shape))


def _examples(X: Any, y: Any, owner: str) -> tuple[Any, Bools]:
    try:
        labels = label_matrix(y, f"{owner}y")
    except ValueError as error:
        advice = 'For a label at each position, set output to "sequence" or "grid"'
        raise ValueError(f"{error}. {advice}") from None
    rows = checked_rows(X, f"{owner}X")
    if rows.shape[0] != len(labels):
        raise ValueError(f"{owner}X has {rows.shape[0]} examples, but y has {len(labels)}")
    if not labels.size:
        raise ValueError(f"{owner}y needs an example and a label, but has shape {labels.shape}")
    return rows, labels
