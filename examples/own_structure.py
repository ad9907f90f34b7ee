"""A structure given by its joint features: matching each item of one set to an item of another.

Each example is a set of points and a shuffled, noisy copy. The model learns which coordinates to
trust. Inference is the Hungarian algorithm, and the cost is the number of wrong matches.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

import latticework as lw

NOISE = np.array([0.1, 0.2, 0.4, 2.0, 3.0, 4.0])  # of each coordinate


class Matching:
    """x[i, j] holds the features of pairing i with j, and y[i] is the partner of i."""

    def joint_features(self, x, y):
        return x[np.arange(len(y)), y].sum(axis=0)

    def cost(self, y_true, y):
        return np.count_nonzero(y_true != y)

    def argmax(self, x, weights):
        return linear_sum_assignment(x @ weights, maximize=True)[1]

    def loss_augmented_argmax(self, x, y_true, weights):
        is_wrong = np.arange(len(x)) != y_true[:, None]
        return linear_sum_assignment(x @ weights + is_wrong, maximize=True)[1]


def make_data(n_examples, rng, n_points=8):
    X, y = [], []
    for _ in range(n_examples):
        points, partners = rng.normal(size=(n_points, len(NOISE))), rng.permutation(n_points)
        copies = np.empty_like(points)
        copies[partners] = points + NOISE * rng.normal(size=points.shape)
        X.append(-np.abs(points[:, None] - copies))
        y.append(partners)
    return X, y


def main():
    rng = np.random.default_rng(0)
    train, (X, y) = make_data(60, rng), make_data(200, rng)
    svm = lw.StructuredSVM(structure=Matching()).fit(*train)
    equal = [Matching().argmax(x, np.ones(len(NOISE))) for x in X]
    print(f"objective {svm.objective_:.2f}, gap {svm.gap_:.2f}, weights {svm.weights_.round(2)}")
    print(f"right matches with equal weights:   {np.mean(np.equal(equal, y)):.1%}")
    print(f"right matches with learned weights: {np.mean(np.equal(svm.predict(X), y)):.1%}")


if __name__ == "__main__":
    main()
