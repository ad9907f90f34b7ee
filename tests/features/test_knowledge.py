"""Lexicons, clusters and a token's own features, as attributes and in fitted models."""

import io
import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from sklearn.base import clone

import latticework as lw
from latticework.features.clusters import Clusters
from latticework.features.encoder import FeatureEncoder
from latticework.features.knowledge import Knowledge
from latticework.features.lexicons import Lexicons

CITIES = ["New York", "Oslo", "St. Louis", "Lima", "Quito", "La Paz"]
PEOPLE = ["Ada Byron", "Kurt", "Jo. Bach", "Emmy", "Euler", "Al Zu"]
LEXICONS = {"city": CITIES, "person": PEOPLE}
CLUSTERS = {
    word: path
    for names, path in ((CITIES, "0110100"), (PEOPLE, "1011"))
    for name in names
    for word in name.split()
}


def sentences(cities, people):
    """Nothing but knowledge tells a new city from a new person."""
    named = [(name.split(), "LOC") for name in cities] + [(name.split(), "PER") for name in people]
    X = [["see", *words, "now"] for words, _ in named]
    return X, [["O", f"B-{t}", *[f"I-{t}"] * (len(words) - 1), "O"] for words, t in named]


TRAIN, TEST = sentences(CITIES[:4], PEOPLE[:4]), sentences(CITIES[4:], PEOPLE[4:])


def attributes(X, lexicons=None, clusters=None, template="B\n"):
    encoder, matrix = FeatureEncoder.fit(X, template, knowledge=Knowledge.read(lexicons, clusters))
    again = FeatureEncoder.from_state(*encoder.state()).transform(X)
    assert again.indices.tolist() == matrix.indices.tolist()
    names = np.array(encoder.attribute_names(), object)[matrix.indices]
    return [sorted(own) for own in np.split(names, matrix.indptr[1:-1])]


def test_a_match_marks_its_tokens_and_their_neighbours():
    X = [["to", "new", "York", "City"], ["York"], ["New"], ["York", "1"]]
    found = attributes(X, {"c": ["New York", "York", "New York City"]})
    assert [[name.removeprefix("lexicon:c=") for name in own] for own in found] == [
        ["before"],
        ["first", "first/a"],
        ["inside", "inside/A"],
        ["last", "last/A"],
        ["whole", "whole/A"],
        [],
        ["whole", "whole/A"],
        ["after"],
    ]


@pytest.mark.parametrize(
    ("entry", "tokens"),
    [
        ("St. Louis", ["St.", "Louis"]),
        ("St. Louis", ["ST", ".", "LOUIS"]),
        ("St. Louis", list("St. Louis")),
        (("St", ".", "Louis"), ["St._Louis"]),
        ("北京大学", ["北京", "大学"]),
        ("北京 大学", list("北京大学")),
        ("Val-d'Or", ["Val", "-", "d\u2019", "Or"]),
        ("M\u00e1laga", ["Ma", "\u0301laga"]),
        ("Gießen", ["GIESSEN"]),
    ],
)
def test_an_entry_matches_however_the_text_is_cut(entry, tokens):
    found = attributes([["a", *tokens, "b"]], {"c": [entry]})
    assert (found[0], found[-1]) == (["lexicon:c=before"], ["lexicon:c=after"])
    assert all(found)


@pytest.mark.parametrize("seed", range(20))
def test_the_matches_are_the_longest_runs_that_spell_an_entry(seed):
    rng, words = np.random.default_rng(seed), ["a", "b", "ab", "é", "aa", "", "\0"]
    lists = {
        name: ["".join(rng.choice(words[:5], rng.integers(1, 4))) for _ in range(12)]
        for name in "pqrstu"
    }
    codes, offsets = rng.integers(len(words), size=30, dtype=np.int32), np.array([0, 9, 9, 30])
    runs = {
        (start, stop, k)
        for k, entries in enumerate(lists.values())
        for start, stop in combinations(range(31), 2)
        if not start < 9 < stop and words[codes[start]] and words[codes[stop - 1]]
        if "".join(words[code] for code in codes[start:stop]) in entries
    }
    wanted = [
        r
        for r in runs
        if not any(o[2] == r[2] and o[0] <= r[0] and o[1] >= r[1] for o in runs - {r})
    ]
    found = Lexicons.read(lists).matches(words, codes, offsets)
    assert sorted(map(tuple, found.tolist())) == sorted(wanted)


