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
        """Begin a prediction.

        Args:
            x: One item of the learner's X.

        Returns:
            The first state. It must hold whatever later steps need of the input.
        """

    def is_final(self, state: Any, /) -> bool:
        """Tell where a prediction ends.

        Args:
            state: Any state.

        Returns:
            Whether the prediction is complete.
        """

    def actions(self, state: Any, /) -> Iterable[str | int]:
        """List the choices.

        Args:
            state: A state that is not final.

        Returns:
            The actions allowed there, of which there is at least one. A tie goes to the earlier.
        """

    def features(self, state: Any, /) -> Features:
        """Describe what the policy sees.

        Args:
            state: A state with several actions.

        Returns:
            Names, a NumPy vector, or a dict from names to numbers, strings and vectors. A vector
            keeps its size from state to state. One outside a dict also gets an intercept.
        """

    def advance(self, state: Any, action: Any, /) -> Any:
        """Take a step.

        Args:
            state: It must stay as it is, since other actions are tried from it too.
            action: One of its actions.

        Returns:
            A new state.
        """

    def output(self, state: Any, /) -> Any:
        """Finish a prediction.

        Args:
            state: A final state.

        Returns:
            What `predict` gives for it.
        """

    def reference(self, state: Any, y: Any, /) -> str | int:
        """Choose with sight of the truth.

        Args:
            state: Any state that mistakes can lead to.
            y: The example's truth.

        Returns:
            A good action. It need not be the best.
        """

    def loss(self, state: Any, y: Any, /) -> float:
        """Judge a prediction.

        Args:
            state: A final state. With a `horizon`, it may be unfinished.
            y: The example's truth.

        Returns:
            A finite number, where lower is better.
        """
