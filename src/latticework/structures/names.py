"""Built-in structures by name, as `structure=`, `--structure` and model files give them."""

import dataclasses
import json
from pkgutil import resolve_name
from typing import Any

from latticework.settings import check_choice, parsed_settings
from latticework.structures import BUILT_IN
from latticework.structures.base import Structure


def as_structure(given: object) -> Structure:
    """From an object, or from a name, which settings may follow, as in NAME:KEY=VALUE."""
    if isinstance(given, Structure):
        _check_overrides(given)
        return given
    if isinstance(given, type):
        raise ValueError(f"structure must be an object, not a class. Give {given.__name__}()")
    if not isinstance(given, str):
        raise ValueError(
            "structure must be a name, or an object of a subclass of "
            f"latticework.structures.Structure, not {given!r}"
        )
    name, *items = given.split(":")
    kind = resolve_name(f"{__package__}.{BUILT_IN[check_choice('structure', name, BUILT_IN)]}")
    structure: Structure = kind(**parsed_settings(name, items, _fields(kind)))
    return structure


def name_of(structure: object) -> str | None:
    """The inverse of `as_structure`, or None for a user's own."""
    kind = kind_of(structure)
    for name, path in BUILT_IN.items():
        if kind.__module__ == __package__ and path.endswith(f":{kind.__name__}"):
            given = ((field, getattr(structure, field.name)) for field in _fields(kind))
            settings = {field.name: value for field, value in given if value != field.default}
            return ":".join([name, *(f"{k}={json.dumps(v)}" for k, v in settings.items())])
    return None


def kind_of(structure: object) -> type:
    """Its class, or the one that a fit has turned into this variant."""
    kind: type = vars(type(structure)).get("variant_of", type(structure))
    return kind


def _fields(kind: type) -> tuple[Any, ...]:
    """A built-in structure with settings is a dataclass."""
    return dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()


def _check_overrides(structure: Structure) -> None:
    """Refuse what a user's class defines in vain, or over a name that the base class needs."""
    own = [kind for kind in type(structure).__mro__ if not kind.__module__.startswith(__package__)]
    if len(own) == 1:  # just `object`
        return
    names = set(vars(structure)).union(*map(vars, own[:-1]))
    for name in sorted(names):
        hides_method = callable(vars(Structure).get(name)) and not callable(
            getattr(structure, name)
        )
        if hides_method or (name == "n_states" and "_is_copy" not in names):
            raise ValueError(
                f"Structure uses the name {name} itself. Call your attribute otherwise"
            )
    is_built_in = any(kind.__module__ == __package__ for kind in type(structure).__mro__)
    if is_built_in or structure.defines("compiled"):
        # A subclass may well compile what its base class does in NumPy.
        last = next((i for i, kind in enumerate(own) if "compiled" in vars(kind)), len(own))
        names = set().union(*map(vars, own[: last + 1]))
        idle = ["argmax", "marginals", *(["parts", "costs", "features"] * is_built_in)]
        for name in sorted(names.intersection(idle)):
            raise ValueError(
                f"the structure's {name} would never be called, since its inference is compiled. "
                "Subclass Structure itself, and define either compiled or argmax and marginals"
            )
