"""What the losses on parts share: the training set, its threads, and the solvers' view of it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from operator import iadd
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit.simd import LANES
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.features.matrix import TokenMatrix
from latticework.losses.examples import Staging
from latticework.losses.workspace import PlaceValues, Workspace
from latticework.optim.finite_sum import Steps, take_steps
from latticework.optim.problem import ExampleSteps, Problem
from latticework.scoring.blocks import Layouts
from latticework.scoring.curvature import FeatureSizes, touched_weights
from latticework.scoring.layout import WeightLayout
from latticework.scoring.packing import PackedRows
from latticework.scoring.preconditioner import Moments, moments_of
from latticework.structures.base import Structure
from latticework.structures.parts import Inputs, RowValues, Targets
from latticework.threads import FEWEST_TOKENS, even_parts, in_threads

NO_GRADIENT = _NO_GAINS = np.zeros(0)


class TrainingSet(NamedTuple):
    """The terms of a loss, with their rows of features."""

    structure: Structure
    matrix: TokenMatrix
    inputs: Inputs
    targets: Targets
    further: Sequence[TokenMatrix] = ()  # of the further blocks

    @classmethod
    def of(
        cls, structure: Structure, blocks: Sequence[TokenMatrix], inputs: Inputs, targets: Targets
    ) -> Self:
        """`blocks` has the rows of all inputs."""
        (sources, starts, stops), offsets = targets[:3], inputs.offsets
        blocks = [matrix.nonzero() for matrix in blocks]
        if not (np.array_equal(starts, offsets[:-1]) and np.array_equal(stops, offsets[1:])):
            blocks = [
                each.windows(starts, stops)
                if np.array_equal(each.offsets, offsets)
                else each.windows(each.offsets[sources], each.offsets[sources + 1])
                for each in blocks
            ]
            inputs = Inputs(inputs.take(sources).items, blocks[0].offsets)
        return cls(structure, blocks[0], inputs, targets, blocks[1:])

    @property
    def blocks(self) -> list[TokenMatrix]:
        return [self.matrix, *self.further]


class PartsLoss(Problem):
    """A weighted sum over examples of a function of their parts' scores."""

    has_examples = True

    def __init__(self, data: TrainingSet, layout: Layouts, n_threads: int = 1) -> None:
        self.data, self.layout, weights = data, layout, data.targets.weights
        pairs = list(zip(data.blocks, layout.blocks, strict=True))
        self.packed = [self._pack(own, matrix) for matrix, own in pairs]
        self.sizes = [FeatureSizes(matrix, weights, own) for matrix, own in pairs]
        self.n_weights, self.n_examples = layout.n_weights, len(weights)
        self.numbering = data.structure.numbering(data.inputs)
        self.gold = self.numbering.places(data.targets.gold)
        # The kernels take rows of one width. With several blocks, each vector stands as a row.
        widths = self.numbering.widths
        self._width = int(widths[0]) if len(widths) == 1 else LANES
        self._misses = np.zeros(1, np.int64)
        self._runs = even_parts(data.matrix.offsets, n_threads, FEWEST_TOKENS)
        self.n_threads = len(self._runs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_threads"}

    @cached_property
    def _threads(self) -> list[tuple[Workspace, int, int]]:
        return [(self.workspace(np.float64), *run) for run in self._runs]

    @cached_property
    def dampings(self) -> Floats:
        """SDCA's, for each example. It adapts them, and a later solve starts from there."""
        return np.full(self.n_examples, 1.2)

    @property
    def work(self) -> Workspace:
        return self._threads[0][0]

    @staticmethod
    def _pack(layout: WeightLayout, matrix: TokenMatrix) -> PackedRows:
        return layout.pack(matrix)

    @property
    def is_exact(self) -> bool:
        return bool(self.data.structure.exact)

    @property
    def n_places(self) -> int:
        """Of all examples together."""
        return int(self.work.scorer.start(self.n_examples))

    @property
    def n_local(self) -> int:
        """Those places without the shared ones."""
        return int(self.numbering.widths @ self.numbering.offsets[:, -1])

    def workspace(self, dtype: DTypeLike, gains: Floats = _NO_GAINS) -> Workspace:
        targets, size = self.data.targets, self.numbering.most_places
        return Workspace(
            self.layout.scorer(self.packed, dtype, gains),
            self.data.structure.oracle(self.data.inputs, dtype),
            targets.weights,
            self.gold,
            self._placed(targets.costs, dtype),
            self._placed(targets.allowed, dtype),
            np.zeros(self.n_examples, bool) if targets.is_partial is None else targets.is_partial,
            aligned_zeros(size, dtype),
            aligned_zeros(size, dtype),
            np.zeros(np.diff(self.gold.starts).max(), np.int32),
            self._misses,
        )

    def exposures(self) -> Floats:
        """float32: how much of the data each weight meets. It is even over a padded vector."""
        parts, first = self.gold.parts, self.layout.blocks[0]
        weights = np.repeat(self.data.targets.weights, np.diff(self.gold.starts))
        is_shared = (parts >= 0) & (parts < self.numbering.first_local)
        counts = np.bincount(parts[is_shared] // LANES, weights[is_shared])
        shared = np.append(counts, 0.0).take(first.slots[: first.n_shared] // LANES, mode="clip")
        return np.concatenate(
            [each.exposures(shared[:0] if k else shared) for k, each in enumerate(self.sizes)]
        )

    def squared_norms(self, gains: Floats) -> Floats:
        """Of the sparse attributes, for each of the kernels' rows, under a gain for each weight."""
        own, repeats = (
            np.split(gains, self.layout.bounds[1:-1]),
            self.numbering.widths // self._width,
        )
        each = zip(self.sizes, own, repeats, strict=True)
        return self.numbering.interleaved(
            [np.tile(s.squared_norms(g)[:, None], n) for s, g, n in each]
        )

    def _placed(self, given: Sequence[RowValues], dtype: DTypeLike) -> PlaceValues:
        numbering, width = self.numbering, self._width
        tables, choices, n_stored = [np.zeros(0, dtype)], [], 0
        for block in range(len(numbering.widths) if given else 0):
            zeros = np.zeros(numbering.offsets[block, -1], int), np.zeros((1, 1))
            rows, values = given[block] if block < len(given) else zeros
            values = np.repeat(values, 1 if block else numbering.n_states, axis=1).astype(dtype)
            tables.append(np.pad(values, ((0, 0), (0, numbering.widths[block] - values.shape[1]))))
            pieces = np.arange(numbering.widths[block] // width)
            choices.append((n_stored + rows[:, None] * len(pieces) + pieces).astype(np.int32))
            n_stored += len(values) * len(pieces)
        return PlaceValues(
            numbering.widths @ numbering.offsets // width,
            numbering.interleaved(choices) if given else np.zeros(0, np.int32),
            np.concatenate(tables, axis=None),
            width,
            numbering.first_local,
        )

    def whole_pass(
        self, kernel: Callable[..., Any], weights: Floats, wanted: bool, *settings: Any
    ) -> tuple[float, float, Floats]:
        """The loss and the expected cost that `kernel` sums, and the gradient if it is `wanted`."""
        table = self.layout.table(weights)

        def run(thread: tuple[Workspace, int, int]) -> tuple[float, float, Floats]:
            gradient = aligned_zeros(len(table), np.float64) if wanted else NO_GRADIENT
            loss, cost = kernel(*thread, table, gradient, *settings)
            return loss, cost, gradient

        losses, costs, gradients = zip(*in_threads(run, self._threads), strict=True)
        gradient = reduce(iadd, gradients).take(self.layout.slots) if wanted else NO_GRADIENT
        return sum(losses) + self._note_slack(self._threads), sum(costs), gradient

    def _note_slack(self, threads: Sequence[tuple[Workspace, int, int]]) -> float:
        """Set `slack`, after a pass. Returns what makes that pass's loss an upper bound."""
        self.slack = None
        for work, first, last in threads:
            if (slacks := self.data.structure.slacks(work.oracle)) is not None:
                self.slack = (self.slack or 0.0) + float((work.weights * slacks)[first:last].sum())
        return self.slack if self.slack and self.slack < math.inf else 0.0

    def features(self) -> Ints:
        return self.layout.features

    def moments(self) -> list[Moments]:
        pairs, weights = zip(self.data.blocks, self.layout.blocks, strict=True), self.work.weights
        return [moments_of(matrix, weights, len(own.indptr) - 1) for matrix, own in pairs]

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return self.layout.preconditioner(self.moments(), l2)

    def example_smoothness(self) -> Floats:
        return np.asarray(sum(each.example_smoothness() for each in self.sizes))

    def _steps_on(self, terms: Callable[..., Any], *settings: Any) -> ExampleSteps:
        """`terms` is a class of `losses.examples`, whose last fields are the `settings`."""
        tables = (aligned_zeros(self.layout.table_size, np.float64) for _ in range(2))
        staging = Staging(touched_weights(self.sizes), self.layout.slots, *tables)
        finite_sum = terms(self.work, staging, *settings)

        def run(steps: Steps, order: Ints) -> float:
            loss = take_steps(finite_sum, steps, order)
            return loss + self._note_slack([(self.work, 0, self.n_examples)])

        return ExampleSteps(run, staging.touched)
