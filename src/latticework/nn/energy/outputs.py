"""What differs between an energy network's kinds of output."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from latticework.arrays import Ints
from latticework.nn.energy.network import Energy
from latticework.optim.driver import Record


class Outputs(ABC):
    """Reads, batches, decides and scores one kind of output, for the model of this `spec`.

    The X and y that it has read have an item for each example, and take an array as an index.
    """

    def __init__(self, spec: dict[str, Any]) -> None:
        self.spec = spec

    @abstractmethod
    def read_training(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Also notes the form of X and the labels of y in the spec."""

    @abstractmethod
    def read_dev(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Examples that must be like those of the training."""

    @abstractmethod
    def read_inputs(self, X: Any) -> Any:
        """Inputs that must be like those of the training."""

    @abstractmethod
    def sizes(self, y: Any) -> Ints:
        """The positions of each example, or 0 if it has nothing to learn from. A set has one."""

    @abstractmethod
    def label_counts(self, y: Any) -> tuple[Ints, int]:
        """How often each label occurs, and how often it could have."""

    @abstractmethod
    def groups(self, X: Any, examples: Ints) -> Iterator[tuple[Ints, Any]]:
        """The examples in groups that one call of the network takes, with their stacked inputs."""

    @abstractmethod
    def indicators(self, y: Any) -> Any:
        """A group's labels, as an array of the shape of their scores."""

    @abstractmethod
    def relaxed(self, network: Energy, X: Any) -> Any:
        """Where the descent ends, for each example."""

    @abstractmethod
    def decide(self, relaxed: Any) -> Any:
        """The predictions, in the form that y had."""

    @abstractmethod
    def dev_scores(self, relaxed: Any, y: Any) -> Record:
        """For `history_`. The first chooses the pass to keep."""

    @abstractmethod
    def score(self, y: Any, predicted: Any) -> float:
        """Of predictions, against labels as the user gives them."""
