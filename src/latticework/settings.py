"""Checks of the settings that users pass, with errors that name the setting."""

import dataclasses
import json
import math
from collections.abc import Collection
from contextlib import suppress
from inspect import signature
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_number(name: str, value: object, *, positive: bool = False) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > 0 if positive else number >= 0):
            return number
    bound = "above 0" if positive else "of at least 0"
    raise ValueError(f"{name} must be a finite number {bound}, not {value!r}")


def check_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_switch(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}")


def check_seed(value: object) -> "np.random.Generator":  # Prediction never imports np.random.
    if isinstance(value, np.random.RandomState):
        value = int(value.randint(2**31))
    if value is None or isinstance(value, np.random.Generator):
        return np.random.default_rng(value)
    return np.random.default_rng(check_count("random_state", value, 0))


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def dev_pair(dev: Any) -> tuple[Any, Any]:
    if not (isinstance(dev, tuple | list) and len(dev) == 2):
        raise ValueError("dev must be a pair (X, y)")
    return dev[0], dev[1]


def refuse_idle(estimator: Any, has_dev: bool = False, given: Collection[str] = ()) -> None:
    """Refuse a setting that the others leave without effect, if it was changed or is `given`.

    The estimator's `_idle_settings(has_dev)` has the cause and a remedy for each such setting.
    """
    for name, advice in idle_settings(estimator, has_dev).items():
        if name in given or is_changed(estimator, name):
            raise ValueError(f"{name} has no effect {advice}, or leave {name} out")


def idle_settings(estimator: Any, has_dev: bool) -> dict[str, str]:
    return estimator._idle_settings(has_dev) if hasattr(estimator, "_idle_settings") else {}


def is_changed(estimator: Any, name: str) -> bool:
    return bool(getattr(estimator, name) != default_of(estimator, name))


def default_of(estimator: Any, name: str) -> Any:
    """A user's subclass may pass the argument on, or fix it."""
    found = (signature(each).parameters.get(name) for each in type(estimator).__mro__[:-1])
    return next(parameter.default for parameter in found if parameter is not None)


def refuse_checkpoint(estimator: Any, work: str) -> None:
    if getattr(estimator, "checkpoint", None) is not None:
        raise ValueError(f"a checkpoint follows one fit, and {work} has many. Set it to None")


def refuse_given(name: str, value: object, structures: str, default: object = None) -> None:
    if value is not default and not (np.isscalar(value) and value == default):
        raise ValueError(f"{name} applies only to {structures}")


def parsed_settings(name: str, items: list[str], fields: Collection[Any]) -> dict[str, Any]:
    """Each item is KEY=VALUE, or a value for the field at its position."""
    keys = [field.name for field in fields]
    settings = {}
    for position, item in enumerate(items):
        key, _, value = item.rpartition("=")
        key = key.replace("-", "_") or "".join(keys[position : position + 1])
        if key not in keys:
            known = (
                f"Its settings are {', '.join(keys)}, each after a colon"
                if keys
                else "It has no settings"
            )
            raise ValueError(f"{name} cannot take {item!r}. {known}")
        settings[key] = parsed_value(value)
    for field in fields:
        is_required = field.default is field.default_factory is dataclasses.MISSING
        if is_required and field.name not in settings:
            raise ValueError(
                f"{name} needs its {field.name}. Write {name}:{':'.join(keys).upper()}"
            )
    return settings


def parsed_value(text: str) -> Any:
    """A JSON value, a number such as .5 or -inf, or else the text itself."""
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    with suppress(ValueError):
        return float(text)
    return text
