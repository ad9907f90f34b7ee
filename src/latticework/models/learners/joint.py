"""A structure that is given by its joint features: its fitted model, and the set-up of its loss."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from latticework._pickles import pickled_model
from latticework.arrays import Floats
from latticework.losses.joint.hinge import JointHinge
from latticework.losses.joint.oracles import Oracles, Output
from latticework.models.learners.preparation import Setup
from latticework.settings import refuse_given
from latticework.structures.labels import items_of, sample_weights


@dataclass(frozen=True, eq=False, repr=False)
class JointModel:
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

    def with_weights_of(self, old: Any) -> Self:
        if not isinstance(old, JointModel):
            raise ValueError("a warm start needs the structure that the model was trained with")
        if len(old.weights) != len(self.weights):
            counts = f"{len(old.weights)} joint features, not {len(self.weights)}"
            raise ValueError(f"a warm start needs the model's {counts}")
        return replace(self, weights=old.weights)

    @property
    def all_weights(self) -> Floats:
        return self.weights

    def with_weights(self, weights: Floats) -> Self:
        return replace(self, weights=weights)

    def pruned(self) -> Self:
        return self

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        names = "is_latent", "is_exact", "signature"
        return {name: getattr(self, name) for name in names}, {"weights": self.weights}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        weights = arrays["weights"].astype(np.float64)
        if weights.ndim != 1 or not np.isfinite(weights).all():
            raise ValueError("the weights are not a vector of finite numbers")
        is_exact, signature = bool(header.get("is_exact", True)), header.get("signature")
        signature = None if signature is None else float(signature)
        return cls(header["structure"], bool(header["is_latent"]), weights, is_exact, signature)

    def __reduce__(self) -> tuple[Any, ...]:
        header, arrays = self.state()
        return pickled_model(self, (header | {"structure": self.structure}, arrays))


def true_outputs(oracles: Oracles, y: Any) -> list[Any]:
    labels = items_of(y, "y")
    if len(labels) != len(oracles.inputs):
        raise ValueError(f"X has {len(oracles.inputs)} examples, but y has {len(labels)}")
    return labels


def joint_setup(settings: Any, X: Any, y: Any, sample_weight: Any, is_latent: bool) -> Setup:
    refuse_given("class_weight", settings.class_weight, "chains and to multiclass")
    for name, default in (
        ("template", None),
        ("keep_names", False),
        ("all_pairs", False),
        ("min_count", 1),
    ):
        refuse_given(name, getattr(settings, name), "a structure of parts", default)
    oracles = Oracles(settings.structure, X, is_latent)
    if not (
        settings.cost is None or (isinstance(settings.cost, str) and settings.cost == "hamming")
    ):
        raise ValueError("your own structure has its own cost method, so leave cost out")
    labels = true_outputs(oracles, y)
    weights = sample_weights(sample_weight, len(labels))
    if not weights.any():
        raise ValueError("there is nothing to learn from: no example has a weight above 0")
    for i, label in enumerate(labels):
        if oracles.cost(i, label, label):
            raise ValueError(f"example {i}: the cost of the true output must be 0")
    signature, rng = 0.0, np.random.default_rng(0)
    truths = [oracles.first_truth(i, label, rng) for i, label in enumerate(labels)]
    for i, weight in enumerate(weights.tolist()):
        places, values = oracles.features(i, truths[i])  # which also tells their number
        signature += weight * float(np.abs(values) @ np.sqrt(places + 1))
    blank = np.zeros(oracles.n_features or 0)
    model = JointModel(oracles.structure, is_latent, blank, signature=signature)
    new_loss = partial(JointHinge, oracles, truths, weights, settings.cost is not None)
    return Setup(model, new_loss, is_exact=lambda: oracles.is_exact)
