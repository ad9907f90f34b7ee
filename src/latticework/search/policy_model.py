"""What the fitted models of learning to search share."""

from typing import Any

from latticework.limits import check_labels
from latticework.search.engine.policy import Tables
from latticework.settings import check_count
from latticework.structures.labels import Label

_WIDEST_BEAM = 1000  # A step takes time in proportion to its square.


class PolicyModel:
    """A fitted model with a policy. It pickles as its file, without the zeros, where it can."""

    policy: Any

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        if isinstance(self.policy, Tables):
            return type(self).from_state, self.state()
        return object.__reduce_ex__(self, protocol)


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
