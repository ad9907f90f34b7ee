"""What a fit reaches, and what it certifies."""

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import latticework as lw
from tests.brute_force import crf_objective, random_corpus


def assert_same_optimum(one, other):
    assert abs(one.objective_ - other.objective_) <= max(one.gap_, other.gap_) + 1e-9


def assert_certified(crf):
    assert crf.converged_
    assert 0 <= crf.gap_ <= crf.tol * crf.objective_


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.sampled_from(["auto", "lbfgs", "sdca"]),
    st.sampled_from([(0, 1), (0, 0.1), (0.5, 0.2)]),
    st.booleans(),
)
def test_the_gap_bounds_the_distance_to_a_tightly_solved_optimum(
    seed, solver, strengths, all_pairs
):
    X, y = random_corpus(seed)
    common = {"l1": strengths[0], "l2": strengths[1], "all_pairs": all_pairs}
    optimum = lw.CRF(**common, solver="lbfgs", tol=1e-11).fit(X, y).objective_
    crf = lw.CRF(**common, solver=solver).fit(X, y)
    assert_certified(crf)
    assert crf.objective_ == pytest.approx(crf_objective(crf, X, y), rel=1e-10)
    for record in crf.history_:
        assert -1e-8 <= record["objective"] - optimum <= record["gap"] + 1e-8


@pytest.mark.parametrize(
    ("l1", "l2", "solver"), [(0, 1, "sdca"), (0, 1, "lbfgs"), (0.3, 0.3, "auto")]
)
def test_the_optimum_weights_and_marginals_are_those_of_crfsuite(
    data_file, tmp_path, l1, l2, solver
):
    corpus = lw.read_corpus(data_file("conll2000/train.txt"))
    X = [[{"w": w, "pos": p, "n": len(w) / 5} for w, p in row] for row in corpus.tokens[:100]]
    y = corpus.labels[:100]
    options = {"c1": l1, "c2": l2, "epsilon": 1e-9, "delta": 1e-12}
    trainer = pycrfsuite.Trainer("lbfgs", options | {"feature.possible_transitions": True}, False)
    for tokens, labels in zip(X, y, strict=True):
        trainer.append(tokens, labels)
    trainer.train(str(tmp_path / "peer"))
    peer = pycrfsuite.Tagger()
    peer.open(str(tmp_path / "peer"))

    crf = lw.CRF(l1=l1, l2=l2, solver=solver, tol=1e-10, tag_constraints=False).fit(X, y)
    assert crf.objective_ == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-7)
    theirs = peer.info().state_features | peer.info().transitions
    ours = crf.state_features_ | crf.transition_features_
    assert max(abs(ours.get(key, 0) - theirs.get(key, 0)) for key in ours | theirs) < 2e-3
    assert crf.predict(X) == [peer.tag(tokens) for tokens in X]
    marginals = {label: peer.marginal(label, 2) for label in peer.labels()}
    assert crf.predict_marginals(X[-1:])[0][2] == pytest.approx(marginals, abs=1e-3)


def dense_corpus(n_sequences=120, longest=8):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(6, 4))
    X = [rng.normal(size=(rng.integers(1, longest + 1), 6)) for _ in range(n_sequences)]
    return X, [(x @ truth + rng.gumbel(size=(len(x), 4))).argmax(axis=1).tolist() for x in X]


def test_sequences_of_one_token_are_logistic_regression_with_its_weights():
    X, y = dense_corpus(longest=1)
    weights, class_weight = np.random.default_rng(1).random(len(X)), {0: 3.0, 2: 0.5}
    crf = lw.CRF(l2=0.5, tol=1e-12, class_weight=class_weight).fit(X, y, weights)
    peer = LogisticRegression(C=1, fit_intercept=False, class_weight=class_weight, tol=1e-10)
    peer.fit(np.vstack(X), np.ravel(y), weights)
    found = [[crf.state_features_[f"x[{j}]", label] for j in range(6)] for label in range(4)]
    np.testing.assert_allclose(found, peer.coef_, atol=1e-4)


