"""Triples, pairs with features and shared weights, against enumeration from the weights' names."""

import pickle
import subprocess
import sys
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

import latticework as lw
from latticework.data.modelfile.container import read_model
from latticework.models.fitted.model import StructuredModel
from latticework.structures import Chain
from latticework.structures.chain.batch import Chains
from latticework.structures.decoder import Rules, Scored
from latticework.structures.parts import Inputs

SPAN_TAGS = ["B-X", "I-X", "B-Y", "O"]
JOINED = [f"{pos}+{feats}" for pos in "NV" for feats in ("a", "b", "a|b")]
UNIGRAMS, BIGRAMS = "U:%x[0,0]\n", "B1:%x[0,0]\nB2:%x[-1,0]/%x[1,0]\n"
VARIANTS = {
    "order 2": (Chain(order=2), UNIGRAMS + "B", SPAN_TAGS),
    "macros": ("chain", UNIGRAMS + BIGRAMS + "B", SPAN_TAGS),
    "macros alone": ("chain", BIGRAMS, SPAN_TAGS),
    "one backoff": ("chain:share=true", UNIGRAMS + "B", SPAN_TAGS),
    "components": (Chain(share=True), UNIGRAMS + "B", JOINED),
    "everything": ("chain:order=2:share=true", UNIGRAMS + BIGRAMS + "B", JOINED),
}
each_variant = pytest.mark.parametrize("name", VARIANTS)


def corpus(tags, n=50, longest=3):
    rng, X, y = np.random.default_rng(0), [], []
    for length in rng.integers(1, longest + 1, n):
        ids = np.minimum(*rng.integers(len(tags), size=(2, length)))
        X.append([f"w{(i + rng.integers(2)) % 5}" for i in ids])
        y.append([tags[i] for i in ids])
        for t in range(length):
            if y[-1][t] == "I-X" and (t == 0 or not y[-1][t - 1].endswith("X")):
                y[-1][t] = "O"
    return X, y


def fitted(name, learner=lw.CRF, **settings):
    structure, template, tags = VARIANTS[name]
    X, y = corpus(tags)
    return learner(structure=structure, template=template, **settings).fit(X, y), X, y


def scores_of(model, x):
    """Of every labelling."""
    state, transitions = model.state_features_, model.transition_features_
    words = ["_B-1", *x, "_B+1"]

    def score(y):
        total = sum(transitions.get(y[t : t + n], 0) for n in (2, 3) for t in range(len(y) - n + 1))
        for word, tag in zip(x, y, strict=True):
            pos, _, feats = tag.partition("+")
            names = [tag, f"{pos}+*", *{f"*+{feat}" for feat in (feats, *feats.split("|"))}]
            total += sum(state.get((f"U:{word}", name), 0) for name in names)
        for t, pair in enumerate(pairwise(y), 2):
            names = f"B1:{words[t]}", f"B2:{words[t - 1]}/{words[t + 1]}"
            total += sum(state.get((name, pair), 0) for name in names)
        return total

    return {y: score(y) for y in product(model.classes_, repeat=len(x))}


def squared_norm(model):
    return np.square([*model.state_features_.values(), *model.shared_weights_]).sum()


def spans_of(y):
    starts = [t for t, tag in enumerate(y) if tag[0] == "B"]
    stops = [next(u for u in range(t + 1, 9) if y[u : u + 1] != ("I" + y[t][1:],)) for t in starts]
    return {(y[start][2:], start, stop) for start, stop in zip(starts, stops, strict=True)}


@pytest.mark.parametrize("structure", ["chain:2", "chain:share=true", "chain:2:true"])
@pytest.mark.parametrize("tags", [SPAN_TAGS, JOINED], ids=["plain", "joined"])
def test_the_invariants_hold(structure, tags):
    examples = [(["w"] * 2, [a, b]) for a, b in pairwise(tags)]
    examples += [(["w"] * 4, [tags[0], tags[1], tags[1], tags[0]])] + [examples[0]] * 4
    lw.structures.check(structure, examples)


