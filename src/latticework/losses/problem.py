"""What the losses on parts share: the training set, its threads, and the solvers' view of it."""

from collections.abc import Callable
from functools import partial, reduce
from operator import iadd
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.features.matrix import TokenMatrix
from latticework.losses.examples import Staging
from latticework.losses.workspace import PlaceValues, Workspace
from latticework.optim.finite_sum import take_steps
from latticework.optim.problem import ExampleSteps, Problem
from latticework.scoring.curvature import FeatureSizes
from latticework.scoring.layout import WeightLayout
from latticework.scoring.packing import PackedRows
from latticework.scoring.preconditioner import Moments, Preconditioner, moments_of
from latticework.scoring.table import table_scorer
from latticework.structures.base import Structure
from latticework.structures.oracles import place_outputs
from latticework.structures.parts import ChosenItems, Inputs, Outputs, RowValues, Targets
from latticework.threads import FEWEST_TOKENS, even_parts, in_threads

NO_GRADIENT = np.zeros(0)


class TrainingSet(NamedTuple):
    """The terms of a loss, with their rows of features."""

    structure: Structure
    matrix: TokenMatrix
    inputs: Inputs
    targets: Targets

    @classmethod
    def of(
        cls, structure: Structure, matrix: TokenMatrix, inputs: Inputs, targets: Targets
    ) -> Self:
        matrix, (sources, starts, stops) = matrix.nonzero(), targets[:3]
        if not (
            np.array_equal(starts, inputs.offsets[:-1])
            and np.array_equal(stops, inputs.offsets[1:])
        ):
            matrix = matrix.windows(starts, stops)
            inputs = Inputs(ChosenItems(inputs.items, sources.tolist()), matrix.offsets)
        return cls(structure, matrix, inputs, targets)


class PartsLoss(Problem):
    """A weighted sum over examples of a function of their parts' scores."""

    has_examples = True

    def __init__(self, data: TrainingSet, layout: WeightLayout, n_threads: int = 1) -> None:
        self.data, self.layout, self.packed = data, layout, self._pack(layout, data.matrix)
        self.sizes = FeatureSizes(data.matrix, data.targets.weights, layout)
        self.n_weights, self.n_examples = layout.n_weights, len(data.targets.weights)
        gold = data.targets.gold
        self.gold = Outputs(gold.starts, np.empty_like(gold.parts))
        place_outputs(data.structure.index, data.matrix.offsets, gold, self.gold.parts)
        self._misses = np.zeros(1, np.int64)
        runs = even_parts(data.matrix.offsets, n_threads, FEWEST_TOKENS)
        self._threads = [(self.workspace(np.float64), *run) for run in runs]
        self.work = self._threads[0][0]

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

    def workspace(self, dtype: DTypeLike) -> Workspace:
        structure, matrix, inputs, targets = self.data
        size = structure.index.first_local + int(np.diff(matrix.offsets).max()) * self.layout.width
        return Workspace(
            table_scorer(self.packed, self.layout.n_labels, dtype),
            structure.oracle(inputs, dtype),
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

    def _placed(self, given: RowValues | None, dtype: DTypeLike) -> PlaceValues:
        index = self.data.structure.index
        rows, values = given or (np.zeros(0), np.zeros((0, index.n_labels)))
        padded = np.zeros((len(values), index.width), dtype)
        padded[:, : self.layout.n_labels] = np.repeat(values, index.n_states, axis=1)
        shape = index.width, index.first_local
        return PlaceValues(self.data.matrix.offsets, rows.astype(np.int32), padded.ravel(), *shape)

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
        return sum(losses), sum(costs), gradient

    def features(self) -> Ints:
        return self.layout.features

    def moments(self) -> Moments:
        return moments_of(self.data.matrix, self.data.targets.weights, len(self.layout.indptr) - 1)

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return Preconditioner(self.moments(), self.layout, l2)

    def example_smoothness(self) -> Floats:
        return self.sizes.example_smoothness()

    def _steps_on(self, terms: Callable[..., Any], *settings: Any) -> ExampleSteps:
        """`terms` is a class of `losses.examples`, whose last fields are the `settings`."""
        tables = (aligned_zeros(self.layout.table_size, np.float64) for _ in range(2))
        staging = Staging(self.sizes.touched(), self.layout.slots, *tables)
        return ExampleSteps(
            partial(take_steps, terms(self.work, staging, *settings)), staging.touched
        )
