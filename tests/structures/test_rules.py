"""Rules and pins, against a filter over every output of short inputs."""

import io
import pickle
from collections import Counter
from copy import copy
from functools import cache
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

import latticework as lw
from latticework.structures.rules import Rules
from tests.structures.spans.test_segments import TAGS, spans_of, tags_of

WORDS = [list("abcdefg"), list("gdb"), list("abgg")]
NESTED = [[(0, 3, "A"), (1, 2, "B"), (3, 4, "A"), (5, 6, "B")], [(0, 2, "A"), (1, 2, "A")], []]
RUNS = [list("AABCCAB"), list("BBC"), list("CAAB")]
EDGES = "U0:%x[0,0]\nB\nB1:%x[0,0]\n"
KINDS = {
    "chain": ({}, tags_of("IOB2")),
    "chain-IOBES": ({}, tags_of("IOBES")),
    "runs": ({}, RUNS),
    "order-2": ({"structure": "chain:order=2"}, tags_of("IOB2")),
    "edges": ({"template": EDGES}, tags_of("IOB2")),
    "shared": ({"structure": "chain:share=true"}, tags_of("IOB2")),
    "nested": ({"structure": "nested"}, NESTED),
    **{
        f"segments-{scheme}": ({"structure": "segments"}, tags_of(scheme))
        for scheme in TAGS
        if scheme.startswith("IO")
    },
}


@cache
def fitted(kind):
    settings, y = KINDS[kind]
    return lw.CRF(**settings, tol=0.1).fit(WORDS, y)


def with_random_weights(kind, rng):
    model = copy(fitted(kind))
    model._model = model._model.with_weights(rng.normal(size=len(model._model.all_weights)))
    return model


def typed_spans(kind, model, y):
    if kind == "nested":
        return [(name, start, stop) for start, stop, name in y]
    if kind == "runs":
        return [(name, None, None) for name, _ in groupby(y)]
    return spans_of(y, model)


def all_outputs(model, x):
    """Each possible output with its log-probability under no rule."""
    outputs = list(model._fitted.structure.all_outputs(x))
    logs = model.log_probability([x] * len(outputs), outputs)
    return [(y, log) for y, log in zip(outputs, logs, strict=True) if log > -np.inf]


def neighbours(kind, model, y, length):
    """The pairs of types that follow each other within one span, or at the top level."""
    if kind == "runs":
        return set(pairwise([None, *y, None]))

    def within(spans, at, stop, edge):
        names, pairs = [edge], set()
        while at < stop:
            if spans and spans[0][1] == at:
                name, _, end = spans[0]
                inner = [span for span in spans[1:] if span[1] < end]
                pairs |= within(inner, at, end, "edge") if inner else set()
                spans, at = spans[1 + len(inner) :], end
            else:
                name, at = "O", at + 1
            names.append(name)
        return pairs | set(pairwise([*names, edge]))

    return within(typed_spans(kind, model, y), 0, length, None)


def random_rules(kind, model, length, rng):
    names = ["A", "B", "C" if kind == "runs" else "O", None]
    pairs = [pair for pair in product(names, names) if pair != (None, None)]
    forbidden = [pairs[k] for k in rng.choice(len(pairs), rng.integers(4))]
    once = [name for name in names[: 2 + (kind == "runs")] if rng.random() < 0.8]
    if kind == "nested" or rng.random() < 0.5:
        return once, forbidden, None
    labels = model.classes_
    choices = [None, None, *({*rng.choice(labels, n).tolist()} for n in (3, 6)), labels[0]]
    return once, forbidden, [choices[k] for k in rng.integers(5, size=length)]


