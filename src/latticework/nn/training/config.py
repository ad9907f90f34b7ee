"""The settings of a neural fit, checked before any data is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from latticework.arrays import Ints
from latticework.models.checkpoint import CheckpointFile
from latticework.nn.training.ranks import Ranks, local_device
from latticework.settings import check_count, check_number, check_seed

_DEFAULTS = {
    "weight_decay": 0.01,
    "max_grad_norm": 5.0,
    "patience": 10,
    "validation_fraction": 0.1,
    "device": "cpu",
}

_FEWEST_HELD_OUT = 10  # a score on fewer examples is noise
_FEWEST_BATCHES = 24
_MOST_PASSES = 60  # for the sake of more steps. A handful of examples is learned in fewer


@dataclass(frozen=True)
class TrainingConfig:
    max_passes: int
    batch_size: int  # for each process
    learning_rate: float
    weight_decay: float
    max_grad_norm: float
    patience: int
    validation_fraction: float
    checkpoint: CheckpointFile | None
    device: torch.device
    ranks: Ranks
    seed: int
    verbose: bool

    @classmethod
    def of(cls, estimator: Any, **defaults: Any) -> Self:
        """Each field is the estimator's argument of that name. Where it has none, or has None,
        `defaults` gives the value."""
        given = {k: v for k, v in estimator.get_params(deep=False).items() if v is not None}
        get = (_DEFAULTS | defaults | given).get
        device = local_device(get("device"))
        ranks = Ranks.joined(device)
        return cls(
            check_count("max_passes", get("max_passes")),
            check_count("batch_size", get("batch_size")),
            check_number("learning_rate", get("learning_rate"), positive=True),
            check_number("weight_decay", get("weight_decay")),
            check_number("max_grad_norm", get("max_grad_norm"), positive=True),
            check_count("patience", get("patience")),
            check_fraction("validation_fraction", get("validation_fraction")),
            _checkpoint(get("checkpoint"), get("random_state")),
            device,
            ranks,
            ranks.agree(int(check_seed(get("random_state")).integers(2**62))),
            bool(get("verbose")),
        )

    def for_few_examples(self, n_examples: int) -> Self:
        """With batches small enough that a pass over a small data set still has some steps."""
        size = -(-n_examples // (_FEWEST_BATCHES * self.ranks.size))
        return replace(self, batch_size=min(self.batch_size, size))

    def with_steps(self, n_steps: int, n_examples: int) -> Self:
        """With more passes if these would make fewer steps, so that a small data set is learned."""
        n_batches = -(-n_examples // (self.batch_size * self.ranks.size))
        passes = min(n_steps // n_batches, _MOST_PASSES)
        return replace(self, max_passes=max(self.max_passes, passes))

    def split(self, n_examples: int) -> tuple[Ints, Ints]:
        """The examples to train on, and those to hold out. A tiny data set keeps them all."""
        n_held = min(round(self.validation_fraction * n_examples), n_examples - 1)
        n_held = n_held if n_held >= _FEWEST_HELD_OUT else 0
        order = np.random.default_rng(self.seed).permutation(n_examples)
        return np.sort(order[n_held:]), np.sort(order[:n_held])

    @contextmanager
    def seeded(self, *key: int) -> Iterator[None]:
        """Seeds torch from the config and `key`, and gives the caller's random state back after."""
        seed = int(np.random.default_rng([self.seed, *key]).integers(2**62))
        kind = self.device.type
        with torch.random.fork_rng([] if kind == "cpu" else [self.device], device_type=kind):
            (torch.default_generator.manual_seed if kind == "cpu" else torch.manual_seed)(seed)
            yield


def check_fraction(name: str, value: object) -> float:
    if (fraction := check_number(name, value)) >= 1:
        raise ValueError(f"{name} must be below 1, not {value!r}")
    return fraction


def _checkpoint(setting: object, random_state: object) -> CheckpointFile | None:
    if setting is None:
        return None
    if not isinstance(random_state, int | np.integer):
        raise ValueError("a fit can only be resumed with a whole number as its random_state")
    return CheckpointFile(setting)
