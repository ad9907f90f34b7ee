"""The protocol for a user's own task."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Features: TypeAlias = NDArray[Any] | Iterable[str] | Mapping[str, float | str | NDArray[Any]]


class SearchTask(Protocol):
    """A prediction as a series of decisions. Any object with these methods will do.

    A state is any value, and is never changed in place. An action is a string or an integer. Only
    `reference` and `loss` see the truth `y`.

    A task may leave `reference` out if `roll_in` and `roll_out` are both "learned".

    If the reference is optimal, a task may add `costs(state, y)`: for each of `actions(state)`, the
    loss of taking it and then following the reference, up to a constant. That replaces the
    roll-outs by the reference.
    """

    def start(self, x: Any, /) -> Any:
        """The first state for the input `x`."""

    def is_final(self, state: Any, /) -> bool:
        """Whether the prediction is complete."""

    def actions(self, state: Any, /) -> Iterable[str | int]:
        """The actions allowed in a state that is not final. A tie goes to the earlier one."""

    def features(self, state: Any, /) -> Features:
        """What the policy sees: names, a NumPy vector, or a dict of numbers, strings and vectors.

        A vector keeps its size from state to state. One outside a dict also gets an intercept.
        """

    def advance(self, state: Any, action: Any, /) -> Any:
        """A new state, after the action."""

    def output(self, state: Any, /) -> Any:
        """The prediction that a final state stands for."""

    def reference(self, state: Any, y: Any, /) -> str | int:
        """A good action, in any state that mistakes can lead to. It need not be the best."""

    def loss(self, state: Any, y: Any, /) -> float:
        """How bad a final state is. With a `horizon`, it gets unfinished states too."""