@each_variant
def test_the_log_loss_agrees_with_enumeration(name):
    crf, X, y = fitted(name, tag_constraints=False)
    each = [(scores_of(crf, x), tuple(own)) for x, own in zip(X, y, strict=True)]
    losses = np.array([logsumexp([*scores.values()]) - scores[own] for scores, own in each])
    assert crf.converged_
    assert crf.objective_ == pytest.approx(losses.sum() + 0.3 * squared_norm(crf))
    assert crf.log_probability(X, y) == pytest.approx(-losses)


@each_variant
def test_the_hinge_agrees_with_enumeration(name):
    svm, X, y = fitted(name, lw.StructuredSVM, l2=1.0)
    total = squared_norm(svm)
    for x, own in zip(X, y, strict=True):
        scores = scores_of(svm, x)
        total += max(s + np.not_equal(own, o).sum() for o, s in scores.items()) - scores[(*own,)]
    assert svm.converged_
    assert svm.objective_ == pytest.approx(total)


@each_variant
@pytest.mark.parametrize("is_pinned", [False, True])
def test_predictions_agree_with_enumeration(name, is_pinned):
    crf, x = fitted(name)[0], ["w0", "w1", "new", "w2"]
    pin, scores = crf.classes_[2], scores_of(crf, x)
    if crf.classes_[0] in SPAN_TAGS:
        assert crf.tag_scheme_ == "IOB2"
        is_broken = lambda y: any(b == "I-X" and a[-1] != "X" for a, b in pairwise(("O", *y)))  # noqa: E731
        scores = {y: score for y, score in scores.items() if not is_broken(y)}
    scores = {y: score for y, score in scores.items() if y[2] == pin or not is_pinned}
    logs = dict(zip(scores, [*scores.values()] - logsumexp([*scores.values()]), strict=True))
    asked = [["w3"], [], x], [[None], [], [None, None, pin, None]] if is_pinned else None

    assert logs[tuple(crf.predict(*asked)[2])] == pytest.approx(max(logs.values()))
    for t, row in enumerate(crf.predict_marginals(*asked)[2]):
        assert row == pytest.approx(
            {c: sum(np.exp(logs[y]) for y in logs if y[t] == c) for c in row}
        )
    for k in 1, 7, 2000:
        best = crf.predict_kbest(asked[0], k, asked[1])[2]
        assert len({tuple(y) for y, _ in best}) == len(best)
        assert [log for _, log in best] == pytest.approx(sorted(logs.values())[::-1][:k])
        assert [log for _, log in best] == pytest.approx([logs[tuple(y)] for y, _ in best])
    if crf.tag_scheme_:
        spans = crf.predict_spans(*asked)[2]
        assert spans
        wanted = [sum(np.exp(logs[y]) for y in logs if span[:3] in spans_of(y)) for span in spans]
        assert [span.probability for span in spans] == pytest.approx(wanted)


@pytest.mark.parametrize("name", ["order 2", "components", "everything"])
def test_unlabelled_tokens_are_summed_over(name):
    structure, template, tags = VARIANTS[name]
    X, y = corpus(tags)
    y = [[None, *own[1:]] if i % 3 == 0 else own for i, own in enumerate(y)]
    crf = lw.CRF(structure=structure, template=template, tag_constraints=False).fit(X, y)
    total = 0.3 * squared_norm(crf)
    for x, own in zip(X, y, strict=True):
        scores = scores_of(crf, x)
        agreeing = [s for o, s in scores.items() if [own[0] and o[0], *o[1:]] == own]
        total += logsumexp([*scores.values()]) - logsumexp(agreeing)
    assert crf.objective_ == pytest.approx(total)


def test_columns_for_whole_tags_leave_the_model_as_it_is():
    X, y = corpus(JOINED, 500)
    settings = {"structure": "chain:share=true", "template": UNIGRAMS + "B", "tol": 1e-9}
    narrow, wide = (lw.CRF(class_weight=w, **settings).fit(X, y) for w in (None, {}))
    assert {"N+a", "*+a|b"} < {label for _, label in narrow.state_features_}
    assert narrow._fitted.structure.n_labels < wide._fitted.structure.n_labels
    assert wide.state_features_ == pytest.approx(narrow.state_features_, abs=1e-3)


