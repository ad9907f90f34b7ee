"""What a user's rules and pins mean for the parts of segments and nested spans."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.structures.labels import Label
from latticework.structures.once import Path, PathFinder, most_repeated
from latticework.structures.parts import Inputs, Outputs
from latticework.structures.rules import Rules, position_of, unknown_name
from latticework.structures.spans.grammar import FIRST, SINGLE, TOUCHES
from latticework.structures.trellis import Trellis

_OUTSIDE = "O"


class SpanRules:
    """A fitted structure's lattice, with minus infinity for what the rules forbid."""

    def __init__(self, structure: Any, shared: Floats, rules: Rules) -> None:
        self.structure, self.grammar, self.rules = structure, structure.grammar, rules
        self.shared: Any = shared.copy()
        self.closed_labels: list[int] = []
        for pair in rules.forbidden_transitions:
            self._forbid(*map(self._neighbour, pair))
        self._opens = self._openings(rules.at_most_once)

    def _neighbour(self, name: Label | None) -> int | None:
        """As `Grammar.parts_between` takes it."""
        types = self.grammar.types
        if name is None or (kind := position_of(name, types)) is not None:
            return None if name is None else kind
        if name != _OUTSIDE:
            raise unknown_name("forbidden_transitions", name, "span type", [*types, _OUTSIDE])
        return -1

    def _forbid(self, previous: int | None, following: int | None) -> None:
        grammar = self.grammar
        if not grammar.has_pairs:
            raise ValueError("forbidden_transitions on spans need a line B in the template")
        self.shared[grammar.parts_between(previous, following)] = -np.inf
        if grammar.touching == "label" and previous == following and previous != -1:
            self.closed_labels.append(grammar.first_labels[(previous,)] + TOUCHES)

    def _openings(self, names: Sequence[Label]) -> Ints:
        """For each label of a token, which of these types it opens a span of, or -1."""
        grammar, opens = self.grammar, np.full(self.structure.n_labels, -1)
        for number, name in enumerate(names):
            if (kind := position_of(name, grammar.types)) is None:
                raise unknown_name(
                    "at_most_once", name, "span type", sorted(grammar.types, key=str)
                )
            for nesting, first in grammar.first_labels.items():
                if nesting[-1] == kind:
                    opens[[first + FIRST, first + SINGLE]] = number
        return opens

    def broken_by(self, inputs: Inputs, outputs: Outputs) -> dict[int, int]:
        """For each example whose output repeats a type, one such type."""
        if not self.rules.at_most_once:
            return {}
        is_token, _, labels = self.structure.numbering(inputs).in_block(0, outputs)
        owners = outputs.owners[is_token]
        return most_repeated(owners, self._opens[labels], len(self.rules.at_most_once))

    @cached_property
    def finder(self) -> PathFinder:
        """Its arcs are the way in from the start, the lattice's carries, and then its edges."""
        lattice = self.grammar.lattice
        n_nodes, n_local = lattice.n_nodes + 1, lattice.n_labels + lattice.n_whole
        carries = np.vstack([[lattice.n_nodes, 0], lattice.carries]).astype(np.int64)
        sources, targets, slots = lattice.edges.astype(np.int64).T
        opens = np.append(self._opens, -1)[np.minimum(slots, lattice.n_labels)]
        across = np.broadcast_arrays(carries[:, 0] - n_nodes, carries[:, 1], -1, -1, -1)
        within = np.broadcast_arrays(
            sources, targets, np.where(slots < n_local, slots, -1), -1, opens
        )
        weights = np.r_[np.zeros(n_local), self.shared, 0.0][self._slots]
        arcs = np.hstack([across, within]).T
        trellis = Trellis.of(arcs, weights, n_nodes, lattice.n_nodes, lattice.final)
        return PathFinder(trellis, len(self.rules.at_most_once))

    @cached_property
    def _slots(self) -> Ints:
        """For each arc, its place in a token's table of weights."""
        lattice = self.grammar.lattice
        neutral = np.full(1 + len(lattice.carries), lattice.n_parts(1))
        return np.append(neutral, lattice.edges[:, 2])

    def columns(self, local: Floats) -> Floats:
        """From one example's local scores, those that the finder's arcs read."""
        lattice = self.grammar.lattice
        n_tokens = len(local) // (lattice.n_labels + lattice.n_whole)
        blocks = np.split(local, [n_tokens * lattice.n_labels])
        return np.hstack([block.reshape(n_tokens, -1) for block in blocks])

    def parts_of(self, path: Path) -> Ints:
        """In rising order."""
        lattice, n_tokens = self.grammar.lattice, int(path.tokens[-1]) + 1
        steps = zip(path.tokens.tolist(), self._slots[path.arcs].tolist(), strict=True)
        parts = np.sort(np.array([lattice.part(n_tokens, *step) for step in steps], np.int32))
        return np.asarray(parts[parts < lattice.n_parts(n_tokens)])
