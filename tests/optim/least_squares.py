"""A small problem whose optimum scikit-learn or a formula gives."""

import numpy as np
from sklearn.linear_model import ElasticNet


class LeastSquares:
    """|X w - y|^2 / 2, as a sum over rows. `spread` is the ratio of the columns' scales."""

    def __init__(self, seed=0, rows=30, columns=8, spread=1.0):
        rng = np.random.default_rng(seed)
        self.X = rng.normal(0.5, 1, (rows, columns)) * np.geomspace(1, 1 / spread, columns)
        self.y = self.X @ rng.normal(size=columns) + rng.normal(size=rows)
        self.n_examples, self.start, self.calls = rows, np.zeros(columns), 0
        self.mu, *_, self.L = np.linalg.eigvalsh(self.X.T @ self.X)

    def value(self, weights):
        return float(((self.X @ weights - self.y) ** 2).sum() / 2)

    def value_and_gradient(self, weights):
        self.calls += 1
        return self.value(weights), self.X.T @ (self.X @ weights - self.y)

    def example(self, weights, i):
        residual = self.X[i] @ weights - self.y[i]
        return residual**2 / 2, residual * self.X[i]

    def solution(self, l1=0.0, l2=0.0):
        if not l1:
            ridge = 2 * l2 * np.eye(len(self.start))
            return np.linalg.solve(self.X.T @ self.X + ridge, self.X.T @ self.y)
        alpha, ratio = (l1 + 2 * l2) / self.n_examples, l1 / (l1 + 2 * l2)
        peer = ElasticNet(alpha, l1_ratio=ratio, fit_intercept=False, tol=1e-13, max_iter=10**6)
        return peer.fit(self.X, self.y).coef_

    def optimum(self, l1=0.0, l2=0.0):
        best = self.solution(l1, l2)
        return self.value(best) + l1 * np.abs(best).sum() + l2 * best @ best
