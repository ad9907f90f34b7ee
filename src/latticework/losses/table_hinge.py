"""The hinge of the built-in structures, whose passes are compiled."""

from collections.abc import Callable
from functools import partial, reduce
from operator import iadd
from typing import Self

import numpy as np

from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.losses.chain_likelihood import ChainLikelihood
from latticework.losses.kernels.margin import Margins, Outputs, hinge_pass
from latticework.losses.kernels.margin_examples import MarginSum, smooth_pass
from latticework.losses.kernels.perceptron import perceptron_pass
from latticework.losses.margin import NO_GRADIENT, MarginLoss
from latticework.losses.table_blocks import TableBlocks
from latticework.optim.finite_sum import take_steps
from latticework.optim.problem import ExampleSteps, LowerBound
from latticework.scoring.examples import ChainExamples
from latticework.scoring.layout import WeightLayout, run_of, without_zeros
from latticework.structures.label_tree import Tree
from latticework.threads import FEWEST_TOKENS, even_parts, in_threads

_NO_TREE = Tree(np.zeros(0, np.int32), np.zeros(0, np.int32))


def chain_outputs(
    examples: ChainExamples, layout: WeightLayout, costs: Floats, truth: Ints
) -> Outputs:
    """`costs` is (labels, labels), indexed [true, predicted]. `truth` is in the layout's states.

    A label's row of costs is followed by one that allows only its states.
    """
    n_labels, labels = len(costs), examples.labels
    rows = np.stack([costs, np.where(np.eye(n_labels, dtype=bool), 0.0, -np.inf)], axis=1)
    rows = np.repeat(rows.reshape(-1, n_labels), layout.n_labels // n_labels, axis=1)
    return Outputs(
        layout.width,
        layout.n_labels * layout.width * layout.has_transitions,
        _NO_TREE,
        examples.matrix.offsets,
        truth.astype(np.int32),
        (2 * labels + examples.given).astype(np.int32),
        np.pad(rows, ((0, 0), (0, layout.width - layout.n_labels))).ravel(),
    )


def tree_outputs(tree: Tree, layout: WeightLayout, costs: Floats, truth: Ints) -> Outputs:
    """`costs` is (2, 2), and `truth` a 0/1 matrix (examples, labels)."""
    starts, flat = np.arange(len(truth) + 1) * layout.n_labels, truth.astype(np.int32).ravel()
    rows = np.pad(costs, ((0, 0), (0, layout.width - 2))).ravel()
    return Outputs(layout.width, 2 * layout.width, tree, starts, flat, flat, rows)


class TableHinge(MarginLoss):
    _blocks: TableBlocks | None

    def __init__(
        self, examples: ChainExamples, layout: WeightLayout, outputs: Outputs, n_threads: int = 1
    ) -> None:
        # The log-loss on the same data knows all that depends on the features alone.
        self._linear = linear = ChainLikelihood(examples, layout)
        self._layout = layout
        self.n_weights, self.n_examples = linear.n_weights, linear.n_examples
        tokens = without_zeros(linear.tokens)

        def margins(first: int, last: int) -> Margins:
            chain, work = linear.buffers(np.float64)
            nodes = aligned_zeros(len(work.scores), np.float64)
            path = np.zeros(np.diff(outputs.starts).max(), np.int32)
            own = outputs._replace(starts=outputs.starts[first : last + 1])
            data = run_of(tokens, first, last), own, examples.weights[first:last]
            return Margins(*data, chain, work.inputs, work.scores, work.spare, nodes, path)

        self._data = margins(0, self.n_examples)
        runs = even_parts(tokens.offsets, n_threads, FEWEST_TOKENS)
        self._parts = [margins(*run) for run in runs] if len(runs) > 1 else [self._data]

    def as_point(self, weights: Floats) -> Floats:
        return self._layout.table(weights)

    def as_weights(self, point: Floats) -> Floats:
        return point[self._layout.slots]

    def _sweep(self, weights: Floats, wanted: bool) -> tuple[float, LowerBound]:
        table, rivals = self.as_point(weights), np.empty_like(self._data.outputs.truth)

        def sweep(data: Margins) -> tuple[float, float, Floats]:
            gradient = aligned_zeros(len(table), np.float64) if wanted else NO_GRADIENT
            if self.temperature:
                return *smooth_pass(data, table, self.temperature, gradient), gradient
            return hinge_pass(data, table, gradient, rivals), 0.0, gradient

        losses, costs, gradients = zip(*in_threads(sweep, self._parts), strict=True)
        slope = self.as_weights(reduce(iadd, gradients)) if wanted else NO_GRADIENT
        return sum(losses), LowerBound(sum(costs), slope)

    def _new_blocks(self, l2: float) -> TableBlocks:
        return TableBlocks(self._data, self._layout, l2)

    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, lags: Floats
    ) -> tuple[float, int]:
        return perceptron_pass(self._data, order, clock, point, lags)

    def impute(self, weights: Floats) -> Self:
        outputs = self._data.outputs
        old, pins = outputs.truth.copy(), outputs.cost_rows | 1
        pinned, new = self._data._replace(outputs=outputs._replace(cost_rows=pins)), old.copy()
        hinge_pass(pinned, self.as_point(weights), NO_GRADIENT, new)
        outputs.truth[:] = new
        if self._blocks is not None and not np.array_equal(old, new):
            self._blocks.follow_truth(old)
        return self

    def features(self) -> Ints:
        return self._layout.features

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return self._linear.preconditioner(l2 * self.temperature)

    def example_smoothness(self) -> Floats:
        if self.temperature:
            return self._linear.example_smoothness() / self.temperature
        return 4 * self._linear.example_smoothness()

    def example_steps(self, memory: bool) -> ExampleSteps:
        layout, touched = self._layout, self._linear.example_steps(memory=False).touched
        assert touched is not None
        n_nodes = int(self._data.tokens.offsets[-1]) * layout.width
        n_edges = self.n_examples * self._data.outputs.n_pairs
        sizes = layout.table_size, layout.table_size, n_nodes * memory, n_edges * memory
        buffers = (aligned_zeros(size, np.float64) for size in sizes)
        data = MarginSum(self._data, self.temperature, touched, layout.slots, *buffers)
        return ExampleSteps(partial(take_steps, data), touched)
