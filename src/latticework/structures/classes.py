"""One label for each row of a table (Crammer and Singer 2001)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inner
from latticework.arrays import Floats, Ints
from latticework.structures.decoder import Decoder, Rules, Scored
from latticework.structures.one_label import OneLabelPerRow, Truth
from latticework.structures.parts import Inputs, Outputs
from latticework.structures.row_labels import row_labels


class BestClass(NamedTuple):
    n_labels: int

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        best = 0
        for label in range(1, self.n_labels):
            if scores[label] > scores[best]:
                best = label
        parts[0] = best

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        top, total = -np.inf, 0.0
        for score in scores:
            top = max(top, score)
        for label in range(self.n_labels):
            out[label] = np.exp(scores[label] - top)
            total += out[label]
        for label in range(self.n_labels):
            out[label] /= total
        return float(top + np.log(total))


@dataclass
class Classes(OneLabelPerRow):
    """The structure "multiclass". X has a row for each example, and y a label for each."""

    takes, task = "row", "classes"

    @property
    def shared_shape(self) -> tuple[int, int]:
        """It has no rows, as for a chain without transitions."""
        return 0, self.n_labels * self.n_states

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Truth:
        return Truth.of(row_labels(y, len(inputs.offsets) - 1), inputs.offsets)

    def capacities(self, inputs: Inputs) -> Ints:
        return np.diff(inputs.offsets)

    def parts_of_labels(self, labels: Ints, offsets: Ints) -> Outputs:
        return Outputs(offsets, labels)

    def outputs_of(self, inputs: Inputs, outputs: Outputs) -> Any:
        is_mixed = len(set(map(type, self._classes))) > 1
        return np.array(self._classes, object if is_mixed else None)[outputs.parts]

    def compiled(self, inputs: Inputs) -> BestClass:
        return BestClass(self.n_labels)

    def decoder(self, shared: Floats) -> Decoder:
        return _ClassDecoder(self, shared)

    def all_outputs(self, x: Any) -> Iterable[Any]:
        return self.classes

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        pairs = zip(row_labels(y, len(predicted)), predicted.tolist(), strict=True)
        hits = [truth == guess for truth, guess in pairs if truth is not None]
        return {"accuracy": float(sum(hits) / max(len(hits), 1))}


class _ClassDecoder(Decoder):
    def log_probabilities(self, batches: Iterable[Any], inputs: Inputs, y: Any) -> list[float]:
        """As on a chain: 0 for a label of None, and minus infinity for one that the model lacks."""
        classes = self.structure.classes
        ids = self.structure.read(inputs, y).among(classes, unknown=-2)
        found = super().log_probabilities(batches, inputs, [classes[max(i, 0)] for i in ids])
        logs: list[float] = np.select([ids >= 0, ids == -1], [found, 0.0], -np.inf).tolist()
        return logs

    def hidden(self, scored: Iterable[Scored], inputs: Inputs, y: Any, rules: Rules) -> Any:
        return super().hidden(scored, inputs, y, rules).max(axis=1)