def keeps(y, pins):
    pairs = zip(y, pins, strict=True) if pins else ()
    return all(pin is None or label in ({pin} if type(pin) is str else pin) for label, pin in pairs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("error:the pinned labels")
def test_every_prediction_equals_exhaustive_search(kind):
    rng, n_changed = np.random.default_rng(0), 0
    for _ in range(4):
        free = with_random_weights(kind, rng)
        x = rng.choice(list("abcdefg"), 3 + (kind not in ("nested", "chain-IOBES"))).tolist()
        every = all_outputs(free, x)
        for _ in range(6):
            once, forbidden, pins = random_rules(kind, free, len(x), rng)
            model = copy(free).set_params(at_most_once=once, forbidden_transitions=forbidden)
            possible = [
                (y, log)
                for y, log in every
                if keeps(y, pins) and not neighbours(kind, free, y, len(x)) & set(forbidden)
            ]
            counts = (Counter(span[0] for span in typed_spans(kind, free, y)) for y, _ in possible)
            valid = [
                pair
                for pair, count in zip(possible, counts, strict=True)
                if all(count[name] < 2 for name in once)
            ]
            if valid:
                check_predictions(kind, model, x, pins, possible, valid)
                n_changed += max(log for _, log in valid) < max(log for _, log in possible)
                continue
            for method in model.predict, model.predict_kbest:
                with pytest.raises((ValueError, UserWarning), match=r"sequence 1 (keeps|break)"):
                    method([[], x], pinned=pins and [[], pins])
    assert n_changed


def check_predictions(kind, model, x, pins, possible, valid):
    """Probabilities are over `possible`, and outputs come from `valid`."""
    X, pinned = [[], x], pins and [[], pins]
    total, logs = logsumexp([log for _, log in possible]), {repr(y): log for y, log in valid}
    best = model.predict(X, pinned)[1]
    assert logs[repr(best)] == pytest.approx(max(logs.values()))
    ranked = model.predict_kbest(X, 30, pinned)[1]
    wanted = np.sort(list(logs.values()))[::-1][:30] - total
    assert [each.log_probability for each in ranked] == pytest.approx(wanted, abs=1e-7)
    assert [logs[repr(each.labels)] - total for each in ranked] == pytest.approx(wanted, abs=1e-7)
    assert len({repr(each.labels) for each in ranked}) == len(ranked)
    if kind != "nested":
        for label, found in model.predict_marginals(X, pinned)[1][1].items():
            mass = sum(np.exp(log - total) for y, log in possible if y[1] == label)
            assert found == pytest.approx(mass, abs=1e-7)
    if kind != "runs":
        spans = model.predict_spans(X, pinned)[1]
        assert [span[:3] for span in spans] == typed_spans(kind, model, best)
        for span in spans[:1]:
            having = [
                log for y, log in possible for own in typed_spans(kind, model, y) if own == span[:3]
            ]
            assert span.probability == pytest.approx(min(np.exp(having - total).sum(), 1), abs=1e-7)


@pytest.mark.parametrize("kind", ["chain", "order-2", "segments-IOB2"])
def test_any_span_has_the_probability_of_the_outputs_that_hold_it(kind):
    model, x = with_random_weights(kind, np.random.default_rng(2)), list("abc")
    spans = [(0, 1, "A"), (0, 3, "B"), (1, 2, "C"), (1, 3, "A"), (2, 3, "B")]
    every = [(spans_of(y, model), np.exp(log)) for y, log in all_outputs(model, x)]
    wanted = [sum(p for own, p in every if (name, a, b) in own) for a, b, name in spans]
    found = model._ask([x], None, "span_probabilities", [spans])
    assert found == [pytest.approx(wanted)]


def test_a_pair_of_tags_is_forbidden_even_within_a_span():
    model = copy(fitted("chain")).set_params(forbidden_transitions=[("I-A", "I-A")])
    assert fitted("chain").predict(WORDS[:1])[0][:3] == ["B-A", "I-A", "I-A"]
    assert ("I-A", "I-A") not in pairwise(model.predict(WORDS[:1])[0])
    assert model.log_probability(WORDS[:1], tags_of("IOB2")[:1]) == [-np.inf]


@pytest.mark.parametrize("kind", ["chain", "segments-IOB2", "nested"])
def test_a_long_batch_equals_its_sequences_one_by_one(kind, monkeypatch):
    rng = np.random.default_rng(1)
    model = with_random_weights(kind, rng).set_params(at_most_once=["A", "B"])
    X = [rng.choice(list("abcdefg"), n).tolist() for n in rng.integers(12, size=40)]
    pinned = None if kind == "nested" else [[None, {"O", "I-A"}, *[None] * 10][: len(x)] for x in X]
    alone = [model.predict([x], pinned and [pinned[i]])[0] for i, x in enumerate(X)]
    monkeypatch.setattr("latticework.models.fitted.model._BATCH_SCORES", 500)
    assert model.predict(X, pinned) == alone


def test_hidden_states_keep_the_rules():
    y = tags_of("IOB2")
    model = lw.LatentSVM(n_states=2, l2=0.01).fit(WORDS, y)
    assert model.predict(WORDS) == y
    (tags,) = model.set_params(at_most_once="A").predict(WORDS[:1])
    assert tags.count("B-A") == 1
    assert model.predict_hidden(WORDS[:1]) == model.predict_hidden(WORDS[:1], [tags])


def test_rules_are_saved_and_can_be_set_on_a_predictor():
    rules = {"at_most_once": {"A", "B"}, "forbidden_transitions": {("A", "O"), (None, "B")}}
    model = copy(fitted("chain")).set_params(**rules)
    model.save(file := io.BytesIO())
    wanted, predictor = model.predict(WORDS), lw.load_predictor(file.getvalue())
    assert wanted != fitted("chain").predict(WORDS)
    for each in predictor, lw.load(file.getvalue()), pickle.loads(pickle.dumps(predictor)):
        assert each.predict(WORDS) == wanted
    predictor.at_most_once = predictor.forbidden_transitions = None
    assert predictor.predict(WORDS) == fitted("chain").predict(WORDS)


def test_a_table_past_the_limit_is_refused(monkeypatch):
    model = copy(fitted("runs")).set_params(at_most_once=list("ABC"))
    monkeypatch.setenv("LATTICEWORK_MAX_ONCE_SCORES", "1000")
    assert len(list(groupby(model.predict([WORDS[0] * 2])[0]))) <= 3
    with pytest.raises(ValueError, match=r"sequence 1 would repeat .*LATTICEWORK_MAX_ONCE_SCORES"):
        model.predict([WORDS[0], WORDS[0] * 20])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"at_most_once": ["B-A"]}, "'B-A', which is no span type of the model. It has A, B"),
        ({"at_most_once": ["a"], "structure": "segments"}, "no span type"),
        ({"at_most_once": True}, "must be a list of span types"),
        ({"at_most_once": iter("A")}, "must be a list of span types"),
        ({"at_most_once": ["A"], "structure": "multiclass"}, "at_most_once has no effect"),
        ({"forbidden_transitions": ("A", "B")}, "list of pairs .* but it has 'A'"),
        ({"forbidden_transitions": [(None, None)]}, "list of pairs"),
        ({"forbidden_transitions": [("A", "C")]}, "'C', which is no label or span type"),
        ({"forbidden_transitions": [("O", "B-A")], "structure": "segments"}, "no span type"),
    ],
)
def test_a_wrong_rule_is_refused_before_the_fit(settings, message):
    with pytest.raises(ValueError, match=message):
        (model := lw.CRF(**settings)).fit(WORDS, tags_of("IOB2"))
    assert not hasattr(model, "objective_")


