"""The energy of a relaxed label vector y in [0, 1]^labels, and descent on it.

    E(x, y) = -scores(x) . y  +  c . softplus(C y + b)  -  entropy(y)

These are the local and global terms of Belanger and McCallum (2016), with the entropy of Belanger,
Yang and McCallum (2017). Without the global term, the minimum is y = sigmoid(scores).
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from latticework.arrays import Bools, Floats
from latticework.nn.energy.row_layer import RowLayer
from latticework.nn.layers.elementwise import Dropout
from latticework.nn.training.network import Network, check_depth
from latticework.settings import check_number

_ROWS_AT_ONCE = 1024
_STEP = 0.5
# Both were chosen on folds of Bibtex's training file.
_INITIAL_STD = 0.1  # of the global energy's first layer
_MARGIN = 5.0  # for each wrong label. The entropy sets the scale, and 1 is too little beside it


class GlobalEnergy(nn.Module):
    def __init__(self, n_labels: int, size: int) -> None:
        super().__init__()
        self.measure = nn.Linear(n_labels, size)
        nn.init.normal_(self.measure.weight, std=_INITIAL_STD)
        self.weights = nn.Parameter(torch.zeros(size))

    def forward(self, y: Tensor) -> Tensor:
        return functional.softplus(self.measure(y)) @ self.weights

    def gradient(self, y: Tensor) -> Tensor:
        """In closed form, so that training through the descent needs only first derivatives."""
        return (torch.sigmoid(self.measure(y)) * self.weights) @ self.measure.weight


class Energy(Network):
    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        size, n_labels = spec["hidden_size"], spec["n_labels"]
        self.features = RowLayer(spec["n_features"], size, spec["sparse"], spec["input_dropout"])
        self.dropout = Dropout(spec["dropout"])
        self.local = nn.Linear(size, n_labels)
        # Last, so that the layers above start alike with and without it.
        self.joint = GlobalEnergy(n_labels, spec["energy_size"]) if spec["energy_size"] else None

    @classmethod
    def _check_stored(cls, spec: Mapping[str, Any]) -> None:
        check_depth("n_steps", spec["n_steps"])
        check_number("threshold", spec["threshold"])

    def calibrate(self, X: Any, y: Bools) -> None:
        """Scale the features, and start each label at its frequency."""
        self.features.calibrate(X)
        counts = torch.from_numpy(y.sum(axis=0))
        self.local.bias.detach().copy_(((counts + 0.5) / (len(y) + 1)).logit())

    def scores(self, rows: Any) -> Tensor:
        return torch.as_tensor(self.local(self.dropout(self.features(rows).relu())))

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        """The energy of each row."""
        entropy = torch.special.entr(y) + torch.special.entr(1 - y)
        local = -(scores * y + entropy).sum(1)
        return torch.as_tensor(local if self.joint is None else local + self.joint(y))

    def descend(self, scores: Tensor) -> list[Tensor]:
        """Mirror descent from the minimum of the local terms. Gives the logits after each step."""
        if self.joint is None:
            return [scores]
        iterates = [scores]
        for _ in range(self.spec["n_steps"]):
            logits = iterates[-1]
            slope = logits - scores + self.joint.gradient(logits.sigmoid())
            iterates.append(logits - _STEP * slope)
        return iterates[1:]

    def relaxed(self, X: Any) -> Floats:
        """Where the descent ends for each row."""
        result = np.empty((X.shape[0], self.spec["n_labels"]), np.float32)
        for start in range(0, len(result), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            result[rows] = self.descend(self.scores(X[rows]))[-1].sigmoid().numpy(force=True)
        return result

    def unrolled_loss(self, scores: Tensor, gold: Tensor) -> Tensor:
        """Each row's log loss over the iterates, of which the later count more."""
        iterates = self.descend(scores)
        step_weights = 1 / torch.arange(len(iterates), 0, -1).to(scores)
        logits = torch.stack(iterates)
        return (step_weights / step_weights.sum()) @ _log_loss(logits, gold.expand_as(logits))

    def margin_loss(self, scores: Tensor, gold: Tensor) -> Tensor:
        """Each row's hinge: the gold energy must be below any y's by _MARGIN * |y - gold|."""
        # The cost is linear in y, so loss-augmented inference is the descent on shifted scores.
        with torch.no_grad():
            most_violated = self.descend(scores + _MARGIN * (1 - 2 * gold))[-1].sigmoid()
        cost = _MARGIN * (most_violated - gold).abs().sum(1)
        return functional.relu(cost + self(scores, gold) - self(scores, most_violated))


def _log_loss(logits: Tensor, gold: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, gold, reduction="none").sum(-1)
