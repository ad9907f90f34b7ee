import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

import latticework as lw
from latticework.data.corpora.trees import tree_fault
from latticework.data.modelfile.container import read_model, write_model
from latticework.search.engine.algorithms import ALGORITHMS
from tests.search.tasks import is_projective, random_tree


def treebank(seed, n_sentences=60):
    """Sentences of a toy grammar: a noun phrase, a verb, and perhaps another noun phrase."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(n_sentences):
        subject, thing = (["ADJ"] * rng.integers(3) + ["NOUN"] for _ in range(2))
        tags, verb = [*subject, "VERB", *thing * rng.integers(2)], len(subject) + 1
        arcs = [(verb - 1, "amod")] * (verb - 2) + [(verb, "nsubj"), (0, "root")]
        if len(tags) > verb:
            arcs += [(len(tags), "amod")] * (len(thing) - 1) + [(verb, "obj")]
        X.append([(f"{tag}{rng.integers(9)}", tag) for tag in tags])
        y.append(arcs)
    return X, y


(X, y), (X_TEST, Y_TEST) = treebank(0), treebank(1)
PAIR = [[("a", "X"), ("b", "Y")]]


@pytest.fixture(scope="module")
def parser():
    return lw.DependencyParser().fit(X, y, dev=(X_TEST, Y_TEST))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_learns_a_toy_grammar(algorithm):
    assert lw.DependencyParser(algorithm=algorithm).fit(X, y).predict(X_TEST) == Y_TEST


def test_lols_learns_it_from_a_reference_that_moves_at_random():
    assert (
        lw.DependencyParser(algorithm="lols", reference="bad").fit(X, y).score(X_TEST, Y_TEST) == 1
    )


def test_a_regressor_can_learn_the_moves():
    parser = lw.DependencyParser(
        algorithm="dagger", regressor=DecisionTreeRegressor(), max_passes=2
    )
    copy = pickle.loads(pickle.dumps(parser.fit(X[:8], y[:8])))
    assert copy.set_params(beam_size=1).predict(X[:8]) == y[:8]


@pytest.mark.parametrize("beam_size", [1, 5])
def test_a_parser_trained_on_crossing_nonsense_still_returns_one_tree(beam_size):
    rng = np.random.default_rng(0)
    trees = [random_tree(rng, n) for n in [0, 1, 2000, *rng.integers(2, 15, 60)]]
    sentences = [[(str(rng.integers(9)), str(rng.integers(3))) for _ in tree] for tree in trees]
    arcs = [[(head, "dep" if head else "root") for head in tree] for tree in trees]
    assert not all(map(is_projective, trees[3:]))
    parser = lw.DependencyParser(beam_size=beam_size, max_passes=1).fit(sentences[3:], arcs[3:])
    found = parser.predict(sentences)
    for sentence, tree in zip(sentences, found, strict=True):
        assert len(tree) == len(sentence)
        assert tree_fault([head for head, _ in tree]) is None
        assert all((head == 0) == (relation == "root") for head, relation in tree)
    assert found == [parser.predict([sentence])[0] for sentence in sentences]


def test_copies_parse_alike(parser, tmp_path):
    parser.save(tmp_path / "parser.lw")
    copies = (
        lw.load(tmp_path / "parser.lw"),
        pickle.loads(pickle.dumps(parser)),
        clone(parser).fit(X, y),
    )
    odd = [sentence[::-1] for sentence in X_TEST]
    assert all(copy.predict(odd) == parser.predict(odd) for copy in copies)
    assert parser.classes_ == ["amod", "nsubj", "obj", "root"]
    assert parser.history_[-1]["dev_las"] == 1


@pytest.mark.parametrize(
    "damage", [{"move_text": "s9.word"}, {"relation_text": ""}, {"bits": 3}, {"relations": ["a"]}]
)
def test_a_damaged_file_is_refused(parser, damage, tmp_path):
    parser.save(path := tmp_path / "parser.lw")
    stored = read_model(path)
    header = stored.header | {"model": stored.header["model"] | damage}
    write_model(path, "parser", header, stored.arrays)
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load(path)


@pytest.mark.parametrize(
    ("sentences", "problem"),
    [
        ([["a", "b"]], "no tags. Tag the words first"),
        ([[("a", "X"), ("b", "_")]], "sequence 0, token 1: the tag is missing"),
        ([[("a", "X", "x"), ("b", "Y", "y")]], r"pairs \(word, tag\)"),
        ([[{"a": 1}, {"b": 1}]], r"pairs \(word, tag\)"),
    ],
)
def test_missing_tags_are_reported(parser, sentences, problem):
    with pytest.raises(ValueError, match=problem):
        parser.predict(sentences)
    with pytest.raises(ValueError, match=problem):
        lw.DependencyParser().fit(sentences, [[(0, "root"), (1, "dep")]])


def test_tags_from_another_tag_set_draw_a_warning(parser):
    with pytest.warns(UserWarning, match="never saw most of these tags, such as 'NN'"):
        parser.predict([[("a", "NN"), ("b", "VBZ"), ("c", "NN"), ("d", "NOUN")]] * 10)


@pytest.mark.parametrize(
    ("arcs", "problem"),
    [
        ([(2, "a"), (1, "b")], "sequence 0, token 0: .* cycle"),
        ([(0, "a"), (0, "b")], "sequence 0, token 1: there are several roots"),
        ([(0, "a"), (3, "b")], "sequence 0, token 1: the head 3 is not a word"),
        ([(0, "a"), None], "sequence 0, token 1: every word needs a pair"),
        ([(0, "a"), ("1", "b")], "sequence 0, token 1: every word needs a pair"),
        ([(0, "a")], "sequence 0 has 2 tokens, but 1 labels"),
    ],
)
def test_a_faulty_tree_is_reported_with_its_place(arcs, problem):
    with pytest.raises(ValueError, match=problem):
        lw.DependencyParser().fit(PAIR, [arcs])


def test_partut_is_parsed_to_the_documented_level(data_file):
    paths = (
        data_file(f"ud-english-partut/en_partut-ud-{part}.conllu") for part in ("train", "test")
    )
    train, test = (lw.read_corpus(path, label_column="HEAD") for path in paths)
    parser = lw.DependencyParser().fit(train.tokens, train.labels)
    scores = lw.metrics.attachment_scores(test.labels, parser.predict(test.tokens))
    assert scores["uas"] >= 0.85
    assert scores["las"] >= 0.82
