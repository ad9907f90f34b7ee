"""The neural tagger under segments, nested spans and trees."""

import io
import pickle
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest

import latticework as lw
from latticework.data.corpora.trees import tree_fault
from latticework.data.modelfile.container import read_model, write_model
from tests.search.tasks import is_projective

torch = pytest.importorskip("torch")
NeuralTagger = lw.nn.NeuralTagger

WORDS = [["Uni", "Bonn", "likes", "Ada"], ["Ada", "left"], ["Ada", "Ada", "left", "Bonn", "now"]]
TAGS = [["B-O", "I-O", "O", "B-P"], ["B-P", "O"], ["B-P", "B-P", "O", "B-O", "O"]]
SPANS = [[(0, 2, "O"), (1, 2, "P"), (3, 4, "P")], [], [(0, 2, "P"), (3, 4, "O")]]
TREES = [
    [(2, "a"), (3, "b"), (0, "root"), (3, "a")],
    [(2, "b"), (0, "root")],
    [(3, "b"), (4, "a"), (0, "root"), (3, "a"), (3, "b")],  # The second arc crosses the first.
]
LIFTED = [*TREES[:2], [(3, "b"), (3, "a"), *TREES[2][2:]]]
Y = {"segments": TAGS, "nested": SPANS, "projective": TREES, "spanning-tree": TREES}
LEARNED = Y | {"projective": LIFTED}
QUICK = {"hidden_size": 8, "dropout": 0, "batch_size": 3, "learning_rate": 0.02}
LOSSES = "likelihood", "margin", "margin", "likelihood"
NEW = ["Bonn", "left", "Ada"]

every_structure = pytest.mark.parametrize("structure", Y)


@cache
def unsure(structure):
    """After so few steps, every output still has some probability."""
    return NeuralTagger(structure=structure, max_passes=4, **QUICK).fit(WORDS, Y[structure])


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def all_outputs(structure, n):
    """Written out here, with some that the model cannot give."""
    if structure == "segments":
        every = product(["O", "B-O", "I-O", "B-P", "I-P"], repeat=n)
        fits = lambda before, tag: tag[0] != "I" or before[1:] == tag[1:]  # noqa: E731
        return [list(tags) for tags in every if all(map(fits, ["O", *tags], tags))]
    if structure == "nested":
        outputs = [[]]
        for a, b, label in product(range(n), range(n, 0, -1), "OP"):
            clear = [y for y in outputs if a < b and not any(c < a < d < b for c, d, _ in y)]
            outputs += [[*y, (a, b, label)] for y in clear]
        return outputs
    trees = [heads for heads in product(range(n + 1), repeat=n) if not tree_fault(heads)]
    named = product(trees, product(["a", "b", "root"], repeat=n))
    return [list(zip(*each, strict=True)) for each in named]


@cache
def distribution(structure):
    outputs = all_outputs(structure, len(NEW))
    found = np.exp(unsure(structure).log_probability([NEW] * len(outputs), outputs))
    return sorted(((p, y) for p, y in zip(found, outputs, strict=True) if p), reverse=True)


@pytest.mark.parametrize(("structure", "loss"), [*zip(Y, LOSSES, strict=True)])
def test_it_learns_its_training_data(structure, loss):
    model = NeuralTagger(structure=structure, loss=loss, max_passes=40, **QUICK)
    model.fit([*WORDS, []], [*Y[structure], []])
    assert model.predict(WORDS) == LEARNED[structure]
    assert model.score(WORDS, LEARNED[structure]) == 1


@every_structure
def test_the_k_best_are_all_outputs_in_order(structure):
    model, expected = unsure(structure), distribution(structure)
    found = model.predict_kbest([NEW], 10_000)[0]
    assert sum(p for p, _ in expected) == pytest.approx(1, abs=1e-4)
    assert [each.probability for each in found] == pytest.approx([p for p, _ in expected], rel=1e-3)
    assert sorted(sorted(each.labels) for each in found) == sorted(sorted(y) for _, y in expected)
    assert model.predict([NEW])[0] == found[0].labels
    assert sorted(found[0].labels) == sorted(expected[0][1])


