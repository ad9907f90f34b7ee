"""What a fitted model can say of scored inputs, for any structure."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.limits import check_memory
from latticework.structures.parts import Inputs, Outputs
from latticework.structures.rules import Rules as Rules
from latticework.structures.vectors import PartVectors, argmax_each, marginals_each


class Scored(NamedTuple):
    """A batch of inputs."""

    scores: Floats  # float64 (rows, width): each label's states, then minus infinity as padding
    inputs: Inputs
    further: Sequence[Floats] = ()  # the like for each further block


class Labelling(NamedTuple):
    labels: Any  # an output, as `predict` gives it
    log_probability: float

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


class Decoder:
    """It needs only the structure's argmax and marginals. A structure may bring a quicker one."""

    def __init__(self, structure: Any, shared: Floats) -> None:
        self.structure, self.shared = structure, np.array(shared, np.float64).ravel()

    def check(self, rules: Rules) -> None:
        """Refuse rules that this structure cannot keep, or that name a label which it lacks."""
        for name in rules.given:
            raise ValueError(f"{name} applies only to chains, segments and nested spans")

    def batches(
        self, scored: Iterable[Scored], offsets: Ints, pinned: Any, rules: Rules
    ) -> Iterable[Any]:
        """The batches, whose rows together have these `offsets`, as the other methods take them."""
        if pinned is not None:
            raise ValueError("pinned applies to chains and segments only")
        self.check(rules)
        return scored

    def outputs(self, batch: Any) -> Any:
        return self.structure.best_outputs(batch.inputs, self.local(batch), self.shared)

    def marginals(self, batch: Any) -> Any:
        """The probability of each local part of the first block."""
        found = self.infer(batch.inputs, self.local(batch))[0]
        return self._by_example(
            self.structure.numbering(batch.inputs).block_of(0, found), batch.inputs
        )

    def kbest(self, batch: Any, k: int) -> list[list[Labelling]]:
        scores, found = self.local(batch), []
        pieces = np.split(scores, self._starts(batch.inputs)[1:-1])
        for i, log_partition in enumerate(self.infer(batch.inputs, scores)[1].tolist()):
            best = islice(self._ranked(batch.inputs.take(np.array([i])), pieces[i]), k)
            found.append([Labelling(y, min(score - log_partition, 0.0)) for y, score in best])
        return found

    def spans(self, batch: Any) -> Any:
        raise ValueError("this structure has no spans; use predict_marginals")

    def log_probabilities(self, batches: Iterable[Any], inputs: Inputs, y: Any) -> list[float]:
        found: list[float] = []
        for batch, outputs in self._with_parts(batches, inputs, y):
            scores = self.local(batch)
            totals = self._totals(outputs, self._starts(batch.inputs), scores)[0]
            logs = totals - self.infer(batch.inputs, scores)[1]
            # Only what is no output can score above the sum of all.
            found += np.where(logs > 1e-6 * (1 + abs(totals)), -np.inf, logs.clip(max=0)).tolist()
        return found

    def hidden(self, scored: Iterable[Scored], inputs: Inputs, y: Any, rules: Rules) -> Any:
        """The best hidden state of each local part of an output, and -1 for the other parts.

        The outputs are y, or if that is None the best ones.
        """
        states = []
        for batch, outputs in self._with_parts(scored, inputs, y):
            _, rows, labels = self.structure.numbering(batch.inputs).in_block(0, outputs)
            states.append(np.full((len(batch.scores), self.structure.n_labels), -1))
            states[-1][rows, labels] = self._by_state(batch)[rows, labels].argmax(axis=1)
        return self._by_example(np.concatenate(states), inputs)

    def local(self, batch: Scored) -> Floats:
        """The scores of all inputs' local parts, end to end. A label scores as its best state."""
        scores, numbering = self._by_state(batch), self.structure.numbering(batch.inputs)
        first = scores[:, :, 0] if scores.shape[2] == 1 else scores.max(axis=2)
        pairs = zip(batch.further, numbering.n_labels[1:], strict=True)
        return np.asarray(numbering.interleaved([first, *(each[:, :n] for each, n in pairs)]))

    def best_parts(self, inputs: Inputs, scores: Floats) -> Outputs:
        """`scores` is as `local` gives it, here and in `infer`."""
        starts = offsets_from_lengths(self.structure.capacities(inputs))
        outputs = Outputs(starts, np.empty(starts[-1], np.int32))
        plain = PartVectors.joining(self._starts(inputs), scores, self.shared)
        argmax_each(self.structure.plain_oracle(inputs), plain, outputs)
        return outputs

    def infer(self, inputs: Inputs, scores: Floats) -> tuple[Floats, Floats]:
        """The local parts' marginals, and each input's log-partition."""
        plain = PartVectors.joining(self._starts(inputs), scores.copy(), self.shared)
        out, log_partitions = np.empty_like(plain.buffer), np.empty(len(inputs.offsets) - 1)
        marginals_each(oracle := self.structure.plain_oracle(inputs), plain, out, log_partitions)
        self._check_solved(oracle, inputs)
        return plain.local.clip(0.0, 1.0), log_partitions

    def _check_solved(self, oracle: Any, inputs: Inputs) -> None:
        """For an iterative oracle, which has just found the marginals of these inputs."""

    def _starts(self, inputs: Inputs) -> Ints:
        starts: Ints = self.structure.numbering(inputs).local_starts
        return starts

    def _by_state(self, batch: Scored) -> Floats:
        n_labels, n_states = self.structure.n_labels, self.structure.n_states
        return batch.scores[:, : n_labels * n_states].reshape(-1, n_labels, n_states)

    def _by_example(self, values: Any, inputs: Inputs) -> Any:
        """A matrix (rows, labels) for each input, or one for all where each input is a row."""
        return (
            values if self.structure.takes == "row" else np.split(values, inputs.offsets[1:])[:-1]
        )

    def _with_parts(
        self, batches: Iterable[Scored], inputs: Inputs, y: Any
    ) -> Iterator[tuple[Scored, Outputs]]:
        """Each batch with the parts of its outputs in y, or if that is None of its best ones."""
        if y is None:
            yield from ((each, self.best_parts(each.inputs, self.local(each))) for each in batches)
            return
        outputs, first = self.structure.parts_of(inputs, self.structure.read(inputs, y)), 0
        for batch in batches:
            size = len(batch.inputs.offsets) - 1
            yield batch, outputs.take(np.arange(first, first + size))
            first += size

    def _totals(self, outputs: Outputs, starts: Ints, scores: Floats) -> tuple[Floats, Ints]:
        """The score of each output, and where in `scores` their local parts are."""
        owners, each = outputs.owners, np.zeros(len(outputs.parts))
        shared = outputs.parts - np.diff(starts)[owners]
        is_local = (outputs.parts >= 0) & (shared < 0)
        local = starts[owners[is_local]] + outputs.parts[is_local]
        each[is_local], each[shared >= 0] = scores[local], self.shared[shared[shared >= 0]]
        return np.bincount(owners, each, len(starts) - 1).astype(np.float64), local

    def _ranked(self, one: Inputs, scores: Floats) -> Iterator[tuple[Any, float]]:
        """One input's outputs with their scores, best first (Lawler 1972).

        Those that remain fall into sets by the first local part on which they differ from an
        output that was given. The best of a set is an argmax, with a bonus that holds it there.
        """
        size = scores.size
        check_memory(40 * size**2, f"the k best outputs of {size:,} parts", "Use a smaller input")
        waiting: list[tuple[float, int, Any, Bools, int]] = []
        wanted: Bools = np.zeros((1, size), bool)
        ticket, fixed = count(), np.zeros(1, int)
        while True:
            for j, y, score, has in self._best_agreeing(one, scores, wanted, fixed):
                heapq.heappush(waiting, (-score, next(ticket), y, has, int(fixed[j])))
            if not waiting:
                return
            score, _, y, has, n_fixed = heapq.heappop(waiting)
            yield y, -score
            wanted = has ^ np.eye(size, dtype=bool)[n_fixed:]
            fixed = np.arange(n_fixed, size) + 1

    def _best_agreeing(
        self, one: Inputs, scores: Floats, wanted: Bools, fixed: Ints
    ) -> Iterator[tuple[int, Any, float, Bools]]:
        """For each j, the best output that has its first fixed[j] local parts as in wanted[j]."""
        structure, inputs = self.structure, one.take(np.zeros(len(wanted), int))
        is_fixed = np.arange(scores.size) < fixed[:, None]
        largest = np.abs(np.append(scores, self.shared)).max(initial=0.0)
        bonus = 1 + 2 * largest * structure.capacities(one)[0]
        pushed = scores + is_fixed * np.where(wanted, bonus, -bonus)
        found = structure.best_outputs(inputs, pushed.ravel(), self.shared)
        outputs = structure.parts_of(inputs, structure.read(inputs, found))
        totals, local = self._totals(outputs, self._starts(inputs), np.tile(scores, len(wanted)))
        has = np.zeros(wanted.shape, bool)
        has.flat[local] = True
        for j in np.flatnonzero(~(is_fixed & (has != wanted)).any(axis=1)).tolist():
            yield j, found[j], float(totals[j]), has[j]
