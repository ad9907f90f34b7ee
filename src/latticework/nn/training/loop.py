"""The one training loop of the neural estimators: AdamW on length-bucketed batches."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from latticework._jit import clock
from latticework.arrays import Ints
from latticework.nn.training.batches import shuffled_batches
from latticework.nn.training.checkpoint import FitState
from latticework.nn.training.config import TrainingConfig
from latticework.nn.training.network import evaluating
from latticework.optim.driver import Diverged, Interrupted, Record, Result, Status
from latticework.optim.interruption import on_interrupt
from latticework.progress import training_progress

_WARMUP = 0.05  # the fraction of the training over which the learning rate rises from zero


@dataclass(frozen=True)
class TrainingTask:
    """What to train. The loop knows examples only by their numbers, 0 to len(lengths) - 1.

    Attributes:
        loss: From a batch's example numbers and the fraction of the training that is done, the
            scalar to minimise. Its randomness must come from torch, which the loop seeds.
        score: Scores on held-out data, such as {"dev_accuracy": 0.9}. The first decides which pass
            is kept, and higher is better. It runs without dropout or gradients. With None, the
            last pass is kept.
        rates: Modules with a learning rate of their own, as a multiple of the config's.
    """

    network: nn.Module
    lengths: Ints
    loss: Callable[[Ints, float], Tensor]
    score: Callable[[], Record] | None = None
    rates: Sequence[tuple[nn.Module, float]] = ()


def train(task: TrainingTask, config: TrainingConfig, identity: str = "") -> Result:
    """Leaves the network with its best weights. Only a checkpoint of this `identity` is resumed.

    Ctrl-C makes the step under way the last, and then raises `Interrupted`, which holds the result.
    """
    state = FitState(task.network.to(config.device), _optimiser(task, config))
    if (file := config.checkpoint) is not None:
        is_here = config.ranks.rank == 0 and file.has_content
        if (content := config.ranks.agree(file.path.read_bytes() if is_here else None)) is not None:
            state.resume(content, file, identity)
    status: Status = "converged"
    try:
        with torch.enable_grad(), on_interrupt() as received:
            _TrainingRun(task, config, state, received).finish(identity)
    except KeyboardInterrupt:
        if not state.history:
            raise
        status = "interrupted"
    except Diverged:
        if not state.history:
            raise ValueError(
                "the loss or its gradient is not finite in the first pass, so there is no model. "
                "Lower learning_rate, or scale the inputs to about 1"
            ) from None
        status = "diverged"
    state.return_to_best()
    task.network.eval().zero_grad()
    history = state.history
    kept = history[best_pass(history) - 1]
    seconds = history[-1]["seconds"]
    result = Result(np.zeros(0), kept["objective"], None, len(history), seconds, status, history)
    if status == "interrupted":
        raise Interrupted(result)
    return result


def best_pass(history: list[Record]) -> int:
    return max((int(record["passes"]) for record in history if record["best"]), default=0)


class _Loss(nn.Module):
    """DistributedDataParallel needs the whole loss to be one call of a module."""

    def __init__(self, task: TrainingTask) -> None:
        super().__init__()
        self.network, self.loss = task.network, task.loss

    def forward(self, batch: Ints, done: float) -> Tensor:
        return self.loss(batch, done)


class _TrainingRun:
    def __init__(
        self, task: TrainingTask, config: TrainingConfig, state: FitState, signals: list[int]
    ) -> None:
        self.task, self.config, self.state = task, config, state
        self.signals, self.must_stop = signals, False
        self.loss: nn.Module = _Loss(task)
        if config.ranks.size > 1:
            self.loss = DistributedDataParallel(self.loss, find_unused_parameters=True)
        self.started = clock() - (state.history[-1]["seconds"] if state.history else 0)

    def finish(self, identity: str) -> None:
        config, history, is_first = self.config, self.state.history, self.config.ranks.rank == 0
        is_live = sys.stderr.isatty()
        with training_progress(config.verbose and is_first) as show:
            while len(history) < min(config.max_passes, best_pass(history) + config.patience):
                with config.seeded(len(history) + 1, config.ranks.rank):
                    for record in self._pass(len(history)):
                        if is_live:
                            show((history[-1] if history else {}) | record)
                    self._close_pass(record["objective"])
                if self.must_stop:  # A part of a pass is no place to resume from.
                    raise KeyboardInterrupt
                if config.checkpoint is not None and is_first:
                    config.checkpoint.write(partial(self.state.write, identity=identity))
                show(history[-1] | {"done": len(history) / config.max_passes})

    def _pass(self, number: int) -> Iterator[Record]:
        """Yields the progress after each step."""
        config, total = self.config, 0.0
        rng = np.random.default_rng([config.seed, number + 1])
        batches = config.ranks.shard(shuffled_batches(self.task.lengths, config.batch_size, rng))
        self.task.network.train()
        for step, batch in enumerate(batches, 1):
            done = (number + (step - 0.5) / len(batches)) / config.max_passes
            total += self._step(batch, done)
            seconds = clock() - self.started
            yield {
                "passes": number + 1,
                "objective": total / step,
                "seconds": seconds,
                "done": done,
            }
            if self.must_stop:
                return

    def _step(self, batch: Ints, done: float) -> float:
        optimiser, config = self.state.optimiser, self.config
        optimiser.zero_grad()
        loss = self.loss(batch, done)
        loss.backward()
        parameters = [p for group in optimiser.param_groups for p in group["params"]]
        norm = nn.utils.clip_grad_norm_(parameters, config.max_grad_norm)
        # A mean over the ranks, so that they all stop at the same step.
        own = torch.stack([loss.detach(), loss.new_tensor(len(self.signals))])
        value, n_signals = map(float, config.ranks.mean(own).tolist())
        self.must_stop = n_signals > 0
        if not math.isfinite(value + float(norm)):
            raise Diverged
        for group in optimiser.param_groups:
            group["lr"] = group["full_lr"] * _rate_factor(done)
        optimiser.step()
        return value

    def _close_pass(self, objective: float) -> None:
        history, scores = self.state.history, {}
        if self.task.score is not None:
            with evaluating(self.task.network):
                scores = {name: float(value) for name, value in self.task.score().items()}
            scores = self.config.ranks.agree(scores)
        name = next(iter(scores), None)
        # A tie goes to the later pass, which has had the smaller steps.
        is_best = name is None or not any(scores[name] < record[name] for record in history)
        if is_best:
            self.state.keep_as_best()
        seconds = clock() - self.started
        record = {"passes": len(history) + 1, "objective": objective, "gap": None}
        history.append(record | {"seconds": seconds, "best": is_best} | scores)


def _rate_factor(done: float) -> float:
    """A linear warm-up, and then cosine decay."""
    if done < _WARMUP:
        return done / _WARMUP
    return (1 + math.cos(math.pi * ((done - _WARMUP) / (1 - _WARMUP)))) / 2


def _optimiser(task: TrainingTask, config: TrainingConfig) -> torch.optim.Optimizer:
    factors = {p: factor for module, factor in task.rates for p in module.parameters()}
    groups: dict[tuple[float, float], list[Any]] = {}
    for p in task.network.parameters():
        if p.requires_grad:
            decay = config.weight_decay if p.ndim > 1 else 0.0  # none on biases and gains
            groups.setdefault((config.learning_rate * factors.get(p, 1), decay), []).append(p)
    return torch.optim.AdamW(
        [{"params": ps, "full_lr": lr, "weight_decay": wd} for (lr, wd), ps in groups.items()],
        fused=True,
    )
