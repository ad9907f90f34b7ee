"""A linear model's loss, one example at a time, for SGD, SAGA and SVRG."""

import math
from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inline, inner
from latticework.arrays import Floats
from latticework.linear.kernels.rows import Rows, add_outer, row_scores
from latticework.optim.finite_sum import STORE, SUBTRACT

LOGISTIC, MULTINOMIAL, HINGE, SQUARED_HINGE, PERCEPTRON, HUBER = range(6)


class LinearSum(NamedTuple):
    """The weights are a (features, outputs) table, followed by any intercepts."""

    rows: Rows
    kind: int
    delta: float  # Huber's threshold. Infinity gives the squared loss
    targets: Floats  # (examples, outputs)
    sample_weights: Floats
    memory: Floats  # (examples, outputs): the remembered derivatives in the scores, unweighted
    scores: Floats  # (outputs,): scratch

    def add_change(self, i: int, weights: Floats, mode: int, change: Floats) -> Any:
        scores, weight, loss = self.scores, self.sample_weights[i], 0.0
        first_free = self.rows.width * len(scores)
        row_scores(self.rows, i, weights, scores)
        for k in range(len(weights) - first_free):
            scores[k] += weights[first_free + k]
        if self.kind == MULTINOMIAL:
            for k in range(len(scores)):
                loss -= self.targets[i, k] * scores[k]
            loss += softmax(scores)
        for k in range(len(scores)):
            fresh = scores[k] - self.targets[i, k]
            if self.kind != MULTINOMIAL:
                # Only a refresh reads the loss, and the logarithm would slow every step.
                term, fresh = _loss_and_derivative(
                    self, scores[k], self.targets[i, k], mode == STORE
                )
                loss += term
            scores[k] = weight * (fresh - self.memory[i, k] if mode & SUBTRACT else fresh)
            if mode & STORE:
                self.memory[i, k] = fresh
        add_outer(self.rows, i, scores, change)
        for k in range(len(weights) - first_free):
            change[first_free + k] += scores[k]
        return weight * loss


@inner
def softmax(scores: Floats) -> float:
    """Turn scores to probabilities. Returns the log of the normaliser."""
    top, total = -np.inf, 0.0
    for score in scores:
        top = max(top, score)
    for k in range(len(scores)):
        scores[k] = math.exp(scores[k] - top)
        total += scores[k]
    for k in range(len(scores)):
        scores[k] /= total
    return top + math.log(total)


@inline
def _loss_and_derivative(data: LinearSum, score: float, target: float, valued: Any) -> Any:
    if data.kind == HUBER:
        slope = max(min(score - target, data.delta), -data.delta)
        return slope * (score - target - slope / 2), slope
    margin = score * target
    if data.kind == LOGISTIC:
        odds = math.exp(-abs(margin))
        loss = math.log1p(odds) + max(-margin, 0.0) if valued else 0.0
        return loss, -target * (odds if margin > 0 else 1.0) / (1 + odds)
    if data.kind == PERCEPTRON:
        return max(-margin, 0.0), -target * (margin <= 0)
    short = max(1 - margin, 0.0)
    if data.kind == HINGE:
        return short, -target * (short > 0)
    return short * short, -2 * target * short
