import pickle
from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

import latticework as lw
from examples.search_spans import TRAINING, Spans
from latticework.search.engine.algorithms import ALGORITHMS, POLICIES
from latticework.search.engine.python_task import string_key
from tests.search.tasks import Maze, Tagging, tagged

(X, y), (X_TEST, Y_TEST) = tagged(0, 25), tagged(1)


def learner(task=None, **settings):
    return lw.SearchLearner(task or Tagging(), **{"hash_bits": 16, **settings})


@pytest.mark.parametrize(
    "settings",
    [{"algorithm": name} for name in ALGORITHMS]
    + [{"roll_in": a, "roll_out": b} for a, b in product(POLICIES, POLICIES)],
    ids=str,
)
def test_every_algorithm_learns_a_task_that_needs_its_history(settings):
    assert learner(**settings).fit(X, y).predict(X_TEST) == Y_TEST


@pytest.mark.parametrize("algorithm", ["dagger", "aggrevate", "searn"])
@pytest.mark.parametrize("regressor", [Ridge(0.1), DecisionTreeRegressor(random_state=0)], ids=repr)
def test_a_batch_algorithm_takes_any_regressor(algorithm, regressor, tmp_path):
    horizon = None if algorithm == "dagger" else 1
    model = lw.SearchLearner(
        Tagging(), algorithm=algorithm, regressor=regressor, max_passes=2, horizon=horizon
    )
    copy = pickle.loads(pickle.dumps(model.fit(X, y, np.arange(25) % 2 + 1)))
    assert copy.predict(X[:5]) == y[:5]
    assert not hasattr(regressor, "n_features_in_")
    with pytest.raises(ValueError, match="Use pickle"):
        model.save(tmp_path / "model.lw")
    assert not list(tmp_path.iterdir())


def test_the_example_learns_from_span_f1():
    texts, spans = [text.split() for text in TRAINING], list(TRAINING.values())
    model = learner(Spans()).fit(texts, spans)
    assert model.score(texts, spans) == 0
    assert model.predict([["then", "Grace", "Hopper", "flew", "to", "Lima"]]) == [{(1, 3), (5, 6)}]


def test_a_file_needs_its_task_handed_back(tmp_path):
    model, path = learner(algorithm="searn").fit(X, y), tmp_path / "model.lw"
    model.save(path)
    assert lw.load(path, task=Tagging()).predict(X_TEST) == model.predict(X_TEST)
    with pytest.raises(lw.InputError, match="needs your own task"):
        lw.load(path)


def test_sample_weights_decide_between_truths_that_disagree():
    for weights, expected in ([1, 9], 1), ([9, 1], 0), ([0, 1], 1):
        model = learner().fit([["a"]] * 20, [[0], [1]] * 10, weights * 10)
        assert model.predict([["a"]]) == [[expected]]


def test_the_pass_that_is_best_on_dev_is_kept():
    early = learner(max_passes=1).fit(X[:6], y[:6]).predict(X)
    model = learner(max_passes=20).fit(X[:6], y[:6], dev=(X, early))
    losses = [record["dev_loss"] for record in model.history_]
    assert -model.score(X, early) == min(losses) < losses[-1]


@pytest.mark.parametrize("seed", range(10))
def test_a_wide_beam_finds_the_most_probable_path_among_paths_of_any_length(seed):
    # A final state's number names its path.
    moves = {
        "s1": {0: 0, 1: "s2", 2: "s3"},
        "s2": {0: 1, 1: "s4"},
        "s3": {0: "s5"},
        "s4": {0: 2, 1: 3, 2: 4},
        "s5": {1: 5, 2: 6},
    }
    model = learner(Maze(moves, {}), roll_out="learned").fit([0], [0])
    policy = model._fitted.policy
    policy.weights[:] = np.random.default_rng(seed).normal(0, 0.7, policy.size)

    def paths(state, total):
        if state not in moves:
            yield total, state
            return
        scores = policy.weights[(string_key(state) & policy.mask) + np.array(list(moves[state]))]
        for following, log in zip(moves[state].values(), log_softmax(scores), strict=True):
            yield from paths(following, total + log)

    assert model.set_params(beam_size=50).predict([0]) == [max(paths("s1", 0))[1]]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"algorithm": "LOLS"}, "algorithm must be one of"),
        ({"roll_in": "oracle"}, "roll_in must be one of"),
        ({"roll_out": 1}, "roll_out must be one of"),
        ({"beta": 2}, "beta must be at most 1"),
        ({"state_fraction": 0}, "state_fraction"),
        ({"horizon": -1}, "horizon"),
        ({"max_actions": 1}, "max_actions"),
        ({"beam_size": 0}, "beam_size"),
        ({"beam_size": 10**9}, "beam_size must be at most"),
        ({"hash_bits": 40}, "hash_bits must be at most"),
        ({"max_passes": 0}, "max_passes"),
        ({"regressor": Ridge()}, "needs a batch algorithm"),
        ({"regressor": LogisticRegression(), "algorithm": "searn"}, "scikit-learn regressor"),
        ({"regressor": GaussianNB, "algorithm": "searn"}, "scikit-learn regressor"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings, problem):
    with pytest.raises(ValueError, match=problem):
        learner(**settings).fit(X, y)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (([], []), "X is empty"),
        ((X, y[1:]), "X has 25 examples, but y has 24"),
        (("text", "tags"), "X must be a list"),
        ((X, y, [0] * 25), "every example has weight 0"),
        ((X, y, None, X), "dev must be a pair"),
    ],
)
def test_bad_data_is_named(data, problem):
    with pytest.raises(ValueError, match=problem):
        learner().fit(*data)


class Huge(Tagging):
    def __init__(self, scale):
        self.scale = scale

    def loss(self, state, y):
        return self.scale * super().loss(state, y)


@pytest.mark.parametrize(
    ("mistake", "advice", "remedy"),
    [
        ({"task": Tagging}, r"Give Tagging\(\)", {"task": Tagging()}),
        ({"max_steps": 2}, "raise max_steps", {"max_steps": 5}),
        ({"task": Huge(1e16)}, r"Scale it to below 1e\+15", {"task": Huge(1e14)}),
        ({"regressor": Ridge(), "hash_bits": 22}, "batch algorithm", {"algorithm": "dagger"}),
    ],
)
def test_following_a_refusals_advice_learns_the_task(mistake, advice, remedy):
    model = learner(**mistake)
    with pytest.raises(ValueError, match=advice):
        model.fit(X, y)
    assert model.set_params(**remedy).fit(X, y).predict(X) == y
