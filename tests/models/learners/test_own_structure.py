"""Users' own structures, and the examples that show them."""

import io
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import latticework as lw
from tests.brute_force import random_corpus
from tests.margin_checks import chain_features, hamming

EXAMPLES = Path(__file__).parents[3] / "examples"
X, Y = random_corpus(0, n_sequences=8, longest=2)


class Enumerated:
    """The built-in chain, by enumeration."""

    joint_features, cost = staticmethod(chain_features), staticmethod(hamming)

    def argmax(self, x, weights):
        return self.loss_augmented_argmax(x, None, weights)

    def loss_augmented_argmax(self, x, y_true, weights):
        def value(y):
            return weights @ chain_features(x, y) + (hamming(y_true, y) if y_true else 0)

        return list(max(product("xyz", repeat=len(x)), key=value))


class Sparse(Enumerated):
    def joint_features(self, x, y):
        return sparse.csr_matrix(chain_features(x, y))


class Clusters:
    """The built-in multiclass structure, with two labels of two states."""

    def joint_features(self, x, y, h):
        return np.outer(np.arange(4) == 2 * y + h, x).ravel()

    def cost(self, y_true, y):
        return y_true != y

    def initial_hidden(self, x, y, rng):
        return int(rng.integers(2))

    def best_hidden(self, x, y, weights):
        return int((weights.reshape(2, 2, -1)[y] @ x).argmax())

    def argmax(self, x, weights, costs=0):
        return divmod(int((weights.reshape(4, -1) @ x + costs).argmax()), 2)

    def loss_augmented_argmax(self, x, y_true, weights):
        return self.argmax(x, weights, np.arange(4) // 2 != y_true)


POINTS = np.random.default_rng(0).normal(size=(30, 2))
SIGNS = (POINTS.prod(axis=1) > 0).astype(int)


@pytest.mark.parametrize(
    ("structure", "solver", "tol"),
    [
        (Enumerated(), "auto", 1e-6),
        (Sparse(), "auto", 0.01),
        (Enumerated(), "sgd", 0.3),
        (Enumerated(), "catalyst-svrg", 0.01),
    ],
)
def test_brackets_the_optimum_of_the_built_in_chain(structure, solver, tol):
    weights = np.arange(len(X)) % 3
    exact = lw.StructuredSVM(l2=1, all_pairs=True, tol=1e-9).fit(X, Y, weights).objective_
    own = lw.StructuredSVM(structure=structure, l2=1, solver=solver, tol=tol).fit(X, Y, weights)
    assert own.objective_ - own.gap_ - 1e-7 <= exact <= own.objective_ + 1e-7


@pytest.mark.parametrize("cost", [None, "hamming"])
def test_the_perceptron_equals_the_built_in_one(cost):
    rows = [[{**x[0], "f0": 1.0}] for x in X], [y[:1] for y in Y]  # one token, so no ties
    own = lw.StructuredPerceptron(structure=Enumerated(), cost=cost).fit(*rows)
    built_in = lw.StructuredPerceptron(all_pairs=True, cost=cost).fit(*rows).state_features_
    expected = [built_in.get((f"f{j}", label), 0) for j in range(12) for label in "xyz"]
    assert own.weights_[9:] == pytest.approx(expected)


def test_the_latent_objective_matches_enumeration():
    model = lw.LatentSVM(structure=Clusters(), l2=0.5, tol=1e-5).fit(POINTS, SIGNS)
    scores = (POINTS @ model.weights_.reshape(4, 2).T).reshape(-1, 2, 2)
    best, rows = scores.max(axis=2), np.arange(30)
    losses = (best + 1 - np.eye(2)[SIGNS]).max(axis=1) - best[rows, SIGNS]
    assert model.objective_ == pytest.approx(losses.sum() + 0.5 * model.weights_ @ model.weights_)
    assert model.predict_hidden(POINTS, SIGNS) == scores[rows, SIGNS].argmax(axis=1).tolist()
    assert len(model.history_) > 1
    assert model.score(POINTS, SIGNS) > -0.15


def test_the_model_file_needs_the_structure_back():
    svm = lw.StructuredSVM(structure=Enumerated()).fit(X, Y, dev=(X, Y))
    svm.save(file := io.BytesIO())
    assert lw.load(file.getvalue(), structure=Enumerated()).predict(X) == svm.predict(X)
    assert svm.history_[-1]["dev_cost"] == -svm.score(X, Y)
    with pytest.raises(lw.InputError, match=r"load\(path, structure=...\)"):
        lw.load(file.getvalue())


def broken(method, wrong):
    """A structure whose method passes its result through `wrong` on example 3."""
    structure, right = Enumerated(), getattr(Enumerated(), method)

    def call(first, *rest):
        return wrong(right(first, *rest)) if first is X[3] or first is Y[3] else right(first, *rest)

    setattr(structure, method, call)
    return structure


@pytest.mark.parametrize(
    ("method", "wrong", "message"),
    [
        ("joint_features", lambda found: found[1:], r"shape \(44,\), and not a vector of 45"),
        ("joint_features", lambda found: None, "joint_features returned object"),
        ("joint_features", lambda found: found * np.nan, "not finite"),
        ("loss_augmented_argmax", lambda found: found[1:], "output of shape"),
        ("loss_augmented_argmax", lambda found: None, r"output of shape \(\)"),
        ("cost", lambda found: -found, "cost must be a number of at least 0"),
        ("cost", lambda found: found + 1, "cost of the true output must be 0"),
    ],
)
def test_a_wrong_answer_names_its_example(method, wrong, message):
    with pytest.raises(ValueError, match=f"example 3: .*{message}"):
        lw.StructuredSVM(structure=broken(method, wrong)).fit(X, Y)


def test_an_exception_names_its_example():
    with pytest.raises(ZeroDivisionError, match="loss_augmented_argmax, on example 3"):
        lw.StructuredSVM(structure=broken("loss_augmented_argmax", lambda y: 1 / 0)).fit(X, Y)


def test_an_oracle_that_loses_to_a_known_output_warns_and_voids_the_gap():
    class Stubborn(Clusters):
        def best_hidden(self, x, y, weights):
            return 1 - super().best_hidden(x, y, weights)

    class Worst(Enumerated):
        def loss_augmented_argmax(self, x, y_true, weights):
            if x is X[3]:
                return self.argmax(x.copy(), -weights)
            return super().loss_augmented_argmax(x, y_true, weights)

    with pytest.warns(RuntimeWarning, match=r"example \d+: best_hidden .* scores below"):
        lw.LatentSVM(structure=Stubborn()).fit(POINTS, SIGNS)
    with pytest.warns(RuntimeWarning, match="example 3: .* scores below"):
        assert lw.StructuredSVM(structure=Worst(), l2=0.05).fit(X, Y).gap_ is None


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lw.StructuredSVM(structure=object()), "lacks the method joint_features"),
        (lw.LatentSVM(structure=Enumerated()), "lacks the method best_hidden"),
        (lw.StructuredSVM(structure=Clusters()), "train it with LatentSVM"),
        (lw.StructuredSVM(structure=Enumerated(), cost={}), "its own cost method"),
        (lw.StructuredSVM(structure=Enumerated(), min_count=2), "min_count applies only"),
    ],
)
def test_refuses_what_does_not_fit_the_structure(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def run_example(name, capsys, *arguments):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](*arguments)
    return capsys.readouterr().out


def percentages(output):
    return [float(word[:-1]) for word in output.split() if word.endswith("%")]


def test_the_matching_example_beats_equal_weights(capsys):
    equal, learned = percentages(run_example("own_structure", capsys))
    assert learned > max(90, equal + 10)


def test_the_motif_example_recovers_the_motif(capsys):
    output = run_example("latent_motif", capsys)
    assert "planted GATTACAGGC, learned GATTACAGGC" in output
    assert min(percentages(output)) > 90


def test_the_handwriting_example_draws(capsys, tmp_path):
    image = pytest.importorskip("matplotlib.image")
    labels = np.random.default_rng(0).integers(4, size=90)
    pixels = (np.arange(128) // 32 == labels[:, None]).astype(np.uint8)
    data, picture = tmp_path / "letters.npz", tmp_path / "words.png"
    np.savez(data, pixels=pixels, labels=labels, lengths=[3] * 30, folds=np.arange(30) % 3)
    assert percentages(run_example("handwriting", capsys, [str(data), str(picture)])) == [0]
    assert image.imread(picture).min() == 0