def as_dicts(X):
    return [[{f"c{j}": value for j, value in enumerate(row)} for row in x] for x in X]


def test_every_form_of_numeric_input_has_the_same_optimum():
    X, y = dense_corpus()
    reference = lw.CRF().fit(X, y)
    mixed = [[{"a": row[0], "v": row[1:]} for row in x] for x in X]
    for form in as_dicts(X), mixed, list(map(sparse.csr_array, X)), list(map(np.float32, X)):
        assert_same_optimum(lw.CRF(all_pairs=True).fit(form, y), reference)


@pytest.mark.parametrize("form", [list, as_dicts])
@pytest.mark.parametrize(
    ("scale", "shift"),
    [(0.1, 0), (255, 0), (1, 1000), ([1e-3, 1, 1e2, 1e4, 1e6, 1e7], [0, 0, 0, 1e5, 0, 1.7e9])],
)
def test_auto_converges_on_unscaled_features(form, scale, shift):
    X, y = dense_corpus()
    X = form([x * scale + shift for x in X])
    crf = lw.CRF().fit(X, y)
    assert_certified(crf)
    assert crf.score(X, y) > 0.4


def test_a_fit_that_a_huge_feature_holds_back_names_it():
    X, y = dense_corpus()
    with pytest.warns(ConvergenceWarning, match=r"feature 'c4' reaches .*e\+12"):
        lw.CRF(max_passes=20).fit(as_dicts([x * [1, 1, 1, 1, 1e12, 1] for x in X]), y)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([["a"]], [["x"]]),
        ([np.eye(2) * 1e-9] * 60, [["x", "y"]] * 60),
        ([["a"], ["b"]], [["x"], ["y"]]),
        ([["a", "a"], []], [["x", "y"], []]),
        ([[{}, {}]], [["x", "y"]]),
        ([["a"]] * 99, [["x"]] * 99),
        ([["a", "b"]] * 999, [["x", "y"]] * 999),
        ([list("abc") * 4000], [list("xxy") * 4000]),
        ([list("abc") * 4000] + [["a"]] * 60, [list("xxy") * 4000] + [["y"]] * 60),
    ],
)
def test_auto_converges_on_tiny_repetitive_and_very_long_data(X, y):
    assert_certified(lw.CRF().fit(X, y))


def test_l1_alone_is_certified_and_sparse():
    X, y = random_corpus(0)
    crf = lw.CRF(l1=3, l2=0).fit(X, y)
    assert_certified(crf)
    assert 0 < len(crf.state_features_) < len(lw.CRF().fit(X, y).state_features_) / 2
    assert crf.objective_ == pytest.approx(crf_objective(crf, X, y))


def test_a_model_with_no_weight_left_still_predicts():
    X, y = random_corpus(0)
    crf = lw.CRF(l1=1e6).fit(X, y)
    assert crf.state_features_ == crf.transition_features_ == {}
    assert crf.predict_marginals(X)[0][0] == pytest.approx(dict.fromkeys("xyz", 1 / 3))


def test_integer_sample_weights_equal_repeated_sequences():
    X, y = random_corpus(1)
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), counts)
    repeated = lw.CRF().fit([X[i] for i in rows], [y[i] for i in rows])
    assert_same_optimum(lw.CRF().fit(X, y, sample_weight=counts), repeated)


def test_a_class_weight_raises_that_labels_recall():
    X, y = random_corpus(2, 200, longest=12)
    plain, weighted = (lw.CRF(class_weight=w).fit(X, y).predict(X) for w in (None, {"y": 8}))
    found = [lw.metrics.confusion_matrix(y, labels)[1][1, 1] for labels in (plain, weighted)]
    assert found[1] > 1.15 * found[0]


