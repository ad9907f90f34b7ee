"""What comes with every learner on every structure."""

import io
import json
import pickle
from functools import cache, partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import latticework as lw
from latticework.cli import main
from latticework.report.overview import Overview
from latticework.report.page import write_page
from latticework.threads import FEWEST_TOKENS
from tests.structures.cases import CASES, plain

LEARNERS = {
    "crf": partial(lw.CRF, tol=1e-7),
    "svm": partial(lw.StructuredSVM, l2=0.5, tol=1e-7),
    "perceptron": lw.StructuredPerceptron,
    "latent-svm": partial(lw.LatentSVM, l2=0.5, n_states=2, tol=1e-4),
}
CONVEX = ["crf", "svm"]

every_structure = pytest.mark.parametrize("name", CASES)
every_learner = pytest.mark.parametrize("kind", LEARNERS)


def new(kind, name, **settings):
    return LEARNERS[kind](structure=CASES[name].structure, **settings)


@cache
def fitted(kind, name):
    """Tests share it, so none may change it."""
    return new(kind, name).fit(CASES[name].X, CASES[name].y)


def rows(case, chosen):
    return tuple(
        data[chosen] if isinstance(data, np.ndarray) else [data[i] for i in chosen]
        for data in (case.X, case.y)
    )


def assert_same_model(case, found, wanted, tolerance=0.0):
    assert case.weights(wanted)
    assert case.weights(found) == pytest.approx(case.weights(wanted), rel=0, abs=tolerance)
    assert plain(found.predict(case.X)) == plain(wanted.predict(case.X))


@every_learner
@every_structure
def test_a_model_survives_a_file_and_a_pickle(kind, name, tmp_path):
    case, model, path = CASES[name], fitted(kind, name), tmp_path / "model.lw"
    model.save(path)
    for copy in lw.load(path, **case.code), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model)
        assert (copy.objective_, copy.gap_) == (model.objective_, model.gap_)
        assert_same_model(case, copy, model)
        assert_same_model(case, clone(copy).fit(case.X, case.y), model)
    served = lw.load_predictor(path, **case.code)
    assert plain(served.predict(case.X)) == plain(model.predict(case.X))


def test_a_file_needs_the_structure_that_it_was_fitted_with():
    fitted("crf", "own-ring").save(own := io.BytesIO())
    fitted("crf", "multilabel").save(built_in := io.BytesIO())
    with pytest.raises(lw.InputError, match=r"load\(path, structure=\.\.\.\)"):
        lw.load(own.getvalue())
    with pytest.raises(lw.InputError, match="trained on another structure"):
        lw.load(own.getvalue(), **CASES["own-subset"].code)
    with pytest.raises(lw.InputError, match="takes no structure"):
        lw.load(built_in.getvalue(), **CASES["own-ring"].code)


