"""No setting is ignored in silence: a change to any argument has an effect, or is refused."""

import warnings
from functools import cache
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
import torch
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, clone
from sklearn.tree import DecisionTreeRegressor

import latticework as lw
from examples.own_structure import Matching, make_data
from latticework.optim import GroupLasso, L2Ball
from tests.search.tasks import Tagging, random_tree

EXEMPT = "n_jobs", "random_state", "verbose"

# The data is noisy, so that no learner is perfect and every setting has something to change.
_RNG = np.random.default_rng(0)
_SPANS = ["B-X I-X O O O", "O B-X I-X I-X O", "B-Y O O B-X I-X", "B-X I-X I-X I-X B-Y"]
_TAGS = [_SPANS[i % 4].split() for i in range(24)]
_WORDS = [["in" if tag == "I-X" else f"w{_RNG.integers(3)}" for tag in tags] for tags in _TAGS]
_WORDS[-8:] = _WORDS[:8]  # again, with other tags
_TAGS[-8:] = [["B-Y" if tag == "O" else tag for tag in tags] for tags in _TAGS[:8]]
TAGS = _WORDS, _TAGS
NUMBERED = _WORDS[:8], _RNG.integers(3, size=(8, 5)).tolist()
TREES = (
    [[(word, word[-1]) for word in words] for words in _WORDS],
    [[(head, "dep" if head else "root") for head in random_tree(_RNG, 5)] for _ in _WORDS],
)
_ROWS = _RNG.normal(1, [1, 2, 3, 4], size=(40, 4))
CLASSES = _ROWS, (_ROWS[:, :3] + _RNG.normal(size=(40, 3))).argmax(axis=1)
NUMBERS = _ROWS, _ROWS.sum(axis=1) + _RNG.normal(size=40)
SETS = _ROWS, (_ROWS[:, :3] + _RNG.normal(size=(40, 3)) > 1).astype(int)
_SPARSE = csr_matrix(np.c_[_ROWS, np.eye(40)[:, :3]])  # with rare features
MATCHINGS = make_data(6, _RNG, n_points=4)
VECTORS = [_RNG.normal(size=(5, 3)) for _ in _WORDS], TAGS[1]
PAIRS = ["abé", "bca", "cab", "écc"] * 3, ["stu", "tuv", "uvw", "xst", "xy", "z"] * 2

SEARCH = {"max_passes": 2}
NETWORK = {"max_passes": 4, "batch_size": 12, "learning_rate": 0.1}
TAGGER = NETWORK | {"validation_fraction": 0.45, "hidden_size": 4}
SEQ2SEQ = NETWORK | {"max_passes": 3, "hidden_size": 4, "embedding_size": 2, "beam_size": 1}

# For each use of an estimator: its name, its data, and the settings to start from.
USES = {
    "crf": ("CRF", TAGS, {}),
    "svm": ("StructuredSVM", TAGS, {}),
    "svm-classes": ("StructuredSVM", (_SPARSE, CLASSES[1]), {"structure": "multiclass"}),
    "svm-sets": ("StructuredSVM", (_SPARSE, SETS[1]), {"structure": "multilabel"}),
    "svm-own": ("StructuredSVM", MATCHINGS, {"structure": Matching()}),
    "latent-svm": ("LatentSVM", TAGS, {"max_passes": 100}),
    "perceptron": ("StructuredPerceptron", TAGS, {}),
    "classifier": ("LinearClassifier", CLASSES, {}),
    "regressor": ("LinearRegressor", NUMBERS, {"l1": 0.1}),
    "search": ("SearchTagger", TAGS, SEARCH),
    "search-dagger": ("SearchTagger", TAGS, SEARCH | {"algorithm": "dagger"}),
    "search-task": ("SearchLearner", NUMBERED, SEARCH | {"task": Tagging(), "hash_bits": 10}),
    "parser": ("DependencyParser", TREES, SEARCH),
    "neural": ("NeuralTagger", VECTORS, TAGGER),
    "energy": ("EnergyNetwork", SETS, TAGGER | {"max_passes": 12, "learning_rate": 0.3}),
    "seq2seq": ("Seq2Seq", PAIRS, SEQ2SEQ),
    "searnn": ("Seq2Seq", PAIRS, SEQ2SEQ | {"training": "searnn"}),
}


