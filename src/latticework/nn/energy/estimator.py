"""Structured prediction energy networks (Belanger and McCallum 2016)."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import nn

from latticework.models.inputs.column_names import as_in_training, names_array
from latticework.nn.energy.decision import best_rule
from latticework.nn.energy.fitting import (
    BATCH_SIZES,
    network_spec,
    new_network,
    outputs_of,
    training_task,
    with_defaults,
)
from latticework.nn.energy.network import Energy
from latticework.nn.energy.row_layer import Matrix
from latticework.nn.own_modules import HostEstimator
from latticework.nn.training.config import TrainingConfig
from latticework.nn.training.network import evaluating
from latticework.settings import dev_pair, refuse_idle
from latticework.structures.labels import Label, sample_weights

# For sets, a matrix with a row for each example. For sequences and grids, an array for each.
Examples: TypeAlias = Matrix | Iterable[ArrayLike]


@dataclass(eq=False, repr=False, kw_only=True)
class EnergyNetwork(HostEstimator[Energy]):
    """Predicts the labels that gradient descent on a learned energy leads to.

    Where an argument is None, `output` decides; docs/energy.md lists the values.

    Args:
        output: "set" for a set of labels. "sequence" and "grid" have a label at each position.
        feature_network: Your own torch module, from float32 inputs (batch, *positions, ...) to
            (batch, *positions, any width). A set has no positions. It never sees padding. A copy
            is trained, and `load` must be handed the module.
        energy: Your own module in place of the global energy, from relaxed labels (batch,
            *positions, labels) to (batch,). It is given `features` if its `forward` takes them.
        training: "end-to-end" backpropagates the log loss through the descent. "margin" makes the
            gold labels' energy lower than any other's in proportion to their distance.
        hidden_size: The units of the feature network.
        energy_size: The units of the global energy. With 0, the labels are independent.
        n_steps: The steps of the descent.
        dropout, input_dropout: The shares of the hidden units and the features that are dropped.
        max_passes: The passes over which the learning rate rises and falls.
        batch_size: Examples in a step.
        learning_rate, weight_decay: AdamW's peak rate, and its decay.
        patience: Stop after this many passes without a better held-out score.
        validation_fraction: The share of the training data to hold out, if `fit` gets no `dev`.
        checkpoint: A file that is written after each pass. A fit that finds it goes on from there.
        device: Where to compute, such as "cuda".
        random_state: The seed for the weights, the batches, dropout and the held-out share.
        verbose: Show progress on standard error.

    Attributes:
        modules_: The trained copies of your own modules, by the names of their arguments.
        best_pass_, objective_: The pass whose weights were kept, and its mean loss.
        n_passes_, seconds_, history_: What the fit took, and a dict for each pass.
        converged_: False if Ctrl-C or a loss that is not finite stopped the fit. `gap_` is None.
        metadata_: A dict of JSON values that is saved with the model.

    Examples:
        >>> import latticework as lw
        >>> X = [[0.1, 0.9, 0.8], [0.9, 0.2]] * 4  # one value at each step
        >>> y = [["off", "on", "on"], ["on", "off"]] * 4
        >>> model = lw.nn.EnergyNetwork(output="sequence", max_passes=4).fit(X, y)
        >>> model.predict([[0.9, 0.1]])
        [['on', 'off']]
    """

    _model_type = Energy
    _added_settings = ("output", "feature_network", "energy")

    output: str = "set"
    feature_network: nn.Module | None = None
    energy: nn.Module | None = None
    training: str = "end-to-end"
    hidden_size: int | None = None
    energy_size: int | None = None
    n_steps: int = 5
    dropout: float | None = None
    input_dropout: float | None = None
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
        """The columns of X, in a model of sets."""
        return int(self._learnt("n_features", "sets"))

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of those columns, if X was a data frame."""
        return np.asarray(names_array(self._fitted.spec.get("names")))

    @property
    def threshold_(self) -> float:
        """A set has a label whose value reaches this times the root of its example's highest."""
        return float(self._learnt("threshold", "sets"))

    @property
    def classes_(self) -> list[Label]:
        """The labels of sequences or grids, sorted, as on the last axis of the relaxed labels."""
        return list(self._learnt("classes", "sequences or grids"))

    def fit(
        self,
        X: Examples,
        y: Examples,
        sample_weight: ArrayLike | None = None,
        dev: tuple[Examples, Examples] | None = None,
    ) -> Self:
        """Learn the features and the energy together.

        Args:
            X: For sets, a dense or sparse matrix. Else an array (steps, ...) or (height, width,
                ...) for each example. Examples may differ in their number of positions.
            y: For sets, a 0/1 matrix. Else each example's labels, (steps,) or (height, width). A
                label is a string, an integer, or None where it is unknown.
            sample_weight: A weight for each example.
            dev: A pair (X, y), whose score chooses the pass to keep, and for sets the threshold.

        Returns:
            The estimator.

        Raises:
            ValueError: For bad data or settings, or a module that does not fit its place.
        """
        spec, modules = network_spec(self.get_params(deep=False)), self._copied_modules()
        config = TrainingConfig.of(self, batch_size=BATCH_SIZES[self.output])
        refuse_idle(self, dev is not None)
        outputs = outputs_of(spec)
        inputs, labels = outputs.read_training(X, y)
        weights = sample_weights(sample_weight, len(labels))
        if not len(kept := np.flatnonzero(weights * outputs.sizes(labels))):
            raise ValueError("there is nothing to learn from: every example has weight 0")
        if self.output == "set":
            spec["keeps_top"] = bool(labels[kept].any(axis=1).all())
        if dev is None:
            kept, held = self._split(config, kept)
            held_out = inputs[held], labels[held]
        else:
            held_out = outputs.read_dev(*dev_pair(dev))
        examples, weights = (inputs[kept], labels[kept]), weights[kept] / weights[kept].mean()
        config = config if self.batch_size else config.for_few_examples(len(kept))
        with config.seeded():
            network = new_network(spec, modules, *examples)

        def choose_threshold() -> None:
            if network.is_set:
                rows, gold = held_out if len(held_out[1]) else examples
                with evaluating(network):
                    rule, _ = best_rule(outputs.relaxed(network, rows), gold, spec["keeps_top"])
                network.spec["threshold"] = rule.threshold

        task = training_task(network, self.training, examples, weights, held_out, config.batch_size)
        data = (*examples, weights, *held_out, *network.frozen_weights())
        self._train(task, config, data, choose_threshold)
        return self

    def predict(self, X: Examples) -> Any:
        """The labels that the descent leads to.

        Args:
            X: Inputs like those of `fit`.

        Returns:
            For sets, a 0/1 matrix with a row per example and a column per label. Else a list of
            labels for each sequence, or an array of them for each grid.
        """
        return outputs_of(self._fitted.spec).decide(self.predict_relaxed(X))

    def predict_relaxed(self, X: Examples) -> Any:
        """The values in [0, 1] at which the descent ends, before any label is chosen.

        Args:
            X: Inputs like those of `fit`.

        Returns:
            For sets, a matrix (examples, labels). Else an array (*positions, labels) for each
            example, which sums to 1 over the `classes_`.
        """
        with self._predicting() as network:
            outputs = outputs_of(network.spec)
            relaxed = outputs.relaxed(network, outputs.read_inputs(as_in_training(self, X)))
        totals = relaxed.sum(axis=1) if network.is_set else [each.sum() for each in relaxed]
        for example in np.flatnonzero(np.isnan(totals))[:1]:
            raise ValueError(f"example {example}: the network's scores are not finite")
        return relaxed

    def score(self, X: Examples, y: Examples) -> float:
        """How well the labels are predicted.

        Args:
            X, y: Examples like those of `fit`.

        Returns:
            For sets, the mean of the examples' F1. Else the share of the labelled positions that
            are right.
        """
        return outputs_of(self._fitted.spec).score(y, self.predict(X))

    def _learnt(self, key: str, owner: str) -> Any:
        if key not in self._fitted.spec:
            raise AttributeError(f"only a model of {owner} has this attribute")
        return self._fitted.spec[key]

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        idle = super()._idle_settings(has_dev)
        if self.feature_network is not None:
            advice = "on a feature network of your own. Set feature_network to None"
            idle |= dict.fromkeys(("hidden_size", "dropout", "input_dropout"), advice)
        if self.energy is not None:
            idle["energy_size"] = "on an energy of your own. Set energy to None"
        elif self.energy_size == 0:
            idle["n_steps"] = "without a global energy to descend on. Raise energy_size"
        return idle

    def _checkpoint_settings(self) -> dict[str, Any]:
        return with_defaults(super()._checkpoint_settings())
