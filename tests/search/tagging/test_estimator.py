import io
import pickle
import re

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import latticework as lw
from latticework.data.modelfile.container import read_model, write_model
from latticework.search.engine.algorithms import ALGORITHMS
from tests.search.tasks import tagged

(X, y), (X_TEST, Y_TEST) = tagged(0, 100), tagged(1)
WORD = "U:%x[0,0]\nB\n"


def saved(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


@pytest.mark.parametrize("beam_size", [1, 4])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_learns_from_its_own_history(algorithm, beam_size):
    tagger = lw.SearchTagger(template=WORD, algorithm=algorithm, beam_size=beam_size).fit(X, y)
    assert lw.load(saved(tagger)).predict(X_TEST) == Y_TEST


def test_a_template_without_a_b_line_has_no_history():
    tagger = lw.SearchTagger(template="U:%x[0,0]\n").fit(X, y)
    assert len({row[1] for row in tagger.predict([[word, "same"] for word in "abc"])}) == 1


def test_a_regressor_can_stand_in_for_the_linear_learner():
    tagger = lw.SearchTagger(template=WORD, algorithm="aggrevate", regressor=Ridge(), max_passes=2)
    assert tagger.fit(X[:20], y[:20]).predict(X_TEST[:5]) == Y_TEST[:5]


def one_hot(words):
    return np.eye(4)[[["a", "b", "c", "same"].index(word) for word in words]]


@pytest.mark.parametrize(
    "convert",
    [
        lambda words: [(word, "tag") for word in words],
        lambda words: [[word, "bias"] for word in words],
        lambda words: [{"word": word, "size": -0.5} for word in words],
        lambda words: [{"bias": 0.5, "vector": row} for row in one_hot(words)],
        one_hot,
        lambda words: sparse.csr_array(one_hot(words)),
    ],
)
def test_it_takes_the_inputs_of_the_crf(convert):
    tagger = lw.SearchTagger(max_passes=10).fit(list(map(convert, X)), y)
    assert lw.load(saved(tagger)).score(list(map(convert, X_TEST)), Y_TEST) > 0.97


def test_a_beam_revises_a_first_tag_that_the_next_word_contradicts():
    # After the tag p, the word "y" leaves the tagger torn. After q it does not.
    tags = [["p", "r"]] * 3 + [["p", "s"]] * 3 + [["q", "t"]] * 4
    tagger = lw.SearchTagger(template=WORD, roll_in="reference").fit([["x", "y"]] * 200, tags * 20)
    assert tagger.predict([["x", "y"]])[0][0] == "p"
    assert tagger.set_params(beam_size=2).predict([["x", "y"]]) == [["q", "t"]]


@pytest.mark.parametrize("beam_size", [1, 3])
def test_predictions_keep_to_the_tag_scheme(beam_size):
    words, tags = ["b", "i", "e", "o", "s"], ["B-x", "I-x", "E-x", "O", "S-x"]
    tagger = lw.SearchTagger(template=WORD, beam_size=beam_size).fit([words] * 9, [tags] * 9)
    scrambled = np.random.default_rng(0).choice(words, (50, 7)).tolist()

    def are_valid():
        rows = ("".join(tag[0] for tag in row) for row in tagger.predict(scrambled))
        return all(re.fullmatch("(O|S|BI*E)*", row) for row in rows)

    assert are_valid()
    tagger.set_params(tag_constraints=False)
    assert not are_valid()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_unlabelled_tokens_and_empty_sequences_are_passed_over(algorithm):
    holes = [[None if t == 2 else tag for t, tag in enumerate(row)] for row in y]
    tagger = lw.SearchTagger(template=WORD, algorithm=algorithm).fit([[], *X], [[], *holes])
    assert tagger.predict([[], *X_TEST, []]) == [[], *Y_TEST, []]
    assert tagger.predict([]) == []


def test_min_count_drops_rare_attributes():
    data = [[["often"]]] * 3 + [[["rare"]], [["odd"]]], [["x"]] * 3 + [["y"], ["z"]]
    for min_count, n_distinct in (1, 2), (2, 1):
        tagger = lw.SearchTagger(min_count=min_count, max_passes=50).fit(*data)
        assert len({tag for (tag,) in lw.load(saved(tagger)).predict(data[0][3:])}) == n_distinct


def test_a_huge_feature_is_named():
    with pytest.warns(UserWarning, match="'time' reaches"):
        lw.SearchTagger().fit([[{"time": 1.7e9}, {"time": 1.6e9}]], [["x", "y"]])


def test_a_sequence_far_longer_than_any_in_training_is_tagged_as_well():
    words, tags = ([item for row in rows for item in row] * 500 for rows in (X_TEST, Y_TEST))
    assert lw.SearchTagger(template=WORD, beam_size=2).fit(X, y).predict([words]) == [tags]


def test_the_seed_fixes_the_model():
    def weights(seed):
        tagger = lw.SearchTagger(algorithm="lols", random_state=seed).fit(X, y)
        return read_model(saved(tagger)).arrays["policy_weights"].tolist()

    assert weights(1) == weights(1) != weights(2)


def test_it_follows_scikit_learn():
    search = GridSearchCV(lw.SearchTagger(), {"template": ["U:%x[0,0]\n", WORD]}, cv=2).fit(X, y)
    assert search.best_params_ == {"template": WORD}
    tagger = clone(search.best_estimator_).fit(X, y, dev=(X_TEST, Y_TEST))
    assert pickle.loads(pickle.dumps(tagger)).predict(X_TEST) == Y_TEST
    assert tagger.history_[-1]["dev_accuracy"] == 1


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("policy_places", lambda a: a + 10**6),
        ("policy_places", lambda a: a[1:]),
        ("policy_weights", lambda a: a * np.nan),
        ("policy_bounds", lambda a: a[:0]),
    ],
)
def test_a_damaged_policy_is_refused(name, damage, tmp_path):
    stored, path = read_model(saved(lw.SearchTagger().fit(X, y))), tmp_path / "bad.lw"
    write_model(path, "search", stored.header, stored.arrays | {name: damage(stored.arrays[name])})
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load(path)


def test_chunking_is_accurate(data_file):
    train, test = (lw.read_corpus(data_file(f"conll2000/{part}.txt")) for part in ("train", "test"))
    tagger = lw.SearchTagger(max_passes=2).fit(train.tokens, train.labels)
    assert lw.metrics.span_f1(test.labels, tagger.predict(test.tokens)) > 0.93
