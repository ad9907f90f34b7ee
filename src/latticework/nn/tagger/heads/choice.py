"""Which head a structure has."""

from typing import Any

from latticework.nn.tagger.heads.chain import ChainHead
from latticework.nn.tagger.heads.spans import SpanHead
from latticework.nn.tagger.heads.trees import TreeHead
from latticework.structures.names import name_of

_HEADS = {
    "chain": ChainHead,
    "segments": SpanHead,
    "nested": SpanHead,
    "projective": TreeHead,
    "spanning-tree": TreeHead,
}


def head_type(structure: Any) -> Any:
    """A subclass of `Head`. Raises ValueError for a structure that has none."""
    name = name_of(structure) or type(structure).__name__
    kind, _, settings = name.partition(":")
    if name_of(structure) is None or kind not in _HEADS or (kind == "chain" and settings):
        raise ValueError(
            f"a neural tagger's structure is one of {', '.join(_HEADS)}, not {name}. "
            "Use CRF, or put nn.StructuredLayer on a network of your own"
        )
    return _HEADS[kind]
