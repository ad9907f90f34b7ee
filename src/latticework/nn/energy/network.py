"""The energy of relaxed labels y, and descent on it.

    E(x, y) = -scores(x) . y  +  global(y)  -  entropy(y)

These are the local and global terms of Belanger and McCallum (2016), with the entropy of Belanger,
Yang and McCallum (2017). For a set, y is (examples, labels) in [0, 1], and the built-in global term
is c . softplus(C y + b). For a sequence or a grid, y is (examples, *positions, labels), and sums to
1 at each position. Without the global term, the minimum is the sigmoid or softmax of the scores.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from latticework.nn.energy.own import OwnEnergy, OwnFeatures
from latticework.nn.energy.row_layer import RowLayer, dense
from latticework.nn.energy.windows import WindowEnergy, WindowFeatures
from latticework.nn.layers.elementwise import Dropout
from latticework.nn.own_modules import HostNetwork
from latticework.nn.training.network import check_depth
from latticework.settings import check_number
from latticework.structures.labels import restored_labels

_POSITION_AXES = {"set": 0, "sequence": 1, "grid": 2}
_STEP = 0.5
# Both were chosen on folds of Bibtex's training file.
_INITIAL_STD = 0.1  # of the global energy's first layer
_MARGIN = 5.0  # for each wrong label. The entropy sets the scale, and 1 is too little beside it


def position_axes(spec: Mapping[str, Any]) -> int:
    return _POSITION_AXES[spec.get("output", "set")]


class GlobalEnergy(nn.Module):
    def __init__(self, n_labels: int, size: int) -> None:
        super().__init__()
        self.measure = nn.Linear(n_labels, size)
        nn.init.normal_(self.measure.weight, std=_INITIAL_STD)
        self.weights = nn.Parameter(torch.zeros(size))

    def forward(self, y: Tensor, features: Tensor | None = None) -> Tensor:
        return functional.softplus(self.measure(y)) @ self.weights

    def gradient(self, y: Tensor, features: Tensor | None = None) -> Tensor:
        """In closed form, so that training through the descent needs only first derivatives."""
        return (torch.sigmoid(self.measure(y)) * self.weights) @ self.measure.weight


class Energy(HostNetwork):
    """The examples of one call have the same shape, so nothing is ever padded."""

    places: ClassVar = {"feature_network": "features", "energy": "joint"}

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        self.features = _feature_network(spec)
        self.dropout = Dropout(spec["dropout"])
        self.local = nn.Linear(spec.get("width", spec["hidden_size"]), spec["n_labels"])
        # Last, so that the layers above start alike with and without it.
        self.joint = _global_energy(spec)

    @classmethod
    def _check_stored(cls, spec: Mapping[str, Any]) -> None:
        check_depth("n_steps", spec["n_steps"])
        if not position_axes(spec):
            check_number("threshold", spec["threshold"])
        elif len(restored_labels(spec["classes"])) != spec["n_labels"]:
            raise ValueError("its labels do not fit its weights")

    @property
    def is_set(self) -> bool:
        return not position_axes(self.spec)

    def calibrate(self, X: Any, counts: Any, total: int) -> None:
        """Scale the features, and start each label at its frequency, `counts` out of `total`."""
        if not isinstance(self.features, OwnFeatures):
            self.features.calibrate(X)
        shares = (torch.from_numpy(counts) + 0.5) / (total + 1)
        self.local.bias.detach().copy_(shares.logit() if self.is_set else shares.log())

    def encode(self, X: Any) -> tuple[Tensor, Tensor]:
        """The labels' scores, and the features that they were computed from."""
        if isinstance(self.features, OwnFeatures):
            features = self.features(dense(X).to(self.device))
        else:
            features = self.dropout(self.features(X).relu())
        return self.local(features), features

    def forward(self, scores: Tensor, y: Tensor, features: Tensor | None = None) -> Tensor:
        """The energy of each example."""
        entropy = torch.special.entr(y) + (torch.special.entr(1 - y) if self.is_set else 0)
        local = -_totals(scores * y + entropy)
        return torch.as_tensor(local if self.joint is None else local + self.joint(y, features))

    def relax(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.is_set else logits.softmax(-1)

    def descend(self, scores: Tensor, features: Tensor | None = None) -> list[Tensor]:
        """Mirror descent from the minimum of the local terms. Gives the logits after each step."""
        if self.joint is None:
            return [scores]
        iterates = [scores]
        for _ in range(self.spec["n_steps"]):
            logits = iterates[-1]
            slope = logits - scores + self.joint.gradient(self.relax(logits), features)
            iterates.append(logits - _STEP * slope)
        return iterates[1:]

    def relaxed(self, X: Any) -> Any:
        """Where the descent ends for each example, as an array."""
        # A user's energy needs autograd, which a caller's inference mode would forbid.
        with torch.inference_mode(False), torch.no_grad():
            return self.relax(self.descend(*self.encode(X))[-1]).numpy(force=True)

    def unrolled_loss(self, scores: Tensor, features: Tensor, gold: Tensor) -> Tensor:
        """Each example's log loss over the iterates, of which the later count more.

        At an unlabelled position, `gold` is all zeros.
        """
        logits = torch.stack(self.descend(scores, features))
        step_weights = 1 / torch.arange(len(logits), 0, -1).to(scores)
        if self.is_set:
            targets = gold.expand_as(logits)
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        else:
            losses = -gold * logits.log_softmax(-1)
        return (step_weights / step_weights.sum()) @ losses.flatten(2).sum(2)

    def margin_loss(self, scores: Tensor, features: Tensor, gold: Tensor) -> Tensor:
        """Each example's hinge: the gold energy must be below any y's by a margin * |y - gold|."""
        margin = _MARGIN if self.is_set else _MARGIN / 2  # a wrong position differs in two labels
        # The cost is linear in y, so loss-augmented inference is the descent on shifted scores.
        with torch.no_grad():
            most_violated = self.relax(self.descend(scores + margin * (1 - 2 * gold), features)[-1])
        cost = margin * _totals((most_violated - gold).abs())
        energies = [self(scores, y, features) for y in (gold, most_violated)]
        return functional.relu(cost + energies[0] - energies[1])


def _feature_network(spec: Mapping[str, Any]) -> RowLayer | WindowFeatures | OwnFeatures:
    if "feature_network" in spec.get("modules", ()):
        return OwnFeatures(spec["modules"], position_axes(spec))
    if n_axes := position_axes(spec):
        return WindowFeatures(spec, n_axes)
    return RowLayer(spec["n_features"], spec["hidden_size"], spec["sparse"], spec["input_dropout"])


def _global_energy(spec: Mapping[str, Any]) -> GlobalEnergy | WindowEnergy | OwnEnergy | None:
    if "energy" in spec.get("modules", ()):
        return OwnEnergy(spec["modules"])
    if not (size := spec["energy_size"]):
        return None
    if n_axes := position_axes(spec):
        return WindowEnergy(n_axes, spec["n_labels"], size)
    return GlobalEnergy(spec["n_labels"], size)


def _totals(values: Tensor) -> Tensor:
    return values.flatten(1).sum(1)
