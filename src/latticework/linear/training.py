"""From a checked matrix and its targets to the problem that a solver takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latticework.arrays import Floats
from latticework.limits import check_memory
from latticework.linear.columns import KeptColumns
from latticework.linear.loss import LinearLoss
from latticework.linear.objective.design import Design, design_of
from latticework.linear.objective.losses import Loss
from latticework.linear.objective.own_loss import OwnProblem
from latticework.linear.objective.problem import LinearProblem

_BYTES_PER_WEIGHT = 64  # the least that a fit takes
_UNEVEN = 30  # a ratio of the features' sizes that slows a first-order solver


@dataclass(frozen=True)
class Targets:
    loss: Loss | LinearLoss
    values: Floats  # (examples, outputs)
    weights: Floats  # (examples,)
    classes: Any = None
    offset: float = 0.0  # taken off the values, and owed to the intercept


def weighty_examples(matrix: Any, targets: Targets, n_threads: int) -> tuple[Design, Targets]:
    """Without those whose weight is zero."""
    if not targets.weights.all():
        kept = np.flatnonzero(targets.weights)
        matrix = matrix[kept]
        targets = replace(targets, values=targets.values[kept], weights=targets.weights[kept])
    return design_of(matrix, n_threads), targets


def linear_problem(
    design: Design, targets: Targets, kept: KeptColumns | None, intercept: bool
) -> LinearProblem:
    design = design if kept is None else design.select(kept.numbers)
    width, n_outputs = design.shape[1], targets.values.shape[1]
    subject = f"{width:,} features and {n_outputs:,} outputs"
    check_memory(_BYTES_PER_WEIGHT * width * n_outputs, subject, "Use fewer")
    if isinstance(targets.loss, LinearLoss):
        return OwnProblem(design, targets.loss, targets.values, targets.weights, intercept)
    return LinearProblem(design, targets.loss, targets.values, targets.weights, intercept)


def convergence_hint(
    problem: LinearProblem, kept: KeptColumns | None, names: list[str] | None
) -> str:
    """What may have slowed the solver: a feature far larger than most, or undeclared kinks."""
    design, hint = problem.design, ""
    if isinstance(problem, OwnProblem) and problem.smooth:
        hint = " If the loss has a kink, set smooth = False in its class."
    counts = design.counts(np.arange(design.shape[1]))
    sizes = np.sqrt(design.squares(np.ones(design.shape[0])) / np.maximum(counts, 1))
    if not sizes.any() or sizes.max() < _UNEVEN * min(float(np.median(sizes[sizes > 0])), 1.0):
        return hint
    column = sizes.argmax() if kept is None else kept.numbers[sizes.argmax()]
    name = repr(names[column]) if names else column
    return f"{hint} Feature {name} has a size of {sizes.max():.3g}; scaling the features will help."
