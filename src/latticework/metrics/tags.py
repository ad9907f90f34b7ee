"""The one reading of span tags such as B-PER, shared by scoring, constraints and prediction."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from latticework.arrays import Bools, Ints

OUTSIDE = "O"
ODD = "?"  # the prefix given to a label that is no tag

_SPAN_PREFIXES = frozenset("BIESMLU")
_LEAVE_OPEN = "BIM"
_EXTEND = "IMEL"
_ALPHABETS = [frozenset(letters) for letters in ("BI", "IE", "BIES", "BILU", "BMES")]


class TagSet:
    """Distinct labels, each read as a prefix and a span type. Methods take positions in `labels`.

    A label that is no tag lies outside every span, and so does the id -1, an unlabelled token.
    """

    def __init__(self, labels: Iterable[object]) -> None:
        self.labels = list(labels)
        parsed = [_parse(label) for label in self.labels]
        self.prefixes = [prefix for prefix, _ in parsed]
        self.types = [name for _, name in parsed]
        self.is_span_tagging = _is_span_tagging(self.prefixes, self.types)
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


def _parse(label: object) -> tuple[str, str | None]:
    if not isinstance(label, str):
        return ODD, None
    if label in ("O", "o"):
        return OUTSIDE, None
    prefix, _, name = label.partition("-")
    if prefix.isascii() and prefix.upper() in _SPAN_PREFIXES:
        return prefix.upper(), name
    return ODD, None


def _is_span_tagging(prefixes: Sequence[str], types: Sequence[str | None]) -> bool:
    n_odd = prefixes.count(ODD)
    n_typed = sum(1 for name in types if name)
    if n_typed:
        return n_odd <= 1 or n_odd < n_typed + (OUTSIDE in prefixes)
    # Bare letters are also parts of speech and characters, so they must fit a single scheme:
    # any part of its alphabet and nothing else, or all of it and one stray label.
    letters = _SPAN_PREFIXES.intersection(prefixes)
    return any(
        n_odd + len(letters - alphabet) <= (1 if alphabet <= letters else 0)
        for alphabet in _ALPHABETS
    )
