"""What the structures that give each row exactly one label share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.limits import LABELS
from latticework.structures.base import Structure
from latticework.structures.costs import cost_matrix
from latticework.structures.labels import (
    Label,
    class_weights,
    distinct_labels,
    label_ids,
    restored_labels,
)
from latticework.structures.parts import Inputs, Options, Outputs, RowValues, Targets
from latticework.structures.windows import labelled_runs, weighted_windows


class Truth(NamedTuple):
    """The labels of all rows, end to end."""

    classes: list[Label]  # the distinct ones
    ids: Ints  # int32 (rows,): positions among those, or -1 for an unlabelled row

    @classmethod
    def of(cls, labels: list[Any], offsets: Ints) -> Self:
        classes = distinct_labels(labels) if any(label is not None for label in labels) else []
        return cls(classes, label_ids(labels, classes, offsets, "y"))

    def among(self, classes: Sequence[Label], unknown: int = -1) -> Ints:
        """The ids as positions in other classes."""
        found = {label: i for i, label in enumerate(classes)}
        return np.array([*(found.get(c, unknown) for c in self.classes), -1], np.int32)[self.ids]

    def counted(self, offsets: Ints, weights: Floats) -> tuple[Self, Floats]:
        """Without the labels of examples that weigh nothing, and each row's weight."""
        row_weights = np.repeat(weights, np.diff(offsets))
        return self._replace(ids=np.where(row_weights > 0, self.ids, -1)), row_weights


class OneLabelPerRow(Structure):
    """It learns its labels from the data, and takes class weights, costs and unlabelled rows."""

    one_label_per_row = True
    _class_weights: Floats | None = None

    def with_classes(self, classes: Sequence[Label], **attributes: Any) -> Self:
        return self._with(_classes=classes, n_labels=len(classes), **attributes)

    def summarise(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Any:
        """The labels, and the total weight of each."""
        (classes, ids), row_weights = truth.counted(inputs.offsets, weights)
        return classes, np.bincount(ids[ids >= 0], row_weights[ids >= 0], len(classes))

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        labels = [label for summary in summaries for label in summary[0]]
        classes, totals = distinct_labels(labels), np.concatenate([s[1] for s in summaries])
        LABELS.check(len(classes) * options.n_states, "there are {} states", "Lower n_states")
        ids = Truth(labels, np.arange(len(labels))).among(classes)
        weights = class_weights(options.class_weight, classes, ids, totals.astype(np.float64))
        return self.with_classes(classes, _class_weights=weights, n_states=options.n_states)

    def parts_of(self, inputs: Inputs, truth: Truth) -> Outputs:
        for label in set(truth.classes) - set(self._classes):
            raise ValueError(f"y: the model has no label {label!r}")
        return self.parts_of_labels(truth.among(self._classes), inputs.offsets)

    def parts_of_labels(self, labels: Ints, offsets: Ints) -> Outputs:
        """An example with an unlabelled row gets no parts."""
        raise NotImplementedError

    def targets(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Targets:
        ids = truth.counted(inputs.offsets, weights)[0].among(self._classes)
        by_class = np.ones(self.n_labels) if self._class_weights is None else self._class_weights
        windows = weighted_windows(ids, inputs.offsets, weights, by_class)
        windows = windows if options.sums_unknown else labelled_runs(windows, ids)
        starts, stops, weights, given = windows
        labels, offsets, seen = ids[windows.tokens], windows.offsets, np.flatnonzero(ids >= 0)
        sources = np.searchsorted(inputs.offsets, starts, side="right") - 1
        gold = self.parts_of_labels(labels, offsets)
        targets = Targets(sources, starts, stops, weights, gold, [(seen, ids[seen])])
        if options.cost is not None or given.any():
            rows = np.vstack([cost_matrix(options.cost, self._classes), self._pins()])
            index = np.where(labels < 0, 2 * self.n_labels, labels + given * self.n_labels)
            targets = targets._replace(costs=[RowValues(index, rows)])
        if (labels < 0).any():
            allowed = RowValues(np.where(labels < 0, self.n_labels, labels), self._pins())
            is_partial = np.logical_or.reduceat(labels < 0, offsets[:-1])
            targets = targets._replace(allowed=[allowed], is_partial=is_partial)
        return targets

    def _pins(self) -> Floats:
        """For each label a row that allows only it, and then one that allows all."""
        alone = np.where(np.eye(self.n_labels, dtype=bool), 0.0, -np.inf)
        return np.vstack([alone, np.zeros(self.n_labels)])

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        classes = restored_labels(header["classes"])
        return super().restored(header, arrays).with_classes(classes)
