"""A semi-Markov model, which takes and gives span tags as the chain does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats, Ints, locate, offsets_from_lengths, ranges, split
from latticework.data.corpora.nesting import Triple
from latticework.metrics.schemes import TaggedSpans, closest_scheme
from latticework.metrics.spelling import PREFIXES, spelt
from latticework.metrics.tags import TagSet
from latticework.settings import check_choice
from latticework.structures.chain.structure import Chain
from latticework.structures.labels import Label, distinct_labels
from latticework.structures.one_label import Truth
from latticework.structures.parts import Inputs, Options
from latticework.structures.spans.base import FlatSpans, SpanStructure, census_of
from latticework.structures.spans.grammar import FIRST, INNERMOST, LAST, SINGLE, TOUCHES

_CHAIN = Chain()


@dataclass
class Segments(SpanStructure):
    """The structure "segments". X has a sequence of tokens for each example, and y their span tags.

    Args:
        max_length: Spans of up to so many tokens also get features as a whole. Longer ones have
            only their tokens' features. By default it covers 90% of the training spans, up to 8.
    """

    task, writes_own_tags = "tags", True
    _tag_ids = np.zeros((0, 0), int)  # (types + 1, positions): of each tag. The last row is outside

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Truth:
        return _CHAIN.read(inputs, y, name)

    def spans_of(self, inputs: Inputs, truth: Truth) -> list[list[Triple]]:
        for at in np.flatnonzero(truth.ids < 0)[:1]:
            raise ValueError(
                f"y, {locate(inputs.offsets, at)} has no label, and segments need one for every "
                'token. Label it, or use the structure "chain"'
            )
        tags = TagSet(truth.classes, TagSet(self._classes or truth.classes).notation)
        starts, stops = tags.spans(truth.ids, inputs.offsets)
        bounds = starts.searchsorted(inputs.offsets)
        firsts = np.repeat(inputs.offsets[:-1], np.diff(bounds))
        names = map(tags.types.__getitem__, truth.ids[starts].tolist())
        found = zip((starts - firsts).tolist(), (stops - firsts).tolist(), names, strict=True)
        return split(list(found), bounds)

    def summarise(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Any:
        return census_of(self.spans_of(inputs, truth)), truth, np.diff(inputs.offsets)

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        censuses, samples, lengths = zip(*summaries, strict=True)
        tags = _span_tags(distinct_labels([tag for sample in samples for tag in sample.classes]))
        ids = np.concatenate([sample.among(tags.labels) for sample in samples])
        spans = TaggedSpans(tags, ids, offsets_from_lengths(np.concatenate(lengths)))
        scheme = closest_scheme(spans, spans)
        rules = {"has_gaps": None in tags.types, "touching": _TOUCHING.get(scheme, "pair")}
        learned = self._learned(sum(censuses, Counter()), options, **rules)
        return learned._with_tags(tags.labels, scheme)

    def _with_tags(self, known: list[Any], scheme: str) -> Self:
        """A type gets every tag of the scheme, though the training data may lack some."""
        tags, types = _span_tags(known), self.grammar.types
        table = [[spelt(tags, prefix, name) for prefix in PREFIXES[scheme]] for name in types]
        outside = [tag for tag, name in zip(known, tags.types, strict=True) if name is None]
        classes = sorted({*known, *(tag for row in table for tag in row)})
        table.append((outside or classes)[:1] * len(table[0]))
        numbers = {tag: k for k, tag in enumerate(classes)}
        ids = np.array([[numbers[tag] for tag in row] for row in table])
        return self._with(_classes=classes, _tag_ids=ids, scheme=scheme)

    def outputs_from(self, inputs: Inputs, spans: FlatSpans) -> list[list[Label]]:
        firsts = np.repeat(inputs.offsets[:-1], np.diff(spans.bounds))
        starts, lasts = firsts + spans.starts, firsts + spans.stops - 1
        lengths, types = spans.stops - spans.starts, np.full(inputs.offsets[-1], -1)
        types[ranges(starts, lengths)] = np.repeat(spans.types, lengths)
        places = np.full(len(types), INNERMOST)
        places[starts], places[lasts], places[starts[lengths == 1]] = FIRST, LAST, SINGLE
        touches = (starts[1:] == lasts[:-1] + 1) & (np.diff(spans.types) == 0)
        if _TOUCHING.get(self.scheme) == "label":
            places[starts[1:][touches & (spans.starts[1:] > 0)] - (self.scheme == "IOE1")] = TOUCHES
        ids = self._tag_ids[types, places]
        return split(np.array(self.classes, object)[ids].tolist(), inputs.offsets)

    def token_probabilities(self, each: list[Floats]) -> list[list[dict[Label, float]]]:
        """From the marginals of each example's labels, those of its tags."""
        classes, found = self.classes, []
        for marginals in each:
            tags = marginals @ self._to_tags[0]
            tags[:-1] += marginals[1:] @ self._to_tags[1]
            found.append([dict(zip(classes, row, strict=True)) for row in tags.clip(0, 1).tolist()])
        return found

    def tag_costs(self, costs: Floats, offsets: Ints) -> Floats:
        """From costs (tokens, tags), those of the tokens' labels that add up to the same."""
        before = np.roll(costs, 1, axis=0) * 1.0
        before[offsets[offsets < len(costs)]] = 0
        return np.asarray(costs @ self._to_tags[0].T + before @ self._to_tags[1].T)

    @cached_property
    def _to_tags(self) -> Floats:
        """(2, labels, tags): what a token's labels, and those of the next, add to its tags."""
        grammar, ids = self.grammar, self._tag_ids
        matrix = np.zeros((2, self.n_labels, len(self.classes)))
        matrix[0, 0, ids[-1, 0]] = 1
        for (kind,), first in ((n, grammar.first_labels[n]) for n in grammar.lengths):
            matrix[0, first + INNERMOST, ids[kind, INNERMOST]] = 1
            for place in range(FIRST, grammar.n_positions):
                row = matrix[int(place == TOUCHES and self.scheme == "IOE1"), first + place]
                row[ids[kind, place]] += 1
                row[ids[kind, INNERMOST]] -= 1
        return matrix

    def all_outputs(self, x: Any) -> Iterable[Any]:
        inputs = Inputs([x], np.array([0, self.n_rows(x)]))
        for spans in self._tilings(0, self.n_rows(x), -1):
            columns: Ints = np.array(spans, np.int64).reshape(-1, 3).T
            yield self.outputs_from(inputs, FlatSpans(np.array([0, len(spans)]), *columns))[0]

    def _tilings(self, start: int, end: int, before: int) -> Iterator[list[Triple]]:
        if start == end:
            yield []
            return
        if self.grammar.has_gaps:
            yield from self._tilings(start + 1, end, -1)
        for kind in range(len(self.grammar.types)):
            is_allowed = kind != before or self.grammar.touching != "never"
            for stop in range(start + 1, end + 1) if is_allowed else ():
                yield from ([(start, stop, kind), *rest] for rest in self._tilings(stop, end, kind))

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        return _CHAIN.evaluate(X, y, predicted)

    def score(self, X: Any, y: Any, predicted: Any) -> float:
        return _CHAIN.score(X, y, predicted)

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        segments = super().restored(header, arrays)
        if segments.grammar.depth > 1:
            raise ValueError("segments cannot be nested")
        scheme = check_choice("scheme", header["scheme"], PREFIXES)
        return segments._with_tags(list(header["classes"]), scheme)


# IO cannot write two neighbours of one type, and the other two have a tag for just that.
_TOUCHING: dict[str | None, str] = {"IO": "never", "IOB1": "label", "IOE1": "label"}


def _span_tags(labels: list[Label]) -> TagSet:
    tags = TagSet(labels)
    odd = [labels[k] for k in np.flatnonzero(tags.is_odd)]
    if odd or not tags.is_span_tagging:
        raise ValueError(
            "segments need span tags such as B-PER, I-PER and O, but the labels include "
            f"{', '.join(map(repr, (odd or labels)[:5]))}. "
            'Correct those, or use the structure "chain"'
        )
    return tags
