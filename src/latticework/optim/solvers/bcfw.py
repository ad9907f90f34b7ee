"""Block-coordinate Frank-Wolfe (Lacoste-Julien et al. 2013), as in Osokin et al. (2016)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from latticework._jit.vectors import add_scaled
from latticework.arrays import Bools, Floats, Ints
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import LowerBound, Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.incremental import draw
from latticework.settings import check_count, check_switch

_SNAPSHOTS = 4  # points of a pass that enter the average
_FADES = 16  # steps in which a warm start gives way to the dual variables
_GAP_FRACTION = 0.8  # of the draws; the rest are uniform, which keeps every gap fresh


class Blocks(ABC):
    """For each example, a mixture of the linear functions whose maximum is its loss."""

    gaps: Floats  # (examples,): the maximum minus the mixture, when last visited
    point: Floats  # the weights in any order, perhaps with padding. A solver may add to it

    @abstractmethod
    def visit(self, order: Ints) -> None:
        """Call the oracle of these examples in turn, and take pairwise steps on each."""

    @abstractmethod
    def offset(self) -> float:
        """The summed mixtures' value at zero weights."""

    @abstractmethod
    def set_l2(self, l2: float) -> None:
        """Take later steps under another l2. The point stays, until `rebuild`."""

    @abstractmethod
    def rebuild(self, changed: Bools) -> None:
        """Compute the point anew from the mixtures. These examples' outputs have changed."""

    def weights(self, point: Floats) -> Floats:
        """A new array of the weights in a point."""
        return point.copy()

    def as_point(self, weights: Floats) -> Floats:
        return weights


class MaxLoss(Problem):
    """A sum of maxima of linear functions, with an oracle for each maximum."""

    smooth = False

    @abstractmethod
    def blocks(self, l2: float) -> Blocks:
        """New blocks, whose point is zero, or those of an earlier solve."""


@dataclass(kw_only=True)
class BCFW(Solver):
    """Improves one example's dual variables at a time, by pairwise steps. It needs l2 > 0.

    Args:
        average: Measure a running average of the iterates, which is far better than the last one.
        gap_sampling: Visit examples more often when their share of the gap is large.
        check_every: The passes between measurements. By default they thin out as the fit goes on.
    """

    average: bool = True
    gap_sampling: bool = True
    check_every: int | None = None

    def __post_init__(self) -> None:
        check_switch("average", self.average)
        check_switch("gap_sampling", self.gap_sampling)
        if self.check_every is not None:
            check_count("check_every", self.check_every)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not isinstance(problem, MaxLoss):
            return "the hinge loss of a structured SVM"
        if regulariser.l1 or regulariser.other is not None or not regulariser.l2:
            return "l2 above 0, and no other penalty"
        return None

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        assert isinstance(objective.problem, MaxLoss)
        l2, start = objective.regulariser.l2, objective.best_weights
        blocks = objective.problem.blocks(l2)

        def check(weights: Floats) -> str:
            objective.certify(LowerBound(blocks.offset(), -2 * l2 * blocks.weights(blocks.point)))
            objective.measure(weights)
            return self.name

        if start.any():
            yield check(start)
            if not blocks.offset():
                objective.spend_pass()
                _warm_up(blocks, start, rng)
        average, n_snapshots = blocks.point.copy(), 0
        while True:
            for _ in range(min(self.check_every or _wait(objective), objective.passes_left)):
                objective.spend_pass()
                order = draw(blocks.gaps * self.gap_sampling, _GAP_FRACTION, rng)
                for part in np.array_split(order, _SNAPSHOTS):
                    blocks.visit(part)
                    n_snapshots += 1
                    if self.average:
                        _mix(average, blocks.point, n_snapshots)
            yield check(blocks.weights(average if self.average else blocks.point))


def _wait(objective: Objective) -> int:
    return 1 + int(objective.passes**0.5)


_RECENCY = 8  # the average weighs a snapshot by about this power of its number


def _mix(average: Floats, point: Floats, number: int) -> None:
    rate = (_RECENCY + 1) / (_RECENCY + number)
    average *= 1 - rate
    add_scaled(average, rate, point)


def _warm_up(blocks: Blocks, start: Floats, rng: np.random.Generator) -> None:
    """A pass that begins at `start`, and takes it off as the blocks come to stand for it."""
    shift = blocks.as_point(start)
    add_scaled(blocks.point, 1.0, shift)
    for part in np.array_split(rng.permutation(len(blocks.gaps)), _FADES):
        blocks.visit(part)
        add_scaled(blocks.point, -1 / _FADES, shift)
