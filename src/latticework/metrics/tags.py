"""The one reading of span tags such as B-PER, shared by scoring, constraints and prediction."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from latticework.arrays import Bools, Ints, offsets_of, split
from latticework.metrics.notations import HYPHENS, ODD, Notation, notation_of

_LEAVE_OPEN = "BIM"
_EXTEND = "IMEL"


class TagSet:
    """Distinct labels, each read as a prefix and a span type. Methods take positions in `labels`.

    A label that is no tag lies outside every span, and so does the id -1, an unlabelled token.
    The `notation` is by default the one that the labels use.
    """

    def __init__(self, labels: Iterable[object], notation: Notation | None = None) -> None:
        self.labels = list(labels)
        self.notation = notation or notation_of(self.labels)
        self.is_span_tagging = self.notation is not None
        parsed = list(map((self.notation or HYPHENS).read, self.labels))
        self.prefixes = [prefix for prefix, _ in parsed]
        self.types = [name for _, name in parsed]
        self.type_names = sorted({name for name in self.types if name is not None})
        numbers = {name: number for number, name in enumerate(self.type_names)}
        # Tables by label id have one more entry, which the id -1 selects.
        self.type_ids: Ints = np.array(
            [-1 if name is None else numbers[name] for name in (*self.types, None)], np.int32
        )
        self._leaves_open = self.has_prefix(_LEAVE_OPEN)
        self._extends = self.has_prefix(_EXTEND)

    def has_prefix(self, letters: str) -> Bools:
        """Which labels have one of these prefixes, then False for the id -1: (L + 1,)."""
        return np.array([prefix in letters for prefix in self.prefixes] + [False])

    @property
    def is_odd(self) -> Bools:
        """Which labels are no tags, then False for the id -1."""
        return self.has_prefix(ODD)

    def share_type(self, previous: Ints, current: Ints) -> Bools:
        """Whether both labels lie in spans of one type, elementwise."""
        types = self.type_ids[current]
        shared: Bools = (self.type_ids[previous] == types) & (types >= 0)
        return shared

    def join(self, previous: Ints, current: Ints) -> Bools:
        """Whether `current` extends the span of `previous`, as conlleval reads it, elementwise."""
        fit = self._leaves_open[previous] & self._extends[current]
        return fit & self.share_type(previous, current)

    @cached_property
    def continues(self) -> Bools:
        """`join` for every pair of labels: (L, L), indexed [previous, current]."""
        ids = np.arange(len(self.labels))
        return self.join(ids[:, None], ids)

    def spans(self, label_ids: Ints, offsets: Ints) -> tuple[Ints, Ints]:
        """The flat start and exclusive stop of every span, in order. None crosses an offset."""
        joined = at_boundaries(self.join(label_ids[:-1], label_ids[1:]), offsets, False)
        inside = self.type_ids[label_ids] >= 0
        starts = np.flatnonzero(inside & ~joined[:-1])
        stops = np.flatnonzero(inside & ~joined[1:]) + 1
        return starts.astype(np.int64, copy=False), stops.astype(np.int64, copy=False)


def at_boundaries(between: Bools, offsets: Ints, at_edges: bool) -> Bools:
    """A flag before each token and after the last, from flags between neighbours: (tokens + 1,)."""
    flags = np.empty(offsets[-1] + 1, np.bool_)
    flags[1:-1] = between
    flags[offsets] = at_edges
    return flags


def tagged_spans(
    sequences: Sequence[Sequence[Any]], tags: TagSet | None = None
) -> list[list[tuple[int, int, Any]]]:
    """The (start, stop, label) of each sequence. Labels that are no span tags each make a span."""
    tags = tags or TagSet({label for labels in sequences for label in labels} - {None})
    if not tags.is_span_tagging:
        return [[(t, t + 1, x) for t, x in enumerate(each) if x is not None] for each in sequences]
    ids, offsets = {x: i for i, x in enumerate(tags.labels)} | {None: -1}, offsets_of(sequences)
    path = np.array([ids[label] for labels in sequences for label in labels], np.int64)
    starts, stops = tags.spans(path, offsets) if len(path) else (path, path)
    firsts = offsets[offsets.searchsorted(starts, side="right") - 1]
    types = (tags.types[label] for label in path[starts].tolist())
    spans = list(zip((starts - firsts).tolist(), (stops - firsts).tolist(), types, strict=True))
    return split(spans, starts.searchsorted(offsets))
