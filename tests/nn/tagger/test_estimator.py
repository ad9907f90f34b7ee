import io
import itertools
import pickle
import unicodedata

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV

import latticework as lw

torch = pytest.importorskip("torch")
NeuralTagger = lw.nn.NeuralTagger

LOOP = {"max_passes": 5, "batch_size": 8, "learning_rate": 0.02}
QUICK = LOOP | {"hidden_size": 16}


def cycles(n, seed, shape=(4,)):
    """Labels go 0, 1, 2, 0, ... and only a sequence's first token shows its label."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(n):
        labels = (rng.integers(3) + np.arange(rng.integers(2, 7))) % 3
        values = rng.normal(0, 0.02, (len(labels), np.prod(shape)))
        values[0, labels[0] :: 3] += 1
        X.append(values.reshape(-1, *shape))
        y.append(labels.tolist())
    return X, y


def names(n, seed):
    """Names are never seen twice, so only their capitals tell them."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(n):
        words = ["".join(rng.choice(list("abcdeé"), 6)) for _ in range(5)]
        start, size = rng.integers(3), rng.integers(1, 3)
        tags = ["O"] * start + ["B-N"] + ["I-N"] * (size - 1) + ["O"] * (5 - start - size)
        X.append([w if tag == "O" else w.title() for w, tag in zip(words, tags, strict=True)])
        y.append(tags)
    return X, y


def reloaded(model, **code):
    file = io.BytesIO()
    model.save(file)
    return lw.load(file.getvalue(), **code)


def probabilities(model, X, **options):
    marginals = model.predict_marginals(X, **options)
    return np.array([list(token.values()) for sequence in marginals for token in sequence])


@pytest.fixture(scope="module")
def words_model():
    return NeuralTagger(**QUICK).fit(*names(160, 0), dev=names(20, 1))


@pytest.mark.parametrize(
    ("encoder", "shape", "loss"),
    [
        ("mlp", (4,), "likelihood"),
        ("mlp", (4,), "margin"),
        ("bilstm", (4,), "likelihood"),
        ("cnn", (5, 3), "likelihood"),
        ("cnn", (2, 3, 3), "margin"),
    ],
)
def test_the_chain_learns_what_single_tokens_do_not_show(encoder, shape, loss):
    model = NeuralTagger(encoder, loss=loss, dropout=0.1, **QUICK).fit(*cycles(80, 0, shape))
    X, y = cycles(30, 1, shape)
    assert model.score(X, y) > 0.95
    assert np.array_equal(probabilities(reloaded(model), X), probabilities(model, X))


def test_characters_tag_unseen_words(words_model):
    X, y = names(30, 2)
    assert lw.metrics.span_f1(y, words_model.predict(X)) > 0.95
    assert (words_model.tag_scheme_, words_model.n_columns_) == ("IOB2", 1)
    kept = words_model.history_[words_model.best_pass_ - 1]
    assert kept["dev_f1"] == max(record["dev_f1"] for record in words_model.history_)
    decomposed = [[unicodedata.normalize("NFD", word) for word in words] for words in X]
    assert np.array_equal(probabilities(words_model, decomposed), probabilities(words_model, X))


def test_further_columns_are_read():
    tags = np.random.default_rng(0).choice(["a", "b"], (40, 4)).tolist()
    X = [[("word", tag) for tag in row] for row in tags]
    model = NeuralTagger(**QUICK | {"max_passes": 15}).fit(X, tags)
    assert model.predict([[("other", "b"), ("word", "a")]]) == [["b", "a"]]
    with pytest.raises(ValueError, match="reads tokens of 2 columns, but X has words"):
        model.predict([["word"]])


def test_a_batch_equals_its_rows_and_nothing_is_cut(words_model):
    X = [["Abc", "", "\ud800"], [], ["x" * 20_000], ["abcd", "Eab"] * 3000, ["a"]]
    together = probabilities(words_model, X)
    alone = np.concatenate([probabilities(words_model, [row]) for row in X if row])
    assert together == pytest.approx(alone, abs=1e-5)
    assert list(map(len, words_model.predict(X))) == list(map(len, X))
    assert (words_model.predict([]), words_model.predict([[]])) == ([], [[]])


def test_pins_condition_the_marginals_and_respect_the_scheme(words_model):
    X = [["abc", "abd"]]
    assert words_model.predict(X, pinned=[[None, "I-N"]]) == [["B-N", "I-N"]]
    assert words_model.predict_kbest(X, 1)[0][0].labels == words_model.predict(X)[0]
    with pytest.warns(UserWarning, match="sequence 0 break the tag scheme"):
        assert words_model.predict(X, pinned=[["O", "I-N"]]) == [["O", "I-N"]]
    free = reloaded(words_model).set_params(tag_constraints=False)
    assert free.predict(X, pinned=[["O", "I-N"]]) == [["O", "I-N"]]


