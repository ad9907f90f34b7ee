"""The negative log-likelihood of a linear-chain CRF (Lafferty, McCallum and Pereira 2001)."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from latticework._jit.vectors import add_scaled
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.losses.chain_duals import RunningGradients
from latticework.losses.kernels.crf import (
    ChainTargets,
    LossWork,
    loss_and_gradient,
    loss_work,
)
from latticework.losses.kernels.crf_examples import ChainSum
from latticework.optim.driver import Solver
from latticework.optim.finite_sum import Touched, take_steps
from latticework.optim.problem import Duals, ExampleSteps, Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.catalyst import QuietCatalyst
from latticework.optim.solvers.choice import Fallback
from latticework.optim.solvers.lbfgs import LBFGS
from latticework.optim.solvers.sdca import SDCA
from latticework.scoring.examples import ChainExamples
from latticework.scoring.layout import WeightLayout, run_of
from latticework.scoring.preconditioner import ChainPreconditioner, moments_of
from latticework.scoring.table import PackedTokens
from latticework.structures.chain.forward_backward import ChainWork, chain_work
from latticework.threads import FEWEST_TOKENS, even_parts, in_threads

_FEWEST_EXAMPLES = 50  # for SDCA to beat L-BFGS
_MOST_DUAL_BYTES = 2 << 30
_VARIANCE = 0.25  # of a label in doubt
_SETTLED_VARIANCE = 0.05  # near the optimum. On four corpora, half or twice this did about as well


def _buffers(tokens: PackedTokens, dtype: DTypeLike) -> tuple[ChainWork, LossWork]:
    longest = int(np.diff(tokens.offsets).max())
    return chain_work(tokens.n_labels, longest, dtype), loss_work(tokens, longest, dtype)


class _Part:
    """A run of sequences, with the buffers of the thread that sums over them."""

    def __init__(self, whole: "ChainLikelihood", first: int, last: int) -> None:
        tokens = run_of(whole.tokens, first, last)
        targets = whole.targets._replace(weights=whole.targets.weights[first:last])
        self._data, self._buffers = (tokens, targets), _buffers(tokens, np.float64)
        self._slots = whole.layout.slots
        self._gradient = aligned_zeros(whole.layout.table_size, np.float64)

    def value(self, table: Floats) -> float:
        return loss_and_gradient(*self._data, table, *self._buffers, np.zeros(0))

    def value_and_gradient(self, table: Floats) -> tuple[float, Floats]:
        self._gradient.fill(0.0)
        loss = loss_and_gradient(*self._data, table, *self._buffers, self._gradient)
        return loss, self._gradient.take(self._slots)


class ChainLikelihood(Problem):
    """The sum over sequences of weight * -log p(known labels | tokens, given labels)."""

    has_examples = True
    dual_bytes: int

    def __init__(self, examples: ChainExamples, layout: WeightLayout, n_threads: int = 1) -> None:
        self.data, self.layout = examples, layout
        self.n_weights, self.n_examples = layout.n_weights, len(examples.weights)
        self.convex = bool((examples.labels >= 0).all())
        self.dual_bytes = (
            4 * layout.width * (len(examples.labels) + self.n_examples * layout.n_labels)
        )
        self.tokens = layout.pack(examples.matrix)
        self.targets = ChainTargets(
            examples.labels, examples.given, examples.weights, layout.has_transitions
        )
        self._table = aligned_zeros(layout.table_size, np.float64)
        self._parts = [
            _Part(self, first, last)
            for first, last in even_parts(self.tokens.offsets, n_threads, FEWEST_TOKENS)
        ]

    def buffers(self, dtype: DTypeLike) -> tuple[ChainWork, LossWork]:
        return _buffers(self.tokens, dtype)

    def value(self, weights: Floats) -> float:
        self._table[self.layout.slots] = weights
        return sum(in_threads(lambda part: part.value(self._table), self._parts))

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        self._table[self.layout.slots] = weights
        found = in_threads(lambda part: part.value_and_gradient(self._table), self._parts)
        for _, gradient in found[1:]:
            add_scaled(found[0][1], 1.0, gradient)
        return sum(loss for loss, _ in found), found[0][1]

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        moments = moments_of(self.data, len(self.layout.indptr) - 1)
        return ChainPreconditioner(moments, self.layout, l2)

    def features(self) -> Ints:
        return self.layout.features

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        fits = self.n_examples >= _FEWEST_EXAMPLES and self.dual_bytes <= _MOST_DUAL_BYTES
        if not fits or SDCA().refusal(self, regulariser):
            return None
        return Fallback(QuietCatalyst(SDCA()), LBFGS())

    @cached_property
    def masses(self) -> Floats:
        """The squared norm of each token's sparse attributes, with one more for its transition."""
        return self.data.matrix.squared_norms() + 1.0

    def _dense_masses(self) -> Floats:
        return np.asarray(np.einsum("tj,tj->t", self.data.matrix.dense, self.data.matrix.dense))

    def dual_curvature(self) -> float:
        mass = float(np.mean(self.masses + self._dense_masses()))
        return _SETTLED_VARIANCE * mass * float(self.data.weights.mean())

    @cached_property
    def _attribute_sums(self) -> sparse.csr_array:
        """Each sequence's sum of |value| for each attribute: (sequences, attributes)."""
        matrix = self.data.matrix
        values = np.abs(matrix.values) if len(matrix.values) else np.ones(len(matrix.indices))
        shape = self.n_examples, len(self.layout.indptr) - 1
        sums = sparse.csr_array(
            (values, matrix.indices.copy(), matrix.indptr[matrix.offsets]), shape
        )
        sums.sum_duplicates()
        return sums

    def example_smoothness(self) -> Floats:
        # The true bound grows with the square of the length, and is never approached. This is the
        # curvature when a few tokens are in doubt, or when all share one doubt; solvers guard it.
        matrix, starts = self.data.matrix, self.tokens.offsets[:-1]
        masses = self.masses + self._dense_masses()
        shared = self._attribute_sums.power(2).sum(axis=1)
        shared += np.square(np.add.reduceat(matrix.dense, starts, dtype=np.float64)).sum(axis=1)
        curvature = np.maximum(
            np.maximum.reduceat(masses, starts), shared / np.diff(matrix.offsets)
        )
        return np.asarray(_VARIANCE * curvature * self.data.weights)

    def example_steps(self, memory: bool) -> ExampleSteps:
        layout, n = self.layout, self.n_examples
        # Block 0 is the transitions and the dense weights, which every sequence touches.
        blocks = sparse.hstack(
            [sparse.csr_array(np.ones((n, 1))), self._attribute_sums], format="csr"
        )
        starts = np.r_[0, layout.first_pair + layout.indptr]
        touched = Touched(
            blocks.indptr.astype(np.int64), blocks.indices.astype(np.int32), 0, starts
        )
        rows = (len(self.data.labels), n * layout.n_labels) if memory else (0, 0)
        sizes = layout.table_size, layout.table_size, *(count * layout.width for count in rows)
        table, changes, nodes, edges = (aligned_zeros(size, np.float64) for size in sizes)
        data = ChainSum(
            self.tokens,
            self.targets,
            touched,
            layout.slots,
            table,
            changes,
            nodes,
            edges,
            *self.buffers(np.float64),
        )
        return ExampleSteps(partial(take_steps, data), touched)

    def duals(self, l1: float, l2: float, precise: bool) -> Duals:
        return RunningGradients(self, l1, l2, np.float64 if precise else np.float32)
