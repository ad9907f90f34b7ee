"""The best spanning tree with one root (Chu and Liu 1965; Edmonds 1967), in quadratic time.

Scores are as in `eisner`. A path of best arcs grows backwards, and each cycle that it closes is
contracted (Tarjan 1977). The root's arcs wait until all words are one node, so that just one of
them is taken (Gabow and Tarjan 1984).
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inner
from latticework.arrays import Floats, Ints

_NONE = -1


class Edmonds(NamedTuple):
    """Buffers for sentences up to some length. The nodes are the words, and then the cycles."""

    gains: Floats  # (nodes, longest + 1): of the best arc into a node from each word, and the root
    targets: Ints  # likewise: the word at which that arc ends
    sources: Ints  # (nodes,): the word whose arc each has chosen
    parents: Ints  # (nodes,): the cycle that each is on
    outermost: Ints  # (longest,): each word's largest node so far

    @inner
    def argmax(self, scores: Floats, n: int, heads: Ints) -> None:
        """Fill `heads`, in which the root is its own head."""
        _start(self, scores, n)
        node = last = n - 1
        source = _best_source(self, node, n)
        while source != _NONE:
            self.sources[node], node = source, self.outermost[source]
            if self.sources[node] != _NONE:
                _contract(self, node, last + 1, n)
                node = last = last + 1
            source = _best_source(self, node, n)
        self.sources[last] = n
        _expand(self, last, n, heads)


def edmonds(longest: int) -> Edmonds:
    shape = 2 * longest, longest + 1
    return Edmonds(np.zeros(shape), np.zeros(shape, np.int64), *np.zeros((3, shape[0]), np.int64))


@inner
def _start(nodes: Edmonds, scores: Floats, n: int) -> None:
    """A forbidden arc gets a finite score, so low that any tree without one is better."""
    low = high = 0.0
    for h in range(n):
        for d in range(n):
            if scores[h, d] > -np.inf:
                low, high = min(low, scores[h, d]), max(high, scores[h, d])
    floor = low - n * (high - low) - 1
    for d in range(n):
        for h in range(n + 1):
            nodes.gains[d, h], nodes.targets[d, h] = max(scores[h if h < n else d, d], floor), d
        nodes.outermost[d] = d
    for node in range(2 * n):
        nodes.sources[node] = nodes.parents[node] = _NONE


@inner
def _best_source(nodes: Edmonds, node: int, n: int) -> int:
    best, gains = _NONE, nodes.gains[node]
    for h in range(n):
        if nodes.outermost[h] != node and (best == _NONE or gains[h] > gains[best]):
            best = h
    return best


@inner
def _contract(nodes: Edmonds, member: int, cycle: int, n: int) -> None:
    """An arc into the cycle gains its own score, less that of the arc which it replaces."""
    gains, targets, is_first = nodes.gains, nodes.targets, True
    while nodes.parents[member] == _NONE:
        nodes.parents[member], chosen = cycle, gains[member, nodes.sources[member]]
        for h in range(n + 1):
            if is_first or gains[member, h] - chosen > gains[cycle, h]:
                gains[cycle, h], targets[cycle, h] = gains[member, h] - chosen, targets[member, h]
        member, is_first = nodes.outermost[nodes.sources[member]], False
    for h in range(n):
        if nodes.parents[nodes.outermost[h]] == cycle:
            nodes.outermost[h] = cycle


@inner
def _expand(nodes: Edmonds, last: int, n: int, heads: Ints) -> None:
    """From the outside in. An arc replaces those that the nodes around its end had chosen."""
    for node in range(last, -1, -1):
        source = nodes.sources[node]
        if source != _NONE:
            inside = word = nodes.targets[node, source]
            heads[word] = source if source < n else word
            while inside != node:
                nodes.sources[inside], inside = _NONE, nodes.parents[inside]
