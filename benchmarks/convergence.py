"""Passes on problems that are hard to certify: `python -m benchmarks.convergence [PART ...]`."""

from benchmarks.common import data_file, print_table  # isort: skip

import sys
import warnings
from itertools import chain

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

import latticework as lw
from latticework import optim


def outcome(passes, objective, gap, converged):
    return f"{passes:,}" if converged else f"over {passes:,}, gap {gap / objective:.1g}"


def passes_of(model):
    return outcome(model.n_passes_, model.objective_, model.gap_, model.converged_)


def quadratic(condition):
    """1 + (w - c)' H (w - c) / 2 in ten dimensions, and an L1 ball that just leaves c out.

    The eigenvalues of H spread evenly on a log scale, from 1 / condition to 1.
    """
    rng = np.random.default_rng(0)
    axes, centre = np.linalg.qr(rng.normal(size=(10, 10)))[0], rng.normal(size=10)
    hessian = axes * np.geomspace(1 / condition, 1, 10) @ axes.T

    def function(w):
        gradient = hessian @ (w - centre)
        return 1 + (w - centre) @ gradient / 2, gradient

    return function, optim.L1Ball(0.95 * np.abs(centre).sum())


def away_steps():
    """Alone, it is stopped at six times Catalyst's passes."""
    rows = []
    for condition in 1e4, 1e6:
        function, ball = quadratic(condition)
        solver, limit, cells = optim.Catalyst(optim.AwayFrankWolfe(), mu=1 / condition), 10**6, []
        for each in solver, solver.inner:
            found = optim.minimize(
                function, np.zeros(10), constraint=ball, solver=each, max_passes=limit
            )
            cells.append(outcome(found.passes, found.objective, found.gap, found.converged))
            limit = 6 * found.passes
        rows.append([f"A quadratic of condition {condition:,.0f}, given `mu`", *cells[::-1]])
    X, y = load_svmlight_file(data_file("colon-cancer/colon.svm"))
    settings = {"constraint": optim.L1Ball(200), "fit_intercept": False}
    models = (lw.LinearClassifier(solver=name, **settings) for name in ("afw", "catalyst-afw"))
    cells = [passes_of(model.fit(normalize(X.toarray()), y)) for model in models]
    rows.append(["colon-cancer, logistic, `L1Ball(200)`", *cells])
    print_table(["Problem", "`afw`", "`catalyst-afw`"], rows)


def sentences(count):
    corpus = lw.read_corpus(data_file("conll2000/train.txt"))
    return corpus.tokens[:count], corpus.labels[:count]


def hinge():
    cases = {
        "`l1=1, l2=0`": ({"l1": 1, "l2": 0}, "lbfgs"),
        "`l1=1, l2=2`": ({"l1": 1}, "lbfgs"),
        "`GroupLasso(1)`": ({"penalty": optim.GroupLasso(1)}, "fista"),
        "`L2Ball(5)`": ({"constraint": optim.L2Ball(5)}, "fista"),
    }
    data, rows = sentences(500), []
    for name, (settings, other) in cases.items():
        models = (lw.StructuredSVM(solver=s, max_passes=600, **settings) for s in ("auto", other))
        ours, smoothed = (passes_of(model.fit(*data)) for model in models)
        rows.append([name, ours, f"`{other}`: {smoothed}"])
    print_table(["Penalty", "`auto`, which is `admm`", "On smoothings"], rows)


def lengths():
    """The same tokens, cut into sequences of other lengths."""
    X, y = sentences(None)
    cases = {"Sentences": (X, y)}
    for n in 1, 4000, 20_000:
        streams = list(chain(*X)), list(chain(*y))
        cases[f"{n:,}"] = [[each[i : i + n] for i in range(0, len(each), n)] for each in streams]
    rows = []
    for name, data in cases.items():
        model = lw.CRF(max_passes=300).fit(*data)
        solvers = ", ".join(dict.fromkeys(f"`{record['solver']}`" for record in model.history_))
        rows.append([name, f"{len(data[0]):,}", solvers, passes_of(model)])
    print_table(["Tokens in a sequence", "Sequences", "`auto` runs", "Passes"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for part in away_steps, hinge, lengths:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
