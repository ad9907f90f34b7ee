"""The same calls on each peer and on its stand-in."""

import copy
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
import sklearn_crfsuite.metrics
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict

import latticework as lw
from latticework.compat import pycrfsuite as our_pycrfsuite
from latticework.compat import sklearn_crfsuite as ours

# The peer leaves its temporary model files open.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]


def features(words):
    return [
        {
            "bias": 1.0,
            "word": word.lower(),
            "title": word.istitle(),
            "length": len(word) / 10,
            "near": {"before": words[t - 1] if t else "", "ends": [word[-1], word[-2:]]},
        }
        for t, word in enumerate(words)
    ]


RECIPES = lw.read_corpus(resources.files("latticework.datasets") / "recipes.conll")
ALL = list(map(features, RECIPES.tokens))
X, y, X_test, y_test = ALL[:200], RECIPES.labels[:200], ALL[200:], RECIPES.labels[200:]


def trained(module, path, algorithm="lbfgs", **params):
    trainer = module.Trainer(algorithm, params, verbose=False)
    for pair in zip(X, y, strict=True):
        trainer.append(*pair)
    trainer.train(str(path))
    return trainer


def opened(module, path):
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


def test_signatures_and_defaults_are_the_peers():
    assert ours.CRF().get_params() == sklearn_crfsuite.CRF().get_params()
    for name, method in inspect.getmembers(sklearn_crfsuite.CRF, inspect.isfunction):
        if not name.startswith("_") or name == "__init__":
            mine = inspect.signature(getattr(ours.CRF, name))
            assert list(mine.parameters) == list(inspect.signature(method).parameters)
    for name in ("Trainer", "Tagger", "ItemSequence"):
        public = {member for member in dir(getattr(pycrfsuite, name)) if member[0] != "_"}
        assert public <= set(
            dir(
                getattr(our_pycrfsuite, name)()
                if name != "ItemSequence"
                else our_pycrfsuite.ItemSequence
            )
        )
    for algorithm in ALGORITHMS:
        assert (
            our_pycrfsuite.Trainer(algorithm).get_params()
            == pycrfsuite.Trainer(algorithm).get_params()
        )


def test_items_are_read_alike():
    items = [
        *features(["Red", "rice"]),
        ["a", "b"],
        {"set": {"x"}, "bytes": b"y", "off": False},
        {},
    ]
    assert our_pycrfsuite.ItemSequence(items).items() == pycrfsuite.ItemSequence(items).items()


@pytest.mark.parametrize(
    "params",
    [
        {"c2": 0.5},
        {"c1": 0.2, "c2": 0.1, "feature.possible_transitions": True},
        {"feature.possible_states": True},
    ],
    ids=str,
)
def test_the_objective_and_the_weights_are_the_peers(tmp_path, params):
    losses, infos = [], []
    for module in (pycrfsuite, our_pycrfsuite):
        trainer = trained(module, tmp_path / "m", **params, delta=1e-9, epsilon=1e-9)
        losses.append(trainer.logparser.last_iteration["loss"])
        infos.append(opened(pycrfsuite, tmp_path / "m").info())
    assert losses[1] == pytest.approx(losses[0], rel=1e-6)
    for name in ("transitions", "state_features"):
        theirs, mine = (getattr(info, name) for info in infos)
        assert max(abs(theirs.get(k, 0) - mine.get(k, 0)) for k in theirs | mine) < 0.01


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_tags_as_well_as_the_peers(algorithm):
    theirs, mine = (m.CRF(algorithm, max_iterations=30).fit(X, y) for m in (sklearn_crfsuite, ours))
    assert mine.score(X_test, y_test) > theirs.score(X_test, y_test) - 0.05  # it shuffles unseeded
    assert mine.classes_ == theirs.classes_


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("ap", {}),
        ("pa", {"type": 0, "averaging": False}),
        ("pa", {"type": 1, "c": 0.01}),
        ("pa", {"type": 2, "c": 0.1, "error_sensitive": False}),
        ("arow", {"variance": 0.5, "gamma": 2.0}),
    ],
)
def test_online_updates_are_the_peers_where_order_cannot_matter(tmp_path, algorithm, params):
    weights = []
    for module in (pycrfsuite, our_pycrfsuite):
        trainer = module.Trainer(algorithm, params | {"max_iterations": 2}, verbose=False)
        trainer.append([{"a": 1.0}, {"b": 0.7}, {"a": 0.3, "c": 1.1}], ["x", "y", "z"])
        trainer.train(str(tmp_path / "m"))
        info = opened(pycrfsuite, tmp_path / "m").info()
        weights.append(info.state_features | info.transitions)
    # CRFsuite's average counts the zeros that it starts from as one more iterate.
    scale = 1 if algorithm == "arow" or not params.get("averaging", True) else 2 / 3
    assert {k: scale * w for k, w in weights[1].items()} == pytest.approx(weights[0], abs=2e-6)


