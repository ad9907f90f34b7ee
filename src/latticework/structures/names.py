"""Built-in structures by name, as `structure=`, `--structure` and model files give them."""

import dataclasses
import json
from pkgutil import resolve_name

from latticework.settings import check_choice, parsed_settings
from latticework.structures import BUILT_IN
from latticework.structures.base import Structure


def named_structure(text: str) -> Structure:
    """From a name, which settings may follow, as in NAME:KEY=VALUE."""
    name, *items = text.split(":")
    kind = resolve_name(f"{__package__}.{BUILT_IN[check_choice('structure', name, BUILT_IN)]}")
    structure: Structure = kind(**parsed_settings(name, items, dataclasses.fields(kind)))
    return structure


def name_of(structure: object) -> str | None:
    """The inverse of `named_structure`, or None for a user's own."""
    kind = type(structure)
    for name, path in BUILT_IN.items():
        if f"{kind.__module__}:{kind.__name__}" == f"{__package__}.{path}":
            settings = dataclasses.asdict(structure)  # type: ignore[call-overload]
            return ":".join([name, *(f"{k}={json.dumps(v)}" for k, v in settings.items())])
    return None
