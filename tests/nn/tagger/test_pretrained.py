import io
import pickle
import shutil

import numpy as np
import pytest

import latticework as lw
from latticework.data.modelfile.container import read_model, write_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from tokenizers import pre_tokenizers  # noqa: E402

from latticework.nn.tagger.inputs import read_tokens  # noqa: E402
from latticework.nn.tagger.pretrained import Pretrained, windows  # noqa: E402
from tests.pickles.test_new import inner_names, names_in  # noqa: E402

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abc[]", "##a", "##b", "##c"]
X = [["ab", "c", "cab"], ["c"], ["cab", "ab", "ab", "c"]] * 4
Y = [[{"ab": "x", "c": "y", "cab": "z"}[word] for word in words] for words in X]
QUICK = {"hidden_size": 8, "max_passes": 8, "batch_size": 4, "dropout": 0}


def saved(folder, tokenizer, config_type):
    torch.manual_seed(0)
    config = config_type(
        vocab_size=len(tokenizer), intermediate_size=16, max_position_embeddings=26, **SIZES
    )
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, tokenizer, model


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    tokenizer = transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(PIECES)})
    return saved(tmp_path_factory.mktemp("bert"), tokenizer, transformers.BertConfig)


@pytest.fixture(scope="module")
def roberta(tmp_path_factory):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġc"]
    pieces += sorted(pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = transformers.RobertaTokenizer(vocab=vocabulary, merges=[("Ġ", "c")])
    return saved(tmp_path_factory.mktemp("roberta"), tokenizer, transformers.RobertaConfig)


@pytest.fixture(params=["bert", "roberta"])
def encoder(request):
    return request.getfixturevalue(request.param)


def test_vectors_equal_the_models_own_on_running_text(encoder):
    folder, tokenizer, model = encoder
    for words, found in zip(X[:3], lw.nn.token_vectors(X[:3], folder), strict=True):
        encoded = tokenizer(" " + " ".join(words), return_tensors="pt")
        states = model(**encoded).last_hidden_state[0].detach().numpy()
        expected = [states[slice(*encoded.word_to_tokens(i))].mean(0) for i in range(len(words))]
        assert found == pytest.approx(np.array(expected), abs=1e-5)


def test_long_and_odd_inputs_get_a_vector_for_every_word(encoder):
    long, odd = ["ab", "c"] * 40, ["", "\u200b", "[SEP]", "\ud800", "a b", "abc" * 30]
    found = lw.nn.token_vectors([long, [], odd, long[-24:], [*long[:-1], "a"]], encoder[0])
    assert [each.shape for each in found[:3]] == [(80, 16), (0, 16), (6, 16)]
    assert np.linalg.norm(np.concatenate(found), axis=1).min() > 0.5
    assert found[0][-5:] == pytest.approx(found[3][-5:], abs=1e-5)  # the last windows are equal
    assert found[0][-1] != pytest.approx(found[4][-1], abs=1e-2)
    assert lw.nn.token_vectors([], encoder[0]) == []


@pytest.mark.parametrize("room", [1, 7, 16])
def test_windows_give_each_piece_once_with_context(room):
    for stop in range(3, 70):
        cut = list(windows(3, stop, room))
        assert [i for each in cut for i in range(each.first, each.last)] == list(range(3, stop))
        for start, end, first, last in cut:
            assert end - start == min(room, stop - 3)
            assert 3 <= start <= max(first - room // 8, 3)
            assert stop >= end >= min(last + room // 8, stop)


def test_vectors_serve_the_convex_crf_and_the_frozen_tagger_alike(bert):
    vectors = lw.nn.token_vectors(X, bert[0], mixed_precision=True)
    assert lw.CRF().fit(vectors, Y).predict(vectors) == Y
    direct = lw.nn.NeuralTagger(bert[0], mixed_precision=True, **QUICK).fit(X, Y)
    in_two_steps = lw.nn.NeuralTagger("bilstm", **QUICK).fit(vectors, Y)
    assert direct.objective_ == in_two_steps.objective_
    assert direct.predict_marginals(X) == in_two_steps.predict_marginals(vectors)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_saved_tagger_needs_no_folder(bert, tmp_path, fine_tune):
    folder = shutil.copytree(bert[0], tmp_path / "encoder")
    own = {"learning_rate": 2e-3, "hidden_size": None} if fine_tune else {"learning_rate": 5e-2}
    model = lw.nn.NeuralTagger(folder, fine_tune=fine_tune, **QUICK | own).fit(X, Y)
    model.save(tmp_path / "model.lw")
    shutil.rmtree(folder)
    again, long = lw.load(tmp_path / "model.lw"), [["ab", "c"] * 40]
    assert again.predict(X) == Y
    assert again.predict_marginals(long) == model.predict_marginals(long)
    name = "embeddings.word_embeddings.weight"
    weights = read_model(tmp_path / "model.lw").arrays[f"encoder.pretrained.model.{name}"]
    assert np.array_equal(weights, bert[2].state_dict()[name]) != fine_tune


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_parser_reads_words_alone_and_a_frozen_encoder_runs_once(bert, monkeypatch, fine_tune):
    trees = [[(t, "next" if t else "root") for t in range(len(words))] for words in X]
    tagged = [list(zip(words, tags, strict=True)) for words, tags in zip(X, Y, strict=True)]
    calls, forward = [], transformers.BertModel.forward
    monkeypatch.setattr(
        transformers.BertModel, "forward", lambda *a, **k: calls.append(1) or forward(*a, **k)
    )
    own = {"learning_rate": 2e-3, "hidden_size": None} if fine_tune else {"learning_rate": 5e-2}
    model = lw.nn.NeuralTagger(bert[0], structure="projective", fine_tune=fine_tune, **QUICK | own)
    model.fit(tagged, trees)
    assert len(calls) == (24 if fine_tune else 1)
    assert model.predict(X) == pickle.loads(pickle.dumps(model)).predict(tagged) == trees


@pytest.mark.parametrize(("for_syntax", "first"), [(False, 9), (True, 6)])
def test_four_of_twelve_layers_are_averaged(bert, for_syntax, first):
    config = transformers.BertConfig(**bert[2].config.to_dict() | {"num_hidden_layers": 12})
    model = transformers.AutoModel.from_config(config)
    encoder = Pretrained(Pretrained.named(bert[0], for_syntax).spec, model)
    found = encoder.vectors(read_tokens([["c", "a"]]), torch.device("cpu"), mixed=False)
    states = model(**bert[1]("c a", return_tensors="pt"), output_hidden_states=True).hidden_states
    assert torch.allclose(found, sum(states[first : first + 4])[0, 1:-1] / 4, atol=1e-5)


def test_loading_ignores_or_refuses_a_configuration_that_names_code(bert):
    model, file = lw.nn.NeuralTagger(bert[0], max_passes=1).fit(X[:2], Y[:2]), io.BytesIO()
    model.save(file)

    def load_with(**entries):
        stored, edited = read_model(file.getvalue()), io.BytesIO()
        stored.header["model"]["pretrained"]["config"].update(entries)
        write_model(edited, stored.kind, stored.header, stored.arrays)
        return lw.load(edited.getvalue())

    # transformers itself would fail on each of these, since nothing has that name.
    keys = ("attn_implementation", "_attn_implementation_internal", "experts_implementation")
    again = load_with(auto_map={"AutoModel": "absent.Model"}, **dict.fromkeys(keys, "absent"))
    assert again.predict_marginals(X) == model.predict_marginals(X)
    assert "absent" not in repr(vars(again._model.encoder.pretrained.model.config))
    with pytest.raises(lw.InputError, match="not a text encoder"):
        load_with(model_type="timm_wrapper")


def test_a_folder_without_a_model_or_a_tokenizer_is_explained(bert, tmp_path):
    with pytest.raises(ValueError, match="cannot be used"):
        lw.nn.token_vectors(X, tmp_path)
    bert[2].save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"cannot be used.*tokenizer"):
        lw.nn.token_vectors(X, tmp_path)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_mixed_precision_is_for_a_transformer(bert, fine_tune):
    with pytest.raises(ValueError, match=r"without a pretrained transformer\. Give one"):
        lw.nn.NeuralTagger(mixed_precision=True).fit(X, Y)
    model = lw.nn.NeuralTagger(bert[0], fine_tune=fine_tune, max_passes=1)
    exact = model.fit(X, Y).objective_
    mixed = model.set_params(mixed_precision=True).fit(X, Y).objective_
    assert exact != mixed == pytest.approx(exact, rel=0.05)


def test_hidden_size_is_for_the_layers_on_frozen_vectors(bert):
    model = lw.nn.NeuralTagger(bert[0], fine_tune=True, hidden_size=3, max_passes=1)
    with pytest.raises(ValueError, match=r"hidden_size has no effect .* Turn fine_tune off"):
        model.fit(X, Y)
    assert model.set_params(fine_tune=False).fit(X, Y)._fitted.encoder.width == 2 * 3


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_pickle_needs_nothing_of_transformers_but_its_data(bert, fine_tune):
    tagger = lw.nn.NeuralTagger(bert[0], fine_tune=fine_tune, max_passes=1).fit(X, Y)
    content = pickle.dumps(tagger, 3)
    modules = {module for module, _ in names_in(content)}
    assert not any(each.startswith(("transformers", "tokenizers", "torch")) for each in modules)
    assert not inner_names(tagger)
    assert pickle.loads(content).predict_marginals(X) == tagger.predict_marginals(X)
