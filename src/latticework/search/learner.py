"""Learning to search on a user's own task."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from latticework._jit import clock
from latticework.features.sequences import show
from latticework.models.base import USER_CODE
from latticework.optim.driver import Record
from latticework.search.base import SearchEstimator, example_weights
from latticework.search.engine.linear import MAX_BITS, TableShape, policy_arrays, stored_policy
from latticework.search.engine.python_task import MAX_ACTIONS, PythonTask, check_task, has_reference
from latticework.search.engine.running import Workload, predict
from latticework.search.engine.training import train
from latticework.search.policy_model import PolicyModel
from latticework.search.task import SearchTask
from latticework.settings import check_count


@dataclass(frozen=True, eq=False, repr=False)
class TaskModel(PolicyModel):
    actions: list[str | int]
    bits: int
    policy: Any
    vector_sizes: tuple[tuple[str, int], ...] = ()  # of the feature vectors, by name

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header = {"actions": self.actions, "bits": self.bits, "vectors": dict(self.vector_sizes)}
        return header, policy_arrays(self.policy, "policy")

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        actions, bits = list(header["actions"]), header["bits"]
        if not len(set(actions)) == len(actions) <= MAX_ACTIONS:
            raise ValueError("the actions are repeated, or too many")
        policy = stored_policy(arrays, "policy", _shape(bits))
        return cls(actions, bits, policy, tuple(header.get("vectors", {}).items()))


def _shape(bits: int) -> TableShape:
    return TableShape(bits, 1, MAX_ACTIONS)


@dataclass(eq=False, repr=False, kw_only=True)
class SearchLearner(SearchEstimator[TaskModel]):
    """Learns a policy for a `latticework.search.SearchTask`.

    Args:
        task: The decisions, their loss and a reference policy. It needs no reference if `roll_in`
            and `roll_out` are both "learned".
        algorithm: "lols", "online" (LOLS with the reference's roll-outs), "dagger", "aggrevate"
            or "searn".
        roll_in, roll_out: "reference", "learned" or "mixed", in place of the algorithm's own.
        beta: A mixed roll-in, and SEARN, follow the reference with chance (1 - beta)^passes.
        horizon: Cut each roll-out short after this many steps.
        state_fraction: Learn from a random share of the states.
        max_actions: Roll out only this many actions of a state: the reference's, the policy's,
            and a sample of the others.
        regressor: A scikit-learn regressor in place of the linear learner, for a batch algorithm.
        beam_size: The hypotheses kept in prediction. 1 is greedy.
        hash_bits: The linear learner has 2^hash_bits weights.
        max_steps: A task that takes more steps on one example is held never to end.
        max_passes: The passes over the data, which are a batch algorithm's rounds.
        random_state: The seed for the order of the examples and for every coin.
        verbose: Show progress on standard error.

    Attributes:
        objective_: The summed cost of the learner's choices at the states of the kept pass.
        gap_, converged_: None, and True unless the fit was interrupted. There is no tolerance.
        n_passes_, seconds_, history_: What the fit took, and a dict for each pass.
        metadata_: A dict of JSON values that is saved with the model.

    Examples:
        >>> import latticework as lw
        >>> class Sign:  # One decision. A state is the number, and the answer once it is given.
        ...     def start(self, x): return x, None
        ...     def is_final(self, state): return state[1] is not None
        ...     def actions(self, state): return ["-", "+"]
        ...     def features(self, state): return {"x": state[0]}
        ...     def advance(self, state, action): return state[0], action
        ...     def output(self, state): return state[1]
        ...     def reference(self, state, y): return y
        ...     def loss(self, state, y): return state[1] != y
        >>> lw.SearchLearner(Sign()).fit([-1, 2], ["-", "+"]).predict([5, -3])
        ['+', '-']
    """

    _model_type = TaskModel
    n_columns_ = None

    task: SearchTask = field(kw_only=False)
    algorithm: str = "lols"
    hash_bits: int = 22
    max_steps: int = 10_000

    @property
    def classes_(self) -> list[str | int]:
        """The actions met in training, in order of first appearance."""
        return list(self._fitted.actions)

    def fit(
        self,
        X: Iterable[object],
        y: Iterable[object],
        sample_weight: ArrayLike | None = None,
        dev: tuple[Iterable[object], Iterable[object]] | None = None,
    ) -> Self:
        """Learn from inputs and their truths, which can be anything that the task understands.

        Args:
            X: The inputs, each of which goes to the task's `start`.
            y: A truth for each input, which goes to its `loss` and `reference`.
            sample_weight: A weight for each example.
            dev: A pair (X, y). The pass with the lowest loss on it is kept.

        Returns:
            The estimator.

        Raises:
            ValueError: For a bad setting, or a bad answer of the task, with its example and step.
        """
        algorithm, rng = self._setup(dev)
        if (bits := check_count("hash_bits", self.hash_bits)) > MAX_BITS:
            raise ValueError(f"hash_bits must be at most {MAX_BITS}, not {bits}")
        load = self._workload(*_paired(X, y))
        _, *policies = algorithm.recipe
        if set(policies) != {"learned"} and not has_reference(self.task):
            raise ValueError(
                'the task has no reference. Give it one, or set roll_in and roll_out to "learned"'
            )
        weights = example_weights(sample_weight, load.n_examples)
        held_out = ([], []) if dev is None else _paired(*dev)

        def model_of(policy: Any) -> TaskModel:
            sizes = tuple(load.task.vector_sizes.items())
            return TaskModel(list(load.task.known), bits, policy, sizes)

        def judge(model: TaskModel) -> tuple[float, Record]:
            loss = self._mean_loss(model, *held_out)
            return -loss, {"dev_loss": loss}

        passes = train(load, _shape(bits), algorithm, weights, rng)
        self._run(passes, model_of, None if dev is None else judge, clock())
        return self

    def predict(self, X: Iterable[object]) -> list[Any]:
        """Follow the learned policy from each input's first state to a final one.

        Args:
            X: The inputs, each of which goes to the task's `start`.

        Returns:
            The task's `output` for each.
        """
        return self._decode(self._fitted, _listed("X", X), []).outputs

    def score(self, X: Iterable[object], y: Iterable[object]) -> float:
        """How good the predictions are, by the task's own loss.

        Args:
            X, y: Inputs and their truths, as for `fit`.

        Returns:
            Minus the mean loss, so that higher is better.
        """
        return -self._mean_loss(self._fitted, *_paired(X, y))

    def _mean_loss(self, model: TaskModel, inputs: list[Any], truths: list[Any]) -> float:
        if not inputs:
            raise ValueError("there is no example to score")
        return float(np.mean(self._decode(model, inputs, truths).losses))

    def _decode(self, model: TaskModel, inputs: list[Any], truths: list[Any]) -> PythonTask:
        load = self._workload(inputs, truths, model)
        predict(load, model.policy, self._beam_size)
        task: PythonTask = load.task
        return task

    def _workload(
        self, inputs: list[Any], truths: list[Any], model: TaskModel | None = None
    ) -> Workload:
        check_task(self.task)
        max_steps = check_count("max_steps", self.max_steps)
        actions, sizes = ([], ()) if model is None else (model.actions, model.vector_sizes)
        task = PythonTask(self.task, inputs, truths, actions, max_steps, sizes)
        return Workload(task, len(inputs), exact=self._has_exact_costs)

    @property
    def _has_exact_costs(self) -> bool:
        return callable(getattr(self.task, "costs", None))

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        idle = super()._idle_settings(has_dev)
        if self.regressor is not None:
            idle["hash_bits"] = "beside a regressor. Set regressor to None"
        return idle

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"task": USER_CODE}


def _listed(name: str, items: Any) -> list[Any]:
    if isinstance(items, str | bytes | Mapping | Set) or not isinstance(items, Iterable):
        raise ValueError(f"{name} must be a list with an item for each example, not {show(items)}")
    return list(items)


def _paired(X: Any, y: Any) -> tuple[list[Any], list[Any]]:
    inputs, truths = _listed("X", X), _listed("y", y)
    if len(inputs) != len(truths):
        raise ValueError(f"X has {len(inputs)} examples, but y has {len(truths)}")
    return inputs, truths
