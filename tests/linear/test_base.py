"""The linear estimators' interface."""

import io

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import latticework as lw
from latticework import optim
from tests.linear.cases import case, estimator, objective


@parametrize_with_checks([lw.LinearClassifier(), lw.LinearRegressor(), lw.LinearRegressor(l1=0.1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"b": 3.0}])
def test_the_classifier_is_scikit_learns_logistic_regression(loss, class_weight):
    X, y = case(loss)
    y, weights = np.array(["c", "b", "a"])[y], np.linspace(0.5, 2, len(y))
    model = lw.LinearClassifier(class_weight=class_weight, tol=1e-13).fit(X, y, weights)
    peer = LogisticRegression(class_weight=class_weight, solver="newton-cg", tol=1e-12)
    peer.fit(X, y, weights)
    for name in "coef_", "intercept_":
        assert getattr(model, name) == pytest.approx(getattr(peer, name), abs=1e-5)
    for name in "decision_function", "predict_proba", "predict_log_proba":
        assert getattr(model, name)(X) == pytest.approx(getattr(peer, name)(X), abs=1e-5)
    assert np.array_equal(model.predict(X), peer.predict(X))


def test_other_losses_set_each_class_against_the_rest_and_give_no_probabilities():
    X, y = case("multinomial")
    model = lw.LinearClassifier(loss="squared-hinge", fit_intercept=False, tol=1e-12).fit(X, y)
    peer = LinearSVC(fit_intercept=False, dual=True, tol=1e-10, max_iter=10**5, random_state=0).fit(
        X, y
    )
    assert model.coef_ == pytest.approx(peer.coef_, abs=1e-5)
    assert not hasattr(model, "predict_proba")


def test_the_regressor_is_ridge_however_far_the_targets_lie_from_zero():
    X, y = case("squared")
    model, peer = lw.LinearRegressor().fit(X, y + 1e9), Ridge().fit(X, y)
    assert model.coef_ == pytest.approx(peer.coef_, abs=1e-6)
    assert model.intercept_ - 1e9 == pytest.approx(peer.intercept_, abs=1e-6)
    assert lw.LinearRegressor().fit(X, np.full(len(y), 0.1)).intercept_ == 0.1


def test_hubers_threshold_is_in_the_units_of_y():
    X, y = case("huber")
    model = lw.LinearRegressor(loss="huber", tol=1e-12).fit(X, y)
    scaled = lw.LinearRegressor(loss="huber", huber_delta=10, tol=1e-12).fit(X, 10 * y)
    assert scaled.coef_ == pytest.approx(10 * model.coef_, abs=1e-4)


def test_the_default_l2_gives_way_to_any_other_penalty():
    X, y = case("logistic")
    for settings, l1, l2 in ({}, 0, 0.5), ({"l1": 1}, 1, 0), ({"penalty": optim.L1(1)}, 1, 0):
        model = lw.LinearClassifier(**settings).fit(X, y)
        assert model.objective_ == pytest.approx(objective("logistic", model, X, y, l1, l2))


def test_a_class_of_no_weight_is_absent():
    X, y = case("multinomial")
    model = lw.LinearClassifier(class_weight={1: 0}).fit(X, y)
    assert model.classes_.tolist() == [0, 2]
    assert model.coef_ == pytest.approx(lw.LinearClassifier().fit(X[y != 1], y[y != 1]).coef_)


def test_the_default_perceptron_stops_by_itself():
    X, y = case("multinomial")
    model = lw.LinearClassifier(loss="perceptron").fit(X, y)
    assert model.n_passes_ < 200
    assert model.score(X, y) > lw.LinearClassifier().fit(X, y).score(X, y) - 0.1


@pytest.mark.parametrize("settings", [{}, {"l1": 1}, {"loss": "hinge"}])
def test_b48_unscaled_columns_do_not_slow_the_default_solver(settings):
    X, y = load_breast_cancer(return_X_y=True)
    model = lw.LinearClassifier(**settings).fit(X, y)
    assert model.n_passes_ < 200
    assert model.score(X, y) > 0.95


def test_b48_b52_a_short_fit_keeps_its_best_point_and_names_scaling():
    X, y = case("logistic")
    X[:, 4] *= 1e4
    with pytest.warns(ConvergenceWarning, match="after 5 passes.*Feature 4 .*scaling"):
        model = lw.LinearClassifier(solver="saga", max_passes=5).fit(X, y)
    assert not model.converged_
    assert model.objective_ == min(record["objective"] for record in model.history_)
    assert model.objective_ == pytest.approx(objective("logistic", model, X, y, 0, 0.5))


def test_b29_unsorted_and_repeated_indices_add_up_and_stay_as_they_were():
    X, y = case("logistic")
    tidy = sparse.csr_array(X)
    order = [np.tile(np.arange(*tidy.indptr[i : i + 2])[::-1], 2) for i in range(len(y))]
    order = np.concatenate(order)
    messy = sparse.csr_array((tidy.data[order] / 2, tidy.indices[order], 2 * tidy.indptr), X.shape)
    expected = lw.LinearClassifier().fit(X, y).coef_
    assert lw.LinearClassifier().fit(messy, y).coef_ == pytest.approx(expected)
    assert np.array_equal(messy.indices, tidy.indices[order])


