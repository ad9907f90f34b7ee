"""What a learner predicts: an output is a list of parts, and its score is the sum of theirs.

Each name is imported on first use.
"""

from pkgutil import resolve_name
from typing import Any

# The built-in structures. A line here gives one its name in Python, in files and in the commands.
BUILT_IN = {
    "chain": "chain.structure:Chain",
    "segments": "spans.segments:Segments",
    "nested": "spans.nested:NestedSpans",
    "multiclass": "classes:Classes",
    "multilabel": "label_set:LabelSet",
    "projective": "trees.structure:ProjectiveTree",
    "spanning-tree": "trees.structure:SpanningTree",
    "graph": "graph.structure:Graph",
}

_PATHS = "base:Structure", "invariants:check", "graph.inputs:grid_edges", *BUILT_IN.values()
_HOMES = {path.partition(":")[2]: path for path in _PATHS}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_HOMES[name]}")


def __dir__() -> list[str]:
    return sorted(__all__)