class Backwards(Tagging):
    def features(self, state):
        return [f"word={state[0][-1 - len(state[1])]}"]


# Another value for each argument. A switch is flipped, and needs no entry.
CHANGES = {
    "action_sampling": "uniform",
    "algorithm": "searn",
    "at_most_once": ["X"],
    "batch_size": 3,
    "beam_size": 3,
    "beta": 0.9,
    "cell": "gru",
    "checkpoint": "kept.lw",
    "class_weight": "balanced",
    "clusters": {"w0": "01", "w1": "01", "in": "10"},
    "constraint": L2Ball(0.1),
    "cost": {("O", "B-X"): 3, (0, 1): 3},
    "cost_scale": 1.0,
    "decoder_cell": torch.nn.RNNCell(2, 3),
    "device": "meta",
    "dropout": 0.1,
    "embedding_size": 3,
    "encoder": "mlp",
    "encoder_layers": 2,
    "energy": torch.nn.Linear(3, 1),
    "energy_size": 0,
    "feature_network": torch.nn.Identity(),
    "forbidden_transitions": [("O", "X")],
    "hash_bits": 3,
    "hidden_size": 6,
    "horizon": 0,
    "huber_delta": 0.1,
    "input_dropout": 0.5,
    "l0": 5.0,
    "l1": 1.0,
    "l2": 7.0,
    "label_names": ["a", "b"],
    "label_smoothing": 0.3,
    "learning_rate": 0.01,
    "length_penalty": 1.0,
    "lexicons": {"some": ["w0 in", "w1"]},
    "max_actions": 2,
    "max_length": 1,
    "max_passes": 1,
    "max_steps": 2,
    "min_count": 15,
    "n_restarts": 1,
    "n_states": 2,
    "n_steps": 1,
    "normalize": "NFC",
    "output": "grid",
    "patience": 1,
    "penalty": GroupLasso(1.0),
    "reference": "bad",
    "regressor": DecisionTreeRegressor(max_depth=1, random_state=0),
    "roll_in": "reference",
    "roll_out": "learned",
    "solver": "sgd",
    "standardise": True,
    "state_fraction": 0.5,
    "structure": "multilabel",
    "task": Backwards(),
    "template": "U:%x[0,0]\nB\n",
    "tol": 100.0,
    "validation_fraction": 0.6,
    "weight_decay": 0.9,
    ("EnergyNetwork", "training"): "margin",
    ("LinearClassifier", "loss"): "squared-hinge",
    ("LinearRegressor", "loss"): "huber",
    ("NeuralTagger", "loss"): "margin",
    ("Seq2Seq", "cost"): "hamming",
    ("Seq2Seq", "encoder"): torch.nn.Identity(),
    ("Seq2Seq", "loss"): "ll",
    ("seq2seq", "training"): "searnn",
    ("searnn", "training"): "mle",
    ("svm-classes", "standardise"): False,
    ("svm-sets", "standardise"): False,
    ("svm-classes", "structure"): "chain",  # "multilabel" takes one column for classes
    ("svm-sets", "structure"): "chain",
}


class Outcome(NamedTuple):
    refusal: str | None = None
    effects: Any = None


def estimator_type(name):
    return getattr(lw, name, None) or getattr(lw.nn, name)


def outcome(name, data, settings, dev=None, n_fits=1):
    """What a user can see of a fit, but for the settings themselves."""
    model = clone(estimator_type(name)(**settings))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            for _ in range(n_fits):
                model.fit(*data, dev=dev)
        except ValueError as error:
            return Outcome(refusal=str(error))
        X = data[0]
        if data[1] is _TAGS:  # new sequences too, of which some begin inside a span
            pairs = product(X[:12], X[:12], (1, 2))
            X = [*X, *([*first[cut::-1], *second[cut:]] for first, second, cut in pairs)]
        predicted = model.predict_kbest(X, 1) if name == "Seq2Seq" else model.predict(X)
    arrays = {} if settings.get("regressor") else model._fitted.state()[1]
    weights = {key: array.tobytes() for key, array in arrays.items()}
    scores = [value for key, value in model.history_[-1].items() if key.startswith("dev_")]
    files = [path.name for path in Path().iterdir()]
    objectives = model.history_[0].get("objective"), model.objective_
    return Outcome(None, (repr(predicted), objectives, model.n_passes_, scores, weights, files))


