"""What a user's rules mean for the labels of a chain."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.metrics.tags import TagSet
from latticework.structures.chain.schemes import AllowedTags, allowed_tags
from latticework.structures.labels import Label
from latticework.structures.once import Path, PathFinder, most_repeated
from latticework.structures.rules import Rules, Transition, position_of, unknown_name
from latticework.structures.trellis import COLUMN, Trellis


def allowed_under(tags: TagSet, scheme: str | None, rules: Rules) -> AllowedTags | None:
    """By the tag scheme and the forbidden transitions. None if neither applies."""
    if not ((has_scheme := rules.tag_constraints and scheme) or rules.forbidden_transitions):
        return None
    first, pairs, last = _not_forbidden(tags, rules.forbidden_transitions)
    if has_scheme:
        own = allowed_tags(tags.labels, str(scheme))
        pairs &= own.pairs
        if rules.constrain_ends:
            first, last = first & own.first, last & own.last
    return AllowedTags(first, pairs, last)


def _not_forbidden(tags: TagSet, forbidden: Sequence[Transition]) -> AllowedTags:
    """A span type stands for all of its tags, and for no pair of them within one span."""
    n_labels = len(tags.labels)
    first, last = np.ones((2, n_labels), bool)
    pairs = np.ones((n_labels, n_labels), bool)
    for previous, following in forbidden:
        if previous is None or following is None:
            ends = first if previous is None else last
            ends &= ~_members(tags, following if previous is None else previous)[0]
            continue
        (before, is_type), (after, is_next_type) = (
            _members(tags, n) for n in (previous, following)
        )
        block = np.ix_(before, after)
        pairs[block] &= tags.continues[block] & (is_type or is_next_type)
    return AllowedTags(first, pairs, last)


def _members(tags: TagSet, name: Any) -> tuple[Bools, bool]:
    """The labels that a name stands for, and whether it is a span type."""
    if (label := position_of(name, tags.labels)) is not None:
        return np.arange(len(tags.labels)) == label, False
    types = tags.type_names if tags.is_span_tagging else []
    if name not in types:
        known = [*types, *tags.labels]
        raise unknown_name("forbidden_transitions", name, "label or span type", known)
    return tags.type_ids[:-1] == types.index(name), True


def openings(tags: TagSet, names: Sequence[Label]) -> Ints:
    """Which of these types each pair of labels opens a span of, or -1: (labels + 1, labels).

    The last row is for the start of a sequence. Where labels are no span tags, a span is a run of
    one label.
    """
    n_labels = len(tags.labels)
    known: Sequence[object]
    if tags.is_span_tagging:
        noun, known, kinds, joins = "span type", tags.type_names, tags.type_ids[:-1], tags.continues
    else:
        noun, known, kinds, joins = "label", tags.labels, np.arange(n_labels), np.eye(n_labels) > 0
    numbers = np.full(len(known) + 1, -1, np.int32)
    for number, name in enumerate(names):
        if (kind := position_of(name, known)) is None:
            raise unknown_name("at_most_once", name, noun, known)
        numbers[kind] = number
    return np.vstack([np.where(joins, -1, numbers[kinds]), numbers[kinds]])


class OnceRule:
    """`at_most_once` for a decoder, whose trellis is built when a sequence first needs it."""

    def __init__(self, opens: Ints, n_types: int, trellis: Callable[[], Trellis]) -> None:
        self.opens, self.n_types, self._trellis = opens, n_types, trellis

    @cached_property
    def finder(self) -> PathFinder:
        return PathFinder(self._trellis(), self.n_types)

    def broken_by(self, paths: Ints, offsets: Ints) -> dict[int, int]:
        """For each sequence whose states repeat a type, one such type."""
        before = np.empty(len(paths) + 1, paths.dtype)
        before[1:], before[offsets] = paths, -1
        types = self.opens[before[:-1], paths]
        starts = np.flatnonzero(types >= 0)
        return most_repeated(offsets.searchsorted(starts, "right") - 1, types[starts], self.n_types)

    def states_of(self, path: Path) -> Ints:
        return np.asarray(self.finder.trellis.arcs[path.arcs[:-1], COLUMN])


class OnceChains:
    """A batch whose best labellings keep `at_most_once`. Probabilities come from `chains`."""

    def __init__(
        self, chains: Any, rule: OnceRule, first: int, refusal: Callable[[int], Exception]
    ) -> None:
        self.chains, self.rule, self.first, self.refusal = chains, rule, first, refusal
        self.scores, self.offsets = chains.scores, chains.offsets
        self.marginals, self.pinned = chains.marginals, chains.pinned
        self.span_probabilities = chains.span_probabilities

    def argmax(self) -> tuple[Ints, Floats]:
        paths, scores = self.chains.argmax()
        for i, kind in self.rule.broken_by(paths, self.offsets).items():
            path = self.rule.finder.best(self.chains.sequence(i).columns(), self.first + i, [kind])
            if path is None:
                raise self.refusal(self.first + i)
            paths[self.offsets[i] : self.offsets[i + 1]] = self.rule.states_of(path)
            scores[i] = path.score
        return paths, scores

    def kbest(self, sequence: int, k: int) -> tuple[Ints, Floats]:
        paths, scores = self.chains.kbest(sequence, k)  # which also refuses too large a k
        if not self.rule.broken_by(paths.ravel(), np.arange(len(paths) + 1) * paths.shape[1]):
            return paths, scores
        columns, number = self.chains.sequence(sequence).columns(), self.first + sequence
        if not (found := list(islice(self.rule.finder.ranked(columns, number), k))):
            raise self.refusal(number)
        scores = np.array([path.score for path in found])
        return np.array(list(map(self.rule.states_of, found))), scores
