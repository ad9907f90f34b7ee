"""Calls to the methods of a user's structure, with every answer checked."""

import copy
from collections.abc import Iterator, Set
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from latticework._jit import PyObject, inner
from latticework._jit.cpython import call_back
from latticework.arrays import Floats, Ints, offsets_from_lengths
from latticework.structures.labels import items_of
from latticework.structures.parts import NO_PART, Inputs


@contextmanager
def naming_example(method: str, i: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"in the structure's {method}, on example {i}")
        raise


class OwnCode:
    def __init__(self, structure: Any) -> None:
        self._structure = structure

    def _call(self, method: str, inputs: Inputs, i: int, *arguments: Any) -> Any:
        if method != "costs" and not self._structure.defines(method):
            raise ValueError(f"the structure {type(self._structure).__name__} lacks {method}")
        with naming_example(method, inputs.number(i)):
            return getattr(self._structure, method)(inputs.items[i], *arguments)

    def _n_local(self, inputs: Inputs, i: int) -> int:
        return int((inputs.offsets[i + 1] - inputs.offsets[i]) * self._structure.n_labels)

    def parts(self, inputs: Inputs, i: int, y: Any) -> Ints:
        """In rising order."""
        found, n_local = self._call("parts", inputs, i, y), self._n_local(inputs, i)
        parts = np.asarray(list(found) if isinstance(found, Set | Iterator) else found)
        n_parts = n_local + self._structure.n_shared
        if parts.size and not (
            parts.ndim == 1
            and parts.dtype.kind in "iu"
            and 0 <= parts.min() <= parts.max() < n_parts
        ):
            raise ValueError(
                f"example {inputs.number(i)}: parts must return a list of whole numbers from 0 "
                f"to {n_parts - 1}, not {parts!r:.80}. Check the output, n_labels and n_shared"
            )
        parts = np.sort(parts.astype(np.int32).ravel())
        for part in parts[1:][(parts[1:] == parts[:-1]) & (parts[1:] < n_local)][:1]:
            raise ValueError(f"example {inputs.number(i)}: the local part {part} occurs twice")
        return parts

    def write_parts(self, inputs: Inputs, i: int, y: Any, out: Ints) -> None:
        if len(parts := self.parts(inputs, i, y)) > len(out):
            problem = f"an output has {len(parts)} parts, but most_parts allows {len(out)}"
            raise ValueError(
                f"example {inputs.number(i)}: {problem}. Define it with a larger bound"
            )
        out[: len(parts)], out[len(parts) :] = parts, NO_PART

    def costs(self, inputs: Inputs, i: int, y: Any) -> Floats:
        costs = self._call("costs", inputs, i, y)
        return _vector(costs, self._n_local(inputs, i), f"example {i}: costs", "local part")

    def best_outputs(self, inputs: Inputs, scores: Floats, shared: Floats) -> list[Any]:
        pieces = np.split(scores, inputs.offsets[1:] * self._structure.n_labels)[:-1]
        found = (
            self._call("argmax", inputs, i, np.append(piece, shared))
            for i, piece in enumerate(pieces)
        )
        return [copy.deepcopy(output) for output in found]  # argmax may reuse its buffer

    def prediction_costs(self, X: Any, y: Any, predicted: Any) -> list[float]:
        items, costs = items_of(X, "X"), []
        lengths = np.array([self._structure.n_rows(x) for x in items], np.int64)
        inputs = Inputs(items, offsets_from_lengths(lengths))
        for i, pair in enumerate(zip(self._structure.read(inputs, y), predicted, strict=True)):
            each = np.pad(self.costs(inputs, i, pair[0]), (0, self._structure.n_shared))
            gold, found = (each[self.parts(inputs, i, output)].sum() for output in pair)
            costs.append(_checked_cost(float(found - gold), i))
        return costs

    def check_costs(self, inputs: Inputs, truth: Any) -> None:
        """The cheapest output is an argmax, and it must not cost less than the true one."""
        shared = np.zeros(self._structure.n_shared)
        negated = np.concatenate([-self.costs(inputs, i, y) for i, y in enumerate(truth)])
        cheapest = self._structure.best_outputs(inputs, negated, shared)
        self.prediction_costs(inputs.items, truth, cheapest)

    def oracle(self, inputs: Inputs) -> "PythonOracle":
        structure, capacities = self._structure, self._structure.capacities(inputs)
        sizes = np.diff(inputs.offsets) * structure.n_labels + structure.n_shared
        values = np.zeros(sizes.max(initial=0) + 1)
        parts = np.zeros(capacities.max(initial=0), np.int32)

        def argmax(i: int) -> None:
            best = self._call("argmax", inputs, i, values[: sizes[i]].copy())
            self.write_parts(inputs, i, best, parts[: capacities[i]])

        def marginals(i: int) -> None:
            found = self._call("marginals", inputs, i, values[: sizes[i]].copy())
            subject = f"example {inputs.number(i)}: marginals"
            if not (isinstance(found, tuple) and len(found) == 2 and np.ndim(found[0]) == 0):
                raise ValueError(f"{subject} must return (log-partition, marginals)")
            if not np.isfinite(found[0]):
                raise ValueError(f"{subject} gave the log-partition {found[0]}. Use logsumexp")
            values[: sizes[i]], values[-1] = _vector(found[1], sizes[i], subject, "part"), found[0]

        return PythonOracle(argmax, marginals, values, parts)


