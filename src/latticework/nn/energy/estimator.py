"""Structured prediction energy networks, for sets of labels (Belanger and McCallum 2016)."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from latticework.arrays import Bools, Floats, Ints
from latticework.metrics.multilabel import label_matrix, multilabel_scores
from latticework.models.inputs.column_names import (
    as_in_training,
    by_name,
    column_names,
    names_array,
)
from latticework.nn.energy.decision import ThresholdRule, best_rule
from latticework.nn.energy.network import Energy
from latticework.nn.energy.row_layer import Matrix, checked_rows, is_mostly_zero
from latticework.nn.training.config import TrainingConfig, check_fraction
from latticework.nn.training.estimator import NeuralEstimator
from latticework.nn.training.loop import TrainingTask
from latticework.nn.training.network import check_depth, evaluating
from latticework.optim.driver import Record
from latticework.settings import check_choice, check_count, dev_pair, refuse_idle
from latticework.structures.labels import sample_weights


@dataclass(eq=False, repr=False, kw_only=True)
class EnergyNetwork(NeuralEstimator[Energy]):
    """Predicts the set of labels that gradient descent on a learned energy leads to.

    Args:
        training: "end-to-end" backpropagates the log loss through the descent. "margin" makes the
            gold labels' energy lower than any other's in proportion to their distance.
        hidden_size: The units of the feature network.
        energy_size: The units of the global energy. With 0, the labels are independent.
        n_steps: The steps of the descent.
        dropout, input_dropout: The shares of the hidden units and the features that are dropped.
        max_passes: The passes over which the learning rate rises and falls.
        batch_size: Examples in a step.
        learning_rate, weight_decay: AdamW's peak rate, and its decay.
        patience: Stop after this many passes without a better held-out F1.
        validation_fraction: The share of the training data to hold out, if `fit` gets no `dev`.
        checkpoint: A file that is written after each pass. A fit that finds it goes on from there.
        device: Where to compute, such as "cuda".
        random_state: The seed for the weights, the batches, dropout and the held-out share.
        verbose: Show progress on standard error.

    Attributes:
        best_pass_, objective_: The pass whose weights were kept, and its loss for each example.
        n_passes_, seconds_, history_: What the fit took, and a dict for each pass.
        converged_: False if Ctrl-C or a loss that is not finite stopped the fit. `gap_` is None.
        metadata_: A dict of JSON values that is saved with the model.
    """

    _model_type = Energy

    training: str = "end-to-end"
    hidden_size: int = 512
    energy_size: int = 128
    n_steps: int = 5
    dropout: float = 0.8
    input_dropout: float = 0.2
    max_passes: int = 30
    batch_size: int | None = None
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    patience: int = 15
    validation_fraction: float = 0.1
    checkpoint: str | os.PathLike[str] | None = None
    device: str = "cpu"
    random_state: int | None = 0
    verbose: bool = False

    @property
    def n_features_in_(self) -> int:
        return int(self._fitted.spec["n_features"])

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.asarray(names_array(self._fitted.spec.get("names")))

    @property
    def threshold_(self) -> float:
        """A label is on if its value reaches this times the root of its example's highest."""
        return float(self._fitted.spec["threshold"])

    def fit(
        self,
        X: Matrix,
        y: Matrix,
        sample_weight: ArrayLike | None = None,
        dev: tuple[Matrix, Matrix] | None = None,
    ) -> Self:
        """Learn from a dense or sparse matrix X and a 0/1 matrix y, each with a row per example.

        `dev` is a pair (X, y), whose F1 chooses the pass to keep and the threshold.
        """
        spec, config = self._checked(), TrainingConfig.of(self, batch_size=64)
        refuse_idle(self, dev is not None)
        spec["names"] = column_names(X)
        rows, labels = _examples(X, y, "")
        weights = sample_weights(sample_weight, len(labels))
        if not len(kept := np.flatnonzero(weights)):
            raise ValueError("there is nothing to learn from: every example has weight 0")
        spec["keeps_top"] = bool(labels[kept].any(axis=1).all())
        if dev is None:
            kept, held = self._split(config, kept)
            dev_X, dev_y = rows[held], labels[held]
        else:
            dev_X, dev_y = _dev_examples(dev, rows, labels, spec["names"])
        rows, labels, weights = rows[kept], labels[kept], weights[kept] / weights[kept].mean()
        config = config if self.batch_size else config.for_few_examples(len(labels))

        spec |= {
            "n_features": rows.shape[1],
            "n_labels": labels.shape[1],
            "sparse": is_mostly_zero(rows),
        }
        with config.seeded():
            network = Energy(spec)
        network.calibrate(rows, labels)
        losses = network.margin_loss if self.training == "margin" else network.unrolled_loss

        def loss(batch: Ints, _: float) -> Tensor:
            scores = network.scores(rows[batch])
            gold, row_weights = (
                torch.from_numpy(each[batch]).to(scores) for each in (labels, weights)
            )
            return losses(scores, gold) @ row_weights / min(config.batch_size, len(labels))

        def score() -> Record:
            return {"dev_f1": best_rule(network.relaxed(dev_X), dev_y, spec["keeps_top"])[1]}

        def choose_threshold() -> None:
            judged_X, judged_y = (dev_X, dev_y) if len(dev_y) else (rows, labels)
            with evaluating(network):
                rule, _ = best_rule(network.relaxed(judged_X), judged_y, spec["keeps_top"])
            network.spec["threshold"] = rule.threshold

        task = TrainingTask(network, np.ones(len(labels), int), loss, score if len(dev_y) else None)
        self._train(task, config, (rows, labels, weights, dev_X, dev_y), choose_threshold)
        return self

    def predict(self, X: Matrix) -> Ints:
        """A 0/1 matrix with a row per example and a column per label."""
        rule = ThresholdRule(self.threshold_, self._fitted.spec["keeps_top"])
        return rule.apply(self.predict_relaxed(X)).astype(np.int64)

    def predict_relaxed(self, X: Matrix) -> Floats:
        """The values in [0, 1] at which the descent ends, before the threshold."""
        with self._predicting() as network:
            rows = checked_rows(as_in_training(self, X), "X")
            if rows.shape[1] != self.n_features_in_:
                expected = self.n_features_in_
                raise ValueError(f"X has {rows.shape[1]} features, but the model has {expected}")
            relaxed = network.relaxed(rows)
        for row in np.flatnonzero(np.isnan(relaxed).any(axis=1))[:1]:
            raise ValueError(f"example {row}: the network's scores are not finite")
        return relaxed

    def score(self, X: Matrix, y: Matrix) -> float:
        """Example-averaged F1."""
        return float(multilabel_scores(y, self.predict(X))["f1"])

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        idle = super()._idle_settings(has_dev)
        if self.energy_size == 0:
            idle["n_steps"] = "without a global energy to descend on. Raise energy_size"
        return idle

    def _checked(self) -> dict[str, Any]:
        check_choice("training", self.training, ("end-to-end", "margin"))
        return {
            "hidden_size": check_count("hidden_size", self.hidden_size),
            "energy_size": check_count("energy_size", self.energy_size, 0),
            "n_steps": check_depth("n_steps", self.n_steps),
            "dropout": check_fraction("dropout", self.dropout),
            "input_dropout": check_fraction("input_dropout", self.input_dropout),
        }


def _examples(X: Any, y: Any, owner: str) -> tuple[Any, Bools]:
    rows, labels = checked_rows(X, f"{owner}X"), label_matrix(y, f"{owner}y")
    if rows.shape[0] != len(labels):
        raise ValueError(f"{owner}X has {rows.shape[0]} examples, but y has {len(labels)}")
    if not labels.size:
        raise ValueError(f"{owner}y needs an example and a label, but has shape {labels.shape}")
    return rows, labels


def _dev_examples(dev: Any, X: Any, y: Bools, names: list[str] | None) -> tuple[Any, Bools]:
    rows, labels = dev_pair(dev)
    rows, labels = _examples(by_name(rows, names), labels, "dev's ")
    if (rows.shape[1], labels.shape[1]) != (X.shape[1], y.shape[1]):
        raise ValueError(
            f"dev has {rows.shape[1]} features and {labels.shape[1]} labels, "
            f"but the training data has {X.shape[1]} and {y.shape[1]}"
        )
    return rows, labels
