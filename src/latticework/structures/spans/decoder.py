"""What a fitted model can say of spans: their probabilities, and the k best outputs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.structures.chain.decoder import Span
from latticework.structures.decoder import Decoder, Labelling, Rules, Scored
from latticework.structures.parts import NO_PART, Inputs, Outputs
from latticework.structures.pins import PinnedLabels
from latticework.structures.rules import no_output
from latticework.structures.spans.grammar import FIRST, LAST, SINGLE
from latticework.structures.spans.lattice import Paths, span_probabilities
from latticework.structures.spans.rules import SpanRules

# The cost of a tag that a pin rules out. Such a tag is a difference of parts, so it must be finite.
_UNPINNED = 1e6


class SpanBatch(NamedTuple):
    scored: Scored
    local: Floats  # as `Decoder.local` gives them, less what the rules and the pins cost
    rules: SpanRules
    inference: Decoder  # with the rules' shared scores
    first: int  # the number of its first sequence
    allowed: Bools | None  # (tokens, tags), by the pins

    @property
    def inputs(self) -> Inputs:
        return self.scored.inputs

    def refusal(self, i: int) -> ValueError:
        return no_output(self.first + i, self.rules.rules, self.allowed is not None)


class SpanDecoder(Decoder):
    """Its batches are `SpanBatch`es."""

    _latest: SpanRules | None = None

    def check(self, rules: Rules) -> None:
        self._compiled(rules)

    def _compiled(self, rules: Rules) -> SpanRules:
        if (latest := self._latest) is None or latest.rules != rules:
            latest = self._latest = SpanRules(self.structure, self.shared, rules)
        return latest

    def batches(
        self, scored: Iterable[Scored], offsets: Ints, pinned: Any, rules: Rules
    ) -> Iterator[SpanBatch]:
        if pinned is not None and self.structure.task != "tags":
            raise ValueError("pinned applies to chains and segments only")
        pins = (
            None if pinned is None else PinnedLabels.read(pinned, self.structure.classes, offsets)
        )
        own, inference, first = self._compiled(rules), copy(self), 0
        inference.shared = own.shared
        for each in scored:
            allowed = None if pins is None else pins.allowed(offsets[first], len(each.scores))
            local = self.local(self._charged(each, own, allowed))
            batch = SpanBatch(each, local, own, inference, first, allowed)
            if allowed is not None or rules.forbidden_transitions:
                self._check_feasible(batch)
            yield batch
            first += len(each.inputs.offsets) - 1

    def _charged(self, scored: Scored, rules: SpanRules, allowed: Bools | None) -> Scored:
        if allowed is None and not rules.closed_labels:
            return scored
        costs = np.zeros((len(scored.scores), self.structure.n_labels))
        if allowed is not None:
            costs += _UNPINNED * self.structure.tag_costs(~allowed, scored.inputs.offsets)
        costs[:, rules.closed_labels] = np.inf
        costs, scores = costs.repeat(self.structure.n_states, axis=1), scored.scores.copy()
        scores[:, : costs.shape[1]] -= costs
        return scored._replace(scores=scores)

    def _check_feasible(self, batch: SpanBatch) -> None:
        log_partitions = batch.inference.infer(batch.inputs, batch.local)[1]
        for i in np.flatnonzero(~(log_partitions > -np.inf))[:1].tolist():
            raise batch.refusal(i)
        self._check_pins(batch, batch.inference.best_parts(batch.inputs, batch.local))

    def _check_pins(self, batch: SpanBatch, outputs: Outputs) -> None:
        if batch.allowed is not None:
            is_kept = self._keeps(batch.allowed, self.structure.outputs_of(batch.inputs, outputs))
            for token in np.flatnonzero(~is_kept)[:1]:
                raise batch.refusal(int(batch.inputs.offsets.searchsorted(token, "right")) - 1)

    def _keeps(self, allowed: Bools, labellings: list[Any]) -> Bools:
        """Whether each token of these sequences has a tag that its pin allows."""
        numbers = {tag: k for k, tag in enumerate(self.structure.classes)}
        tags = [numbers[tag] for labels in labellings for tag in labels]
        return np.asarray(allowed[range(len(tags)), tags])

    def _pieces(self, batch: SpanBatch) -> list[Floats]:
        return np.split(batch.local, self._starts(batch.inputs)[1:])[:-1]

    def _best(self, batch: SpanBatch) -> Outputs:
        rules, outputs = batch.rules, batch.inference.best_parts(batch.inputs, batch.local)
        if broken := rules.broken_by(batch.inputs, outputs):
            pieces = self._pieces(batch)
            for i, kind in broken.items():
                path = rules.finder.best(rules.columns(pieces[i]), batch.first + i, [kind])
                if path is None:
                    raise batch.refusal(i)
                parts, own = rules.parts_of(path), outputs.of(i)
                own[: len(parts)], own[len(parts) :] = parts, NO_PART
            self._check_pins(batch, outputs)
        return outputs

    def outputs(self, batch: SpanBatch) -> Any:
        return self.structure.outputs_of(batch.inputs, self._best(batch))

    def marginals(self, batch: SpanBatch) -> Any:
        found = batch.inference.infer(batch.inputs, batch.local)[0]
        rows = self.structure.numbering(batch.inputs).block_of(0, found)
        return self.structure.token_probabilities(self._by_example(rows, batch.inputs))

    def hidden(self, scored: Iterable[Scored], inputs: Inputs, y: Any, rules: Rules) -> Any:
        if y is None and rules.given:
            batches = self.batches(scored := list(scored), inputs.offsets, None, rules)
            y = [output for batch in batches for output in self.outputs(batch)]
        return super().hidden(scored, inputs, y, rules)

    def spans(self, batch: SpanBatch) -> list[list[Span]]:
        each = self.structure.triples(self.structure.spans_in(batch.inputs, self._best(batch)))
        return [
            [Span(name, a, b, p) for (a, b, name), p in zip(spans, found, strict=True)]
            for spans, found in zip(each, self.span_probabilities(batch, each), strict=True)
        ]

    def span_probabilities(self, batch: SpanBatch, spans: Sequence[Any]) -> list[list[float]]:
        """For each sequence's (start, stop, type). An unknown type has 0."""
        paths = Paths.of(self.structure.grammar.lattice, batch.inputs.offsets, keeps_beta=True)
        return [
            self._probabilities(paths, i, np.append(local, batch.rules.shared), own)
            for i, (own, local) in enumerate(zip(spans, self._pieces(batch), strict=False))
        ]

    def _probabilities(self, paths: Paths, i: int, scores: Floats, spans: Any) -> list[float]:
        """A span's probability is a sum over the roles of its type."""
        rows = [
            (k, start, stop, label)
            for k, (start, stop, name) in enumerate(spans)
            for label in self._labels.get(name, ())
        ]
        if not rows:
            return [0.0] * len(spans)
        owners, starts, stops, labels = np.array(rows).T
        wanted = np.column_stack([starts, stops, labels + FIRST, labels + LAST])
        found = np.empty(len(rows))
        marginals, spare = np.empty_like(scores), np.empty(2 * paths.lattice.n_nodes)
        span_probabilities(paths, i, scores, wanted, marginals, spare, found)
        found += (stops - starts == 1) * marginals[
            starts * paths.lattice.n_labels + labels + SINGLE
        ]
        return list(np.bincount(owners, found, len(spans)).clip(0.0, 1.0).tolist())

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
            own, inference = len(found) + np.arange(len(batch.inputs.items)), batch.inference
            totals = inference._totals(outputs.take(own), self._starts(batch.inputs), batch.local)[
                0
            ]
            logs = np.minimum(totals - inference.infer(batch.inputs, batch.local)[1], 0.0)
            found += np.where(is_possible[own], logs, -np.inf).tolist()
        return found

    def kbest(self, batch: Any, k: int) -> list[list[Labelling]]:
        log_partitions, found = batch.inference.infer(batch.inputs, batch.local)[1].tolist(), []
        for i, local in enumerate(self._pieces(batch)):
            if not (best := list(islice(self._ranked_outputs(batch, i, local), k))):
                raise batch.refusal(i)
            found.append([Labelling(y, min(score - log_partitions[i], 0.0)) for y, score in best])
        return found

    def _ranked_outputs(self, batch: SpanBatch, i: int, local: Floats) -> Iterator[Any]:
        """One example's outputs with their scores, best first."""
        rules, one = batch.rules, batch.inputs.take(np.array([i]))
        if not len(local):
            yield [], 0.0
            return
        allowed = None if batch.allowed is None else batch.allowed[batch.inputs.offsets[i] :]
        for path in rules.finder.ranked(rules.columns(local), batch.first + i):
            parts = rules.parts_of(path)
            y = self.structure.outputs_of(one, Outputs(np.array([0, len(parts)]), parts))
            if allowed is not None and not self._keeps(allowed, y).all():
                return  # and all that follow break a pin too
            yield y[0], path.score
