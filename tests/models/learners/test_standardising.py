"""The max-margin learners on rows whose columns are neither centred nor on one scale."""

import io

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import latticework as lw

RNG = np.random.default_rng(0)
LOANS = np.c_[RNG.integers(20, 70, 200), 1000 * RNG.integers(15, 150, 200)].astype(float)
REPAID = (LOANS @ [0.06, 4e-5] + RNG.normal(0, 0.7, 200) > 6).astype(int)
SETS = np.c_[REPAID, LOANS[:, 0] > 50]
FORMS = {
    "array": np.asarray,
    "sparse": sparse.csr_array,
    "dicts": lambda rows: [{"age": age, "income": income} for age, income in rows.tolist()],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("learner", [lw.StructuredSVM, lw.StructuredPerceptron, lw.LatentSVM])
def test_unprepared_columns_do_as_well_as_under_logistic_regression(learner, form):
    expected = lw.LinearClassifier().fit(LOANS, REPAID).score(LOANS, REPAID)
    model = learner(structure="multiclass").fit(form(LOANS), REPAID)
    assert model.score(form(LOANS), REPAID) > expected - 0.025 > 0.8


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("structure", "y"), [("multiclass", REPAID), ("multilabel", SETS)])
def test_it_is_the_plain_svm_behind_scikit_learns_scaler(structure, y, form):
    weights = np.arange(200) % 3
    scaled = StandardScaler().fit(LOANS, sample_weight=weights).transform(LOANS)
    scaled = np.c_[scaled, np.ones(200)] if structure == "multiclass" else scaled
    plain = lw.StructuredSVM(structure=structure, standardise=False, tol=1e-7)
    model = lw.StructuredSVM(structure=structure, tol=1e-7).fit(form(LOANS), y, weights)
    assert model.objective_ == pytest.approx(plain.fit(scaled, y, weights).objective_)
    model.save(file := io.BytesIO())
    assert np.array_equal(lw.load(file.getvalue()).predict(form(LOANS)), plain.predict(scaled))


def test_the_weights_are_in_the_units_of_the_data():
    rows = np.c_[LOANS, np.full(200, 0.1), np.zeros(200), 5e4 * (np.arange(200) % 7 == 0)]
    model = lw.StructuredSVM(structure="multiclass").fit(rows, REPAID)
    table = [[model.state_features_.get((f"x[{j}]", c), 0) for c in (0, 1)] for j in range(5)]
    assert np.array_equal((rows @ table + model.intercept_).argmax(axis=1), model.predict(rows))
    assert np.abs(table[2]).max() < 1e-9  # a constant column


@pytest.mark.parametrize(("structure", "y"), [("multiclass", REPAID), ("multilabel", SETS)])
def test_a_warm_start_begins_where_the_last_fit_ended(structure, y):
    model = lw.StructuredSVM(structure=structure, warm_start=True).fit(LOANS, y)
    reached = model.objective_
    assert model.fit(LOANS, y).history_[0]["objective"] == pytest.approx(reached)


def test_the_switch_drops_the_intercept_of_a_warm_start():
    model = lw.StructuredSVM(structure="multiclass", warm_start=True).fit(LOANS / 1e5, REPAID)
    assert model.intercept_.all()
    assert not model.set_params(standardise=False).fit(LOANS / 1e5, REPAID).intercept_.any()


def test_a_constraint_holds_in_the_units_of_the_data():
    model = lw.StructuredSVM(structure="multiclass", constraint=lw.optim.L2Ball(0.5), tol=0.2)
    weights = [*model.fit(LOANS / [100, 1e5], REPAID).state_features_.values()]
    assert np.linalg.norm(weights) <= 0.5 + 1e-9


def test_a_chain_refuses_the_switch():
    tokens, tags = [["a", "b"]], [["x", "y"]]
    with pytest.raises(ValueError, match=r"standardise applies only .* Leave it out"):
        lw.StructuredSVM(standardise=True).fit(tokens, tags)
    assert lw.StructuredSVM(l2=0.1).fit(tokens, tags).predict(tokens) == tags
