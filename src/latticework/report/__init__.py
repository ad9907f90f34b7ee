"""What is shown of models and fits. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from latticework.report.comparison import Comparison
    from latticework.report.race import compare

__all__ = ["Comparison", "compare"]

_HOMES = {"Comparison": "comparison", "compare": "race"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