@pytest.mark.parametrize("settings", [{}, {"l1": 1}, {"solver": "saga"}, {"solver": "sdca"}])
def test_b50_wide_indices_and_read_only_memory_maps(settings, tmp_path):
    def mapped(name, array):
        np.save(tmp_path / name, array)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    X, y = case("squared")
    expected, wide = lw.LinearRegressor(**settings).fit(X, y).objective_, sparse.csr_array(X)
    wide.data = mapped("data", wide.data)
    wide.indices = mapped("indices", wide.indices.astype(np.int64))
    wide.indptr = mapped("indptr", wide.indptr.astype(np.int64))
    data = mapped("y", y), mapped("weights", np.ones(len(y)))
    for matrix in wide, mapped("C", X), mapped("F", np.asfortranarray(X)):
        model = lw.LinearRegressor(**settings).fit(matrix, *data)
        assert model.objective_ == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("settings", [{}, {"l1": 1}])
def test_float32_input_is_fitted_in_full_precision(layout, settings):
    X, y = case("multinomial")
    X = X.astype(np.float32)
    model = lw.LinearClassifier(tol=1e-11, **settings).fit(layout(X), y)
    exact = lw.LinearClassifier(tol=1e-11, **settings).fit(X.astype(np.float64), y)
    assert model.objective_ == pytest.approx(exact.objective_, rel=1e-10)


@pytest.mark.parametrize("settings", [{}, {"l1": 1}, {"l0": 1}, {"solver": "sdca"}])
def test_a_matrix_of_zeros_leaves_the_intercept(settings):
    y = np.arange(20) < 5
    for X in np.zeros((20, 3)), sparse.csr_array((20, 3)):
        model = lw.LinearClassifier(tol=1e-10, **settings).fit(X, y)
        assert not model.coef_.any()
        assert model.intercept_ == pytest.approx([np.log(1 / 3)], abs=1e-4)


def spoiled(array, place, value):
    array = np.array(array, float)
    array[place] = value
    return array


@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize(
    ("value", "said"), [(np.nan, "NaN"), (-np.inf, "-inf"), (1e200, r"1e\+200, .* overflow")]
)
def test_b52_a_number_that_is_not_finite_is_named(loss, value, said):
    X, y = case(loss)
    fitted, bad = estimator(loss).fit(X, y), spoiled(X, (7, 2), value)
    for matrix in bad, np.asfortranarray(bad), sparse.csr_array(bad), sparse.csc_array(bad):
        with pytest.raises(ValueError, match=rf"X\[7, 2\] is {said}"):
            estimator(loss).fit(matrix, y)
        with pytest.raises(ValueError, match=rf"X\[7, 2\] is {said}"):
            fitted.predict(matrix)
    with pytest.raises(ValueError, match=rf"y\[3\] is {said}"):
        estimator(loss).fit(X, spoiled(y, 3, value))
    with pytest.raises(ValueError, match=rf"sample_weight\[5\] is {said}"):
        estimator(loss).fit(X, y, spoiled(np.ones(len(y)), 5, value))


@pytest.mark.parametrize(
    "settings",
    [{"l0": -1}, {"l1": -1}, {"l2": -1}, {"l2": np.nan}, {"loss": "log"}, {"fit_intercept": "no"}],
)
@pytest.mark.parametrize("kind", [lw.LinearClassifier, lw.LinearRegressor])
def test_a_bad_setting_is_named(kind, settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
        kind(**settings).fit(*case("logistic"))


def test_bad_data_is_named():
    X, y = case("logistic")
    broken = sparse.csr_array(X)
    broken.indices[-1] = 12
    for data, message in [
        ((X, y, -np.ones(80)), r"sample_weight\[0\] is negative"),
        ((X, y, y), "only one class"),
        ((X, y[1:]), "X has 80 rows, but y has 79"),
        ((X, y + 0.5), "continuous values such as 0.5"),
        ((X, ["a", None] * 40), "missing"),
        ((broken, y), "indices that lie outside"),
    ]:
        with pytest.raises(ValueError, match=message):
            lw.LinearClassifier().fit(*data)


@pytest.mark.parametrize(
    "labels", [np.array([-1.0, 1, 7]), np.array(["é", "b", "c"]), np.array(["x", "y", "z"], object)]
)
def test_a_saved_classifier_predicts_the_same(labels, tmp_path):
    X, y = case("multinomial")
    model = lw.LinearClassifier(solver=optim.CoordinateDescent(), l1=1).fit(X, labels[y])
    model.save(tmp_path / "model.lw")
    loaded = lw.load(tmp_path / "model.lw")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.get_params() == model.get_params()


def test_b28_a_saved_model_knows_its_width_though_the_last_column_was_empty():
    X, y = case("squared")
    X[:, -1] = 0
    model, file = lw.LinearRegressor(l1=1).fit(sparse.csr_array(X), y), io.BytesIO()
    model.save(file)
    loaded = lw.load(file.getvalue())
    assert np.array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"X has 11 features, but .* 12"):
        loaded.predict(X[:, :-1])


def test_dev_data_is_scored_and_a_seed_fixes_the_model():
    X, y = case("logistic")
    model = lw.LinearClassifier(solver="saga").fit(X[:60], y[:60], dev=(X[60:], y[60:]))
    assert model.history_[-1]["dev_accuracy"] == model.score(X[60:], y[60:])
    assert np.array_equal(model.coef_, lw.LinearClassifier(solver="saga").fit(X[:60], y[:60]).coef_)
    model = lw.LinearRegressor().fit(X[:60], y[:60], dev=(X[60:], y[60:]))
    assert model.history_[-1]["dev_rmse"] ** 2 == pytest.approx(
        np.mean((model.predict(X[60:]) - y[60:]) ** 2)
    )


def test_a9a_reaches_scikit_learns_objective(data_file):
    X, y = load_svmlight_file(data_file("a9a/a9a"))
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    best = objective("logistic", peer, X, y, 0, 0.5)
    assert lw.LinearClassifier().fit(X, y).objective_ == pytest.approx(best, rel=1e-6)
