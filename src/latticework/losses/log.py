"""The negative log-likelihood of a conditional random field, on any structure."""

import numpy as np

from latticework.arrays import Floats, aligned_zeros
from latticework.limits import check_memory
from latticework.losses.choice import for_log_loss, memory_load
from latticework.losses.duals import dual_bytes
from latticework.losses.examples import SoftTerms
from latticework.losses.merging import MergedDuals, ThreadBlocks
from latticework.losses.problem import PartsLoss, TrainingSet
from latticework.losses.soft import soft_pass
from latticework.optim.driver import Solver
from latticework.optim.problem import Duals, ExampleSteps
from latticework.optim.regulariser import Regulariser
from latticework.scoring.blocks import Layouts


class LogLoss(PartsLoss):
    """The sum over examples of weight * -log p(what is known of the output | the input)."""

    dual_bytes: int

    def __init__(self, data: TrainingSet, layout: Layouts, n_threads: int = 1) -> None:
        if not data.structure.has_marginals(data.inputs):
            raise ValueError(
                f"a CRF needs marginals, and the structure {type(data.structure).__name__} has "
                "none. Define that method, or use StructuredSVM or StructuredPerceptron"
            )
        super().__init__(data, layout, n_threads)
        self.convex, self.dual_bytes = data.targets.is_partial is None, dual_bytes(self)

    def value(self, weights: Floats) -> float:
        return self._sweep(weights, False)[0]

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        return self._sweep(weights, True)

    def _sweep(self, weights: Floats, wanted: bool) -> tuple[float, Floats]:
        loss, _, gradient = self.whole_pass(soft_pass, weights, wanted, 1.0)
        if self._misses[0] and self.is_exact:  # The certificate rests on a loss of at least 0.
            raise ValueError(
                f"example {self.data.targets.sources[self._misses[0] - 1]}: y has a probability "
                "above 1. It is none of the structure's outputs, or marginals is wrong"
            )
        return loss, gradient

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        where = f", here on {self.n_threads} threads" if self.n_threads > 1 else ""
        return for_log_loss(self, regulariser, memory_load(self.dual_bytes), where)

    def dual_curvature(self) -> float:
        return sum(each.dual_curvature() for each in self.sizes)

    def example_steps(self, memory: bool) -> ExampleSteps:
        check_memory(8 * self.n_places * memory, "the stored gradients", 'Use the solver "auto"')
        return self._steps_on(SoftTerms, 1.0, aligned_zeros(self.n_places * memory, np.float64))

    def duals(self, l1: float, l2: float, precise: bool) -> Duals:
        return MergedDuals(ThreadBlocks(self, self.n_threads), l1, l2, precise)

    def catalyst_duals(self, l1: float, l2: float, precise: bool) -> Duals:
        """Momentum on weights that lag would oscillate, and without the lag blocks would stall."""
        return MergedDuals(ThreadBlocks(self, 1), l1, l2, precise, lags=False)