def test_marginals_equal_enumeration():
    X, y = cycles(10, 0)
    model = NeuralTagger(torch.nn.Identity(), max_passes=2).fit(X, y)
    output, pairs = model._model.output, model._model.chain.transitions.detach().numpy()
    scores = X[0] @ output.weight.detach().numpy().T + output.bias.detach().numpy()
    expected, steps = np.zeros_like(scores), np.arange(len(scores))
    for path in itertools.product(range(3), repeat=len(scores)):
        expected[steps, path] += np.exp(
            scores[steps, path].sum() + pairs[path[:-1], path[1:]].sum()
        )
    assert probabilities(model, X[:1]) == pytest.approx(expected / expected[0].sum(), abs=1e-5)


@pytest.mark.parametrize("loss", ["likelihood", "margin"])
def test_unknown_labels_are_not_learned_as_any_label(loss):
    X = [np.eye(2)[[0, 1, 1, 1]]] * 8 + [np.eye(2)[[0, 1, 1, 1]]] * 24
    y = [["a", "b", "b", "b"]] * 8 + [["a", None, None, None]] * 24
    assert NeuralTagger("mlp", loss=loss, **QUICK).fit(X, y).predict(X[:1]) == y[:1]


def test_sample_weights_set_the_odds():
    X, y = [np.ones((1, 1))] * 3, [["a"], ["b"], ["c"]]
    model = NeuralTagger("mlp", **QUICK | {"max_passes": 150, "dropout": 0})
    found = probabilities(model.fit(X, y, sample_weight=[3, 1, 0]), X[:1])
    assert found[0] == pytest.approx([0.75, 0.25, 0], abs=0.02)


def test_the_held_out_share_is_not_trained_on():
    """Labels are noise, so the training data is memorised and the rest cannot be."""
    X, y = list(np.eye(100)[:, None]), np.random.default_rng(0).integers(5, size=(100, 1)).tolist()
    model = NeuralTagger("mlp", validation_fraction=0.3, **QUICK | {"dropout": 0}).fit(X, y)
    assert model.history_[-1]["objective"] < 0.8  # guessing gives 1.6
    assert max(record["dev_accuracy"] for record in model.history_) < 0.5


def noise(n):
    """Each sequence has a label of its own."""
    return list(np.eye(n)[:, None]), [[i] for i in range(n)]


def test_without_dev_all_of_a_small_corpus_is_learned():
    X, y = noise(200)
    model = NeuralTagger(torch.nn.Identity(), max_passes=4, batch_size=50, learning_rate=0.1).fit(
        X, y
    )
    assert model.predict(X) == y
    assert "dev_accuracy" in model.set_params(patience=1, max_passes=1).fit(X, y).history_[0]


def test_a_few_sentences_get_enough_passes():
    X, y = names(2, 0)
    model = NeuralTagger(hidden_size=16).fit(X, y)
    assert (model.n_passes_, model.predict(X)) == (60, y)


def test_a_checkpoint_keeps_the_share_that_it_held_out(tmp_path, monkeypatch):
    model = NeuralTagger(checkpoint=tmp_path / "fit", hidden_size=4, max_passes=1)
    with monkeypatch.context() as patch:
        patch.setattr("latticework.nn.tagger.estimator._SMALL_CORPUS", 200)
        X, y = names(200, 0)
        first = clone(model).fit(X, y)
    assert "dev_f1" in first.history_[0]
    assert model.fit(X, y).history_ == first.history_


class Masked(torch.nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.table = torch.nn.Embedding(3, width)

    def forward(self, ids, mask):
        assert mask.shape == ids.shape
        return self.table(ids)


class Lengths(torch.nn.Module):
    def forward(self, sequences):
        rows = [torch.tensor([[len(word) - 2.0] for word in words]) for words in sequences]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)


def test_a_users_module_is_copied_trained_and_handed_back():
    torch.manual_seed(0)  # The module starts from the global generator.
    module, X = Masked(), [[0, 1, 2], [2, 1], [0]] * 8
    before = module.table.weight.clone()
    model = NeuralTagger(module, **LOOP).fit(X, X)
    assert model.predict(X) == X
    assert torch.equal(module.table.weight, before)
    assert not torch.equal(model.modules_["encoder"].table.weight, before)
    again = reloaded(model, encoder=Masked())
    assert np.array_equal(probabilities(again, X), probabilities(model, X))
    with pytest.raises(lw.InputError, match=r"load\(path, encoder=...\)"):
        reloaded(model)
    with pytest.raises(lw.InputError, match="not built like"):
        reloaded(model, encoder=Masked(4))
    with pytest.raises(ValueError, match="must return a tensor of shape"):
        NeuralTagger(torch.nn.Flatten()).fit(*cycles(3, 0))
    with pytest.raises(ValueError, match="batch_first=True"):
        NeuralTagger(torch.nn.TransformerEncoderLayer(4, 1, 4)).fit(*cycles(3, 0))
    with pytest.raises(lw.InputError, match="encoder must be an instance of torch"):
        reloaded(model, encoder="bilstm")
    with pytest.raises(ValueError, match="hidden_size has no effect on a module of your own"):
        NeuralTagger(module, hidden_size=8).fit(X, X)


def test_a_users_module_may_read_words():
    X, y = [["a", "the", "the"], ["the", "a"]] * 40, [[0, 1, 1], [1, 0]] * 40
    assert NeuralTagger(Lengths(), **LOOP).fit(X, y).predict([["I", "you"]]) == [[0, 1]]