def test_b_macros_are_read_at_the_second_token_and_all_pairs_gives_each_pair_a_weight():
    X, y = [["a", "b"], ["c"]], [["P", "Q"], ["P"]]
    seen, every = (lw.CRF(template="B:%x[0,0]", all_pairs=flag).fit(X, y) for flag in (False, True))
    assert set(seen.state_features_) == {("B:b", ("P", "Q"))}
    assert set(every.state_features_) == {("B:b", pair) for pair in product("PQ", repeat=2)}
    assert not seen.transition_features_


@pytest.mark.parametrize("structure", ["chain:order=2", "chain:share=true"])
def test_sequences_of_one_token_and_a_single_label_are_no_trouble(structure):
    for X, y in ([["a"], ["b"]], [["P"], ["Q"]]), ([["a", "b", "c"]], [[7, 7, 7]]):
        crf = lw.CRF(structure=structure, template=UNIGRAMS + BIGRAMS + "B").fit(X, y)
        assert crf.predict([*X, []]) == [*y, []]
        assert crf.predict([]) == crf.predict_marginals([]) == []


@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredPerceptron, lw.LatentSVM])
def test_order_2_learns_what_pairs_cannot_tell(learner):
    X, y = [["s", *"x" * n] for n in range(3, 9)], [list(("aab" * 3)[: n + 1]) for n in range(3, 9)]
    model = learner(structure="chain:order=2", template=UNIGRAMS + "B").fit(X * 5, y * 5)
    assert model.predict([["s", *"x" * 11]]) == [list("aab" * 4)]
    if learner is lw.LatentSVM:
        assert np.shape(model.predict_hidden(X[:1])) == (1, 4)


def large_corpus(tags):
    rng = np.random.default_rng(0)
    ids = [*np.arange(len(tags)).reshape(-1, 2), *rng.zipf(1.5, (150, 4)) % len(tags)]
    return [[f"w{i % 50}" for i in own] for own in ids], [[tags[i] for i in own] for own in ids]


MANY_JOINED = [f"P{i % 20}+a={i // 20 % 3}|b={i // 60}" for i in range(120)]
MANY_PLAIN = [f"T{i}" for i in range(200)]


@pytest.mark.parametrize("tags", [MANY_JOINED, MANY_PLAIN], ids=["joined", "plain"])
def test_a_large_set_shares_weights_and_infers_as_the_dense_chain_does(tags):
    crf = lw.CRF(template=UNIGRAMS + "B").fit(*large_corpus(tags))
    structure, rng = crf._fitted.structure, np.random.default_rng(0)
    assert crf.converged_
    assert len(crf.shared_weights_) < 1000
    for scale in 1.0, 4.0, 300.0:  # The last is beyond the scaled recursion.
        decoder = structure.decoder(rng.normal(0, scale, structure.shared_shape))
        inputs = Inputs((), np.array([0, 9, 9, 10, 30]))
        scored = Scored(rng.normal(0, scale, (30, structure.n_labels)), inputs)
        (own,) = decoder.batches([scored], inputs.offsets, None, Rules(False, False))
        dense = Chains.of(own.scores[:, : len(tags)], own.offsets, decoder.transitions[: len(tags)])
        pairs = zip(
            (*own.argmax(), *own.marginals()), (*dense.argmax(), *dense.marginals()), strict=True
        )
        for found, wanted in pairs:
            assert found == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize(
    ("tags", "settings"),
    [
        (MANY_JOINED[:64], {}),
        (MANY_PLAIN[:150], {}),
        (MANY_JOINED, {"all_pairs": True}),
        (MANY_JOINED, {"structure": "chain:share=false"}),
    ],
)
def test_other_chains_stay_plain(tags, settings):
    crf = lw.CRF(template=UNIGRAMS + "B", tol=0.5, **settings).fit(*large_corpus(tags))
    assert len(crf.shared_weights_) == len(tags) ** 2


@pytest.mark.parametrize(("prefix", "looks_far"), [("", False), ("B-", True)])
def test_joined_tags_get_features_of_the_form_unless_they_tag_spans(prefix, looks_far):
    X, y = large_corpus([prefix + tag for tag in MANY_JOINED])
    crf = lw.CRF(tol=0.01).fit(iter(X), y)
    assert any("shape[2]" in name for name, _ in crf.state_features_) == looks_far
    assert pickle.loads(pickle.dumps(crf)).predict(X) == crf.predict(X)