def test_a_word_and_its_neighbours_get_the_prefixes_of_its_path():
    found = attributes([["x", "DOG"], ["x"]], clusters={"dog": "011010011101"})
    assert found == [
        ["cluster6[1]=011010", "cluster[1]=011010011101"],
        [
            "cluster10[0]=0110100111",
            "cluster4[0]=0110",
            "cluster6[0]=011010",
            "cluster[0]=011010011101",
        ],
        [],
    ]


def test_an_integer_is_a_path_from_its_lowest_bit_and_a_name_has_no_prefixes():
    clusters = Knowledge.read(None, {"a": 0b10110, "b": np.int64(1), ",": 0}).clusters
    assert clusters.as_setting() == {"a": "01101", "b": "10000"}
    assert attributes([["a"]], clusters={"a": "animals"}) == [["cluster[0]=animals"]]


def test_the_word_is_the_first_column_that_is_read():
    found = attributes([[("1", "Oslo", "N"), ("2", "is", "V")]], {"c": ["Oslo"]}, template=None)
    assert "lexicon:c=whole" in found[0]


@pytest.mark.parametrize("knowledge", [{"lexicons": LEXICONS}, {"clusters": CLUSTERS}], ids=min)
@pytest.mark.parametrize(
    "model",
    [lw.CRF(), lw.CRF(structure="segments"), lw.StructuredPerceptron(), lw.SearchTagger()],
    ids=["crf", "segments", "perceptron", "search"],
)
def test_knowledge_tags_new_words_and_is_saved(model, knowledge):
    model = clone(model).set_params(template="U:%shape[0,0]\nB\n")
    assert model.fit(*TRAIN).predict(TEST[0]) != TEST[1]
    model.set_params(**knowledge).fit(*TRAIN).save(file := io.BytesIO())
    loaded, predictor = lw.load(file.getvalue()), lw.load_predictor(file.getvalue())
    for each in model, loaded, predictor, pickle.loads(pickle.dumps(model)):
        assert each.predict([*TEST[0], []]) == [*TEST[1], []]
    assert loaded.get_params() == model.get_params()


def test_the_default_features_stay_beside_the_knowledge():
    plain, both = (
        attributes(TRAIN[0], template=None),
        attributes(TRAIN[0], LEXICONS, CLUSTERS, None),
    )
    alone = attributes(TRAIN[0], LEXICONS, CLUSTERS)
    assert both == [sorted(a + b) for a, b in zip(plain, alone, strict=True)]


def test_a_loaded_model_trains_on_without_its_files(tmp_path):
    (path := tmp_path / "city.txt").write_text("\n".join(CITIES))
    model = lw.CRF(lexicons=path, clusters=CLUSTERS, checkpoint=tmp_path / "kept.lw").fit(*TRAIN)
    assert clone(model).fit(*TRAIN).n_passes_ < model.n_passes_
    model.save(file := io.BytesIO())
    path.unlink()
    warm = lw.load(file.getvalue()).set_params(warm_start=True).fit(*TRAIN)
    assert warm.lexicons == {"city": CITIES}
    assert warm.n_passes_ < model.n_passes_
    assert warm.objective_ == pytest.approx(model.objective_, rel=1e-3)


def test_an_export_tags_as_the_model_does(tmp_path):
    model = lw.CRF(lexicons=LEXICONS, clusters=CLUSTERS, constrain_ends=False).fit(*TRAIN)
    model.save(path := tmp_path / "model.crfsuite")
    found = lw.load(path).log_probability(model.attributes(TEST[0]), TEST[1])
    assert found == pytest.approx(model.log_probability(*TEST))


