"""From an `EnergyNetwork`'s settings and examples to the task of the training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Floats, Ints
from latticework.nn.energy.label_arrays import LabelArrays
from latticework.nn.energy.label_sets import LabelSets
from latticework.nn.energy.network import Energy, position_axes
from latticework.nn.energy.outputs import Outputs
from latticework.nn.energy.own import OwnEnergy, OwnFeatures
from latticework.nn.energy.row_layer import is_mostly_zero
from latticework.nn.training.config import check_fraction
from latticework.nn.training.loop import TrainingTask
from latticework.nn.training.network import check_depth, evaluating
from latticework.settings import check_choice, check_count

# For each kind of output, the values of the arguments that are None.
DEFAULTS: dict[str, dict[str, Any]] = {
    "set": {"hidden_size": 512, "energy_size": 128, "dropout": 0.8, "input_dropout": 0.2},
    "sequence": {"hidden_size": 128, "energy_size": 128, "dropout": 0.3, "input_dropout": 0.1},
    "grid": {"hidden_size": 32, "energy_size": 16, "dropout": 0.0, "input_dropout": 0.0},
}
BATCH_SIZES = {"set": 64, "sequence": 32, "grid": 8}


def with_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    defaults = DEFAULTS[check_choice("output", settings.get("output", "set"), DEFAULTS)]
    return {**settings, **{name: v for name, v in defaults.items() if settings[name] is None}}


def network_spec(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the spec that does not depend on the data."""
    settings = with_defaults(settings)
    check_choice("training", settings["training"], ("end-to-end", "margin"))
    return {
        "output": settings["output"],
        "hidden_size": check_count("hidden_size", settings["hidden_size"]),
        "energy_size": check_count("energy_size", settings["energy_size"], 0),
        "n_steps": check_depth("n_steps", settings["n_steps"]),
        "dropout": check_fraction("dropout", settings["dropout"]),
        "input_dropout": check_fraction("input_dropout", settings["input_dropout"]),
    }


def outputs_of(spec: dict[str, Any]) -> Outputs:
    return LabelArrays(spec) if position_axes(spec) else LabelSets(spec)


def new_network(spec: dict[str, Any], modules: Mapping[str, nn.Module], X: Any, y: Any) -> Energy:
    """Untrained, and scaled to the data. The user's modules are tried on the first example."""
    outputs, spec = outputs_of(spec), spec | {"modules": modules}
    ((_, first),) = outputs.groups(X, np.arange(1))
    if "feature_network" in modules:
        spec["width"] = OwnFeatures(modules, position_axes(spec)).width(first)
    elif isinstance(outputs, LabelSets):
        if X.ndim > 2:
            raise ValueError(
                f"X has shape {X.shape}, but the built-in network for sets reads a matrix. "
                'Give a feature_network, or set output to "sequence" or "grid"'
            )
        spec["sparse"] = is_mostly_zero(X)
    network = Energy(spec)
    network.calibrate(X, *outputs.label_counts(y))
    if isinstance(network.joint, OwnEnergy):
        with evaluating(network):
            network.joint.check(spec["n_labels"], network.encode(first)[1][0])
    return network


def training_task(
    network: Energy,
    training: str,
    examples: tuple[Any, Any],
    weights: Floats,
    dev: tuple[Any, Any],
    batch_size: int,
) -> TrainingTask:
    """The examples' `weights` have the mean 1. `dev` may be empty."""
    (X, y), outputs = examples, outputs_of(network.spec)
    losses = network.margin_loss if training == "margin" else network.unrolled_loss
    sizes = outputs.sizes(y)
    if training == "margin" and outputs.label_counts(y)[1] < sizes.sum():
        raise ValueError('a margin needs every label of an example. Set training to "end-to-end"')
    # The scale is the same for every batch, so a position counts alike in small and large ones.
    scale = min(batch_size, len(y)) * float(sizes.mean())

    def summed(group: Ints, inputs: Any) -> Tensor:
        scores, features = network.encode(inputs)
        arrays = outputs.indicators(y[group]), weights[group]
        gold, factors = (torch.from_numpy(each).to(scores) for each in arrays)
        return losses(scores, features, gold) @ factors

    def loss(batch: Ints, _: float) -> Tensor:
        return torch.stack([summed(*each) for each in outputs.groups(X, batch)]).sum() / scale

    def score() -> dict[str, Any]:
        return outputs.dev_scores(outputs.relaxed(network, dev[0]), dev[1])

    return TrainingTask(network, sizes, loss, score if len(dev[1]) else None)
