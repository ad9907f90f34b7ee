"""Spans that may lie inside each other, but never cross."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

from latticework.arrays import Floats
from latticework.data.corpora.nesting import Triple, checked_spans
from latticework.metrics.nested import nested_scores
from latticework.structures.labels import items_of
from latticework.structures.parts import Inputs, Options
from latticework.structures.spans.base import FlatSpans, SpanStructure, census_of
from latticework.structures.spans.grammar import Nesting


@dataclass
class NestedSpans(SpanStructure):
    """The structure "nested". X has sequences of tokens, and y lists of (start, stop, label).

    Args:
        max_length: As for `Segments`. It applies to the spans that have none inside them.
    """

    task = "spans"

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> list[list[Triple]]:
        """Spans under another name, such as the development data's, are only scored."""
        found, lengths = [], (inputs.offsets[1:] - inputs.offsets[:-1]).tolist()
        for i, spans in enumerate(super().read(inputs, y, name)):
            try:
                found.append(checked_spans(spans, lengths[i], may_cross=name != "y"))
            except ValueError as error:
                raise ValueError(f"{name}, sequence {i}: {error}") from None
        return found

    def spans_of(self, inputs: Inputs, truth: list[list[Triple]]) -> list[list[Triple]]:
        ranks = {name: k for k, name in enumerate(self.grammar.types)}
        return [sorted(spans, key=lambda s: (s[0], -s[1], ranks.get(s[2], 0))) for spans in truth]

    def summarise(self, inputs: Inputs, truth: Any, weights: Floats, options: Options) -> Any:
        return census_of(truth)

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        return self._learned(sum(summaries, Counter()), options)

    def outputs_from(self, inputs: Inputs, spans: FlatSpans) -> list[list[Triple]]:
        return self.triples(spans)

    def token_probabilities(self, each: list[Floats]) -> Any:
        raise ValueError("a token of nested spans has no one label; use predict_spans")

    def all_outputs(self, x: Any) -> Iterable[Any]:
        return self._fillings((), 0, self.n_rows(x), may_fill=True)

    def _fillings(self, outer: Nesting, start: int, end: int, may_fill: bool) -> Iterator[Any]:
        """All that can lie in an extent. `may_fill` is False if it is that of the outer span."""
        if start == end:
            yield []
            return
        yield from self._fillings(outer, start + 1, end, True)
        inside = [nesting for nesting in self.grammar.lengths if nesting[:-1] == outer]
        for nesting, stop in product(inside, range(start + 1, end + 1)):
            if may_fill or stop < end or nesting[-1] > outer[-1]:
                span = start, stop, self.grammar.types[nesting[-1]]
                for own in self._fillings(nesting, start, stop, False):
                    yield from ([span, *own, *r] for r in self._fillings(outer, stop, end, True))

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        return {"f1": nested_scores(items_of(y, "y"), predicted)["f1"]}

    def score(self, X: Any, y: Any, predicted: Any) -> float:
        return self.evaluate(X, y, predicted)["f1"]
