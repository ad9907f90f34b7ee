"""The hinge on any structure of parts, with or without hidden states."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.simd import prefetch
from latticework.arrays import Bools, Floats, Ints, aligned_zeros
from latticework.features.matrix import TokenMatrix
from latticework.losses import hard
from latticework.losses.blocks import ActiveSets, spread
from latticework.losses.examples import HingeTerms, SoftTerms
from latticework.losses.hidden_states import clustered_states
from latticework.losses.margin import LocalMarginLoss, warn_of_miss
from latticework.losses.problem import PartsLoss, TrainingSet
from latticework.losses.soft import soft_pass
from latticework.losses.workspace import Workspace, note_miss, prefetch_example, total_score
from latticework.optim.problem import ExampleSteps
from latticework.scoring.blocks import Layouts
from latticework.scoring.layout import WeightLayout
from latticework.scoring.packing import PackedRows, without_zeros
from latticework.structures.oracles import relink_outputs


class HingeLoss(LocalMarginLoss, PartsLoss):
    def __init__(self, data: TrainingSet, layout: Layouts, n_threads: int = 1) -> None:
        super().__init__(data, layout, n_threads)
        self.can_be_smoothed = data.structure.has_marginals(data.inputs)
        self._is_exact = np.array(data.structure.exact)  # one array for all smoothed copies

    @staticmethod
    def _pack(layout: WeightLayout, matrix: TokenMatrix) -> PackedRows:
        return without_zeros(layout.pack(matrix))

    @property
    def is_exact(self) -> bool:
        """Once argmax is caught out, it counts as inexact too."""
        if self._is_exact and self._misses[0]:
            self._is_exact[...] = False
            warn_of_miss(
                self.data.targets.sources[self._misses[0] - 1], "argmax", "y or an earlier one"
            )
        return bool(self._is_exact)

    def sweep(self, weights: Floats, wanted: bool) -> tuple[float, float, Floats]:
        if self.temperature:
            return self.whole_pass(soft_pass, weights, wanted, self.temperature)
        return self.whole_pass(hard.hinge_pass, weights, wanted)

    def as_point(self, weights: Floats) -> Floats:
        return self.layout.table(weights)

    def as_weights(self, point: Floats) -> Floats:
        return point[self.layout.slots]

    def _new_blocks(self, l2: float) -> ActiveSets:
        point, scratch = (aligned_zeros(self.layout.table_size, np.float64) for _ in range(2))
        atoms = PlaceAtoms(self.work, *self.gold, scratch)
        return ActiveSets(atoms, self.work.weights, l2, point, self.layout.slots)

    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, accumulator: Floats
    ) -> tuple[float, int]:
        return hard.perceptron_pass(self.work, order, clock, point, accumulator)

    def guess_hidden(self, rng: np.random.Generator) -> Self:
        structure, matrix, _, targets, _ = self.data
        if structure.n_states > 1:
            is_local, rows, labels = self.numbering.in_block(0, targets.gold)
            self.gold.parts[is_local] += clustered_states(
                matrix, rows, labels, structure.n_states, rng
            )
            relink_outputs(self.work.oracle, self.gold)
        return self

    def impute(self, weights: Floats) -> Self:
        old = self.gold.parts.copy()
        hard.complete_gold(self.work, self.as_point(weights))
        if self._blocks is not None and not np.array_equal(old, self.gold.parts):
            changed = np.zeros(self.n_examples, bool)
            follow_gold(self._blocks.atoms, self._blocks.counts, old, changed)
            self._blocks.rebuild(changed)
        return self

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return super().preconditioner(l2 * self.temperature)

    def example_smoothness(self) -> Floats:
        return super().example_smoothness() / (self.temperature or 0.25)

    def example_steps(self, memory: bool) -> ExampleSteps:
        if not self.temperature:
            return self._steps_on(HingeTerms)
        remembered = aligned_zeros(self.n_places * memory, np.float64)
        return self._steps_on(SoftTerms, self.temperature, remembered)


class PlaceAtoms(NamedTuple):
    """`blocks.Atoms`, each of which is the list of an output's places."""

    data: Workspace
    starts: Ints  # int64 (examples + 1,)
    places: Ints  # int32
    scratch: Floats  # a table of zeros

    def of(self, i: int, slot: int) -> Ints:
        """It runs on past the output's end."""
        size = self.data.gold.starts[i + 1] - self.data.gold.starts[i]
        return self.places[self.starts[i] + slot * size :]

    @inner
    def prefetch(self, i: int) -> None:
        prefetch_example(self.data, i)
        for k in range(self.starts[i], min(self.starts[i + 1], self.starts[i] + 512), 16):
            prefetch(self.places, k)

    @inner
    def most_violated(self, i: int, point: Floats, coefficients: Floats, out: Floats) -> float:
        data = self.data
        found = hard.most_violated(data, i, point)
        for slot in range(len(coefficients)):
            out[slot] = hard.score_difference(self.of(i, slot), data.gold.of(i), data.scores)
            if out[slot] > found:
                note_miss(data, i, out[slot] - found, total_score(data.gold.of(i), data.scores))
        return found

    @inner
    def keep(self, i: int, slot: int) -> float:
        data, kept, cost = self.data, self.of(i, slot), 0.0
        for k, gold in enumerate(data.gold.of(i)):
            kept[k] = data.output[k]
            if kept[k] != gold:
                cost += data.costs.at(i, kept[k]) - data.costs.at(i, gold)
        return cost

    @inner
    def products(self, i: int, slot: int, out: Floats) -> None:
        """Inner products with an output are scores, when its features serve as the weights."""
        data = self.data
        hard.add_features(data, i, self.of(i, slot), 1.0, self.scratch)
        data.scorer.score(i, self.scratch, 0.0, data.scores)
        for k in range(len(out)):
            out[k] = hard.score_difference(self.of(i, k), data.gold.of(i), data.scores)
        hard.add_features(data, i, self.of(i, slot), -1.0, self.scratch)

    @inner
    def move(self, i: int, amounts: Floats, point: Floats) -> None:
        for slot, amount in enumerate(amounts):
            if amount != 0:
                hard.add_difference(self.data, i, self.of(i, slot), amount, point)
        self.data.scorer.flush(i, self.data.spare, point)

    def with_room(self, counts: Ints, room: Ints) -> "PlaceAtoms":
        sizes = np.diff(self.data.gold.starts)
        starts, places = spread(self.places, self.starts, counts * sizes, room * sizes)
        return self._replace(starts=starts, places=places)


@kernel
def follow_gold(atoms: PlaceAtoms, counts: Ints, old_gold: Ints, changed: Bools) -> None:
    """Wherever an output agreed with the old gold one, make it agree with the new one.

    That changes no cost, and moves the weights far less than keeping the outputs would.
    """
    data = atoms.data
    for i in range(len(counts)):
        gold, old = data.gold.of(i), old_gold[data.gold.starts[i] :]
        for k in range(len(gold)):
            changed[i] |= old[k] != gold[k]
        for slot in range(counts[i] if changed[i] else 0):
            places = atoms.of(i, slot)
            for k in range(len(gold)):
                if places[k] == old[k]:
                    places[k] = gold[k]
            data.oracle.relink(i, places)
