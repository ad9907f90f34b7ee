"""What the fitted models of learning to search share."""

from dataclasses import replace
from typing import Any

from latticework._pickles import pickled_model
from latticework.limits import check_labels
from latticework.search.engine.linear import NO_TABLE
from latticework.search.engine.policy import Tables
from latticework.settings import check_count
from latticework.structures.labels import Label

_WIDEST_BEAM = 1000  # A step takes time in proportion to its square.


class PolicyModel:
    """A fitted model with a policy. A pickle has scikit-learn's regressors beside its state."""

    policy: Any

    def __reduce__(self: Any) -> tuple[Any, ...]:
        if isinstance(self.policy, Tables):
            return pickled_model(self)
        models, bounds = self.policy
        blank = replace(self, policy=NO_TABLE.blank())
        return pickled_model(blank, regressors=list(map(tuple, models)), bounds=bounds)

    def with_objects(self: Any, regressors: list[tuple[Any, ...]], bounds: Any) -> Any:
        from latticework.search.engine.regressors import CostModel, Regressors

        return replace(self, policy=Regressors(list(map(CostModel._make, regressors)), bounds))


def check_beam_size(beam_size: object) -> int:
    if (size := check_count("beam_size", beam_size)) > _WIDEST_BEAM:
        raise ValueError(f"beam_size must be at most {_WIDEST_BEAM:,}, not {size:,}")
    return size


def stored_classes(stored: Any) -> list[Label]:
    classes = list(stored)
    are_plain = all(isinstance(label, str | int) for label in classes)
    check_labels(len(classes), "labels in the model")
    if not (are_plain and 0 < len(set(classes)) == len(classes)):
        raise ValueError("the labels are malformed")
    return classes