def test_follows_scikit_learn(words_model):
    X, _ = names(20, 3)
    assert pickle.loads(pickle.dumps(words_model)).predict(X) == words_model.predict(X)
    assert reloaded(words_model).get_params() == words_model.get_params()
    with pytest.raises(NotFittedError):
        clone(words_model).predict(X)
    with pytest.raises(lw.InputError, match="takes no encoder"):
        reloaded(words_model, encoder=Masked())
    grid = {"learning_rate": [1e-9, 0.02]}
    search = GridSearchCV(NeuralTagger("mlp", **QUICK), grid, cv=2, refit=False)
    assert search.fit(*cycles(40, 0)).best_params_ == {"learning_rate": 0.02}


def test_every_container_of_the_same_numbers_gives_the_same_model():
    X, y = cycles(8, 0)
    forms = [X, (x.tolist() for x in X), map(torch.tensor, X), map(sparse.csr_array, X)]
    models = [NeuralTagger("mlp", **QUICK).fit(form, y) for form in forms]
    for model in models[1:]:
        assert np.array_equal(probabilities(model, X), probabilities(models[0], X))


def test_a_checkpoint_resumes_only_its_own_fit(tmp_path):
    X, y = names(8, 0)
    model = NeuralTagger(checkpoint=tmp_path / "fit", **QUICK)
    first, second = clone(model).fit(X, y), clone(model).fit(X, y)
    assert second.history_ == first.history_  # the seconds too, so no pass was made again
    assert np.array_equal(probabilities(first, X), probabilities(second, X))
    assert reloaded(first).checkpoint is None
    for other, labels in ((model, y[::-1]), (clone(model).set_params(loss="margin"), y)):
        with pytest.raises(lw.InputError, match="same data and settings"):
            other.fit(X, labels)


class Breaks(torch.nn.Linear):
    calls = 0

    def forward(self, values, mask):  # With a mask, a batch is one call.
        self.calls += self.training
        return super().forward(values) * (torch.nan if self.training and self.calls > 4 else 1)


def test_a_loss_that_is_not_finite_warns_and_leaves_a_model():
    X, y = cycles(16, 0)
    with pytest.warns(ConvergenceWarning, match="not finite in pass 3.*weights of pass 2"):
        model = NeuralTagger(Breaks(4, 4), **LOOP).fit(X, y)
    assert not model.converged_
    assert np.isfinite(probabilities(model, X)).all()


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"encoder": "cnn"}, [np.ones((1, 4))], r"cnn encoder reads .* shape \(steps, 4\)"),
        ({"encoder": "mlp"}, [["word"]], "mlp encoder reads .* X has words"),
        ({"encoder": "folder"}, [np.ones((1, 4))], "pretrained encoder reads words"),
        ({"encoder": 3}, [["word"]], "encoder must be"),
        ({"fine_tune": True}, [["word"]], "fine_tune is for"),
        ({"loss": "hinge"}, [["word"]], "loss must be"),
        ({"dropout": 1}, [["word"]], "dropout must be below 1"),
        ({}, [[{"a": 1}]], "For ready-made features, use CRF"),
        ({}, "word", "list of sequences"),
        ({}, [["a", ("b", "c")]], r"token 1 has 2 column\(s\)"),
        ({}, [[[1.0, np.nan]]], "sequence 0, token 0: a value is NaN"),
        ({}, [[[1e300]]], "infinite in float32"),
        ({}, [np.ones((1, 2)), np.ones((1, 3))], "steps of sequence 1 have shape"),
        ({}, [["a", "b"]], "2 tokens, but 1 labels"),
    ],
)
def test_bad_input_is_explained(settings, X, message):
    with pytest.raises(ValueError, match=message):
        NeuralTagger(**settings).fit(X, [["O"]])


def test_the_probabilities_of_all_labellings_sum_to_one_and_an_unknown_label_has_none():
    X, y = cycles(8, 0)
    model, every = NeuralTagger("mlp", **QUICK).fit(X, y), [*itertools.product(range(3), repeat=2)]
    found = np.exp(model.log_probability([X[0][:2]] * 10, [*every, (0, "new")]))
    assert (found.sum(), found[-1]) == (pytest.approx(1), 0)
    assert found[:3].sum() == pytest.approx(model.predict_marginals([X[0][:2]])[0][0][0])


def test_an_encoder_without_a_mask_never_reads_padding():
    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gru = torch.nn.GRU(2, 3, batch_first=True, bidirectional=True)

        def forward(self, x):
            return self.gru(x)[0]

    X = [np.random.default_rng(n).normal(size=(n, 2)) for n in (4, 1, 6, 4, 2)]
    y = [["in"] * (len(x) - 1) + ["end"] for x in X]
    tagger = lw.nn.NeuralTagger(Recurrent(), max_passes=1).fit(X, y)
    alone = [tagger.log_probability([x], [tags])[0] for x, tags in zip(X, y, strict=True)]
    assert tagger.log_probability(X, y) == pytest.approx(alone, abs=1e-5)
