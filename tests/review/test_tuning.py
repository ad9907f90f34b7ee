import json

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import latticework as lw
from latticework.features.encoder import FeatureEncoder
from latticework.review.grid import Grid, Ladder
from latticework.review.tuning import _Result, _search
from tests.review.recipes import as_texts, lines


def test_each_row_is_the_score_of_an_ordinary_fit_and_the_data_is_encoded_once(monkeypatch):
    (X, y), dev, calls, fit = lines(0, 80), lines(200, 300), [], FeatureEncoder.fit
    monkeypatch.setattr(FeatureEncoder, "fit", lambda *given: calls.append(0) or fit(*given))
    found = lw.tune(lw.CRF(), X, y, dev=dev, l1=[0, 1], l2=[0.1, 30], refit=False)
    assert (len(calls), len(found.trials), hasattr(found.model, "objective_")) == (1, 4, False)
    for l1, l2, score, n_weights, *_ in found.trials:
        crf = lw.CRF(l1=l1, l2=l2).fit(X, y)
        assert score == pytest.approx(lw.metrics.span_f1_scorer(crf, *dev), abs=0.02)
        expected = len(crf.state_features_) + len(crf.transition_features_)
        assert n_weights == pytest.approx(expected, rel=0.2)
    assert (found.l1, found.l2) == (found.model.l1, found.model.l2) == (0, 0.1)


def test_the_search_leaves_a_poor_setting_and_the_model_is_an_ordinary_fit():
    texts, spans = as_texts(*lines(0, 90))
    crf = lw.CRF(l2=100)
    found = lw.tune(crf, iter(texts), iter(spans), l1=0)
    assert (found.l2 < 10, found.folds, crf.l2, hasattr(crf, "objective_")) == (True, 3, 100, False)
    assert found.model.objective_ == lw.CRF(l2=found.l2).fit(texts, spans).objective_
    assert str(found).count("chosen") == 1
    assert len(json.loads(json.dumps(found.as_dict()))["trials"]) == len(found.trials)


def test_a_fold_gets_its_share_of_the_penalty():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 30))
    y = X[:, 0] + rng.normal(size=40)
    halves = np.arange(40) < 20
    found = lw.tune(lw.LinearRegressor(), X, y, folds=2, groups=halves, l1=0, l2=[2, 20])
    for trial in found.trials:  # Our loss has a factor of a half, which Ridge's lacks.
        ridge = Ridge(alpha=trial.l2)
        scores = [ridge.fit(X[at], y[at]).score(X[~at], y[~at]) for at in (halves, ~halves)]
        assert trial.score == pytest.approx(np.mean(scores), abs=0.02)


def searched(score, noise):
    """On a made-up surface, whose blocks differ between settings by this much."""
    rng = np.random.default_rng(0)

    def measure(point):
        signs = rng.choice([1, -1], 20)
        return _Result(lw.Trial(*point, score(*point), 1, 1, True), score(*point) + noise * signs)

    grid = Grid(Ladder.for_l1(0.3, False), Ladder.for_l2(0.3, False), (0, 0.3), True)
    return _search(measure, grid)


def test_the_search_climbs_to_a_distant_peak_unless_the_gain_is_chance():
    def peak(l1, l2):
        return -abs(np.log(l2 / 0.001)) - l1

    assert searched(peak, noise=0)[1] == (0, 0.001)
    assert searched(lambda l1, l2: -abs(l1 - 1), noise=0)[1] == (1, 0.1)
    trials, choice = searched(peak, noise=20)
    assert (len(trials), choice) == (5, (0, 0.3))
    assert searched(lambda l1, l2: 1.0, noise=0)[1] == (0, 0.3)


def test_an_svm_keeps_its_l1():
    found = lw.tune(lw.StructuredSVM(), *lines(0, 40), dev=lines(40, 60), refit=False)
    assert {trial[:2] for trial in found.trials} >= {(0, 1), (0, 2), (0, 10)}
    assert {trial.l1 for trial in found.trials} == {0}


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (lw.StructuredPerceptron(), {}, "has no l1 and l2"),
        (lw.CRF(penalty=lw.optim.L1(1)), {}, "Leave out l0, the penalty"),
        (lw.CRF(), {"dev": ([["a"]], [["O"]]), "folds": 2}, "only one of the two"),
        (lw.CRF(), {"dev": ([], [])}, "dev has no"),
        (lw.CRF(), {"dev": ([["a"]], [[None]])}, "dev has no"),
        (lw.CRF(), {"dev": 3}, "dev must be a pair"),
        (lw.CRF(), {"l2": [1, -1]}, "each l2 must be a finite number"),
        (lw.CRF(), {"l1": []}, "the number of values for l1"),
    ],
)
def test_refusals(estimator, arguments, message):
    with pytest.raises(ValueError, match=message):
        lw.tune(estimator, *lines(0, 6), **arguments)
