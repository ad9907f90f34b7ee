import io
from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import latticework as lw
from tests.brute_force import labelling_scores, random_corpus
from tests.margin_checks import hamming, penalty

X, Y = random_corpus(3, n_sequences=40, longest=3)


@pytest.fixture(scope="module")
def model():
    return lw.LatentSVM(n_states=2, l2=0.5, tol=1e-4).fit(X, Y)


def state_scores(model, tokens):
    """For each labelling, the best score of its states, and a score for each choice of them."""
    states = SimpleNamespace(
        state_features_=model.state_features_,
        transition_features_=model.transition_features_,
        classes_=list(product(model.classes_, range(model.n_states))),
    )
    scores, best = labelling_scores(states, tokens), {}
    for path, score in scores.items():
        labels = tuple(label for label, _ in path)
        best[labels] = max(score, best.get(labels, -np.inf))
    return best, scores


def test_the_objective_and_the_hidden_states_match_enumeration(model):
    loss, predicted = 0.0, zip(model.predict(X), model.predict_hidden(X), strict=True)
    for tokens, truth, hidden, guess in zip(
        X, Y, model.predict_hidden(X, Y), predicted, strict=True
    ):
        best, scores = state_scores(model, tokens)
        assert scores[tuple(zip(truth, hidden, strict=True))] == pytest.approx(best[tuple(truth)])
        assert scores[tuple(zip(*guess, strict=True))] == pytest.approx(max(best.values()))
        loss += max(s + hamming(truth, labels) for labels, s in best.items()) - best[tuple(truth)]
    assert model.objective_ == pytest.approx(loss + penalty(model))


def test_the_objective_falls_from_round_to_round(model):
    assert len(model.history_) > 1
    assert model.gap_ is None
    for before, after in pairwise(model.history_):
        assert after["objective"] <= after["inner_objective"] + 1e-9 <= before["objective"] + 2e-9
        assert after["inner_gap"] >= 0


def test_one_state_is_the_structured_svm():
    latent, plain = lw.LatentSVM(n_states=1).fit(X, Y), lw.StructuredSVM().fit(X, Y)
    assert latent.objective_ == pytest.approx(plain.objective_, rel=1e-12)
    assert latent.state_features_ == plain.state_features_


def test_restarts_keep_the_best_run():
    values = [lw.LatentSVM(n_restarts=n).fit(X, Y).objective_ for n in (0, 2, 8)]
    assert values[0] >= values[1] >= values[2]
    assert values[0] > values[2]


def test_a_warm_start_goes_on_from_the_saved_states(model):
    model.save(file := io.BytesIO())
    warm = lw.load(file.getvalue()).set_params(warm_start=True, random_state=5).fit(X, Y)
    assert model.objective_ * 0.99 < warm.history_[0]["objective"] <= model.objective_ + 1e-9


@pytest.mark.parametrize("structure", ["chain", "multiclass"])
def test_recovers_planted_states(structure):
    # Each label is two opposite clusters, which no single weight vector can hold.
    rng = np.random.default_rng(0)
    planted = rng.integers(4, size=(100, 4) if structure == "chain" else 400)
    centres = np.array([[3, 0], [-3, 0], [0, 3], [0, -3]])
    rows, y = centres[planted] + 0.6 * rng.normal(size=(*planted.shape, 2)), planted // 2
    latent = lw.LatentSVM(structure=structure, n_states=2).fit(rows, y)
    assert latent.score(rows, y) > 0.98
    assert lw.StructuredSVM(structure=structure).fit(rows, y).score(rows, y) < 0.8
    for given in None, y:
        found = 2 * y + latent.predict_hidden(rows, given)
        assert adjusted_rand_score(planted.ravel(), found.ravel()) > 0.95


def test_states_follow_the_tag_scheme():
    tokens, tags = [["a", "b", "c"], ["c", "a"]] * 5, [["B-X", "I-X", "O"], ["O", "B-X"]] * 5
    latent = lw.LatentSVM(l2=0.1, template="U0:%x[0,0]\n").fit(tokens, tags)
    assert (
        latent.predict([["a", "b"], ["c", "c"]], [[None] * 2, [None, "I-X"]]) == [tags[0][:2]] * 2
    )
    assert latent.predict([["b"]]) != [["I-X"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_states": 0}, "n_states must be a whole number"),
        ({"n_states": 2000}, "Lower n_states"),
        ({"n_restarts": -1}, "n_restarts must be"),
    ],
)
def test_refuses_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        lw.LatentSVM(**settings).fit(X, Y)
