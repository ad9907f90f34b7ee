"""What a tagger can say of scored sequences, under its tag scheme and any pinned labels."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints, split
from latticework.metrics.tags import TagSet
from latticework.structures.chain.batch import Chains, Links
from latticework.structures.chain.schemes import AllowedTags, allowed_tags
from latticework.structures.decoder import Decoder, Labelling, Rules, Scored
from latticework.structures.labels import Label, flat_labels, label_ids
from latticework.structures.parts import Inputs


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

    @cached_property
    def tags(self) -> TagSet:
        return TagSet(self.classes)

    @cached_property
    def free_links(self) -> Links:
        return Links.of(self.transitions)

    @cached_property
    def _scheme_links(self) -> Links:
        if self.structure.scheme is None:
            return self.free_links
        first, pairs, last = allowed_tags(self.classes, self.structure.scheme)
        labels = np.arange(self.transitions.shape[1]) // self.structure.n_states
        allowed = AllowedTags(first[labels], pairs[np.ix_(self._sources, labels)], last[labels])
        return Links.of(self.transitions, allowed)

    @property
    def _sources(self) -> Ints:
        """The label of each row of the transitions."""
        return np.asarray(np.arange(len(self.transitions)) // self.structure.n_states)

    def _batch(self, scored: Scored, links: Links) -> Chains:
        return Chains.linked(scored.scores, scored.inputs.offsets, links)

    def links(self, rules: Rules) -> Links:
        if not rules.tag_constraints:
            return self.free_links
        return self._scheme_links if rules.constrain_ends else Links(self._scheme_links.pairs)

    def batches(
        self, scored: Iterable[Scored], offsets: Ints, pinned: Any, rules: Rules
    ) -> Iterator[Chains]:
        links, first = self.links(rules), 0
        if pinned is not None:
            pins = label_ids(
                flat_labels(pinned, offsets, "pinned"), self.classes, offsets, "pinned"
            )
        for each in scored:
            if pinned is None:
                yield self._batch(each, links)
                continue
            own = pins[offsets[first] :][: len(each.scores)]
            chains = self._batch(each, self.free_links).pinned(own, self.structure.n_states)
            yield from _linked_where_possible(chains, links, first)
            first += len(chains.offsets) - 1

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


def _linked_where_possible(chains: Chains, links: Links, first: int) -> Iterator[Chains]:
    linked = chains._replace(scores=chains.scores.copy()).under(links)
    impossible = linked.argmax()[1] == -np.inf
    if not impossible.any():
        yield linked
        return
    warnings.warn(
        f"the pinned labels of sequence {first + impossible.argmax()} break the tag scheme. "
        "Such sequences are tagged without the scheme",
        stacklevel=2,
    )
    for i, free in enumerate(impossible):
        yield (chains if free else linked).sequence(i)
