"""Built-in structures by name, as `structure=`, `--structure` and model files give them."""

import dataclasses
import json
from pkgutil import resolve_name

from latticework.settings import check_choice, parsed_settings
from latticework.structures import BUILT_IN
from latticework.structures.base import Structure


def as_structure(given: object) -> Structure:
    """From an object, or from a name, which settings may follow, as in NAME:KEY=VALUE."""
    if isinstance(given, Structure):
        return given
    if not isinstance(given, str):
        raise ValueError(
            "structure must be a name, or an object of a subclass of "
            f"latticework.structures.Structure, not {given!r}"
        )
    name, *items = given.split(":")
    kind = resolve_name(f"{__package__}.{BUILT_IN[check_choice('structure', name, BUILT_IN)]}")
    structure: Structure = kind(**parsed_settings(name, items, dataclasses.fields(kind)))
    return structure


def name_of(structure: object) -> str | None:
    """The inverse of `as_structure`, or None for a user's own."""
    kind = type(structure)
    for name, path in BUILT_IN.items():
        if kind.__module__ == __package__ and path.endswith(f":{kind.__name__}"):
            settings = dataclasses.asdict(structure)  # type: ignore[call-overload]
            return ":".join([name, *(f"{k}={json.dumps(v)}" for k, v in settings.items())])
    return None