def test_unlabelled_tokens_are_summed_over_and_give_no_gap():
    X, y = random_corpus(3)
    partial = [[None if t == 1 else label for t, label in enumerate(row)] for row in y]
    crf = lw.CRF().fit(X, partial)
    assert (crf.gap_, crf.converged_, crf.classes_) == (None, True, ["x", "y", "z"])
    assert crf.objective_ == pytest.approx(crf_objective(crf, X, partial))
    assert crf.objective_ < crf_objective(lw.CRF().fit(X, y), X, partial)
    with pytest.raises(ValueError, match=r"sdca needs .*unlabelled.*lbfgs"):
        lw.CRF(solver="sdca").fit(X, partial)


@pytest.mark.parametrize("solver", ["sdca", "lbfgs"])
@pytest.mark.parametrize("l1", [0, 0.2])
def test_a_warm_start_takes_new_labels_and_attributes_and_ends_where_a_cold_one_does(solver, l1):
    X, y = random_corpus(4, 300)
    crf = lw.CRF(l1=l1, solver=solver, warm_start=True).fit(X, y)
    assert crf.fit(X, y).history_[0]["objective"] == pytest.approx(crf.objective_, rel=2e-4)
    X, y = [[{"new": 1.0}], *X], [["a"], *y]
    cold = lw.CRF(l1=l1, solver=solver).fit(X, y)
    assert_same_optimum(crf.fit(X, y), cold)
    assert crf.classes_ == ["a", "x", "y", "z"]
    assert crf.state_features_["new", "a"] > 0


def test_without_warm_start_a_second_fit_forgets_the_first():
    again = lw.CRF().fit(*random_corpus(5)).fit(*random_corpus(6))
    assert again.state_features_ == lw.CRF().fit(*random_corpus(6)).state_features_


def test_the_seed_alone_decides_the_model():
    X, y = random_corpus(7)
    weights = [lw.CRF(random_state=seed).fit(X, y).state_features_ for seed in (1, 1, 2)]
    assert weights[0] == weights[1] != weights[2]


@pytest.mark.parametrize("solver", ["sdca", "lbfgs"])
@pytest.mark.parametrize("max_passes", [1, 2, 5])
def test_stopping_short_warns_and_still_reports_true_figures(solver, max_passes):
    X, y = random_corpus(8)
    with pytest.warns(ConvergenceWarning, match="max_passes"):
        crf = lw.CRF(solver=solver, max_passes=max_passes).fit(X, y)
    assert (crf.converged_, crf.n_passes_) == (False, max_passes)
    assert crf.objective_ == pytest.approx(crf_objective(crf, X, y))
    assert crf.objective_ - crf.gap_ <= lw.CRF().fit(X, y).objective_


def test_the_development_set_is_scored_and_changes_nothing():
    X, y = [["a", "b"], ["c"]] * 3, [["B-x", "I-x"], ["O"]] * 3
    dev = [["a", "b", "d"]], [["B-x", "I-x", "B-unseen"]]
    crf = lw.CRF().fit(X, y, dev=dev)
    assert crf.classes_ == ["B-x", "I-x", "O"]
    assert crf.state_features_ == lw.CRF().fit(X, y).state_features_
    assert crf.history_[-1]["dev_accuracy"] == crf.score(*dev) == pytest.approx(2 / 3)
    assert crf.history_[-1]["dev_f1"] == lw.metrics.span_f1(dev[1], crf.predict(dev[0]))


def test_min_count_keeps_a_count_equal_to_it_whatever_the_values():
    X = [[{"twice": -5.0, "once": 9.0}, {"twice": -1.0}, {"other": 1}]]
    y = [["x", "x", "y"]]
    names = [{a for a, _ in lw.CRF(min_count=n).fit(X, y).state_features_} for n in (1, 2, 3)]
    assert names == [{"twice", "once", "other"}, {"twice"}, set()]


def test_a_template_without_a_b_line_has_no_transitions():
    X, y = [["a", "b"]], [["x", "y"]]
    assert lw.CRF(template="U:%x[0,0]\n").fit(X, y).transition_features_ == {}
    assert len(lw.CRF(template="U:%x[0,0]\nB\n").fit(X, y).transition_features_) == 4
