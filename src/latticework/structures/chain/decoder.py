"""What a tagger can say of scored sequences, under its tag scheme, its rules and any pins."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_of, split
from latticework.limits import check_memory
from latticework.metrics.tags import TagSet
from latticework.structures.chain.batch import Chains, Links
from latticework.structures.chain.rules import OnceChains, OnceRule, allowed_under, openings
from latticework.structures.chain.schemes import AllowedTags
from latticework.structures.decoder import Decoder, Labelling, Rules, Scored
from latticework.structures.labels import Label
from latticework.structures.parts import Inputs
from latticework.structures.pins import PinnedLabels
from latticework.structures.rules import no_output
from latticework.structures.trellis import Trellis

_KEPT_RULES = 4  # the settings whose tables a decoder keeps


class Span(NamedTuple):
    label: str  # the span's type, such as "PER"
    start: int
    stop: int  # exclusive
    probability: float


class ChainDecoder(Decoder):
    """Its batches are `Chains`."""

    def __init__(self, structure: Any, transitions: Floats) -> None:
        self.structure, self.transitions = structure, transitions
        self.classes: list[Label] = structure.classes
        self._state_labels = np.repeat(np.array(self.classes, object), structure.n_states)
        self._known: dict[Rules, tuple[Links, OnceRule | None]] = {}

    @cached_property
    def tags(self) -> TagSet:
        return TagSet(self.classes)

    @cached_property
    def free_links(self) -> Links:
        return Links.of(self.transitions)

    @property
    def _sources(self) -> Ints:
        """The label of each row of the transitions."""
        return np.asarray(np.arange(len(self.transitions)) // self.structure.n_states)

    def _batch(self, scored: Scored, links: Links) -> Chains:
        return Chains.linked(scored.scores, scored.inputs.offsets, links)

    def links(self, rules: Rules) -> Links:
        """The transitions and the ends, with minus infinity for what the rules forbid."""
        return self._compiled(rules)[0]

    def check(self, rules: Rules) -> None:
        self._compiled(rules)

    def _compiled(self, rules: Rules) -> tuple[Links, OnceRule | None]:
        if (found := self._known.get(rules)) is None:
            found = (links := self._links(rules)), self._once(rules.at_most_once, links)
            self._known = dict([*self._known.items(), (rules, found)][-_KEPT_RULES:])
        return found

    def _once(self, names: Sequence[Label], links: Links) -> OnceRule | None:
        if not names:
            return None
        labels = np.arange(self.transitions.shape[1]) // self.structure.n_states
        opens = openings(self.tags, names)[np.ix_([*labels, -1], labels)]
        return OnceRule(opens, len(names), partial(self._trellis, links, opens))

    def _links(self, rules: Rules) -> Links:
        if (tags := allowed_under(self.tags, self.structure.scheme, rules)) is None:
            return self.free_links
        first, pairs, last = tags
        labels = np.arange(self.transitions.shape[1]) // self.structure.n_states
        allowed = AllowedTags(first[labels], pairs[np.ix_(self._sources, labels)], last[labels])
        links = Links.of(self.transitions, allowed)
        return Links(links.pairs) if first.all() and last.all() else links

    def _trellis(self, links: Links, opens: Ints) -> Trellis:
        """A node for each row of the transitions, and then one that starts and one that ends."""
        n_rows, n_columns = self.transitions.shape
        check_memory(100 * n_rows * n_columns, "at_most_once on so many labels", "Leave it out")
        start, final, n_nodes = n_rows, n_rows + 1, n_rows + 2
        rows, columns = np.divmod(np.arange((n_rows + 1) * n_columns), n_columns)
        before = np.append(self._row_columns, -1)[rows]
        targets, second_columns = self._steps(before, columns)
        steps = [rows - n_nodes, targets, columns, second_columns, opens[before, columns]]
        ends = np.broadcast_arrays(np.arange(n_rows), final, -1, -1, -1)
        weights = np.append(links.pairs[:, :n_columns], np.zeros(n_columns + n_rows))
        arcs, is_open = np.hstack([steps, ends]).T, weights > -np.inf
        return Trellis.of(arcs[is_open], weights[is_open], n_nodes, start, final)

    @property
    def _row_columns(self) -> Ints:
        """For each row of the transitions, the column that leads to it."""
        return np.arange(len(self.transitions))

    def _steps(self, before: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """For pairs of columns: the row that each leads to, and its own score's column or -1."""
        return columns, np.full(len(columns), -1)

    def batches(
        self, scored: Iterable[Scored], offsets: Ints, pinned: Any, rules: Rules
    ) -> Iterator[Any]:
        (links, once), first = self._compiled(rules), 0
        pins = None if pinned is None else PinnedLabels.read(pinned, self.classes, offsets)
        for each in scored:
            if pins is None and not rules.forbidden_transitions:
                pieces = [self._batch(each, links)]
            else:
                chains = self._batch(each, self.free_links)
                if pins is not None:
                    chains = self._pinned(chains, pins.allowed(offsets[first], len(each.scores)))
                pieces = self._feasible(chains, rules, first, pins is not None)
            for chains in pieces:
                if once is None:
                    yield chains
                else:
                    refusal = partial(no_output, rules=rules, is_pinned=pins is not None)
                    yield OnceChains(chains, once, first, refusal)
                first += len(chains.offsets) - 1

    def _pinned(self, chains: Chains, allowed: Bools) -> Chains:
        allowed, scores = allowed.repeat(self.structure.n_states, axis=1), chains.scores.copy()
        scores[:, : allowed.shape[1]][~allowed] = -np.inf
        return chains._replace(scores=scores)

    def _feasible(self, chains: Chains, rules: Rules, first: int, is_pinned: bool) -> list[Chains]:
        """The batch under the rules. The tag scheme alone gives way to a sequence's pins."""
        linked = chains._replace(scores=chains.scores.copy()).under(self.links(rules))
        if (is_possible := linked.argmax()[1] > -np.inf).all():
            return [linked]
        loose = chains.under(self.links(rules._replace(tag_constraints=False)))
        if not (is_left := is_possible | ((loose.argmax()[1] > -np.inf) & is_pinned)).all():
            raise no_output(first + int(is_left.argmin()), rules, is_pinned)
        warnings.warn(
            f"the pinned labels of sequence {first + is_possible.argmin()} break the tag scheme. "
            "Such sequences are tagged without the scheme",
            stacklevel=2,
        )
        return [(linked if fits else loose).sequence(i) for i, fits in enumerate(is_possible)]

    def outputs(self, chains: Chains) -> list[list[Label]]:
        return split(self._state_labels.take(chains.argmax()[0]).tolist(), chains.offsets)

    def marginals(self, chains: Chains) -> list[list[dict[Label, float]]]:
        classes = self.classes
        rows = [dict(zip(classes, row)) for row in chains.marginals()[0].tolist()]  # noqa: B905
        return split(rows, chains.offsets)

    def kbest(self, chains: Chains, k: int) -> list[list[Labelling]]:
        found = []
        for i, log_partition in enumerate(chains.marginals()[1]):
            paths, scores = chains.kbest(i, k)
            logs = np.minimum(scores - log_partition, 0.0).tolist()
            found.append(list(map(Labelling, self._state_labels.take(paths).tolist(), logs)))
        return found

    def spans(self, chains: Chains) -> list[list[Span]]:
        if not (tags := self.tags).is_span_tagging:
            raise ValueError("the labels are not span tags such as B-PER; use predict_marginals")
        path, offsets = chains.argmax()[0], chains.offsets
        starts, stops = tags.spans(path, offsets)
        labels = path[starts]
        probabilities = chains.span_probabilities(tags, starts, stops, labels)
        firsts = offsets[offsets.searchsorted(starts, side="right") - 1]
        columns = (column.tolist() for column in (starts - firsts, stops - firsts, probabilities))
        spans = list(map(Span, map(tags.types.__getitem__, labels.tolist()), *columns))
        return split(spans, starts.searchsorted(offsets))

    def span_probabilities(self, chains: Chains, spans: Sequence[Any]) -> list[list[float]]:
        """For each sequence's (start, stop, type), in order of start. An unknown type has 0."""
        labels = {name: label for label, name in enumerate(self.tags.types) if name is not None}
        rows = [
            (first + start, first + stop, labels.get(name, -1))
            for first, own in zip(chains.offsets.tolist(), spans, strict=False)
            for start, stop, name in own
        ]
        table, found = np.array(rows, np.int64).reshape(-1, 3), np.zeros(len(rows))
        is_known = table[:, 2] >= 0
        found[is_known] = chains.span_probabilities(self.tags, *table[is_known].T)
        return split(found.tolist(), offsets_of(spans))

    def log_probabilities(self, batches: Iterable[Chains], inputs: Inputs, y: Any) -> list[float]:
        # An unknown label gets a number that no state has, so pinning it forbids them all.
        ids = self.structure.read(inputs, y).among(self.classes, unknown=np.iinfo(np.int32).max)
        found: list[float] = []
        for chains in batches:
            agreeing, ids = chains.pinned(ids[: len(chains.scores)]), ids[len(chains.scores) :]
            found += np.minimum(agreeing.marginals()[1] - chains.marginals()[1], 0.0).tolist()
        return found

    def hidden(self, scored: Iterable[Scored], inputs: Inputs, y: Any, rules: Rules) -> Any:
        paths = [each.argmax()[0] for each in self.batches(scored, inputs.offsets, y, rules)]
        return split((np.concatenate(paths) % self.structure.n_states).tolist(), inputs.offsets)
