"""Which spans may lie in which, and the lattice whose paths are the outputs.

The spans directly inside another form a semi-Markov chain (Sarawagi and Cohen 2004), as the
outermost ones do. The nestings are those of the training data, so the hierarchy unfolds into a
finite lattice, and inference is linear in the tokens (Murphy and Paskin 2001).
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from graphlib import TopologicalSorter
from typing import Any, TypeAlias

import numpy as np

from latticework.limits import SPAN_EDGES
from latticework.structures.labels import Label
from latticework.structures.spans.lattice import Lattice

Nesting: TypeAlias = tuple[int, ...]  # the type of a span, after those of the spans around it

# A token outside every span has two labels, as a span of one token has. With one, the penalty
# would bear harder on its words than on those of spans, and unknown words would lean to outside.
OUTSIDE = "in O", "all of O"

# After those, each role has these labels.
# INNERMOST is on every token of a span that no span inside it covers. SINGLE replaces FIRST and
# LAST where a span has one token and no span inside. TOUCHES goes with FIRST or SINGLE.
INNERMOST, FIRST, LAST, SINGLE, TOUCHES = range(5)
_POSITIONS = "in", "first of", "last of", "all of", "start of another"

# What a shared part can pair, beside types.
_GAP, _START, _END, _LONG = range(-4, 0)
_NAMES = "O", "(start)", "(end)", "(long)"


@dataclass(frozen=True)
class Grammar:
    types: list[Label]  # Of two spans with one extent, that of the earlier type is the outer.
    lengths: Mapping[Nesting, int]  # for each nesting, the longest that is scored as a whole
    has_pairs: bool = True
    has_gaps: bool = True  # whether a token may lie outside every span
    # Two neighbours of one type are a "pair" as usual, get the "label" TOUCHES, or "never" occur.
    touching: str = "pair"

    @cached_property
    def max_length(self) -> int:
        return max(self.lengths.values())

    @cached_property
    def depth(self) -> int:
        return max(map(len, self.lengths))

    @cached_property
    def roles(self) -> list[tuple[int, int]]:
        """A type, with the number of spans of that type around it. Those of one role never nest."""
        return sorted({_role(nesting) for nesting in self.lengths})

    @property
    def n_positions(self) -> int:
        return TOUCHES + (self.touching == "label")

    @cached_property
    def first_labels(self) -> dict[Nesting, int]:
        """The label INNERMOST of each nesting's role."""
        firsts = {role: len(OUTSIDE) + k * self.n_positions for k, role in enumerate(self.roles)}
        return {nesting: firsts[_role(nesting)] for nesting in self.lengths}

    @property
    def label_names(self) -> list[str]:
        roles = [f"{self.types[kind]}{' (nested)' * n}" for kind, n in self.roles]
        return [
            *OUTSIDE,
            *(f"{at} {role}" for role in roles for at in _POSITIONS[: self.n_positions]),
        ]

    @property
    def lattice(self) -> Lattice:
        return self._unfolded[0]

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The names of the shared parts, such as ("ORG/LOC", "ORG/O")."""
        names = [*map(str, self.types), *_NAMES]
        return [
            ("/".join(names[k] for k in (*outer, a)), "/".join(names[k] for k in (*outer, b)))
            for outer, a, b in self._unfolded[1]
        ]

    def parts_between(self, previous: int | None, following: int | None) -> list[int]:
        """The shared parts of two neighbours, at any depth.

        Each is a type's number, -1 for a token in no span there, or None for the input's edge.
        """
        a = _START if previous is None else _GAP if previous < 0 else previous
        b = _END if following is None else _GAP if following < 0 else following
        at_edge = previous is None or following is None
        return [
            part
            for part, (outer, *pair) in enumerate(self._unfolded[1])
            if pair == [a, b] and not (outer and at_edge)
        ]

    @cached_property
    def _unfolded(self) -> tuple[Lattice, list[Any]]:
        unfolding = _Unfolding(self)
        return unfolding.lattice(), list(unfolding.pairs)


def _role(nesting: Nesting) -> tuple[int, int]:
    return nesting[-1], nesting.count(nesting[-1]) - 1


class _Unfolding:
    """Builds one column of the lattice. Each output has exactly one path.

    Saved models have their shared weights in the order in which `pairs` meets them.
    """

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.n_nodes = grammar, 1
        self.n_labels = len(grammar.label_names)
        self.n_whole = grammar.max_length * len(grammar.types)
        self.edges: list[tuple[int, int, int]] = []
        self.carries: list[tuple[int, int]] = []
        self.pairs: dict[tuple[Nesting, int, int], int] = {}
        self.inside: dict[Nesting, list[int]] = defaultdict(list)
        for nesting in sorted(grammar.lengths):
            self.inside[nesting[:-1]].append(nesting[-1])

    def lattice(self) -> Lattice:
        final = self._sequence((), 0)
        edges, sizes = np.array(self.edges), (self.n_labels, self.n_whole, len(self.pairs))
        edges[edges[:, 2] < 0, 2] = sum(sizes)
        # Edges that share a node wait for each other, so those of one level are scattered.
        scattered = np.arange(len(edges)) * 2654435761 % 2**32
        edges = edges[np.lexsort([scattered, self._levels()[edges[:, 1]]])].astype(np.uint32)
        return Lattice(edges, np.array(self.carries, np.uint32), self.n_nodes, final, *sizes)

    def _levels(self) -> Any:
        """For each node, the most edges on a path to it."""
        sources, levels = defaultdict(list), [0] * self.n_nodes
        for source, to, _ in self.edges:
            sources[to].append(source)
        for node in TopologicalSorter(sources).static_order():
            levels[node] = max((levels[source] + 1 for source in sources.get(node, ())), default=0)
        return np.array(levels)

    def _node(self) -> int:
        self.n_nodes += 1
        return self.n_nodes - 1

    def _edge(self, source: int, weight: int, to: int | None = None) -> int:
        self.edges.append((source, to := to or self._node(), weight))
        return to

    def _carry(self, source: int, to: int | None = None) -> int:
        self.carries.append((source, to := to or self._node()))
        return to

    def _shared(self, outer: Nesting, a: int, b: int) -> int:
        if b != _LONG and not self.grammar.has_pairs:
            return -1
        return self.n_labels + self.n_whole + self.pairs.setdefault((outer, a, b), len(self.pairs))

    def _sequence(self, outer: Nesting, start: int) -> int:
        """What lies directly inside a span, or inside the whole input. Returns its last node."""
        kinds = self.inside[outer] + [_GAP] * (bool(outer) or self.grammar.has_gaps)
        SPAN_EDGES.check(
            len(self.edges) + len(kinds) ** 2,
            "the types of spans and their nestings need {} or more steps for each token",
            "Use fewer types, or fewer levels",
        )
        entries, end = {kind: self._node() for kind in kinds}, self._node()
        for a in kinds:
            last = self._item(outer, a, entries[a])
            self._edge(last, self._shared(outer, a, _END), end)
            self._follow(outer, a, after := self._carry(last), entries)
            if not outer or a > outer[-1]:
                self._edge(start, self._shared(outer, _START, a), entries[a])
                continue
            # This must not fill the outer span, as another path has that output. So it gets a copy.
            entry = self._edge(start, self._shared(outer, _START, a))
            last = self._item(outer, a, entry)
            if a == _GAP:
                self._follow(outer, a, self._carry(last), entries | {_GAP: entry})
            else:
                self._carry(last, after)
        return end

    def _follow(self, outer: Nesting, a: int, after: int, entries: dict[int, int]) -> None:
        for b, entry in entries.items():
            if a != b or a == _GAP or self.grammar.touching == "pair":
                self._edge(after, self._shared(outer, a, b), entry)
            elif self.grammar.touching == "label":
                self._edge(after, self.grammar.first_labels[*outer, a] + TOUCHES, entry)

    def _item(self, outer: Nesting, kind: int, entry: int) -> int:
        """A span, or one token in a gap. Returns its last node."""
        if kind == _GAP and outer:
            return self._edge(entry, self.grammar.first_labels[outer] + INNERMOST)
        if kind == _GAP:
            return reduce(self._edge, range(len(OUTSIDE)), entry)
        nesting = *outer, kind
        last, labels = self._leaf(nesting, entry), self.grammar.first_labels[nesting]
        if nesting in self.inside:
            end = self._sequence(nesting, self._edge(entry, labels + FIRST))
            self._edge(end, labels + LAST, last)
        return last

    def _leaf(self, nesting: Nesting, entry: int) -> int:
        """A span with none inside. It has a node for each length so far, and one for all longer."""
        labels, n_types = self.grammar.first_labels[nesting], len(self.grammar.types)
        whole, closing = self.n_labels + nesting[-1], self._node()
        node = self._edge(entry, labels + INNERMOST)
        last = self._edge(self._edge(node, labels + SINGLE), whole)
        node = self._edge(node, labels + FIRST)
        for n_before in range(1, self.grammar.lengths[nesting]):
            node = self._edge(self._carry(node), labels + INNERMOST)
            self._edge(node, whole + n_before * n_types, closing)
        node = self._edge(loop := self._carry(node), labels + INNERMOST)
        self._carry(node, loop)
        self._edge(node, self._shared(nesting[:-1], nesting[-1], _LONG), closing)
        return self._edge(closing, labels + LAST, last)
