"""The types of results, predictors and errors, by the names that pickles know them by."""

from typing import Any

from latticework._pickles import FITTED_MODELS, PUBLIC_NAMES, resolve

_HOMES = {name: home for home, names in PUBLIC_NAMES[".types"].items() for name in names.split()}


def fitted_model(
    kind: str, header: dict[str, Any], arrays: dict[str, Any], objects: dict[str, Any]
) -> Any:
    """For pickle: the fitted part of an estimator, from the content of its model file, and from
    the user's `objects`, which no file can hold."""
    if kind not in FITTED_MODELS:
        raise ValueError(f"this release has no model of kind {kind!r}. Upgrade latticework")
    model = resolve(FITTED_MODELS[kind]).from_state(header, arrays)
    return model.with_objects(**objects) if objects else model


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve(_HOMES[name], name)


def __dir__() -> list[str]:
    return ["fitted_model", *_HOMES]
