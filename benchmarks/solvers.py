"""What Catalyst gains, and the CRF under L1 beside CRFsuite: `python -m benchmarks.solvers`."""

from benchmarks.common import data_file, print_table  # isort: skip

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

import latticework as lw
from benchmarks.crf_speed import TEMPLATE, expand


def warm_fit(estimator, X, y):
    clone(estimator).set_params(max_passes=12).fit(X, y)  # compiles
    return estimator.fit(X, y)


def catalyst_row(case, estimator, solver, X, y):
    names = solver, f"catalyst-{solver}"
    fits = [warm_fit(clone(estimator).set_params(solver=name), X, y) for name in names]
    cells = [
        f"{fit.n_passes_} ({fit.seconds_:.2f} s){'' if fit.converged_ else ', not converged'}"
        for fit in fits
    ]
    return [case, f"`{solver}`", *cells, f"{fits[0].n_passes_ / fits[1].n_passes_:.2f}"]


def linear_rows():
    common = {"fit_intercept": False, "tol": 1e-6, "max_passes": 20_000}
    X, y = load_svmlight_file(data_file("news20/news20.svm.gz"))
    X, y = normalize(X), y > np.median(y)
    for l2 in 0.005, 0.5:
        for solver in "saga", "svrg", "sdca":
            model = lw.LinearClassifier(l2=l2, **common)
            yield catalyst_row(f"news20, logistic, `l2={l2}`", model, solver, X, y)
    X, y = load_svmlight_file(data_file("colon-cancer/colon.svm"))
    X = normalize(X.toarray())
    lasso = lw.LinearRegressor(l1=np.abs(X.T @ y).max() / 100, l2=0, **common)
    yield catalyst_row("colon-cancer, lasso at 1% of the largest useful `l1`", lasso, "ista", X, y)


def crf_rows(train):
    for l2 in 0.01, 1:
        case, crf = f"CoNLL-2000 CRF, `l2={l2}`", lw.CRF(l2=l2, template=TEMPLATE, max_passes=500)
        yield catalyst_row(case, crf, "sdca", train.tokens, train.labels)


def elastic_net_rows(train):
    options = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer("lbfgs", options, False)
    for tokens, labels in zip(train.tokens, train.labels, strict=True):
        trainer.append(expand(tokens), labels)
    with TemporaryDirectory() as folder:
        trainer.train(str(Path(folder) / "peer.crfsuite"))
    seconds, goal = trainer.logparser.training_seconds, trainer.logparser.last_iteration["loss"]
    crf = warm_fit(lw.CRF(l1=0.1, l2=0.1, template=TEMPLATE), train.tokens, train.labels)
    passed = next(record for record in crf.history_ if record["objective"] <= goal)
    yield ["CRFsuite, 100 iterations", f"{goal:.2f}", f"{seconds:.1f} s", "1"]
    for case, record in ("first measured below that", passed), ("certified", crf.history_[-1]):
        time, ratio = f"{record['seconds']:.2f} s", f"{seconds / record['seconds']:.1f}"
        yield [f"latticework, {case}", f"{record['objective']:.2f}", time, ratio]


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    train = lw.read_corpus(data_file("conll2000/train.txt"))
    header = ["Problem", "Solver", "Passes alone", "Under Catalyst", "Ratio of passes"]
    print_table(header, [*linear_rows(), *crf_rows(train)])
    print_table(["Side", "Objective", "Time", "Ratio"], list(elastic_net_rows(train)))


if __name__ == "__main__":
    main()
