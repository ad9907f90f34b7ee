"""A structure of your own under all four learners: matching each point of one set to another's.

Each example is a set of points and a shuffled, noisy copy. The model learns which coordinates to
trust. A part is one pairing, and an output is a permutation.
"""

from itertools import permutations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp

import latticework as lw

N, NOISE = 5, np.array([0.2, 0.3, 0.5, 2.0, 3.0, 4.0])  # the points, and each coordinate's noise
ORDERS = np.array(list(permutations(range(N))))


class Matching(lw.structures.Structure):
    """x[i, j] holds the features of pairing i with j, and y[i] is the partner of i."""

    def features(self, x):
        return x.reshape(N * N, -1)

    def parts(self, x, y):
        return N * np.arange(N) + y

    def argmax(self, x, scores):
        return linear_sum_assignment(scores.reshape(N, N), maximize=True)[1]

    def marginals(self, x, scores):
        parts = self.parts(x, ORDERS)  # Sums over matchings are hard, so N has to be small.
        log_partition = logsumexp(totals := scores[parts].sum(axis=1))
        probabilities = np.repeat(np.exp(totals - log_partition), N)
        return log_partition, np.bincount(parts.ravel(), probabilities)


def make_data(n_examples, rng):
    points = rng.normal(size=(n_examples, N, len(NOISE)))
    y = rng.permuted(np.tile(np.arange(N), (n_examples, 1)), axis=1)
    copies = np.empty_like(points)
    copies[np.arange(n_examples)[:, None], y] = points + NOISE * rng.normal(size=points.shape)
    return -np.abs(points[:, :, None] - copies[:, None]), y


def main():
    rng = np.random.default_rng(0)
    train, (X, y) = make_data(100, rng), make_data(300, rng)
    lw.structures.check(Matching(), zip(X[:3], y[:3], strict=True))
    equal = [Matching().argmax(x, x.sum(axis=2)) for x in X]
    print(f"right matches with equal weights: {np.mean(np.equal(equal, y)):.1%}")
    for learner in lw.CRF, lw.StructuredSVM, lw.StructuredPerceptron, lw.LatentSVM:
        model = learner(structure=Matching()).fit(*train)
        print(f"{learner.__name__}: {np.mean(np.equal(model.predict(X), y)):.1%}")


if __name__ == "__main__":
    main()
