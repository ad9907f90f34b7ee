"""An estimator's arguments, to and from the JSON of a model file."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from latticework import optim
from latticework.optim.driver import Solver
from latticework.structures.base import Structure
from latticework.structures.names import name_of


def to_json(value: Any) -> Any:
    name = type(value).__name__
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple | range):
        return list(map(to_json, value))
    if isinstance(value, Mapping):  # as pairs, because JSON would turn integer keys to strings
        return {"pairs": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, Structure) and (text := name_of(value)):
        return text
    if _part(name) is type(value):
        fields = {
            field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
        if not any(map(_is_stand_in, fields.values())):
            return {"part": name, "settings": fields}
    # Prediction needs no user's penalty or solver. A new fit will refuse this text, and name it.
    return f"<user's {name}>"


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(from_json, value))
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        # A list can only have been a tuple, if it was a key.
        return {tuple(k) if isinstance(k, list) else k: from_json(v) for k, v in value["pairs"]}
    return _part(value["part"])(**{name: from_json(v) for name, v in value["settings"].items()})


def _part(name: str) -> Any:
    """The built-in solver, penalty or constraint of this name."""
    part = getattr(optim, name) if name in optim.__all__ else None
    is_part = isinstance(part, type) and issubclass(part, Solver | optim.Penalty)
    return part if is_part and dataclasses.is_dataclass(part) else None


def _is_stand_in(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_stand_in, value))
    return isinstance(value, str) and value.startswith("<user's ")
