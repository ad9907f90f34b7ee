"""Puts a user's task behind the engine's interface, and checks all that the task returns."""

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.features.sequences import show
from latticework.search.task import SearchTask

MAX_ACTIONS = 5000

_METHODS = [name for name in vars(SearchTask) if not name.startswith("_") and name != "reference"]
_INTERCEPT = "[intercept]"  # the constant feature beside a bare vector
_LARGEST = 1e15  # its square still fits the learner's float32


def check_task(task: object) -> None:
    if isinstance(task, type):
        raise ValueError(f"task must be an object, not a class. Give {task.__name__}()")
    if missing := [name for name in _METHODS if not callable(getattr(task, name, None))]:
        raise ValueError(f"task must be a SearchTask, but {show(task)} lacks {', '.join(missing)}")


def has_reference(task: object) -> bool:
    """A subclass of `SearchTask` inherits an empty method, which does not count."""
    method = getattr(task, "reference", None)
    return callable(method) and getattr(method, "__func__", None) is not SearchTask.reference


def string_key(text: str) -> int:
    """31 bits that are the same in every process. Saved models depend on them."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass")) >> 1


@lru_cache(64)
def _vector_keys(name: str, size: int) -> Ints:
    """Hashed like any names, since the rows of neighbouring keys overlap in the policy's table."""
    return np.array([string_key(f"{name}[{i}]") for i in range(size)], np.int32)


def _is_vector(value: object) -> bool:
    """An array of numbers, of NumPy or of a library that converts to it."""
    return getattr(value, "ndim", 0) > 0 and np.asarray(value).dtype.kind in "biuf"