def test_the_stand_in_stays_plain():
    from latticework.compat import sklearn_crfsuite

    X, y = large_corpus(MANY_JOINED)
    crf = sklearn_crfsuite.CRF(max_iterations=2).fit([[[word] for word in x] for x in X], y)
    assert {label for _, label in crf.state_features_} == set(MANY_JOINED)


@each_variant
def test_a_model_is_saved_pickled_and_resumed(name, tmp_path):
    crf, X, y = fitted(name, checkpoint=tmp_path / "checkpoint.lw")
    crf.save(path := tmp_path / "model.lw")
    for other in lw.load(path), lw.load_predictor(path), pickle.loads(pickle.dumps(crf)):
        assert other.log_probability(X, y) == pytest.approx(crf.log_probability(X, y))
    resumed = fitted(name, checkpoint=tmp_path / "checkpoint.lw")[0]
    for other in resumed, lw.load(path).set_params(warm_start=True, checkpoint=None).fit(X, y):
        assert other.objective_ <= crf.objective_ * (1 + 1e-9)
        assert other.n_passes_ < crf.n_passes_


def test_a_predictor_imports_no_heavy_library(tmp_path):
    crf = fitted("everything")[0]
    crf.save(tmp_path / "model.lw")
    lw.load_predictor(tmp_path / "model.lw").predict([["w1", "w2"]])
    code = (
        "import sys, latticework as lw; lw.load_predictor('model.lw').predict([['w1', 'w2']]); "
        "assert not {'sklearn', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", ["components", "groups", "pairs", "triples"])
@pytest.mark.parametrize("value", [-2, 10**6])
def test_a_damaged_listing_is_refused(name, value, tmp_path):
    fitted("everything")[0].save(tmp_path / "model.lw")
    stored = read_model(tmp_path / "model.lw")
    damaged = stored.arrays[f"listed_{name}"].astype(np.int64)
    damaged.flat[-1] = value
    header = stored.header["model"] | {"structure": "chain"}
    with pytest.raises(ValueError, match="disagree"):
        StructuredModel.from_state(header, {**stored.arrays, f"listed_{name}": damaged})


@pytest.mark.parametrize("template", [None, UNIGRAMS + BIGRAMS + "B"])
def test_shards_reach_the_same_objective(template):
    from distributed import Client

    crf, (X, y) = lw.CRF(structure="chain:2:true", template=template, tol=1e-7), corpus(JOINED)
    wanted = crf.fit(X, y).objective_
    with Client(processes=False, dashboard_address=None) as client:
        crf.fit_shards(client, [(X[:2], y[:2]), (X[2:], y[2:])])
    assert crf.objective_ == pytest.approx(wanted)


@pytest.mark.filterwarnings("ignore:CRFsuite cannot limit")
@each_variant
def test_crfsuite_gets_only_what_it_can_hold(name, tmp_path):
    (crf, X, _), path = fitted(name, constrain_ends=False), tmp_path / "model.crfsuite"
    if name != "one backoff":
        with pytest.raises(ValueError, match="CRFsuite's format cannot hold"):
            crf.save(path)
        return
    crf.save(path)
    assert lw.load(path).predict(crf.attributes(X)) == crf.predict(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lw.CRF(structure="chain:order=3"), "order is 1 or 2"),
        (lw.CRF(structure="chain:share=often"), "share"),
        (lw.CRF(structure="chain:order=2", template=UNIGRAMS), "Add a line B"),
        (lw.CRF(template=UNIGRAMS + "B:%x[0,1]"), "line 2.* reads column 1"),
        (lw.SearchTagger(template=UNIGRAMS + BIGRAMS), "line 2.* only the structure chain"),
    ],
)
def test_what_cannot_work_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*corpus(SPAN_TAGS))


@pytest.mark.parametrize("name", ["order 2", "macros"])
def test_too_many_pairs_meet_the_limit(name, monkeypatch):
    monkeypatch.setenv("LATTICEWORK_MAX_LABELS", "6")
    with pytest.raises(ValueError, match="LATTICEWORK_MAX_LABELS"):
        fitted(name)
