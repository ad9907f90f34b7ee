"""Guesses at the inverse of a linear model's Hessian, from cheap to exact, and their costs."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.linear.objective.summed_loss import SummedLoss
from latticework.optim.curvature import factorise

Solve: TypeAlias = Callable[[Floats], Floats]

_SMALL_MATRIX = 1 << 20  # entries that a matrix may have, however few the data has
_CALL = 30_000  # multiplications that take as long as the Python round a product
_TRAFFIC = 10  # multiplications that an entry of a matrix is worth, for its copies
_FACTOR_GAIN = 60  # a matrix of order m takes as long to factorise as m^3 / this multiplications


def _cost(problem: SummedLoss, order: int, count: int, work: Callable[[], float]) -> float:
    """In passes, to form `count` matrices with this work, and to factorise them."""
    size = problem.design.size
    if count * order**2 > max(_SMALL_MATRIX, size + problem.n_weights):
        return math.inf
    one_pass = 2 * size * (1 + (problem.n_outputs - 1) / 4) + 10 * _CALL
    return float((work() + count * order**2 * (_TRAFFIC + order / _FACTOR_GAIN)) / one_pass)


def matrix_cost(problem: SummedLoss, features: Ints | None, coupled: bool) -> float:
    """Of the whole Hessian on these features, or else of each output's block of it."""
    design, k = problem.design, problem.n_outputs
    width = 1 + (design.shape[1] if features is None else len(features))
    order, count = (width * k, 1) if coupled else (width, k)
    grams = k * (k + 1) // 2 if coupled and problem.is_coupled else k
    return _cost(problem, order, count, lambda: grams * (design.gram_work(features) + _CALL))


def row_matrix_cost(problem: SummedLoss) -> float:
    """Of each output's block, through a matrix with a row and a column for each example."""
    return _cost(problem, problem.n_examples, problem.n_outputs, problem.design.row_gram_work)


def with_ridge(matrix: Floats, l2: float, n_free: int) -> Solve:
    penalised = np.arange(len(matrix) - n_free)
    matrix[penalised, penalised] += 2 * l2
    return factorise(matrix)


def by_output(blocks: list[Solve]) -> Solve:
    return lambda vector: np.column_stack(
        [solve(vector[k :: len(blocks)]) for k, solve in enumerate(blocks)]
    ).ravel()


def centred_over_outputs(problem: SummedLoss, solve: Solve) -> Solve:
    """Adding one number to all of a feature's weights leaves a multinomial loss as it was.

    A step keeps out of those directions, in which the optimum is zero and rounding is large.
    """

    def centred(vector: Floats) -> Floats:
        table = vector.reshape(-1, problem.n_outputs)
        return np.ravel(table - np.einsum("jk->j", table)[:, None] / problem.n_outputs)

    return (lambda vector: centred(solve(centred(vector)))) if problem.is_coupled else solve


def _with_intercept(solve: Solve, means: Floats, total: float) -> Solve:
    """From a solver for centred columns, which takes and gives a table, to one for all weights."""

    def whole(vector: Floats) -> Floats:
        table = vector.reshape(len(means) + 1, -1)
        part = solve(table[:-1] - means[:, None] * table[-1])
        return np.append(part, table[-1] / total - means @ part)

    return whole


def through_rows(problem: SummedLoss, curvatures: Floats, l2: float) -> Solve:
    """One output's block, by Woodbury's identity."""
    design, total, roots = (
        problem.design,
        float(curvatures.sum()) or 1.0,
        np.sqrt(curvatures)[:, None],
    )
    mean_weights = curvatures / total * bool(problem.n_free)  # each example's weight in the means
    centred = problem.row_gram - mean_weights @ problem.row_gram
    centred -= (centred @ mean_weights)[:, None]
    inner = with_ridge(roots * centred * roots.T, l2, 0)

    def solve(table: Floats) -> Floats:
        scores = design.times(table)
        factors = roots * inner(roots * (scores - mean_weights @ scores))
        factors -= mean_weights[:, None] * factors.sum()
        return (table - design.transposed_times(factors)) / (2 * l2)

    if problem.n_free:
        return _with_intercept(solve, design.transposed_times(mean_weights[:, None])[:, 0], total)
    return lambda vector: solve(vector[:, None]).ravel()


def diagonal_inverse(diagonal: Floats, means: Floats | None, total: float) -> Solve:
    """From the columns' curvatures, and with an intercept their means and its own curvature."""
    scales = 1 / np.where(diagonal > 0, diagonal, 1.0)[:, None]
    if means is not None:
        return _with_intercept(lambda table: table * scales, means, total or 1.0)
    return lambda vector: np.ravel(vector.reshape(len(scales), -1) * scales)
