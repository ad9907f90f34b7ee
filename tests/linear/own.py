"""Losses as a user would write them."""

import numpy as np
from scipy.special import expit

import latticework as lw


class Poisson(lw.LinearLoss):
    """Its values fall below zero."""

    def value_and_derivative(self, scores, targets):
        return np.exp(scores) - targets * scores, np.exp(scores) - targets

    def prediction(self, scores):
        return np.exp(scores)


class Pinball(lw.LinearLoss):
    smooth = False

    def __init__(self, quantile=0.8):
        self.quantile = quantile

    def value_and_derivative(self, scores, targets):
        slopes = (scores > targets) - self.quantile
        return slopes * (scores - targets), slopes


class Logistic(lw.LinearLoss):
    def value_and_derivative(self, scores, targets):
        return np.logaddexp(0, -targets * scores), -targets * expit(-targets * scores)

    def probability(self, scores):
        return expit(scores)


class Hinge(lw.LinearLoss):
    smooth = False

    def value_and_derivative(self, scores, targets):
        short = np.maximum(1 - scores * targets, 0)
        return short, -targets * (short > 0)


class Cauchy(lw.LinearLoss):
    convex = False

    def value_and_derivative(self, scores, targets):
        errors = scores - targets
        return np.log1p(errors**2), 2 * errors / (1 + errors**2)