def _checked_cost(cost: float, i: int) -> float:
    if cost < -1e-9:
        raise ValueError(
            f"example {i}: under costs, another output costs {cost:g}, less than y's 0"
        )
    return cost


def _vector(values: Any, size: int, subject: str, unit: str) -> Floats:
    vector = np.asarray(values, np.float64).ravel()
    if len(vector) != size:
        raise ValueError(f"{subject} gave {len(vector)} numbers, not {size}: one for each {unit}")
    if not np.isfinite(vector).all():
        raise ValueError(f"{subject} gave a number that is not finite")
    return vector


class PythonOracle(NamedTuple):
    """Lets compiled code call a structure's NumPy methods, so that both run the same losses.

    Each function takes an example's number, and finds its arguments and results in the arrays.
    """

    on_argmax: PyObject
    on_marginals: PyObject
    values: Floats  # the scores, and then the marginals. The last is the log-partition
    parts: Ints

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        _ask(self.on_argmax, i, scores, self.values)
        for k in range(len(parts)):
            parts[k] = self.parts[k]

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        _ask(self.on_marginals, i, scores, self.values)
        for k in range(len(out)):
            out[k] = self.values[k]
        return float(self.values[-1])


@inner
def _ask(function: PyObject, i: int, scores: Floats, values: Floats) -> None:
    for k in range(len(scores)):
        values[k] = scores[k]
    call_back(function, i)


class Checked(NamedTuple):
    """Around a compiled oracle. The losses check no bounds, so they must get no wrong number."""

    plain: Any
    on_wrong_part: PyObject

    @classmethod
    def of(cls, plain: Any, inputs: Inputs) -> "Checked":
        if not (
            isinstance(plain, tuple) and hasattr(plain, "_fields") and hasattr(plain, "argmax")
        ):
            raise ValueError(f"compiled must return a named tuple with argmax, not {plain!r:.60}")
        for name, value in zip(plain._fields, plain, strict=True):
            if isinstance(value, list | dict | str) or value is None:
                raise ValueError(f"the compiled field {name} must be a number or a NumPy array")
        return cls(plain, lambda i: _refuse_part(inputs.number(i)))

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        for k in range(len(parts)):
            parts[k] = NO_PART
        self.plain.argmax(i, scores, parts)
        for part in parts:
            if not NO_PART <= part < len(scores):
                call_back(self.on_wrong_part, i)

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> Any:
        for k in range(len(out)):
            out[k] = 0.0
        return self.plain.marginals(i, scores, out)


def _refuse_part(i: int) -> None:
    raise ValueError(f"example {i}: the compiled argmax wrote a number that is no part of it")
