"""Calls to a structure that is given by its joint features, with every answer checked."""

import copy
import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework.arrays import Floats, Ints
from latticework.losses.margin import warn_of_miss
from latticework.settings import check_switch
from latticework.structures.labels import items_of
from latticework.structures.own_code import naming_example

_METHODS = ("joint_features", "cost", "argmax", "loss_augmented_argmax")


class Output(NamedTuple):
    label: Any
    hidden: tuple[Any, ...] = ()  # one item, if the structure has hidden variables


class Oracles:
    """`i` is always the position of an example in X, by which the messages name it."""

    def __init__(self, structure: Any, X: Any, is_latent: bool) -> None:
        needed = (*_METHODS, "best_hidden", "initial_hidden") if is_latent else _METHODS
        if missing := [name for name in needed if not callable(getattr(structure, name, None))]:
            raise ValueError(f"the structure {structure!r} lacks the method {', '.join(missing)}")
        if hasattr(structure, "best_hidden") and not is_latent:
            raise ValueError("the structure has hidden variables, so train it with LatentSVM")
        self.structure, self.inputs, self.is_latent = structure, items_of(X, "X"), is_latent
        self.n_features: int | None = None
        # Once an oracle is caught out, it counts as inexact too.
        self.is_exact = check_switch("the structure's exact", getattr(structure, "exact", True))

    def call(self, method: str, i: int, *arguments: Any) -> Any:
        with naming_example(method, i):
            return getattr(self.structure, method)(*arguments)

    def best(self, i: int, weights: Floats, truth: Output | None, augmented: bool) -> Output:
        method = "loss_augmented_argmax" if augmented else "argmax"
        given = (truth.label,) if truth and augmented else ()
        # The copy lets an oracle reuse its buffer.
        found = copy.deepcopy(self.call(method, i, self.inputs[i], *given, _read_only(weights)))
        if self.is_latent and not (isinstance(found, tuple) and len(found) == 2):
            raise ValueError(f"example {i}: {method} must return a pair (y, h), not {found!r:.60}")
        output = Output(found[0], found[1:]) if self.is_latent else Output(found)
        if truth and _shape(truth.label) not in (None, shape := _shape(output.label, truth.label)):
            raise ValueError(
                f"example {i}: {method} returned an output of shape {shape}, but the true one has "
                f"shape {_shape(truth.label)}. Give outputs that vary in size as tuples or sets"
            )
        return output

    def first_truth(self, i: int, label: Any, rng: np.random.Generator) -> Output:
        if not self.is_latent:
            return Output(label)
        return Output(label, (self.call("initial_hidden", i, self.inputs[i], label, rng),))

    def completed(self, i: int, label: Any, weights: Floats) -> Output:
        hidden = self.call("best_hidden", i, self.inputs[i], label, _read_only(weights))
        return Output(label, (copy.deepcopy(hidden),))

    def cost(self, i: int, truth: Any, label: Any) -> float:
        cost = self.call("cost", i, truth, label)
        if not (isinstance(cost, Real | np.bool_) and 0 <= float(cost) < math.inf):
            raise ValueError(f"example {i}: cost must be a number of at least 0, not {cost!r:.60}")
        return float(cost)

    def features(self, i: int, output: Output) -> tuple[Ints, Floats]:
        """The positions and values of the non-zero joint features."""
        found = self.call("joint_features", i, self.inputs[i], output.label, *output.hidden)
        is_sparse = sparse.issparse(found)
        vector: Any = found.tocoo() if is_sparse else np.asarray(found)
        shape = vector.shape[1:] if is_sparse and vector.shape[:-1] == (1,) else vector.shape
        if len(shape) == 1 and self.n_features is None:
            self.n_features = shape[0]
        if shape != (self.n_features,) or vector.dtype.kind not in "biuf":
            raise ValueError(
                f"example {i}: joint_features returned {vector.dtype} of shape {vector.shape}, "
                f"and not a vector of {self.n_features or 'real'} numbers"
            )
        places = vector.col if is_sparse else np.flatnonzero(vector)
        values = (vector.data if is_sparse else vector[places]).astype(np.float64)
        if not np.isfinite(values).all():
            raise ValueError(f"example {i}: joint_features returned a value that is not finite")
        return places, values

    def differences(self, i: int, outputs: list[Output], truth: Output) -> tuple[Ints, Floats]:
        """The features in use, and on those each output's features less the truth's, as rows."""
        vectors = [self.features(i, output) for output in (truth, *outputs)]
        places, values = map(np.concatenate, zip(*vectors, strict=True))
        used, columns = np.unique(places, return_inverse=True)
        rows = np.zeros((len(vectors), len(used)))
        owners = np.repeat(np.arange(len(vectors)), [len(vector[0]) for vector in vectors])
        np.add.at(rows, (owners, columns), values)
        return used, rows[1:] - rows[0]

    def report_miss(self, i: int, method: str, better: str) -> None:
        if self.is_exact:
            warn_of_miss(i, method, better)
        self.is_exact = False


def _shape(label: Any, like: Any = None) -> tuple[int, ...] | None:
    """The shape of `label`, if it, or else `like`, is of a type that has a fixed one."""
    like = label if like is None else like
    if isinstance(like, np.ndarray | Real):
        return np.shape(np.array(label, object))
    if isinstance(like, list):
        return (len([*label]),) if np.iterable(label) else ()
    return None


def _read_only(weights: Floats) -> Floats:
    view = weights.view()
    view.flags.writeable = False
    return view