@pytest.mark.parametrize("structure", ["projective", "spanning-tree"])
def test_the_marginals_of_heads_equal_enumeration(structure):
    expected, trees = np.zeros((3, 4)), [[h for h, _ in y] for _, y in distribution(structure)]
    for (p, _), heads in zip(distribution(structure), trees, strict=True):
        expected[range(3), heads] += p
    assert unsure(structure).predict_marginals([NEW])[0] == pytest.approx(expected, abs=1e-4)
    assert all(map(is_projective, trees)) == (structure == "projective")
    assert all((h == 0) == (name == "root") for _, y in distribution(structure) for h, name in y)
    assert unsure(structure).log_probability([["a"]], [[(0, "new")]]) == [-np.inf]


def test_the_probabilities_of_tags_and_spans_equal_enumeration():
    tags, spans = Counter(), Counter()
    for p, y in distribution("segments"):
        tags.update(dict.fromkeys(enumerate(y), p))
    for t, token in enumerate(unsure("segments").predict_marginals([NEW])[0]):
        assert token == pytest.approx({tag: tags[t, tag] for tag in token}, abs=1e-4)
    for p, y in distribution("nested"):
        spans.update(dict.fromkeys(y, p))
    found = {(a, b, x): p for x, a, b, p in unsure("nested").predict_spans([NEW])[0]}
    assert found
    assert found == pytest.approx({span: spans[span] for span in found}, abs=1e-4)


@every_structure
def test_the_loss_of_a_padded_batch_is_what_the_decoder_finds_for_each_row(structure):
    settings = QUICK | {"learning_rate": 1e-12, "max_passes": 1}
    model, weights = NeuralTagger(structure=structure, **settings), [1, 2, 3]
    model.fit(WORDS, Y[structure], weights)
    each = zip(WORDS, LEARNED[structure], strict=True)
    logs = [model.log_probability([x], [y])[0] for x, y in each]
    n_tokens = np.dot(weights, list(map(len, WORDS)))
    assert model.objective_ == pytest.approx(-np.dot(weights, logs) / n_tokens, rel=1e-4)


def places(tags):
    """The tokens' labels, as docs/spans.md lists them."""
    for t, (tag, after) in enumerate(zip(tags, [*tags[1:], "O"], strict=True)):
        yield t, tag[2:], "in"
        if (ends := (tag[0] != "I", after[0] != "I")) != (False, False):
            yield t, tag[2:], ends


def test_the_hinge_of_segments_equals_enumeration():
    settings = QUICK | {"learning_rate": 1e-12, "max_passes": 1}
    model = NeuralTagger(structure="segments", loss="margin", **settings)
    model.fit(WORDS, TAGS, sample_weight=[1, 0, 0])
    outputs = [TAGS[0], *all_outputs("segments", 4)]
    scores = np.array(model.log_probability([WORDS[0]] * len(outputs), outputs))
    costs = [len({*places(y)} ^ {*places(TAGS[0])}) / 2 for y in outputs]
    assert model.objective_ == pytest.approx(max(scores + costs - scores[0]) / 4, rel=1e-4)


@every_structure
def test_a_batch_equals_its_rows_in_whatever_pieces(structure, monkeypatch):
    model, X = unsure(structure), [[], *WORDS, [], ["a"], NEW * 9, []]
    alone = [model.predict([x])[0] for x in X]
    assert model.predict(X) == alone
    monkeypatch.setattr("latticework.nn.tagger.network._TOKENS_AT_ONCE", 5)
    assert model.predict(X) == alone
    assert model.log_probability(X, alone) == pytest.approx(
        [best.log_probability for (best,) in model.predict_kbest(X, 1)], abs=1e-4
    )
    assert (model.predict([]), alone[0]) == ([], [])


@every_structure
def test_a_file_and_a_pickle_keep_the_model(structure):
    model = unsure(structure)
    for again in lw.load(saved(model)), pickle.loads(pickle.dumps(model)):
        assert again.predict_kbest(WORDS, 3) == model.predict_kbest(WORDS, 3)
        assert (again.get_params(), again.classes_) == (model.get_params(), model.classes_)


@pytest.mark.parametrize(
    ("structure", "change"),
    [
        ("projective", {"permits": [[True] * 3, [False] * 3]}),
        ("projective", {"depth": 10**9}),
        ("nested", {"nestings": [[[7], 1]]}),
        ("nested", {"structure": "graph"}),
    ],
)
def test_a_damaged_file_is_refused(structure, change):
    kind, header, arrays, _ = read_model(saved(unsure(structure)))
    write_model(file := io.BytesIO(), kind, header | {"model": header["model"] | change}, arrays)
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load(file.getvalue())


