import io
from itertools import product

import numpy as np
import pytest
import torch
from rapidfuzz.distance import Hamming, Levenshtein

import latticework as lw
from latticework.nn import Seq2Seq
from latticework.nn.seq2seq.costs import Cost
from latticework.nn.seq2seq.fitting import SequencePairs, training_task

TINY = {"hidden_size": 24, "embedding_size": 8, "dropout": 0.0, "batch_size": 16}


def reversals(n, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abc"), rng.integers(1, 5))) for _ in range(n)]
    return words, [word[::-1] for word in words]


@pytest.fixture(scope="module")
def rough():
    """Trained so little that many outputs compete."""
    return Seq2Seq(**TINY, max_passes=3, max_length=3, learning_rate=0.02).fit(*reversals(64))


def strings(longest, alphabet="abc"):
    return ["".join(s) for n in range(longest + 1) for s in product(alphabet, repeat=n)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cell": "gru", "attention": False},
        {"cell": "rnn", "same_length": True},
        {"training": "searnn", "cell": "gru"},
    ],
    ids=str,
)
def test_learns_to_reverse(settings):
    model = Seq2Seq(**TINY, **settings, max_passes=20, learning_rate=0.02).fit(*reversals(200))
    assert model.score(*reversals(60, seed=1)) > 0.85


def test_a_beam_of_one_is_greedy(rough):
    X = strings(2)
    found = lw.load(saved(rough)).set_params(beam_size=1).predict(X)
    network = rough._fitted
    for x, output in zip(X, found, strict=True):
        pairs = SequencePairs.of([x], [""], network.spec)
        memory = network.encode(*pairs.inputs.padded(np.arange(1), 0, "cpu"))
        state, symbol, written = network.start(memory), torch.tensor([[network.end]]), ""
        while len(written) < 3:
            scores, state = network.step(memory, state, symbol)
            if (symbol := scores.argmax(-1)) == network.end:
                break
            written += network.spec["outputs"][symbol]
        assert output == written


@pytest.mark.parametrize("penalty", [0.0, 0.7, 2.0])
def test_a_wide_beam_is_exhaustive_search(rough, penalty):
    model = lw.load(saved(rough)).set_params(beam_size=200, length_penalty=penalty)
    outputs = strings(3)
    for x in ("", "ab", "ccab"):
        logs = model.log_probability([x] * len(outputs), outputs)
        scores = logs / (np.array(list(map(len, outputs))) + 1) ** penalty
        for k in (1, 7, 100):
            (found,) = model.predict_kbest([x], k)
            assert [h.output for h in found] == [outputs[i] for i in np.argsort(-scores)[:k]]
            assert [h.score for h in found] == pytest.approx(np.sort(scores)[::-1][:k], abs=1e-4)


def test_outputs_do_not_depend_on_the_batch(rough):
    X = ["", "a", "abcabcabc", "cb"]
    together = rough.predict_kbest(X, 3)
    for x, found in zip(X, together, strict=True):
        (alone,) = rough.predict_kbest([x], 3)
        assert [h.output for h in alone] == [h.output for h in found]
        assert [h.score for h in alone] == pytest.approx([h.score for h in found], abs=1e-5)


def test_an_output_that_the_limit_cuts_is_flagged():
    model = Seq2Seq(**TINY, max_passes=10, learning_rate=0.05).fit(["a"] * 32, ["xyxyz"] * 32)
    assert model.predict_kbest(["a"], 1)[0][0][::3] == ("xyxyz", True)
    assert model.set_params(max_length=2, beam_size=1).predict_kbest(["a"], 1)[0][0][::3] == (
        "xy",
        False,
    )


@pytest.mark.parametrize("same_length", [False, True])
def test_searnn_on_the_reference_is_teacher_forcing(same_length):
    X, y = reversals(12)
    model = Seq2Seq(**TINY, same_length=same_length, label_smoothing=0.0, max_passes=1).fit(X, y)
    reference = {"roll_in": "reference", "roll_out": "reference", "max_actions": None}
    network, results = model._fitted, []
    for changes in ({}, {"training": "searnn", "loss": "ll", "cost": "hamming", **reference}):
        task = training_task(
            model.get_params() | changes, network, SequencePairs.of(X, y, network.spec), None
        )
        loss = task.loss(np.arange(12), 0.5)
        results.append([loss, *torch.autograd.grad(loss, list(network.parameters()))])
    torch.testing.assert_close(*results)


