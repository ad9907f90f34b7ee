import numpy as np
import pytest

import latticework as lw
from tests.brute_force import random_corpus


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("cost", [None, "hamming"])
def test_equals_the_textbook_algorithm(average, cost):
    rng = np.random.default_rng(0)
    X, y, sizes = rng.normal(size=(30, 4)), rng.integers(3, size=30), rng.uniform(0.5, 2, 30)
    weights, iterates, rng = np.zeros((4, 3)), [], np.random.default_rng(7)
    for i in np.concatenate([rng.permutation(30) for _ in range(3)]):
        guess = np.argmax(X[i] @ weights + bool(cost) * (np.arange(3) != y[i]))
        weights[:, y[i]] += sizes[i] * X[i]
        weights[:, guess] -= sizes[i] * X[i]
        iterates.append(weights.copy())
    model = lw.StructuredPerceptron(
        structure="multiclass", average=average, cost=cost, max_passes=3, random_state=7
    )
    model.set_params(standardise=False).fit(X, y, sizes)
    found = [[model.state_features_[f"x[{j}]", label] for label in range(3)] for j in range(4)]
    assert found == pytest.approx(np.mean(iterates, axis=0) if average else weights)
    assert (model.n_passes_, model.gap_, model.converged_) == (3, None, False)


def test_stops_once_separable_chains_are_separated():
    X, y = random_corpus(0, n_sequences=20)
    y = lw.StructuredSVM().fit(X, y).predict(X)
    model = lw.StructuredPerceptron(average=False, all_pairs=True, max_passes=2000).fit(X, y)
    assert model.converged_
    assert model.n_passes_ < 2000
    assert model.predict(X) == y