@every_learner
@every_structure
def test_inspect_shows_the_weights_without_the_users_code(kind, name, tmp_path, capsys):
    model, path = fitted(kind, name), str(tmp_path / "model.lw")
    model.save(path)
    assert main(["inspect", path, "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert (shown["kind"], shown["labels"]) == (kind, list(map(str, model.classes_)))
    listed = [f["weight"] for found in shown["features"].values() for f in found if "x[" in str(f)]
    wanted = [w for (name, _), w in model.state_features_.items() if "x[" in name]
    assert sorted(listed) == pytest.approx(sorted(wanted))
    assert main(["inspect", path]) == 0
    assert "x[1]" in capsys.readouterr().out


@pytest.mark.parametrize("kind", ["crf", "latent-svm"])
@every_structure
def test_the_report_shows_the_features(kind, name, tmp_path):
    write_page(page := tmp_path / "page.html", Overview.of_estimator(fitted(kind, name), "m"), None)
    assert "x[1]" in page.read_text("utf-8")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [*CONVEX, "latent-svm"])
@every_structure
def test_a_warm_start_and_a_checkpoint_begin_where_a_fit_ended(kind, name, tmp_path):
    case, path = CASES[name], tmp_path / "checkpoint.lw"
    first = new(kind, name, checkpoint=path).fit(case.X, case.y)
    assert_same_model(case, lw.load(path, **case.code), first)
    reached = first.objective_
    assert new(kind, name, max_passes=1).fit(case.X, case.y).objective_ > reached * (1 + 1e-5)
    resumed = new(kind, name, checkpoint=path, max_passes=1).fit(case.X, case.y)
    warm = first.set_params(checkpoint=None, warm_start=True, max_passes=1).fit(case.X, case.y)
    assert max(resumed.objective_, warm.objective_) <= reached * (1 + 1e-9)
    with pytest.raises(lw.InputError, match="a fit on other data"):
        new(kind, name, checkpoint=path).fit(case.X, case.y, np.full(len(case.y), 2))


@every_structure
def test_the_perceptron_goes_on_from_a_warm_start(name):
    case, settings = CASES[name], {"average": False, "cost": "hamming", "max_passes": 5000}
    y = fitted("crf", name).predict(case.X)
    model = new("perceptron", name, **settings, warm_start=True).fit(case.X, y)
    assert model.n_passes_ > 1
    assert model.fit(case.X, y).n_passes_ == 1


@pytest.mark.parametrize("kind", CONVEX)
@every_structure
def test_a_weight_counts_as_that_many_copies(kind, name):
    case = CASES[name]
    weights = np.resize([2, 1, 1, 0, 3], len(case.y))
    weighted = new(kind, name).fit(case.X, case.y, weights)
    copied = new(kind, name).fit(*rows(case, np.repeat(range(len(weights)), weights)))
    assert weighted.objective_ == pytest.approx(copied.objective_, rel=1e-6)
    assert weighted.objective_ != pytest.approx(fitted(kind, name).objective_, rel=1e-3)


@every_structure
def test_a_weight_scales_the_perceptrons_updates(name):
    case = CASES[name]
    doubled = new("perceptron", name).fit(case.X, case.y, np.full(len(case.y), 2))
    wanted = {key: 2 * w for key, w in case.weights(fitted("perceptron", name)).items()}
    assert case.weights(doubled) == pytest.approx(wanted)


@every_learner
@every_structure
def test_development_data_is_scored_and_changes_nothing(kind, name):
    case = CASES[name]
    X, y = rows(case, [0, 1, 2])
    model = new(kind, name).fit(case.X, case.y, dev=(X, y))
    assert_same_model(case, model, fitted(kind, name))
    last, predicted = model.history_[-1], plain(model.predict(X))
    if case.code:
        cost = np.mean(list(map(case.cost, y, predicted)))
        assert (last["dev_cost"], model.score(X, y)) == pytest.approx((cost, -cost))
    else:
        assert last["dev_f1" if name == "nested" else "dev_accuracy"] == model.score(X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", CONVEX)
@every_structure
def test_threads_share_a_pass_and_give_what_one_gives(kind, name, monkeypatch):
    assert sum(len(CASES[name].rows(x)) for x in CASES[name].X) < FEWEST_TOKENS
    for module in "losses.problem", "models.fitted.prediction":  # so that tiny data is split
        monkeypatch.setattr(f"latticework.{module}.FEWEST_TOKENS", 1)
    case, settings = CASES[name], {"solver": "lbfgs", "max_passes": 12}
    one, three = (new(kind, name, n_jobs=n, **settings).fit(case.X, case.y) for n in (1, 3))
    assert_same_model(case, three, one, 1e-8)


@every_structure
def test_probabilities_agree_with_enumeration(name):
    case, model = CASES[name], fitted("crf", name)
    marginals = model.predict_marginals(case.X) if case.scores_classes else None
    kbest = model.predict_kbest(case.X, 5)
    gold, predicted = model.log_probability(case.X, case.y), plain(model.predict(case.X))
    for i, x in enumerate(case.X):
        outputs, logs = case.outputs(x), case.scores(model, x)
        logs -= np.logaddexp.reduce(logs)
        assert predicted[i] == outputs[logs.argmax()]
        assert gold[i] == pytest.approx(logs[outputs.index(plain(case.y[i]))])
        assert [each.log_probability for each in kbest[i]] == pytest.approx(-np.sort(-logs)[:5])
        assert [plain(each.labels) for each in kbest[i]] == [
            outputs[j] for j in np.argsort(-logs)[:5]
        ]
        if marginals is None:  # The structure's own tests enumerate them.
            continue
        wanted = np.zeros((len(case.rows(x)), len(model.classes_)))
        for y, log in zip(outputs, logs, strict=True):
            for row, label in case.local(x, y):
                wanted[row, model.classes_.index(label)] += np.exp(log)
        found = marginals[i]
        if isinstance(found[0], dict):
            found = [[token[label] for label in model.classes_] for token in found]
        assert np.atleast_2d(found) == pytest.approx(wanted)


@every_structure
def test_only_a_table_has_predict_proba(name):
    case, model = CASES[name], fitted("crf", name)
    assert hasattr(model, "predict_proba") == isinstance(case.X, np.ndarray)
    if hasattr(model, "predict_proba"):
        assert np.array_equal(model.predict_proba(case.X), model.predict_marginals(case.X))


# A chain's hidden states have transitions of their own. test_latent_svm.py enumerates those.
@pytest.mark.parametrize("name", [k for k in CASES if k != "chain" and CASES[k].scores_classes])
def test_hidden_states_and_the_latent_objective_agree_with_enumeration(name):
    case = CASES[name]
    model = new("latent-svm", name, standardise=False).fit(case.X, case.y)
    weights, classes, loss = case.weights(model), model.classes_, 0.0
    local = [
        [[weights.get((f"x[{j}]", (label, state)), 0) for j in (0, 1)] for state in (0, 1)]
        for label in classes
    ]
    intercepts = np.reshape(getattr(model, "intercept_", np.zeros(2 * len(classes))), (-1, 2))
    shared = {key: w for key, w in case.shared_weights(model).items() if key[0] != "intercept"}
    predicted = plain(model.predict(case.X))
    hidden = model.predict_hidden(case.X), model.predict_hidden(case.X, case.y)
    for i, x in enumerate(case.X):
        by_state = np.einsum("rj,lsj->rls", case.rows(x), local) + intercepts
        outputs, truth = case.outputs(x), plain(case.y[i])
        parts = [[(row, classes.index(label)) for row, label in case.local(x, y)] for y in outputs]
        scores = np.array([sum(by_state[part].max() for part in each) for each in parts], float)
        scores += [sum(shared.get(key, 0) for key in case.shared(y)) for y in outputs]
        scores += [
            sum(weights.get(k, 0) * v for k, v in case.further(x, y).items()) for y in outputs
        ]
        assert scores[outputs.index(predicted[i])] == pytest.approx(scores.max())
        loss += max(scores + [case.cost(truth, y) for y in outputs]) - scores[outputs.index(truth)]
        for y, found in zip((predicted[i], truth), hidden, strict=True):
            wanted = np.full(by_state.shape[:2], -1)
            for part in parts[outputs.index(y)]:
                wanted[part] = by_state[part].argmax()
            wanted = wanted.max() if np.ndim(found[i]) == 0 else wanted
            assert np.array_equal(np.atleast_2d(found[i]), np.atleast_2d(wanted))
    assert model.objective_ == pytest.approx(loss + 0.5 * sum(w**2 for w in weights.values()))


@parametrize_with_checks([lw.CRF(structure=name) for name in ("multiclass", "multilabel")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
