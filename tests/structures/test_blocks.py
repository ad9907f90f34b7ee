"""Further blocks of parts, on a structure that is small enough to enumerate."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import logsumexp

import latticework as lw
from latticework.arrays import offsets_from_lengths, ranges
from latticework.features.anchored import AnchoredRows, anchored_recipe
from latticework.structures.parts import Block, Outputs, RowValues

RECIPE = anchored_recipe(
    "bias to.lower[0]/way from.word[0]/to.suffix1[-1]", ["from", "to"], ["way"], 0
)


class BestPointers(NamedTuple):
    offsets: np.ndarray

    def argmax(self, i, scores, parts):
        n = self.offsets[i + 1] - self.offsets[i]
        for t in range(n):
            best = 2 * n + t * n
            for part in range(best, best + n):
                best = part if scores[part] > scores[best] else best
            parts[t], parts[n + t] = 2 * t + (scores[2 * t + 1] > scores[2 * t]), best

    def marginals(self, i, scores, out):
        n, log_partition, first = self.offsets[i + 1] - self.offsets[i], 0.0, 0
        for choice in range(2 * n):
            stop, top, total = first + (2 if choice < n else n), -np.inf, 0.0
            for part in range(first, stop):
                top = max(top, scores[part])
            for part in range(first, stop):
                total += np.exp(scores[part] - top)
            for part in range(first, stop):
                out[part] = np.exp(scores[part] - top) / total
            log_partition, first = log_partition + top + np.log(total), stop
        return log_partition


class Pointers(lw.structures.Structure):
    """Each word is marked or not, and points to a word. y has (mark, target) for each."""

    takes, n_labels, blocks = "tokens", 2, (Block("pointers", ["points"], RECIPE),)

    def block_sizes(self, inputs):
        return [np.diff(inputs.offsets) ** 2]

    def block_rows(self, inputs):
        lengths = np.diff(inputs.offsets)
        each = np.repeat(lengths, lengths)
        anchors = [np.repeat(np.arange(len(each)), each)]
        anchors.append(ranges(np.repeat(inputs.offsets[:-1], lengths), each))
        ways = np.sign(anchors[1] - anchors[0]) + 1, ["left", "self", "right"]
        return [
            AnchoredRows(inputs.items, offsets_from_lengths(lengths**2), np.array(anchors), [ways])
        ]

    def capacities(self, inputs):
        return 2 * np.diff(inputs.offsets)

    def parts_of(self, inputs, truth):
        parts = []
        for y in truth:
            parts += [2 * t + mark for t, (mark, _) in enumerate(y)]
            parts += [(2 + t) * len(y) + target for t, (_, target) in enumerate(y)]
        return Outputs(2 * inputs.offsets, np.array(parts, np.int32))

    def costs_of(self, inputs, truth, cost):
        marks = np.array([mark for y in truth for mark, _ in y])
        wrong = np.array([j != target for y in truth for _, target in y for j in range(len(y))])
        return [RowValues(marks, 1 - np.eye(2)), RowValues(1 * wrong, np.array([[0.0], [1.0]]))]

    def compiled(self, inputs):
        return BestPointers(inputs.offsets)

    def output(self, x, parts):
        return [(int(parts[t] % 2), int(parts[len(x) + t] % len(x))) for t in range(len(x))]

    def all_outputs(self, x):
        return map(list, product(product((0, 1), range(len(x))), repeat=len(x)))


def corpus(n, seed):
    """A word is marked if it is "a", and points to the one "X"."""
    rng, X = np.random.default_rng(seed), []
    for length in rng.integers(1, 4, n):
        X.append(rng.permutation(["X", *rng.choice(["a", "bb", "c"], length - 1)]).tolist())
    return X, [[(int(word == "a"), x.index("X")) for word in x] for x in X]


X, Y = corpus(60, 0)
TEMPLATE = "U:%x[0,0]"


def scores_of(model, x):
    """Of every output, from the names of the weights alone."""
    weights = model.state_features_

    def score(t, mark, target):
        way, before = ["left", "self", "right"][np.sign(target - t) + 1], x[target - 1][-1]
        names = ["U:bias=", f"U:to.lower[0]/way={x[target].lower()}/{way}"]
        names.append(f"U:from.word[0]/to.suffix1[-1]={x[t]}/{before if target else '_B-1'}")
        return weights.get((f"U:{x[t]}", mark), 0) + sum(
            weights.get((n, "points"), 0) for n in names
        )

    return {
        tuple(y): sum(score(t, *pair) for t, pair in enumerate(y))
        for y in Pointers().all_outputs(x)
    }


def test_the_invariants_hold():
    lw.structures.check(Pointers(), zip(X[:5], Y[:5], strict=True))


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "saga"])
def test_the_log_loss_agrees_with_enumeration(solver):
    crf = lw.CRF(structure=Pointers(), template=TEMPLATE, solver=solver).fit(X, Y)
    each = [(scores_of(crf, x), tuple(y)) for x, y in zip(X, Y, strict=True)]
    losses = [logsumexp([*scores.values()]) - scores[y] for scores, y in each]
    penalty = 0.3 * np.square([*crf.state_features_.values()]).sum()
    assert crf.converged_
    assert crf.objective_ == pytest.approx(sum(losses) + penalty)
    assert crf.log_probability(X, Y) == pytest.approx(-np.array(losses))


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_the_hinge_agrees_with_enumeration(solver):
    svm = lw.StructuredSVM(structure=Pointers(), template=TEMPLATE, solver=solver).fit(X, Y)
    total = 2 * np.square([*svm.state_features_.values()]).sum()
    for x, y in zip(X, Y, strict=True):
        scores = scores_of(svm, x)
        total += (
            max(s + np.not_equal(y, other).sum() for other, s in scores.items()) - scores[tuple(y)]
        )
    assert svm.converged_
    assert svm.objective_ == pytest.approx(total)


@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredPerceptron, lw.LatentSVM])
def test_a_saved_model_predicts_new_sequences_and_starts_another_fit(learner, tmp_path):
    weights = np.arange(len(X)) % 5
    learner(structure=Pointers()).fit(X, Y, weights).save(tmp_path / "model.lw")
    model, (new, truth) = lw.load(tmp_path / "model.lw", structure=Pointers()), corpus(9, 1)
    assert model.predict([*new, []]) == [*truth, []]
    assert model.set_params(warm_start=True).fit(X, Y, weights).predict(new) == truth


def test_shards_reach_the_same_objective():
    from distributed import Client

    crf = lw.CRF(structure=Pointers(), tol=1e-7)
    wanted = crf.fit(X, Y).objective_
    with Client(processes=False, dashboard_address=None) as client:
        crf.fit_shards(client, [(X[:3], Y[:3]), (X[3:], Y[3:])])
    assert crf.objective_ == pytest.approx(wanted)
