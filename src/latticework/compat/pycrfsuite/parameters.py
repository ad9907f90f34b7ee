"""CRFsuite's algorithms and their parameters: names, defaults and checks."""

from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from latticework.settings import check_choice, check_count, check_number, check_switch

UNLIMITED = 2**31 - 1

_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_LINE_SEARCHES = ("MoreThuente", "Backtracking", "StrongBacktracking")
_POSITIVE = ("c", "variance", "gamma")
_UNUSED = "Accepted for CRFsuite's own solver. It has no effect here."


class Parameter(NamedTuple):
    default: Any  # its type is the parameter's
    help: str = _UNUSED


_FEATURES = {
    "feature.minfreq": Parameter(0.0, "Keep the features that occur at least this many times."),
    "feature.possible_states": Parameter(False, "Give each attribute a weight for every label."),
    "feature.possible_transitions": Parameter(False, "Give every pair of labels a weight."),
}
_C2 = Parameter(1.0, "The factor on the sum of the squared weights.")
_PASSES = "The most passes over the data."
_GAP = "Stop when the objective is proved to be within this fraction of the optimum."
_PERIOD = "Also stop, near the optimum, when so many passes lower the objective by less than delta."
_ONLINE = {
    "max_iterations": Parameter(100, _PASSES),
    "epsilon": Parameter(0.0, "Stop when a pass's mean loss per sequence is below this."),
}

ALGORITHMS = {
    "lbfgs": {
        **_FEATURES,
        "c1": Parameter(0.0, "The factor on the sum of the absolute weights."),
        "c2": _C2,
        "max_iterations": Parameter(UNLIMITED, _PASSES),
        "num_memories": Parameter(6),
        "epsilon": Parameter(1e-5),
        "period": Parameter(10, _PERIOD),
        "delta": Parameter(1e-5, _GAP),
        "linesearch": Parameter("MoreThuente"),
        "max_linesearch": Parameter(20),
    },
    "l2sgd": {
        **_FEATURES,
        "c2": _C2,
        "max_iterations": Parameter(1000, _PASSES),
        "period": Parameter(10, _PERIOD),
        "delta": Parameter(1e-6, _GAP),
        "calibration.eta": Parameter(0.1),
        "calibration.rate": Parameter(2.0),
        "calibration.samples": Parameter(1000.0),
        "calibration.candidates": Parameter(10),
        "calibration.max_trials": Parameter(20),
    },
    "ap": {**_FEATURES, **_ONLINE},
    "pa": {
        **_FEATURES,
        "type": Parameter(1, "0 for steps with no slack, 1 for PA-I, 2 for PA-II."),
        "c": Parameter(1.0, "How far one mistake may move the weights, in PA-I and PA-II."),
        "error_sensitive": Parameter(True, "Ask for a margin of sqrt(wrong labels), not of 1."),
        "averaging": Parameter(True, "Keep the mean of the weights over all visits."),
        **_ONLINE,
    },
    "arow": {
        **_FEATURES,
        "variance": Parameter(1.0, "Each weight's variance at the start."),
        "gamma": Parameter(1.0, "How strongly a step is held back."),
        **_ONLINE,
    },
}


def algorithm_named(name: object) -> str:
    if isinstance(name, str):
        name = _ALIASES.get(name.lower(), name.lower())
    return check_choice("algorithm", name, ALGORITHMS)


def parameter_of(algorithm: str, name: str) -> Parameter:
    if name not in ALGORITHMS[algorithm]:
        known = ", ".join(ALGORITHMS[algorithm])
        raise ValueError(f"Parameter not found: {name}. The algorithm {algorithm} has {known}")
    return ALGORITHMS[algorithm][name]


def checked_value(algorithm: str, name: str, value: Any) -> Any:
    """As in CRFsuite, a number may be given as text, and a switch as 0 or 1."""
    kind = type(parameter_of(algorithm, name).default)
    if kind is str:
        return check_choice(name, value, _LINE_SEARCHES)
    if isinstance(value, str | np.ndarray):
        with suppress(TypeError, ValueError):
            value = float(value)
    if kind is float:
        return check_number(name, value, positive=name in _POSITIVE)
    if kind is bool:
        return check_switch(name, bool(value) if value in (0, 1) else value)
    if isinstance(value, Real) and float(value).is_integer():
        value = int(float(value))
    # To CRFsuite's L-BFGS, 0 iterations means no limit.
    count = check_count(name, value, int(name == "max_iterations" and algorithm != "lbfgs"))
    if name == "type" and count > 2:
        raise ValueError(f"type must be 0, 1 or 2, not {count}")
    return count
