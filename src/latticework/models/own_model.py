"""The fitted state of a user's own structure: a weight for each joint feature."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from latticework._pickles import pickled_model
from latticework.arrays import Floats
from latticework.losses.joint.oracles import Oracles, Output, items_of


@dataclass(frozen=True, eq=False, repr=False)
class OwnModel:
    structure: Any
    is_latent: bool
    weights: Floats
    is_exact: bool = True  # whether its oracles were, during the fit
    signature: float | None = None  # a checksum of the training data that needs no oracle

    def encode(self, X: Any) -> Oracles:
        return Oracles(self.structure, X, self.is_latent)

    def outputs(self, oracles: Oracles, y: Any = None) -> list[Output]:
        """The best outputs, or the best that agree with `y`."""
        if y is None:
            return [oracles.best(i, self.weights, None, False) for i in range(len(oracles.inputs))]
        labels = enumerate(true_outputs(oracles, y))
        return [oracles.completed(i, label, self.weights) for i, label in labels]

    def decode(self, oracles: Oracles) -> list[Any]:
        return [output.label for output in self.outputs(oracles)]

    def evaluate(self, oracles: Oracles, y: Any) -> dict[str, float]:
        pairs = zip(true_outputs(oracles, y), self.decode(oracles), strict=True)
        costs = [oracles.cost(i, *pair) for i, pair in enumerate(pairs)]
        n = max(len(costs), 1)
        return {"accuracy": costs.count(0) / n, "cost": sum(costs) / n}

    def with_weights_of(self, old: "OwnModel") -> Self:
        if len(old.weights) != len(self.weights):
            counts = f"{len(old.weights)} joint features, not {len(self.weights)}"
            raise ValueError(f"a warm start needs the model's {counts}")
        return replace(self, weights=old.weights)

    def pruned(self) -> Self:
        return self

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        names = "is_latent", "is_exact", "signature"
        return {name: getattr(self, name) for name in names}, {"weights": self.weights}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """Without the structure, which no file holds."""
        weights = arrays["weights"].astype(np.float64)
        if weights.ndim != 1 or not np.isfinite(weights).all():
            raise ValueError("the weights are not a vector of finite numbers")
        is_exact, signature = bool(header.get("is_exact", True)), header.get("signature")
        signature = None if signature is None else float(signature)
        return cls(None, bool(header["is_latent"]), weights, is_exact, signature)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_model(self, structure=self.structure)

    def with_objects(self, structure: Any) -> Self:
        return replace(self, structure=structure)


def true_outputs(oracles: Oracles, y: Any) -> list[Any]:
    labels = items_of(y, "y")
    if len(labels) != len(oracles.inputs):
        raise ValueError(f"X has {len(oracles.inputs)} examples, but y has {len(labels)}")
    return labels
