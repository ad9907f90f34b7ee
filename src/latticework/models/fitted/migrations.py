"""The structured models of earlier releases, in today's form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from latticework.models.fitted.model import StructuredModel


class OldModelClass(NamedTuple):
    """An old pickle calls `from_state` on a class that stood for one structure."""

    structure: str

    def from_state(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> StructuredModel:
        return StructuredModel.from_state({**header, "structure": self.structure}, upgraded(arrays))


CHAIN, CLASSES, LABEL_SET = map(OldModelClass, ("chain", "multiclass", "multilabel"))


def upgraded(arrays: Mapping[str, Any]) -> Mapping[str, Any]:
    """An old label set has its intercepts and its pairs in the first rows of a square matrix."""
    if "parents" not in arrays or "intercepts" in arrays:
        return arrays
    rows = arrays["transitions"]
    return {**arrays, "intercepts": rows[0], "transitions": rows[1:2, 1:]}