@pytest.mark.parametrize(("structure", "measure"), [("nested", "f1"), ("projective", "las")])
def test_dev_chooses_the_pass_by_the_structures_own_score(structure, measure):
    model = NeuralTagger(structure=structure, max_passes=4, **QUICK)
    model.fit(WORDS, Y[structure], dev=(WORDS, Y[structure]))
    assert model.score(WORDS, Y[structure]) == max(r[f"dev_{measure}"] for r in model.history_)


def test_a_parser_needs_tags_only_if_it_learned_from_them():
    tagged = [[(word, word[0]) for word in words] for words in WORDS]
    blank = [[(word, "_") for word in words] for words in WORDS]
    model = NeuralTagger(structure="projective", max_passes=4, **QUICK)
    expected = unsure("projective").predict_kbest(WORDS, 2)
    assert unsure("projective").predict_kbest(tagged, 2) == expected
    model.fit(blank, TREES)
    assert model.predict_kbest(WORDS, 2) == model.predict_kbest(tagged, 2) == expected
    model.fit(tagged, TREES)
    with pytest.raises(ValueError, match="sequence 0, token 0: the tag is missing"):
        model.predict(blank)
    with pytest.raises(ValueError, match="reads tokens of 2 columns, but X has words"):
        model.predict(WORDS)
    with pytest.warns(UserWarning, match="never saw most of these tags"):
        model.predict([[("a", "NN")] * 12])


@pytest.mark.parametrize(
    ("structure", "encoder", "shape"), [("nested", "cnn", (3, 3)), ("spanning-tree", "mlp", (3,))]
)
def test_the_encoders_of_arrays_work_too(structure, encoder, shape):
    X = [np.random.default_rng(len(words)).normal(size=(len(words), *shape)) for words in WORDS]
    model = NeuralTagger(encoder, structure=structure, max_passes=40, **QUICK | {"hidden_size": 32})
    assert model.fit(X, Y[structure]).predict(X) == Y[structure]


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"structure": "multilabel"}, TAGS, "structure is one of chain, segments"),
        ({"structure": "chain:order=2"}, TAGS, "not chain:order=2. Use CRF"),
        ({"structure": "nested", "tag_constraints": False}, SPANS, "tag_constraints has no effect"),
        ({"structure": "projective", "at_most_once": ["a"]}, TREES, "at_most_once has no effect"),
        ({}, SPANS, 'Spans need structure="nested"'),
        ({"structure": "nested"}, [[(0, 2, "a"), (1, 3, "a")], [], []], "sequence 0: .* cross"),
        ({"structure": "nested"}, [[], [], []], "y has no span"),
        ({"structure": "segments"}, [[None] * 4, *TAGS[1:]], "token 0 has no label"),
        ({"structure": "projective"}, TAGS, r"needs a pair \(head, relation\)"),
        ({"structure": "projective"}, [[(0, "root")] * 4, *TREES[1:]], "sequence 0, token 1"),
    ],
)
def test_bad_input_is_explained(settings, y, message):
    with pytest.raises(ValueError, match=message):
        NeuralTagger(**settings).fit(WORDS, y)


def test_a_sentence_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="sequence 1 has 501 words"):
        unsure("projective").predict([NEW, ["a"] * 501])


@pytest.mark.parametrize("structure", ["chain", "segments", "nested"])
def test_it_learns_from_strings_and_keeps_rules(structure):
    texts, spans = ["Ada met Bo.", "Bo left"], [[(0, 3, "P"), (8, 10, "P")], [(0, 2, "P")]]
    model = NeuralTagger(structure=structure, max_passes=25, **QUICK).fit(texts, spans)
    model = lw.load(saved(model))
    assert [(s.text, s.label) for s in model.predict_text(texts)[0]] == [("Ada", "P"), ("Bo", "P")]
    assert model.score(texts, spans) == 1
    model = lw.load(saved(model.set_params(at_most_once={"P"})))
    assert list(map(len, model.predict_text(texts))) == [1, 1]
    with pytest.raises(ValueError, match="at_most_once names 'Q'"):
        model.set_params(at_most_once=["Q"]).fit(texts, spans)


def test_label_names_give_integers_their_spans():
    names = ["O", "B-O", "I-O", "B-P", "I-P"]
    y = [list(map(names.index, tags)) for tags in TAGS]
    model = NeuralTagger(structure="segments", label_names=names, max_passes=4, **QUICK)
    expected = [list(map(names.index, tags)) for tags in unsure("segments").predict(WORDS)]
    assert model.fit(WORDS, y).predict(WORDS) == expected
    assert sorted(model.classes_) == [0, 1, 2, 3, 4]
