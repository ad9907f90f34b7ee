"""Sequences and grids: an input has some values at each position, and an output has a label.

Once read, X and y are arrays of arrays. A label is its number, and -1 where it is unknown.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.nn.energy.network import Energy, position_axes
from latticework.nn.energy.outputs import Outputs
from latticework.optim.driver import Record
from latticework.structures.labels import distinct_labels, flat_labels, items_of

_POSITIONS_AT_ONCE = 1 << 15
_FORMS = {1: '(steps, ...) for output="sequence"', 2: '(height, width, ...) for output="grid"'}


class LabelArrays(Outputs):
    """`spec["shape"]` is that of the values at one position."""

    def read_training(self, X: Any, y: Any) -> tuple[Any, Any]:
        inputs = self._inputs(X, "X")
        labels = self._flat_labels(y, inputs, "y")
        classes = distinct_labels(labels)
        self.spec |= {"classes": classes, "n_labels": len(classes)}
        return inputs, self._numbered(labels, inputs)

    def read_dev(self, X: Any, y: Any) -> tuple[Any, Any]:
        inputs = self._inputs(X, "dev's X")
        labels = self._flat_labels(y, inputs, "dev's y")
        if all(label is None for label in labels):
            raise ValueError("dev has no labelled position")
        return inputs, self._numbered(labels, inputs)

    def read_inputs(self, X: Any) -> Any:
        return self._inputs(X, "X")

    def sizes(self, y: Any) -> Ints:
        return np.array([ids.size * (ids >= 0).any() for ids in y], int)

    def label_counts(self, y: Any) -> tuple[Ints, int]:
        known = np.concatenate([ids[ids >= 0] for ids in y])
        return np.bincount(known, minlength=self.spec["n_labels"]), len(known)

    def groups(self, X: Any, examples: Ints) -> Iterator[tuple[Ints, Any]]:
        alike: dict[tuple[int, ...], list[int]] = {}
        for i in examples.tolist():
            if X[i].size:
                alike.setdefault(self._positions(X[i]), []).append(i)
        for positions, members in alike.items():
            size = max(_POSITIONS_AT_ONCE // int(np.prod(positions)), 1)
            for start in range(0, len(members), size):
                yield (group := np.array(members[start : start + size])), np.stack(X[group])

    def indicators(self, y: Any) -> Bools:
        return np.asarray(np.stack(y)[..., None] == np.arange(self.spec["n_labels"]))

    def relaxed(self, network: Energy, X: Any) -> list[Floats]:
        result = [np.empty((*self._positions(x), self.spec["n_labels"]), np.float32) for x in X]
        for group, inputs in self.groups(X, np.arange(len(X))):
            for i, values in zip(group, network.relaxed(inputs), strict=True):
                result[i][...] = values
        return result

    def decide(self, relaxed: list[Floats]) -> list[Any]:
        """A list of labels for a sequence, and an array for a grid."""
        classes = self.spec["classes"]
        names = np.array(classes, None if len(set(map(type, classes))) == 1 else object)
        found = [names[values.argmax(-1)] for values in relaxed]
        return found if position_axes(self.spec) > 1 else [labels.tolist() for labels in found]

    def dev_scores(self, relaxed: list[Floats], y: Any) -> Record:
        pairs = zip(relaxed, y, strict=True)
        n_right = sum(int((values.argmax(-1) == ids).sum()) for values, ids in pairs)
        return {"dev_accuracy": n_right / self.label_counts(y)[1]}

    def score(self, y: Any, predicted: list[Any]) -> float:
        arrays = [np.array(labels, object) for labels in predicted]
        found = (label for labels in arrays for label in labels.flat)
        pairs = zip(self._flat_labels(y, arrays, "y"), found, strict=True)
        if not (are_right := [gold == label for gold, label in pairs if gold is not None]):
            raise ValueError("y has no labelled position")
        return float(np.mean(are_right))

    def _positions(self, x: Any) -> tuple[int, ...]:
        return tuple(x.shape[: position_axes(self.spec)])

    def _inputs(self, X: Any, name: str) -> Any:
        """The first input of the training that has a position fixes the spec's `shape`."""
        n_axes, inputs = position_axes(self.spec), []
        for i, item in enumerate(items_of(X, name)):
            inputs.append(x := _numbers(item, f"{name}[{i}]", n_axes))
            if all(self._positions(x)):
                shape = list(x.shape[n_axes:])
                if (wanted := self.spec.setdefault("shape", shape)) != shape or not x.size:
                    expected = tuple(wanted) if x.size else "some values"
                    raise ValueError(
                        f"{name}[{i}] has values of shape {tuple(shape)} at each position, "
                        f"but the model reads {expected}"
                    )
        return _array_of(inputs)

    def _flat_labels(self, y: Any, inputs: Any, name: str) -> list[Any]:
        """The labels end to end, row by row, with None where one is unknown."""
        items = items_of(y, name)
        if len(items) != len(inputs):
            raise ValueError(f"X has {len(inputs)} examples, but {name} has {len(items)}")
        rows = []
        for i, (item, x) in enumerate(zip(items, inputs, strict=True)):
            labels = np.array(item.tolist() if isinstance(item, Tensor) else item, object)
            if labels.shape != (positions := self._positions(x)) and (labels.size or x.size):
                raise ValueError(
                    f"{name}[{i}] has shape {labels.shape}, but its input needs a label for each "
                    f"of {' x '.join(map(str, positions))} positions"
                )
            rows.append(labels.ravel().tolist())
        return flat_labels(rows, self._offsets(inputs), name)

    def _numbered(self, labels: list[Any], inputs: Any) -> Any:
        """A label that the training data lacked gets a number that is never predicted."""
        classes = self.spec["classes"]
        numbers = {label: i for i, label in enumerate(classes)} | {None: -1}
        ids = np.array([numbers.get(label, len(classes)) for label in labels], np.int32)
        parts = zip(np.split(ids, self._offsets(inputs)[1:-1]), inputs, strict=True)
        return _array_of([part.reshape(self._positions(x)) for part, x in parts])

    def _offsets(self, inputs: Any) -> Ints:
        return offsets_from_lengths(np.array([np.prod(self._positions(x)) for x in inputs], int))


def _numbers(item: Any, name: str, n_axes: int) -> Floats:
    expected = f"{name} must be an array of numbers, of shape {_FORMS[n_axes]}"
    item = item.toarray() if hasattr(item, "toarray") else item
    try:
        array = np.asarray(item.numpy(force=True) if isinstance(item, Tensor) else item)
    except ValueError:
        raise ValueError(f"{expected}, but its rows differ in shape") from None
    if array.size and array.dtype.kind not in "biuf":
        raise ValueError(f"{expected}, not {item!r:.60}. nn.token_vectors gives one for words")
    if array.ndim < n_axes:
        raise ValueError(f"{expected}, but its shape is {array.shape}")
    with np.errstate(over="ignore"):
        values = array.astype(np.float32, copy=False)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} has a value that is NaN, or infinite in float32")
    return values


def _array_of(items: list[Any]) -> Any:
    return np.fromiter(items, object, len(items))
