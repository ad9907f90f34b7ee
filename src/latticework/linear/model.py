"""A fitted linear model: its weights, its scores and the content of its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from latticework._pickles import pickled_model
from latticework.arrays import Floats
from latticework.limits import check_memory
from latticework.linear.columns import KeptColumns


@dataclass(frozen=True)
class LinearModel:
    coef: Floats  # (outputs, kept columns)
    intercept: Floats  # (outputs,)
    classes: Any = None  # a classifier's, as an array
    names: list[str] | None = None  # of a data frame's columns
    kept: KeptColumns | None = None  # None for all

    @property
    def columns(self) -> KeptColumns:
        return self.kept or KeptColumns(np.arange(self.width), self.width)

    @property
    def width(self) -> int:
        return self.kept.width if self.kept else self.coef.shape[1]

    @cached_property
    def whole_coef(self) -> Floats:
        """(outputs, features)"""
        if self.kept is None:
            return self.coef
        subject = f"coef_, with {len(self.coef):,} rows of {self.width:,} features,"
        check_memory(8 * len(self.coef) * self.width, subject, "Use sparse_coef_")
        whole = np.zeros((len(self.coef), self.width))
        whole[:, self.kept.numbers] = self.coef
        whole.flags.writeable = False  # since an edit would not reach the predictions
        return whole

    def sparse_coef(self) -> csr_array:
        part = csr_array(self.coef)
        entries = part.data, self.columns.numbers[part.indices], part.indptr
        return csr_array(entries, (len(self.coef), self.width))

    def scores(self, matrix: Any) -> Floats:
        matrix = self.kept.of(matrix) if self.kept else matrix
        return np.asarray(matrix @ self.coef.T + self.intercept)

    def weights_above(self, blank: "LinearModel") -> Floats:
        """As a solver's weights, with the intercepts last and measured from the blank model's."""
        if self.width != blank.width or not np.array_equal(self.classes, blank.classes):
            raise ValueError(
                "a warm start needs the classes and the features of the last fit, and so does a "
                "checkpoint. Set warm_start=False, or delete the checkpoint"
            )
        table: Floats = self.coef.T
        if self.kept or blank.kept:
            table = np.pad(table, ((0, 1), (0, 0)))[self.columns.places(blank.columns.numbers)]
        return np.vstack([table, self.intercept - blank.intercept]).ravel()

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header: dict[str, Any] = {"names": self.names}
        arrays: dict[str, Any] = {"coef": self.coef, "intercept": self.intercept}
        if self.kept:
            arrays["columns"], header["n_features"] = self.kept
        if self.classes is not None and self.classes.dtype == object:
            header["classes"] = [c.item() if isinstance(c, np.generic) else c for c in self.classes]
        elif self.classes is not None:
            arrays["classes"] = self.classes
        return header, arrays

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        coef, intercept, classes = arrays["coef"], arrays["intercept"], arrays.get("classes")
        if "classes" in header:
            classes = np.array(header["classes"], object)
        n_outputs = 1 if classes is None or len(classes) == 2 else len(classes)
        if coef.ndim != 2 or (len(coef), *intercept.shape) != (n_outputs, n_outputs):
            raise ValueError("its arrays disagree in shape")
        kept = None
        if "columns" in arrays:
            kept = KeptColumns(arrays["columns"], int(header["n_features"]))
            is_rising = (np.diff(kept.numbers, prepend=-1, append=kept.width) > 0).all()
            if not (is_rising and kept.numbers.dtype.kind == "i"):
                raise ValueError("its columns are out of order or out of range")
            if kept.numbers.shape != coef.shape[1:]:
                raise ValueError("its arrays disagree in shape")
        model = cls(coef, intercept, classes, header["names"], kept)
        if model.names is not None and len(model.names) != model.width:
            raise ValueError("it does not have a name for each feature")
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_model(self)