@pytest.mark.parametrize(
    ("kind", "pin", "message"),
    [
        ("chain", set(), "sequence 0, token 0: the set of labels is empty"),
        ("chain", ["O", "B-C"], "sequence 0, token 0: the model has no label 'B-C'"),
        ("nested", "A", "chains and segments only"),
    ],
)
def test_a_wrong_pin_is_refused(kind, pin, message):
    with pytest.raises(ValueError, match=message):
        fitted(kind).predict([["a"]], pinned=[[pin]])


def test_an_export_holds_the_forbidden_pairs_or_is_refused(tmp_path):
    model, path = copy(fitted("runs")), tmp_path / "model.crfsuite"
    model.set_params(forbidden_transitions=[("A", "A")]).save(path)
    tags = lw.load(path).predict(model.attributes(WORDS))
    assert tags == model.predict(WORDS) != fitted("runs").predict(WORDS)
    for rules in {"forbidden_transitions": [(None, "A")]}, {"at_most_once": ["A"]}:
        with pytest.raises(ValueError, match="cannot hold at_most_once"):
            copy(fitted("runs")).set_params(**rules).save(path)


@pytest.mark.parametrize("seed", range(10))
def test_a_search_tagger_finds_a_labelling_whenever_the_forbidden_pairs_leave_one(seed):
    rng, pairs = np.random.default_rng(seed), list(product([*"ABC", None], repeat=2))[:-1]
    forbidden = {pair for pair in pairs if rng.random() < 0.5}
    model = lw.SearchTagger(max_passes=1, forbidden_transitions=forbidden).fit(WORDS, RUNS)
    for length in range(1, 6):
        every = map(list, product("ABC", repeat=length))
        if valid := [y for y in every if not neighbours("runs", model, y, length) & forbidden]:
            assert model.predict([[], WORDS[0][:length]])[1] in valid
        else:
            with pytest.raises(ValueError, match="no labelling of sequence 1"):
                model.predict([[], WORDS[0][:length]])


@pytest.mark.parametrize("seed", range(3))
def test_many_tracked_types_give_the_best_path_too(seed):
    """From 16 subsets on, the kernel works on vectors."""
    rng, labels = np.random.default_rng(seed), list("ABCDE")
    scores, transitions = rng.normal(size=(7, 5)), rng.normal(size=(5, 5)) - 3 * np.eye(5)
    paths = np.array(list(product(range(5), repeat=7)))
    paths = paths[(np.diff(paths) != 0).sum(axis=1) == (np.diff(np.sort(paths)) != 0).sum(axis=1)]
    totals = scores[range(7), paths].sum(axis=1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    decoder = lw.structures.Chain().with_classes(labels).decoder(transitions)
    rule = decoder._compiled(Rules(False, False, tuple(labels)))[1]
    for n_tracked in range(6):
        path = rule.finder.best(scores, 0, list(range(n_tracked)))
        assert rule.states_of(path).tolist() == paths[totals.argmax()].tolist()