@pytest.mark.parametrize("writer", [pycrfsuite, our_pycrfsuite], ids=["theirs", "ours"])
def test_either_file_gives_both_taggers_the_same_answers(tmp_path, writer):
    trained(writer, tmp_path / "m", c1=0.1, max_iterations=20)
    theirs, mine = opened(pycrfsuite, tmp_path / "m"), opened(our_pycrfsuite, tmp_path / "m")
    native = lw.load(tmp_path / "m")
    assert mine.labels() == theirs.labels()
    assert mine.info().state_features == pytest.approx(theirs.info().state_features, abs=1e-6)
    for xseq, marginals in zip(X_test[:30], native.predict_marginals(X_test), strict=False):
        tags = theirs.tag(xseq)
        assert mine.tag(xseq) == tags == native.predict([xseq])[0]
        assert mine.probability(tags) == pytest.approx(theirs.probability(tags))
        for t, tag in enumerate(tags):
            assert [mine.marginal(tag, t), marginals[t][tag]] == pytest.approx(
                [theirs.marginal(tag, t)] * 2
            )


def test_a_fitted_peer_converts():
    theirs = sklearn_crfsuite.CRF(c1=0.1, max_iterations=10).fit(X, y)
    mine = ours.CRF.from_fitted(theirs)
    assert mine.predict(X_test) == list(map(list, theirs.predict(X_test)))
    assert (mine.c1, mine.size_, set(mine.attributes_)) == (
        0.1,
        theirs.size_,
        set(theirs.attributes_),
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("flat_accuracy_score", {}),
        ("sequence_accuracy_score", {}),
        ("flat_f1_score", {"average": "weighted", "labels": ["B-NAME", "I-NAME"]}),
        ("flat_precision_score", {"average": "micro"}),
        ("flat_recall_score", {"average": "macro"}),
        ("flat_fbeta_score", {"beta": 2, "average": "macro"}),
    ],
)
def test_metrics_are_the_peers(name, options):
    predicted = [labels[::-1] if i % 3 else labels for i, labels in enumerate(y)]
    if name == "flat_fbeta_score":  # The peer's fails on today's scikit-learn.
        from sklearn.metrics import fbeta_score

        expected = fbeta_score(np.concatenate(y), np.concatenate(predicted), **options)
    else:
        expected = getattr(sklearn_crfsuite.metrics, name)(y, predicted, **options)
    assert getattr(ours.metrics, name)(y, predicted, **options) == pytest.approx(expected)


def test_grid_search_pickles_and_threads(tmp_path):
    scorer = make_scorer(ours.metrics.flat_f1_score, average="weighted")
    search = GridSearchCV(ours.CRF(max_iterations=10), {"c2": [0.1, 1e4]}, cv=2, scoring=scorer)
    assert search.fit(X, y).best_params_ == {"c2": 0.1}
    crf = ours.CRF(model_filename=tmp_path / "m", max_iterations=5).fit(X, y)
    frozen, expected = pickle.dumps(crf), crf.predict(X_test)
    (tmp_path / "m").unlink()
    assert pickle.loads(frozen).predict(X_test) == copy.deepcopy(crf).predict(X_test) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(crf.predict_single, X_test)) == expected


def test_cross_val_predict_on_ragged_sequences_is_the_peers():
    theirs, mine = (
        cross_val_predict(m.CRF(delta=1e-9, epsilon=1e-9), X[:40], y[:40], cv=2)
        for m in (sklearn_crfsuite, ours)
    )
    assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype) == ((40,), object)
    assert mine.tolist() == theirs.tolist()


def test_a_fold_of_one_length_joins_the_others():
    tags = [["a"], ["b", "a"], ["a", "b", "b"], ["b", "b"]]
    items = [[{"is": tag} for tag in row] for row in tags]
    assert cross_val_predict(ours.CRF(c2=0.1), items, tags, cv=LeaveOneOut()).tolist() == tags