def padded(rows, steps):
    return np.array([["abc".index(c) for c in row] + [3] * (steps - len(row)) for row in rows])


def text(row):
    return "".join("abc"[i] for i in row if i < 3)


SPEC = {"outputs": list("abc"), "same_length": False, "writes_text": True}


@pytest.mark.parametrize(
    ("measure", "naive"),
    [("edit", Levenshtein.distance), ("hamming", Hamming.distance), (Levenshtein.distance,) * 2],
)
def test_batched_costs_equal_naive_ones(measure, naive):
    gold, outputs = ["", "a", "abca", "ccb"], strings(4)
    costs = Cost(measure, SPEC)(np.stack([padded(outputs, 4)] * 4), padded(gold, 5))
    assert costs.tolist() == [[naive(truth, output) for output in outputs] for truth in gold]


@pytest.mark.parametrize("gold", ["", "a", "abc", "abab", "ccab"])
def test_the_edit_distance_reference_is_optimal(gold):
    prefixes = strings(3)
    (completed,) = Cost("edit", SPEC).completed(padded(prefixes, 3)[None], padded([gold], 5))
    for prefix, row in zip(prefixes, completed, strict=True):
        best = min(Levenshtein.distance(prefix + rest, gold) for rest in strings(4))
        assert text(row).startswith(prefix)
        assert Levenshtein.distance(text(row), gold) == best


@pytest.mark.parametrize(
    ("roll_in", "roll_out", "loss", "sampling"),
    [
        ("mixed", "learned", "cost-augmented", "top"),
        ("reference", "mixed", "ll", "uniform"),
        ("learned", "reference", "kl", "policy"),
    ],
)
def test_each_searnn_setting_lowers_a_users_cost(roll_in, roll_out, loss, sampling):
    def cost(gold, predicted):
        return float(Levenshtein.distance(gold, predicted) ** 2)

    X, y = reversals(64)
    policies = {"roll_in": roll_in, "roll_out": roll_out, "action_sampling": sampling}
    model = Seq2Seq(**TINY, **policies, training="searnn", loss=loss, cost=cost, max_passes=8)
    model.set_params(learning_rate=0.03, max_actions=3, state_fraction=0.7).fit(X, y, dev=(X, y))
    assert sum(map(cost, y, model.predict(X))) < 0.6 * sum(cost(truth, "") for truth in y)


def test_unseen_symbols_and_odd_lengths(rough):
    model = lw.load(saved(rough)).set_params(max_length=None)
    for found in model.predict_kbest(["", "\N{SNOWMAN}z", "abc" * 200], 2):
        assert all(np.isfinite(h.score) and set(h.output) <= set("abc") for h in found)
    assert model.log_probability(["a"], ["z"]) == [-np.inf]
    with pytest.raises(ValueError, match=r"X\[1\] has 2,001 steps.*LATTICEWORK_MAX_SEQ2SEQ_STEPS"):
        model.predict(["a", "a" * 2001])


def test_inputs_are_decomposed_and_outputs_are_not():
    model = Seq2Seq(**TINY, max_passes=1).fit(["é", "한"], ["é", "한"])
    assert set(model._fitted.spec["inputs"]) == set("e\u0301\u1112\u1161\u11ab")
    assert set(model._fitted.spec["outputs"]) == {"é", "한"}
    assert model.attention_weights(["한"], ["한"])[0].shape == (2, 4)


def test_rows_of_numbers_to_lists_of_symbols():
    rng = np.random.default_rng(0)
    y = [rng.integers(3, size=rng.integers(1, 5)).tolist() for _ in range(96)]
    X = [np.eye(3)[labels] for labels in y]
    model = Seq2Seq(**TINY, same_length=True, max_passes=10, learning_rate=0.03).fit(
        iter(X), iter(y)
    )
    assert lw.load(saved(model)).predict(X) == y


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()
