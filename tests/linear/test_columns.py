"""A sparse X whose columns are mostly empty. The same X as a dense array is the reference."""

import io
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import latticework as lw
from latticework import optim
from latticework.data.modelfile.container import read_model, write_model
from latticework.linear.columns import KeptColumns
from tests.linear.cases import case, estimator, objective

WIDTH = 1100
USED = np.array([3, 4, 5, 40, 41, 300, 301, 302, 700, 900, 1000, 1098])


def spread(loss, width=WIDTH, used=USED):
    X, y = case(loss, n=40)
    X = sparse.csr_array(X)
    return sparse.csr_array((X.data, used[X.indices], X.indptr), (len(y), width)), y


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


class Near(optim.Penalty):
    """It wants a weight on every column."""

    def value(self, weights):
        return float(np.square(weights - 0.01).sum())

    def prox(self, point, step):
        return (point + 0.02 * step) / (1 + 2 * step)


def bounds_with(column, value):
    return np.where(np.arange(WIDTH) == column, value, -0.3)


@pytest.mark.parametrize(
    ("settings", "is_narrow"),
    [
        ({}, True),
        ({"l1": 1}, True),
        ({"l0": 1, "l2": 0.1}, True),
        ({"penalty": optim.L2Norm(2)}, True),
        ({"penalty": optim.GroupLasso(2)}, True),
        ({"penalty": optim.GroupLasso(2, 4)}, True),
        ({"penalty": optim.GroupLasso(2, np.arange(WIDTH) % 5)}, True),
        ({"penalty": optim.MCP(3, 1)}, True),
        ({"penalty": optim.NuclearNorm(2)}, True),
        ({"penalty": optim.GroupLasso(2, 4), "constraint": optim.Box(0), "l1": 1, "l2": 1}, True),
        ({"penalty": optim.FusedLasso(0.05), "l2": 1}, False),
        ({"penalty": optim.L2Norm(1) + Near(), "l2": 1}, False),
        ({"constraint": optim.L1Ball(2)}, True),
        ({"constraint": optim.L2Ball(1)}, True),
        ({"constraint": optim.Box(0, 0.4), "l2": 1}, True),
        ({"constraint": optim.Box(bounds_with(40, 0.5)), "l2": 1}, True),
        ({"constraint": optim.Box(bounds_with(39, 0.5)), "l2": 1}, False),
        ({"constraint": optim.Box(0.01, 0.4), "l2": 1}, False),
        ({"constraint": optim.Simplex(20), "l2": 1}, False),
        ({"penalty": Near()}, False),
    ],
)
def test_the_model_is_that_of_all_the_columns(settings, is_narrow):
    loss = "squared" if "l2" in settings else "multinomial"
    X, y = spread(loss)
    model, whole = (estimator(loss, tol=1e-8, **settings).fit(M, y) for M in (X, X.toarray()))
    assert model.objective_ == pytest.approx(whole.objective_, rel=1e-6)
    assert model.coef_ == pytest.approx(whole.coef_, abs=2e-3)
    assert np.array_equal(model.sparse_coef_.toarray(), np.atleast_2d(model.coef_))
    assert read_model(saved(model)).arrays["coef"].shape[1] == (12 if is_narrow else WIDTH)


@pytest.mark.parametrize("seed", range(9))
def test_kept_columns_are_those_that_scipy_selects(seed):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((9, 500), density=[0, 0.002, 0.2][seed % 3], format="csr", rng=rng)
    kept = KeptColumns(np.sort(rng.choice(500, 100 * (seed // 3), replace=False)), 500)
    assert np.array_equal(kept.of(X).toarray(), X.toarray()[:, kept.numbers])


def test_copies_predict_from_coef_though_new_columns_appear():
    X, y = spread("multinomial")
    model, new = lw.LinearClassifier().fit(X, y), X + spread("multinomial", used=USED + 1)[0]
    expected = new @ model.coef_.T + model.intercept_
    for copy in model, lw.load(saved(model)), pickle.loads(pickle.dumps(model)):
        assert copy.n_features_in_ == WIDTH
        for matrix, rows in (new, ...), (new.toarray(), ...), (new[[7]], [7]):
            assert copy.decision_function(matrix) == pytest.approx(expected[rows])
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 3] = 1


def test_memory_and_the_file_do_not_grow_with_the_width(monkeypatch):
    lw.LinearClassifier().fit(*spread("multinomial"))  # loads the kernels
    X, y = spread("multinomial", 2**30, USED * 2**19)
    monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", "100")
    tracemalloc.start()
    model = lw.load(content := saved(lw.LinearClassifier().fit(X, y)))
    score, weights = model.score(X, y), model.sparse_coef_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
    assert len(content) < 10**4
    narrow = lw.LinearClassifier().fit(*case("multinomial", n=40))
    assert score == narrow.score(*case("multinomial", n=40))
    assert weights.data == pytest.approx(narrow.coef_.ravel())
    assert np.array_equal(weights.indices, np.tile(USED * 2**19, 3))
    with pytest.raises(lw.InputError, match="Use sparse_coef_"):
        _ = model.coef_


def test_a_warm_start_follows_its_columns():
    X, y = spread("logistic")
    model = lw.LinearClassifier(warm_start=True, tol=1e-9)
    for matrix in X.toarray(), X, X.toarray(), X:
        model.fit(matrix, y)
        assert model.objective_ == pytest.approx(objective("logistic", model, X, y, 0, 0.5))
    assert model.n_passes_ == 1
    moved = spread("logistic", used=USED + 1)[0]
    cold = lw.LinearClassifier(tol=1e-9).fit(moved, y)
    assert model.fit(moved, y).coef_ == pytest.approx(cold.coef_, abs=1e-4)


def test_messages_name_the_columns_of_x():
    X, y = spread("logistic")
    X.data[X.indices == 700] *= 1e4
    with pytest.warns(ConvergenceWarning, match="Feature 700 "):
        lw.LinearClassifier(solver="fista", max_passes=5).fit(X, y)


def test_a_wide_matrix_of_zeros_leaves_the_intercept():
    model = lw.LinearRegressor().fit(sparse.csr_array((3, WIDTH)), [1, 2, 6])
    assert model.predict(sparse.eye_array(1, WIDTH)) == pytest.approx([3])


@pytest.mark.parametrize("columns", [USED[::-1], USED + 2, USED - 4, USED[1:], USED * 1.0])
def test_a_file_with_impossible_columns_is_refused(columns):
    kind, header, arrays, _ = read_model(saved(lw.LinearRegressor().fit(*spread("squared"))))
    write_model(file := io.BytesIO(), kind, header, arrays | {"columns": columns})
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load(file.getvalue())