@cache
def unchanged(use, n_fits):
    return outcome(*USES[use], n_fits=n_fits)


def changed_value(use, argument):
    name, _, settings = USES[use]
    for key in (use, argument), (name, argument), argument:
        if key in CHANGES:
            return CHANGES[key]
    value = settings.get(argument, signature(estimator_type(name)).parameters[argument].default)
    assert isinstance(value, bool), f"CHANGES has no value for {name}'s {argument}"
    return not value


def arguments():
    for use, (name, _, _) in USES.items():
        for argument in signature(estimator_type(name)).parameters:
            if argument not in EXEMPT:
                yield use, argument


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_estimator_has_a_use():
    public = [getattr(package, name) for package in (lw, lw.nn) for name in package.__all__]
    types = [each for each in public if isinstance(each, type) and issubclass(each, BaseEstimator)]
    assert {each.__name__ for each in types} == {name for name, _, _ in USES.values()}


@pytest.mark.parametrize("use", USES)
def test_the_same_settings_give_the_same_outcome(use):
    assert outcome(*USES[use]) == unchanged(use, 1) == Outcome(None, unchanged(use, 1).effects)


@pytest.mark.parametrize(("use", "argument"), list(arguments()))
def test_a_change_has_an_effect_or_is_refused(use, argument):
    name, data, settings = USES[use]
    n_fits = 2 if argument == "warm_start" else 1
    before = unchanged(use, n_fits)
    after = outcome(name, data, settings | {argument: changed_value(use, argument)}, n_fits=n_fits)
    has_changed = after != before
    assert has_changed, f"{argument} is ignored"
    if after.refusal and argument != "structure":  # which refuses the data
        assert argument in after.refusal


SEARNN = {"training": "searnn"}
FOREST = {"algorithm": "dagger", "regressor": CHANGES["regressor"]}


@pytest.mark.parametrize(
    ("use", "argument", "cause", "advice", "remedy"),
    [
        *[
            ("seq2seq", argument, {}, 'Set training to "searnn"', SEARNN)
            for argument in ("roll_in", "roll_out", "loss", "cost", "cost_scale", "max_actions")
        ],
        ("seq2seq", "max_length", {"same_length": True}, "same_length off", {"same_length": False}),
        ("searnn", "cost_scale", {"loss": "ll"}, 'Set loss to "kl"', {"loss": "kl"}),
        ("searnn", "action_sampling", {"max_actions": None}, "Set max_actions", {"max_actions": 4}),
        ("regressor", "huber_delta", {}, 'Set loss to "huber"', {"loss": "huber"}),
        ("energy", "n_steps", {"energy_size": 0}, "Raise energy_size", {"energy_size": 4}),
        ("search", "beta", {}, 'Set roll_in to "mixed"', {"roll_in": "mixed"}),
        ("search", "max_actions", {}, 'Set roll_out to "mixed"', {"roll_out": "mixed"}),
        ("search-dagger", "horizon", {}, 'Set roll_out to "mixed"', {"roll_out": "mixed"}),
        ("parser", "horizon", {}, 'Set roll_out to "mixed"', {"roll_out": "mixed"}),
        ("search-task", "hash_bits", FOREST, "Set regressor to None", {"regressor": None}),
    ],
)
def test_the_remedy_gives_a_setting_its_effect(use, argument, cause, advice, remedy):
    name, data, settings = USES[use]
    change = {argument: changed_value(use, argument)}
    assert advice in outcome(name, data, settings | cause | change).refusal
    mended = settings | cause | remedy
    before, after = outcome(name, data, mended), outcome(name, data, mended | change)
    assert (before.refusal, after.refusal) == (None, None)
    assert before != after


def test_patience_needs_held_out_data_and_a_dev_needs_no_share():
    name, data, settings = USES["energy"]
    assert "Leave dev out" in outcome(name, data, settings, dev=data).refusal
    settings = settings | {"validation_fraction": 0, "patience": 1}
    assert "Give a dev" in outcome(name, data, settings).refusal
    assert lw.nn.EnergyNetwork(**settings).fit(*data, dev=data).n_passes_ < settings["max_passes"]
    with pytest.warns(UserWarning, match="validation_fraction has no effect: that share of 40"):
        lw.nn.EnergyNetwork(**settings | {"validation_fraction": 0.2}).fit(*data)