class PythonTask:
    """See `rollouts.Task` for the methods. Actions are numbered as they first appear.

    `vector_sizes` has the size of each named vector met so far, which must not change.
    """

    def __init__(
        self,
        task: Any,
        inputs: Sequence[Any],
        truths: Sequence[Any],
        known_actions: Iterable[str | int],
        max_steps: int,
        vector_sizes: Iterable[tuple[str, int]] = (),
    ) -> None:
        self.task, self.inputs, self.truths, self.max_steps = task, inputs, truths, max_steps
        self.known: list[Any] = list(known_actions)
        self.numbers: dict[Any, int] = {action: i for i, action in enumerate(self.known)}
        self.vector_sizes = dict(vector_sizes)
        self.outputs: list[Any] = []
        self.losses: list[float] = []
        self.actions: list[int] = []
        self._names: list[Any] = []  # of `actions`
        self._example, self._has_reference = 0, has_reference(task)
        self._slots: dict[int, tuple[Any, int]] = {}  # the user's state, and the steps to it

    @property
    def n_actions(self) -> int:
        return len(self.numbers)

    def start(self, example: int) -> None:
        self._example, self._slots = example, {0: (None, 0)}
        self._slots[0] = self._call(0, self.task.start, self.inputs[example]), 0

    def is_final(self, state: int) -> bool:
        return bool(self._ask(state, self.task.is_final))

    def allow(self, state: int) -> int:
        self._names = self._listed(state, "actions", self._ask(state, self.task.actions))
        if not self._names:
            raise self._error(state, "the task allows no action, but the state is not final")
        try:
            self.actions = [self.numbers[name] for name in self._names]
        except (KeyError, TypeError):
            self.actions = [self._number(state, name) for name in self._names]
        if len(set(self.actions)) < len(self.actions):
            raise self._error(state, f"an action is listed twice in {show(self._names)}")
        return len(self.actions)

    def describe(self, state: int) -> int:
        features = self._ask(state, self.task.features)
        if _is_vector(features):
            features = {"": features, _INTERCEPT: 1.0}
        vectors = []
        if isinstance(features, Mapping):
            pairs = []
            for name, value in features.items():
                if _is_vector(value):
                    vectors.append(self._vector(state, name, value))
                else:
                    pairs.append(self._feature(state, name, value))
            names, values = [name for name, _ in pairs], [value for _, value in pairs]
        else:
            names = self._listed(state, "features", features)
            values = [1.0] * len(names)
        self.keys, self.values = self._keys(state, names), np.array(values, np.float32)
        if vectors:
            parts = zip((self.keys, self.values), *vectors, strict=True)
            self.keys, self.values = map(np.concatenate, parts)
        return len(self.keys)

    def signature(self, state: int) -> int:
        return -1

    def advance(self, state: int, action: int, into: int) -> None:
        old, step = self._slots[state]
        if step >= self.max_steps:
            problem = "the task has not ended. Check is_final and advance, or raise max_steps"
            raise self._error(state, problem)
        new = self._ask(state, self.task.advance, self.known[action])
        if new is None or (new is old and isinstance(old, list | dict | set | np.ndarray)):
            raise self._error(state, "advance must return a new state, and leave the old one as is")
        self._slots[into] = new, step + 1

    def reference(self, state: int, n: int, seed: int) -> int:
        if not self._has_reference:
            return -1
        action = self._ask(state, self.task.reference, self.truths[self._example])
        if not isinstance(action, str | Integral) or action not in self._names:
            problem = f"the reference chose {show(action)}, which is not in {show(self._names)}"
            raise self._error(state, problem)
        return self.actions[self._names.index(action)]

    def exact_costs(self, state: int, n: int, costs: Floats) -> None:
        given = self._ask(state, self.task.costs, self.truths[self._example])
        listed = [] if isinstance(given, Mapping) else self._listed(state, "costs", given)
        if len(listed) != n:
            raise self._error(state, f"costs must list a number for each of the {n} actions")
        costs[:n] = [self._finite(state, "a cost", cost) for cost in listed]

    def loss(self, state: int) -> float:
        value = self._ask(state, self.task.loss, self.truths[self._example])
        return self._finite(state, "the loss", value)

    def finish(self, state: int) -> None:
        self.outputs.append(self._ask(state, self.task.output))
        if self.truths:
            self.losses.append(self.loss(state))

    def _number(self, state: int, action: Any) -> int:
        if not isinstance(action, str | Integral):
            raise self._error(state, f"an action is a string or an integer, not {show(action)}")
        if action not in self.numbers:
            if len(self.known) == MAX_ACTIONS:
                raise self._error(state, f"the task has more than {MAX_ACTIONS:,} distinct actions")
            self.numbers[action] = len(self.known)
            self.known.append(action.item() if isinstance(action, np.generic) else action)
        return self.numbers[action]

    def _keys(self, state: int, names: list[Any]) -> Ints:
        try:
            return np.array([string_key(name) for name in names], np.int32)
        except AttributeError:
            odd = next(name for name in names if not isinstance(name, str))
            problem = f"a feature's name is a string, not {show(odd)}"
            raise self._error(state, f"{problem}. Give a vector as a NumPy array") from None

    def _vector(self, state: int, name: Any, vector: Any) -> tuple[Ints, Floats]:
        """The keys and the values of the entries that are not zero."""
        self._keys(state, [name])
        values = np.asarray(vector, np.float64).ravel()
        what = f"the feature vector {name!r}" if name else "the feature vector"
        if (size := self.vector_sizes.setdefault(name, len(values))) != len(values):
            problem = f"{what} has {len(values)} values, but had {size} before"
            raise self._error(state, f"{problem}. Give each kind of vector a name, in a dict")
        if not np.abs(values).max(initial=0) <= _LARGEST:
            at = int(np.argmin(np.abs(values) <= _LARGEST))
            self._finite(state, f"entry {at} of {what}", float(values[at]))
        (places,) = values.nonzero()
        return _vector_keys(name, size)[places], values[places].astype(np.float32)

    def _feature(self, state: int, name: Any, value: Any) -> tuple[Any, float]:
        if isinstance(value, str):
            return f"{name}={value}", 1.0
        return name, self._finite(state, f"the feature {name!r}", value)

    def _finite(self, state: int, what: str, value: Any) -> float:
        is_real = bool(isinstance(value, Real | np.bool_))
        if not (is_real and -math.inf < value < math.inf):
            raise self._error(state, f"{what} is {show(value)}, not a finite number")
        if not -_LARGEST <= value <= _LARGEST:
            raise self._error(state, f"{what} is {show(value)}. Scale it to below {_LARGEST:g}")
        return float(value)

    def _listed(self, state: int, method: str, items: Any) -> list[Any]:
        # A set's order differs between processes, and with it the ties.
        if isinstance(items, set | frozenset):
            return sorted(items, key=repr)
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            raise self._error(state, f"{method} must return a list, not {show(items)}")
        return list(items)

    def _ask(self, state: int, function: Any, *arguments: Any) -> Any:
        return self._call(state, function, self._slots[state][0], *arguments)

    def _call(self, state: int, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            error.add_note(f"raised by the task at {self._place(state)}")
            raise

    def _place(self, state: int) -> str:
        return f"example {self._example}, step {self._slots[state][1]}"

    def _error(self, state: int, problem: str) -> ValueError:
        return ValueError(f"{self._place(state)}: {problem}")
