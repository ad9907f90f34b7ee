"""What a fitted model can say of spans: their probabilities, and the k best outputs."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.structures.chain.decoder import Span
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.parts import Inputs, Outputs
from latticework.structures.spans.grammar import FIRST, LAST, SINGLE
from latticework.structures.spans.lattice import Paths, best_scores, span_probabilities


class SpanDecoder(Decoder):
    def marginals(self, batch: Scored) -> Any:
        return self.structure.token_probabilities(super().marginals(batch))

    def spans(self, batch: Scored) -> list[list[Span]]:
        structure, inputs, scores = self.structure, batch.inputs, self.local(batch)
        each = structure.triples(structure.spans_in(inputs, self.best_parts(inputs, scores)))
        paths = Paths.of(structure.grammar.lattice, inputs.offsets, keeps_beta=True)
        pieces = np.split(scores, self._starts(inputs)[1:-1])
        return [
            self._with_probabilities(paths, i, pieces[i], spans) if spans else []
            for i, spans in enumerate(each)
        ]

    def _with_probabilities(self, paths: Paths, i: int, local: Floats, spans: Any) -> list[Span]:
        """A span's probability is a sum over the roles of its type."""
        rows = [(k, *span[:2], at) for k, span in enumerate(spans) for at in self._labels[span[2]]]
        owners, starts, stops, labels = np.array(rows).T
        wanted = np.column_stack([starts, stops, labels + FIRST, labels + LAST])
        scores, found = np.append(local, self.shared), np.empty(len(rows))
        marginals, spare = np.empty_like(scores), np.empty(2 * paths.lattice.n_nodes)
        span_probabilities(paths, i, scores, wanted, marginals, spare, found)
        found += (stops - starts == 1) * marginals[
            starts * paths.lattice.n_labels + labels + SINGLE
        ]
        totals = np.bincount(owners, found).clip(0.0, 1.0).tolist()
        return [Span(name, a, b, p) for (a, b, name), p in zip(spans, totals, strict=True)]

    @cached_property
    def _labels(self) -> dict[Any, set[int]]:
        """For each type, the first label of each of its roles."""
        grammar, labels = self.structure.grammar, defaultdict(set)
        for nesting in grammar.lengths:
            labels[grammar.types[nesting[-1]]].add(grammar.first_labels[nesting])
        return labels

    def log_probabilities(self, batches: Iterable[Any], inputs: Inputs, y: Any) -> list[float]:
        outputs, is_possible = self.structure.traced(inputs, self.structure.read(inputs, y))
        found: list[float] = []
        for batch in batches:
            own, scores = len(found) + np.arange(len(batch.inputs.items)), self.local(batch)
            totals = self._totals(outputs.take(own), self._starts(batch.inputs), scores)[0]
            logs = np.minimum(totals - self.infer(batch.inputs, scores)[1], 0.0)
            found += np.where(is_possible[own], logs, -np.inf).tolist()
        return found

    def _ranked(self, one: Inputs, scores: Floats) -> Iterator[tuple[Any, float]]:
        for parts, score in self._best_paths(one, np.append(scores, [*self.shared, 0.0])):
            outputs = Outputs(np.array([0, len(parts)]), parts)
            yield self.structure.outputs_of(one, outputs)[0], score

    def _best_paths(self, one: Inputs, scores: Floats) -> Iterator[tuple[Ints, float]]:
        """A* from the end, with Viterbi's scores as the exact estimate (Soong and Huang 1991)."""
        paths, n_tokens = self.structure.compiled(one), int(one.offsets[1])
        if not n_tokens:
            yield np.zeros(0, np.int32), 0.0
            return
        best_scores(paths, scores[:-1])
        lattice, best = paths.lattice, paths.alpha.reshape(n_tokens, -1)
        # A way back has its shortfall from the best path. Among equals, the newest goes on.
        ticket, top = count(0, -1), float(best[-1, lattice.final])
        waiting: list[Any] = [(0.0, next(ticket), n_tokens - 1, lattice.final, ())]
        while waiting:
            shortfall, _, t, node, trail = heapq.heappop(waiting)
            if node == 0:
                yield _unrolled(trail), top - shortfall
            for source, back, weight in self._sources[node]:
                part = lattice.part(n_tokens, t, weight)
                if t >= back and (score := best[t - back, source] + scores[part]) > -np.inf:
                    lost = shortfall + float(best[t, node] - score)
                    heapq.heappush(waiting, (lost, next(ticket), t - back, source, (part, trail)))

    @cached_property
    def _sources(self) -> list[list[tuple[int, int, int]]]:
        """For each node, the ways into it: a node, 1 if that is in the column before, a weight."""
        lattice = self.structure.grammar.lattice
        sources: list[list[tuple[int, int, int]]] = [[] for _ in range(lattice.n_nodes)]
        for source, to, weight in lattice.edges.tolist():
            sources[to].append((source, 0, weight))
        for source, to in lattice.carries.tolist():
            sources[to].append((source, 1, lattice.n_parts(1)))
        return sources


def _unrolled(trail: Any) -> Ints:
    parts = []
    while trail:
        part, trail = trail
        parts.append(part)
    return np.array(parts, np.int32)
