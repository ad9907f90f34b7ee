import unicodedata

import pytest

from latticework.features.encoder import FeatureEncoder
from latticework.features.views import VIEWS, Views


@pytest.mark.parametrize(
    ("word", "shape"),
    [
        ("McDonald's", "AaAa'a"),
        ("Ἀθῆναι", "Aa"),
        ("1,000.5", "0,0.0"),
        ("٢٠٢٤", "0"),
        ("हिन्दी", "x"),
        ("東京２０", "x0"),
        ("...", "."),
        ("", ""),
    ],
)
def test_shapes_in_any_script(word, shape):
    assert Views(x=[word])["shape"] == [shape]


def test_views_keep_the_meaning_that_saved_models_rely_on():
    views = Views(x=["Señor-20"])
    assert {name: views[name][0] for name in VIEWS} == {
        "word": "Señor-20",
        "lower": "señor-20",
        "pattern": "Aaaaa-00",
        "shape": "Aa-0",
        "length": "8",
        **{f"prefix{n}": "señor-20"[:n] for n in range(1, 7)},
        **{f"suffix{n}": "señor-20"[-n:] for n in range(1, 7)},
    }


def test_composed_and_decomposed_accents_are_alike(named_rows):
    words = ["Élève", "한국"]
    encoder, matrix = FeatureEncoder.fit([words])
    decomposed = encoder.transform([[unicodedata.normalize("NFD", word) for word in words]])
    assert named_rows(encoder, decomposed) == named_rows(encoder, matrix)


def test_default_features_read_every_column():
    names = FeatureEncoder.fit([[("Dogs", "NNS", "dog", "Plur")]])[0].attribute_names()
    expected = ["bias", "lower[0]=dogs", "suffix2[0]=gs", "shape[0]=Aa", "lower[1]=_B+1"]
    expected += ["column1[0]=NNS", "column2[0]=dog", "column3[0]=Plur"]
    assert {f"U:{name}" for name in expected} <= set(names)


def test_a_range_of_positions_shares_one_name(named_rows):
    last = named_rows(*FeatureEncoder.fit([list("abcdbe")]))[0][-1]
    found = {name[-1]: n for name, n in last.items() if name.startswith("U:lower[-4..-1]=")}
    assert found == {"b": 2, "c": 1, "d": 1}
