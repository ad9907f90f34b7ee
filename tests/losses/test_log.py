from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latticework.losses.log import LogLoss
from latticework.models.learners.preparation import Recipe, local_setup, read_shard
from latticework.scoring.pairs import PairChoice
from latticework.structures import Chain
from latticework.structures.parts import Options
from tests.brute_force import crf_objective, random_corpus


def build(X, y, sample_weight=None, all_pairs=False, class_weight=None):
    options = Options(class_weight=class_weight, sums_unknown=True)
    recipe = Recipe(Chain(), options, PairChoice(all_pairs, 1))
    setup = local_setup(recipe, read_shard(recipe, X, y, sample_weight), LogLoss, 1)
    return setup.model, setup.new_loss()


def hide_some(y, rng):
    return [y[0], *([None if rng.random() < 0.4 else label for label in row] for row in y[1:])]


@settings(max_examples=30)
@given(st.integers(0, 999), st.booleans(), st.booleans(), st.sampled_from([1, 500]))
def test_the_loss_agrees_with_enumeration(seed, partial, all_pairs, scale):
    rng = np.random.default_rng(seed)
    X, y = random_corpus(seed, 6)
    y = hide_some(y, rng) if partial else y
    model, problem = build(X, y, all_pairs=all_pairs)
    model = replace(model, weights=rng.normal(size=problem.n_weights) * scale)
    readable = SimpleNamespace(
        state_features_=model.state_features(),
        transition_features_=model.transition_features(),
        classes_=model.classes,
        l1=0,
        l2=0,
    )
    assert problem.value(model.weights) == pytest.approx(crf_objective(readable, X, y), abs=1e-8)
    assert problem.convex == all(None not in row or set(row) == {None} for row in y)


@settings(max_examples=60)
@given(
    st.integers(0, 999), st.sampled_from([3, 20]), st.lists(st.booleans(), min_size=5, max_size=5)
)
def test_the_gradient_agrees_with_finite_differences(seed, n_labels, switches):
    partial, all_pairs, dense, weighted, extreme = switches
    rng = np.random.default_rng(seed)
    X, y = random_corpus(seed, 25, labels=range(n_labels), longest=6)
    y = hide_some(y, rng) if partial else y
    if dense:
        X = [[token | {"v": rng.normal(size=5)} for token in tokens] for tokens in X]
    weights = (rng.random(len(X)), all_pairs, "balanced") if weighted else (None, all_pairs)
    _, problem = build(X, y, *weights)
    point = rng.normal(size=problem.n_weights)
    point[0] -= 1000 * extreme  # a transition that forces log space
    value, gradient = problem.value_and_gradient(point)
    assert value == problem.value(point)
    for direction in rng.normal(size=(3, problem.n_weights)):
        ahead, behind = (problem.value(point + step * direction) for step in (1e-5, -1e-5))
        assert gradient @ direction == pytest.approx((ahead - behind) / 2e-5, rel=1e-5, abs=1e-5)


def test_without_transitions_a_class_weight_multiplies_its_tokens_loss():
    X, y = random_corpus(0, 20, longest=6)
    class_weight = {"x": 0.0, "y": 1.5, "z": 4.0}
    _, layered = build(X, y, np.full(20, 2.0), class_weight=class_weight)
    tokens, labels = [[t] for tokens in X for t in tokens], [[c] for row in y for c in row]
    _, flat = build(tokens, labels, [2 * class_weight[c] + 1e-30 for [c] in labels])
    point = np.random.default_rng(0).normal(size=flat.n_weights)
    flat.layout.blocks[0].split(point)[0][:] = 0
    assert layered.value(point) == pytest.approx(flat.value(point))
