"""What the neural estimators share: the way into the training loop, the device and the file."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeVar, cast

from sklearn.exceptions import ConvergenceWarning

from latticework.models.base import Estimator
from latticework.models.saved_settings import to_json
from latticework.nn.training.checkpoint import fingerprint
from latticework.nn.training.config import TrainingConfig
from latticework.nn.training.loop import TrainingTask, best_pass, train
from latticework.nn.training.network import Network, evaluating
from latticework.nn.training.ranks import Ranks, local_device
from latticework.optim.driver import Result, run_and_keep
from latticework.settings import is_changed

N = TypeVar("N", bound=Network)

# Settings of one machine and one run, with the values that a saved model gets.
_LOCAL = {"checkpoint": None, "device": "cpu"}


class NeuralEstimator(Estimator[N]):
    """A subclass sets `_model_type`, and its `fit` goes:

    config = TrainingConfig.of(self)
    refuse_idle(self, dev is not None)
    kept, held_out = self._split(config, np.arange(len(X)))  # unless there is a `dev`
    with config.seeded():
        network = MyNetwork(spec)
    self._train(TrainingTask(network, lengths, loss, score), config, data=(inputs, outputs))
    """

    device: Any
    # Arguments that a checkpoint records only where they were changed. List each new argument
    # here, so that the checkpoints of earlier releases still match.
    _added_settings: Collection[str] = ()

    @property
    def best_pass_(self) -> int:
        """The pass whose weights were kept."""
        return best_pass(self.history_)

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the model to one file, which `latticework.load` reads. It holds no pickle.

        Of the processes that train together, only the first writes to a path.

        Args:
            path: A file's name, or a binary file. An existing file is replaced in one step.
        """
        if Ranks.current().rank == 0 or not isinstance(path, str | os.PathLike):
            super().save(path)

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        """See `refuse_idle`."""
        fraction = getattr(self, "validation_fraction", 0)
        if has_dev and fraction:
            return {"validation_fraction": "when there is a dev. Leave dev out"}
        return {} if has_dev or fraction else {"patience": "without held-out data. Give a dev"}

    def _split(self, config: TrainingConfig, examples: Any) -> tuple[Any, Any]:
        """The examples to train on, and those to hold out."""
        kept, held = config.split(len(examples))
        idle = [name for name in ("validation_fraction", "patience") if is_changed(self, name)]
        if idle and config.validation_fraction and not len(held):
            warnings.warn(
                f"{idle[0]} has no effect: that share of {len(examples)} examples is too small "
                "to hold out. Give a dev, or a higher validation_fraction",
                stacklevel=3,
            )
        return examples[kept], examples[held]

    def _train(
        self,
        task: TrainingTask,
        config: TrainingConfig,
        data: Any,
        complete: Callable[[], None] = lambda: None,
    ) -> None:
        """Train the task's network and keep it, also if the fit is interrupted.

        `data` is all that the fit learns from or is scored on; a checkpoint must match it.
        `complete` runs once the network has its best weights.
        """
        identity = ""
        if config.checkpoint is not None:
            settings = self._checkpoint_settings()
            values = [(name, to_json(value)) for name, value in sorted(settings.items())]
            shapes = [(name, tuple(p.shape)) for name, p in task.network.named_parameters()]
            identity = fingerprint(self._kind, values, shapes, data)

        def keep(result: Result) -> None:
            complete()
            self._finish(cast("N", task.network), result)

        result = run_and_keep(lambda: train(task, config, identity), keep)
        if result.status == "diverged":
            warnings.warn(
                f"the loss or its gradient is not finite in pass {result.passes + 1}, so training "
                f"stopped. The model has the weights of pass {self.best_pass_}. "
                "Lower learning_rate",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _checkpoint_settings(self) -> dict[str, Any]:
        """The arguments that a checkpoint must match."""
        settings = self.get_params(deep=False) | _LOCAL | {"verbose": False}
        unused = [name for name in self._added_settings if not is_changed(self, name)]
        return {name: value for name, value in settings.items() if name not in unused}

    @contextmanager
    def _predicting(self) -> Iterator[N]:
        """The fitted network on the estimator's device, without dropout or gradients."""
        network = self._fitted.to(local_device(self.device))
        with evaluating(network):
            yield network

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        return settings | {name: value for name, value in _LOCAL.items() if name in settings}
