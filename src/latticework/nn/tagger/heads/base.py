"""The interface of a head."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from torch import Tensor, nn

from latticework.arrays import Floats
from latticework.nn.tagger.encoders import Spec
from latticework.nn.tagger.inputs import Batch
from latticework.optim.driver import Record
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.parts import Inputs

# From a batch's token vectors (len(batch.rows), width), the loss of each of its sequences.
Losses: TypeAlias = Callable[[Tensor, Batch], Tensor]


class Head(ABC):
    """A subclass is a dataclass of a fitted structure and the modules that `layers` makes.

    The network owns those modules, and a model file knows their weights by those names.
    """

    structure: Any
    output: nn.Module  # which turns token vectors into scores

    # Before there is a network. These take the structure as the user gave it.

    @staticmethod
    @abstractmethod
    def read(structure: Any, inputs: Inputs, y: Any, name: str) -> list[Any]:
        """The output of each sequence, checked. The methods below take these as `outputs`."""

    @staticmethod
    def is_labelled(output: Any) -> bool:
        """Whether there is anything to learn from it."""
        return True

    @staticmethod
    @abstractmethod
    def learn(structure: Any, inputs: Inputs, outputs: list[Any]) -> dict[str, Any]:
        """What the training data decides, such as the `classes`, as entries of the spec."""

    @staticmethod
    @abstractmethod
    def fitted(structure: Any, spec: Spec) -> Any:
        """The structure with what `learn` found. The spec may be a file's, so it is checked."""

    @staticmethod
    @abstractmethod
    def layers(structure: Any, width: int, spec: Spec) -> dict[str, nn.Module]:
        """Untrained, for a fitted structure and token vectors of this width."""

    # With its layers.

    @abstractmethod
    def shared_weights(self) -> nn.Module:
        """The layer whose weights are scores themselves, as transitions are."""

    @abstractmethod
    def losses(self, inputs: Inputs, outputs: list[Any], is_margin: bool) -> Losses:
        """For batches of these training data."""

    def admit(self, inputs: Inputs) -> None:  # noqa: B027
        """Refuse inputs that cannot be decoded, before the encoder has spent time on them."""

    @abstractmethod
    def scored(self, vectors: Tensor, inputs: Inputs) -> Iterator[Scored]:
        """Batches for the `decoder`, in order, whose first block has a row for each token."""

    @abstractmethod
    def decoder(self) -> Decoder: ...

    def evaluate(self, outputs: list[Any], predicted: list[Any]) -> Record:
        """Scores on held-out data. The first chooses the pass to keep."""
        scores = self.structure.evaluate(None, outputs, predicted)
        return {name: scores[name] for name in ("f1", "accuracy", "las", "uas") if name in scores}


def as_floats(scores: Tensor) -> Floats:
    """As the decoders take them."""
    return scores.detach().cpu().double().numpy()