def test_knowledge_that_meets_no_word_is_reported():
    with pytest.warns(UserWarning, match="is in the clusters or the lexicon 'river', so"):
        lw.CRF(lexicons={"city": CITIES, "river": ["Rhine"]}, clusters={"z": "0"}).fit(*TRAIN)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lexicons": CITIES}, "lexicons must be a path, or a dict"),
        ({"lexicons": {"city": "Oslo"}}, "Oslo: cannot read it"),
        ({"lexicons": {"city": [" "]}}, "'city' is empty"),
        ({"lexicons": {"city": iter(CITIES)}}, "must be a list or a path"),
        ({"lexicons": {"city": ["Oslo", np.nan]}}, r"'city' has nan \(float\)"),
        ({"clusters": {"dog": 0.5}}, "a cluster is a string"),
        ({"clusters": {"dog": 0}}, "puts no word in a cluster"),
    ],
)
def test_wrong_knowledge_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        lw.CRF(**settings).fit(*TRAIN)


def test_knowledge_needs_words():
    with pytest.raises(ValueError, match=r"lexicons apply to words.*\(word, features\)"):
        lw.CRF(lexicons=LEXICONS).fit([[{"w": "Oslo"}]], [["O"]])


@pytest.mark.parametrize("name", ["lexicon_owners", "cluster_members"])
def test_damaged_knowledge_is_refused(name):
    encoder, _ = FeatureEncoder.fit(TRAIN[0], knowledge=Knowledge.read(LEXICONS, CLUSTERS))
    header, arrays = encoder.state()
    for damaged in arrays[name] + 1, arrays[name] - 1, arrays[name][1:]:
        with pytest.raises(ValueError, match="disagree"):
            FeatureEncoder.from_state(header, arrays | {name: damaged})


def with_extras(X, y):
    return [
        [(word, {"is_place": "LOC" in tag, "size": 0.5}) for word, tag in zip(*pair, strict=True)]
        for pair in zip(X, y, strict=True)
    ]


def test_a_dict_at_the_end_of_a_tuple_adds_to_the_default_features():
    extras = {"font": "bold", "size": 2.5, "is_link": False, "v": np.array([1.0, 2.0])}
    encoder, matrix = FeatureEncoder.fit([[("Ada", "N", extras), ("ran", "V", {})]])
    plain = attributes([[("Ada", "N"), ("ran", "V")]], template=None)
    found, names = Counter(), encoder.attribute_names()
    for at in range(matrix.indptr[1]):
        found[names[matrix.indices[at]]] += matrix.values[at]
    assert found == Counter(plain[0]) + Counter({"font:bold": 1, "size": 2.5})
    assert (encoder.n_columns, matrix.dense.tolist()) == (2, [[1, 2], [0, 0]])


@pytest.mark.parametrize("structure", ["chain", "segments"])
def test_a_tokens_own_features_tag_new_words_and_are_saved(structure):
    lw.CRF(structure=structure).fit(with_extras(*TRAIN), TRAIN[1]).save(file := io.BytesIO())
    predictor = lw.load_predictor(file.getvalue())
    assert predictor.predict(with_extras(*TEST)) == TEST[1]
    with pytest.raises(ValueError, match="trained on tokens with a dict"):
        predictor.predict(TEST[0])


def test_own_features_are_on_every_token_or_on_none(tmp_path):
    for tokens in [("a", {}), "b"], ["a", ("b", {})]:
        with pytest.raises(ValueError, match=r"token 1 .* only some tokens end in a dict"):
            lw.CRF().fit([tokens], [["O", "O"]])
    with pytest.raises(ValueError, match="words with further features"):
        lw.CRF().fit(with_extras(*TRAIN), TRAIN[1]).save(tmp_path / "model.crfsuite")


def test_a_fit_reads_its_clusters_once(monkeypatch):
    read, calls = Clusters.read, []
    monkeypatch.setattr(Clusters, "read", lambda given: calls.append(given) or read(given))
    lw.CRF(clusters=CLUSTERS).fit(*TRAIN)
    assert calls == [CLUSTERS]
