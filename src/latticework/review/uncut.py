"""Gold spans cut the tokens that they end in, but a fair test has no such help."""

from bisect import bisect_left
from itertools import pairwise
from typing import Any, NamedTuple

from latticework.data.corpora.tokenising import Offsets
from latticework.features.tokenising import CuttingRule


class Uncut(NamedTuple):
    """A text as the tokeniser alone cuts it."""

    tokens: list[str]
    bounds: list[int]  # (tokens + 1,): the first of each one's pieces, among the gold's tokens

    def on_pieces(self, output: list[Any], is_nested: bool) -> list[Any]:
        """The same prediction, on the gold's tokens. Tags on a text are IOB2."""
        if is_nested:
            return [(self.bounds[start], self.bounds[stop], label) for start, stop, label in output]
        tags = []
        for tag, (first, stop) in zip(output, pairwise(self.bounds), strict=True):
            inside = f"I{tag[1:]}" if str(tag).startswith("B-") else tag
            tags += [tag, *[inside] * (stop - first - 1)]
        return tags


def uncut_texts(texts: list[str], pieces: list[Offsets]) -> list[Uncut | None]:
    """None for a text that the gold did not cut further."""
    found: list[Uncut | None] = []
    for text, whole, own in zip(texts, CuttingRule().cut(texts), pieces, strict=True):
        starts = [start for start, _ in own]
        if {start for start, _ in whole} < set(starts):
            bounds = [bisect_left(starts, start) for start, _ in whole]
            found.append(Uncut([text[a:b] for a, b in whole], [*bounds, len(own)]))
        else:
            found.append(None)
    return found