def test_predictions_for_data_of_one_length_are_a_matrix_as_the_peers():
    tags = [["a", "b"], ["b", "a"], ["a", "a"]]
    items = [[{"is": tag} for tag in row] for row in tags]
    theirs, mine = (m.CRF(c2=0.1).fit(items, tags).predict(items) for m in (sklearn_crfsuite, ours))
    assert mine == tags == pickle.loads(pickle.dumps(mine))
    assert np.array_equal(mine, theirs)


@pytest.mark.parametrize(
    "call", ["info", "dump", "labels", "tag", "set []", "probability []", "marginal O 0"]
)
def test_a_closed_tagger_raises_what_the_peers_does(tmp_path, call):
    name, *words = call.split()
    arguments = [{"[]": [], "0": 0}.get(word, word) for word in words]
    trained(pycrfsuite, tmp_path / "m", max_iterations=1)
    theirs, mine = opened(pycrfsuite, tmp_path / "m"), opened(our_pycrfsuite, tmp_path / "m")
    theirs.close()
    mine.close()
    with pytest.raises((RuntimeError, ValueError)) as expected:
        getattr(theirs, name)(*arguments)
    with pytest.raises(expected.type, match=str(expected.value)):
        getattr(mine, name)(*arguments)
    mine.open(tmp_path / "m")
    assert mine.labels() == opened(pycrfsuite, tmp_path / "m").labels()


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, ([], []), "no|nothing"),
        ({}, (X[:3], y[:2]), "X has 3 sequences, but y has 2"),
        ({}, ([X[0], X[1]], [y[0], ["O"] * 40]), "sequence 1.*40"),
        ({}, ([[{"a": float("nan")}]], [["O"]]), "sequence 0, token 0.*'a'"),
        ({}, ([[{"a": None}]], [["O"]]), "sequence 0, token 0.*'a'"),
        ({}, ([["word"]], [["O"]]), "sequence 0, token 0"),
        ({}, (X[0], y[0]), "sequence 0"),
        ({"c2": -1}, (X, y), "c2"),
        ({"c2": "abc"}, (X, y), "c2"),
        ({"algorithm": "ap", "c1": 1}, (X, y), "c1"),
    ],
)
def test_what_the_peer_mishandles_is_refused(settings, data, message):
    with pytest.raises(ValueError, match=message):
        ours.CRF(**settings).fit(*data)


def test_the_peers_other_faults_are_not_copied(tmp_path):
    with pytest.raises(NotFittedError):
        ours.CRF().predict(X)
    with pytest.raises(FileNotFoundError):
        trained(our_pycrfsuite, tmp_path / "missing" / "m")
    with pytest.raises(ValueError, match="sequence 0"):
        ours.metrics.flat_accuracy_score([["a"], ["b", "c"]], [["a", "b"], ["c"]])

    data = [[{"signed": -1.0, "odd\n ": 1}, {"signed": 1.0}]], [["low", "high"]]
    crf = ours.CRF(model_filename=tmp_path / "m").fit(*data, X_dev=[[{}]], y_dev=[["other"]])
    assert crf.classes_ == ["low", "high"]
    assert crf.state_features_["signed", "low"] < 0 < crf.state_features_["odd\n ", "low"]
    assert crf.predict_marginals_single([{"signed": 1e4}])[0]["high"] == pytest.approx(1)
    with pytest.raises(FileExistsError):
        ours.CRF(model_filename=tmp_path / "m").fit(*data)
    tagger = opened(our_pycrfsuite, tmp_path / "m")
    assert -np.inf < tagger.log_probability(tagger.tag([{}] * 5000)) < -745


def test_a_conll_2000_model_crosses_over_in_both_directions(data_file, tmp_path):
    train, test = (lw.read_corpus(data_file(f"conll2000/{part}.txt")) for part in ("train", "test"))
    A, B = ([[[f"w={w}", f"p={p}"] for w, p in s] for s in c.tokens] for c in (train, test))
    sklearn_crfsuite.CRF(max_iterations=8, model_filename=str(tmp_path / "a")).fit(
        A[:2000], train.labels[:2000]
    )
    ours.CRF(max_iterations=8).fit(A, train.labels).save(tmp_path / "b")
    for name in "ab":
        theirs, mine = opened(pycrfsuite, tmp_path / name), lw.load(tmp_path / name)
        for xseq, tags, marginals in zip(
            B, mine.predict(B), mine.predict_marginals(B), strict=True
        ):
            assert theirs.tag(xseq) == tags
            assert all(
                abs(theirs.marginal(g, t) - marginals[t][g]) < 1e-9 for t, g in enumerate(tags)
            )
