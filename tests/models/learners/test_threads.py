from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import latticework as lw


def corpus():
    rng = np.random.default_rng(0)
    ids = [rng.integers(40, size=rng.integers(1, 30)) for _ in range(450)]
    return [[[f"w{i}"] for i in s] for s in ids], [
        ((s + (rng.random(len(s)) < 0.1)) % 3).tolist() for s in ids
    ]


def table():
    X = sparse.csr_array(np.maximum(np.random.default_rng(0).random((3000, 600)) - 0.75, 0))
    return X, np.arange(3000) % 2


@pytest.mark.parametrize(
    ("make", "data"),
    [
        (lambda **k: lw.CRF(solver="lbfgs", **k), corpus),
        (lambda **k: lw.CRF(**k), corpus),
        (lambda **k: lw.StructuredSVM(l2=20, **k), corpus),
        (lambda **k: lw.LinearClassifier(solver="lbfgs", **k), table),
    ],
    ids=["lbfgs", "sdca", "svm", "linear"],
)
def test_threads_reach_the_same_optimum_and_repeat_exactly(make, data):
    X, y = data()
    one, three, again = (make(n_jobs=n).fit(X, y) for n in (1, 3, 3))
    assert (three.objective_, three.gap_) == (again.objective_, again.gap_)
    assert abs(three.objective_ - one.objective_) <= max(one.gap_, three.gap_)
    assert three.history_[0]["objective"] == pytest.approx(one.history_[0]["objective"], rel=1e-6)


def test_one_model_serves_many_threads_and_fits_on_generators():
    X, y = corpus()
    crf = lw.CRF().fit((iter(tokens) for tokens in X), (iter(labels) for labels in y))
    expected = crf.predict_marginals(X)
    with ThreadPoolExecutor(4) as pool:
        assert all(found == expected for found in pool.map(crf.predict_marginals, [X] * 8))
    assert crf.set_params(n_jobs=3).predict_marginals(iter(X)) == expected


@pytest.mark.parametrize("make", [lw.SearchTagger, lw.StructuredPerceptron])
def test_other_taggers_fit_on_generators(make):
    X, y = corpus()
    assert make().fit(iter(X), iter(y)).predict(iter(X)) == make().fit(X, y).predict(X)
