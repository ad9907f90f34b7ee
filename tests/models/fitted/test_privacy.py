"""A saved model does not quote its training text."""

import io
import pickle

import numpy as np
import pytest

import latticework as lw
from latticework.cli import main
from latticework.data.modelfile.container import read_model
from latticework.features.strings import Strings

SECRET = ["Quillon", "Vexbury", "has", "zymotic", "fever"], ["B-PER", "I-PER", "O", "O", "O"]
COMMON = [["Ana", "has", "tea"], ["Bo", "has", "tea"], ["Ana", "sleeps"]]
X, Y = [SECRET[0], *COMMON], [SECRET[1], ["B-PER", "O", "O"], ["B-PER", "O", "O"], ["B-PER", "O"]]
TEMPLATE = "U0:%x[0,0]\nU1:%x[0,0]/%x[1,0]\nB"
TAGGERS = [lw.CRF, lw.StructuredSVM, lw.StructuredPerceptron, lw.LatentSVM, lw.SearchTagger]


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def quoted(content):
    return [word for word in ("quillon", "vexbury", "zymotic") if word.encode() in content.lower()]


@pytest.mark.parametrize("template", [None, TEMPLATE])
@pytest.mark.parametrize("tagger", TAGGERS)
def test_words_of_one_sequence_are_saved_by_key_and_still_count(tagger, template):
    model, open_model = (tagger(template=template, keep_names=k).fit(X, Y) for k in (False, True))
    content, open_content = saved(model), saved(open_model)
    assert not quoted(content) + quoted(pickle.dumps(model)) + quoted(saved(lw.load(content)))
    assert quoted(open_content)
    assert quoted(pickle.dumps(open_model))
    assert len(content) < len(open_content) or template  # whose names are shorter than a key
    new = [*X, ["Vexbury", "Quillon"], ["zymotic", "Bo"]]
    assert lw.load(content).predict(new) == model.predict(new) == open_model.predict(new)


def test_a_loaded_model_has_the_same_weights_under_names_or_keys():
    crf = lw.CRF(template=TEMPLATE).fit([*X, ["twice", "twice"]], [*Y, ["O", "O"]])
    loaded = lw.load(saved(crf))
    named = {name for name, _ in loaded.state_features_ if not name.startswith("#")}
    assert named == {"U0:Ana", "U0:has", "U0:tea", "U1:has/tea", "U1:tea/_B+1"}
    assert sorted(loaded.state_features_.values()) == sorted(crf.state_features_.values())
    assert loaded.predict_marginals(X) == crf.predict_marginals(X)


@pytest.mark.parametrize("tagger", [lw.CRF, lw.SearchTagger])
@pytest.mark.parametrize("tokens", [X, [[{"w": word} for word in words] for words in X]])
def test_the_order_of_attributes_owes_nothing_to_the_corpus(tagger, tokens):
    forward, backward = (
        read_model(saved(tagger().fit(tokens[::step], Y[::step]))).arrays for step in (1, -1)
    )
    for name in "attribute_names", "attribute_offsets", "attribute_keys":
        assert np.array_equal(forward[name], backward[name])


def test_a_warm_start_finds_the_weights_that_have_no_name():
    crf = lw.CRF(tol=1e-8).fit(X, Y)
    again = lw.load(saved(crf)).set_params(warm_start=True, tol=1e-4).fit(X, Y)
    assert again.history_[0]["objective"] == pytest.approx(crf.objective_)


def test_keys_never_change():
    """Saved models hold them. The values are sum((byte + 1) * BASE^place) mod (2^61 - 1)."""
    assert Strings.pack(["a", "U0:né"]).keys().tolist() == [98, 1236771039823197228]


@pytest.mark.parametrize("kind", ["crf", "search"])
def test_neither_the_report_nor_inspect_shows_them(kind, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    corpus, model, page = (tmp_path / name for name in ("secret.conll", "m.lw", "m.html"))
    rows = (map("{} {}\n".format, words, tags) for words, tags in zip(X, Y, strict=True))
    corpus.write_text("\n".join(map("".join, rows)))
    for flags, shows in ([], False), (["--keep-names"], True):
        assert (
            main(["train", kind, str(corpus), "-o", str(model), "--report", str(page), *flags]) == 0
        )
        assert main(["inspect", str(model), "--top", "1000"]) == 0
        texts = model.read_bytes(), page.read_bytes(), capsys.readouterr().out.encode()
        assert [bool(quoted(text)) for text in texts] == [shows] * 3
