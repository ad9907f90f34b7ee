"""Linear models beside liblinear, scikit-learn, cyanure and skglm.

Each side gets the loosest tolerance at which it comes within 1e-6 of the optimum. Arguments keep
the cases whose names hold one of them, as in `python -m benchmarks.linear_speed a9a columns`.
"""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import contextlib
import io
import math
import os
import sys
import time
import tracemalloc
import warnings
from functools import cache, partial

import numpy as np
import skglm
from cyanure.estimators import Classifier
from liblinear import liblinearutil
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.preprocessing import normalize, scale
from threadpoolctl import threadpool_info

import latticework as lw

ACCURACY = 1e-6
MOST_DIGITS = 12
REPEATS = 5
HOPELESS = 1.5  # a side is dropped once a run that falls short takes this times the best peer's


@cache
def load(name):
    X, y = load_svmlight_file(data_file({"a9a": "a9a/a9a", "news20": "news20/news20.svm.gz"}[name]))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return normalize(X), np.where(y > np.median(y), 1.0, -1.0)


def logistic_sides(X, y, l1, l2):
    """For each side, a function from a tolerance to the weights."""
    n, C = len(y), 1 / (l1 or 2 * l2)
    columns, nodes = X.tocsc(), liblinearutil.problem(y, X)  # the peers' layouts, at no charge

    def ours(tol):
        return lw.LinearClassifier(l1=l1, l2=l2, fit_intercept=False, tol=tol).fit(X, y).coef_

    def liblinear(kind, tol):
        model = liblinearutil.train(nodes, f"-s {kind} -c {C} -e {tol} -q")
        return np.ctypeslib.as_array(model.w, (X.shape[1],)) * model.label[0]

    def scikit_learn(solver, tol, dual=False):
        settings = {"solver": solver, "dual": dual, "tol": tol, "max_iter": 1000, "random_state": 0}
        model = LogisticRegression(C=C, l1_ratio=float(l1 > 0), fit_intercept=False, **settings)
        return model.fit(X, y).coef_

    def cyanure(solver, interval, tol):
        model = Classifier(
            loss="logistic",
            penalty="l1" if l1 else "l2",
            lambda_1=1 / (C * n),
            fit_intercept=False,
            solver=solver,
            tol=tol,
            duality_gap_interval=interval,
            max_iter=1000,
            n_threads=1,
            verbose=False,
        )
        model.fit(X, y)
        return model.coef_

    def glm(tol):
        penalty = skglm.penalties.L1(l1 / n) if l1 else skglm.penalties.L2(2 * l2 / n)
        solver = (
            skglm.solvers.ProxNewton(tol=tol, fit_intercept=False)
            if l1
            else skglm.solvers.LBFGS(tol=tol, max_iter=1000)
        )
        solver.fit_intercept = solver.warm_start = False  # its estimator needs what LBFGS lacks
        model = skglm.GeneralizedLinearEstimator(skglm.datafits.Logistic(), penalty, solver)
        return model.fit(columns, y).coef_

    sides = {"latticework": ours, "skglm": glm}
    for name, kind in ({"primal": 6} if l1 else {"dual": 7, "primal": 0}).items():
        sides[f"liblinear {name}"] = partial(liblinear, kind)
    for solver in ("auto", "catalyst-miso", "qning-miso"):
        for interval in (5, 2):
            sides[f"cyanure {solver}, gap every {interval}"] = partial(cyanure, solver, interval)
    solvers = ["liblinear", "saga"]
    if not l1:
        sides["scikit-learn liblinear dual"] = partial(scikit_learn, "liblinear", dual=True)
        solvers += ["lbfgs", "newton-cg", "sag", *["newton-cholesky"] * (X.shape[1] < 2000)]
    return sides | {f"scikit-learn {solver}": partial(scikit_learn, solver) for solver in solvers}


def logistic_case(name, l1, l2):
    X, y = load(name)

    def objective(w):
        return np.logaddexp(0, -y * (X @ w)).sum() + l1 * np.abs(w).sum() + l2 * w @ w

    return logistic_sides(X, y, l1, l2), objective


def lasso_case(share):
    """Standardised columns, and l1 as a share of the least that gives no weights."""
    X, y = load_svmlight_file(data_file("leukemia/train.svm"))
    X = np.asfortranarray(scale(X.toarray()))
    l1 = share * np.abs(X.T @ y).max()

    def fit(make, settings, tol):
        return make(fit_intercept=False, tol=tol, **settings).fit(X, y).coef_

    sides = {
        "latticework": partial(fit, lw.LinearRegressor, {"l1": l1}),
        "skglm": partial(fit, skglm.Lasso, {"alpha": l1 / len(y)}),
        "scikit-learn cd": partial(fit, Lasso, {"alpha": l1 / len(y), "max_iter": 100_000}),
    }
    return sides, lambda w: np.square(y - X @ w).sum() / 2 + l1 * np.abs(w).sum()


@contextlib.contextmanager
def silence():
    """Some peers print from C."""
    saved = os.dup(1)
    with open(os.devnull, "w") as sink, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        os.dup2(sink.fileno(), 1)
        try:
            yield
        finally:
            sys.stdout.flush()
            os.dup2(saved, 1)
            os.close(saved)


def run(side, tol):
    """Processor seconds, which other work on the machine disturbs less than the clock's."""
    wall, cpu = time.perf_counter(), time.process_time()
    weights = np.ravel(side(tol))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if cpu > 1.1 * wall + 0.005 or any(pool["num_threads"] > 1 for pool in POOLS):
        sys.exit(f"a side used more than one thread: {cpu:.3f} s of CPU in {wall:.3f} s")
    return cpu, weights


def loosest_tolerances(sides, objective):
    """The side whose last run was quickest goes next, so that little is spent on slow ones."""
    optimum = objective(np.ravel(sides["latticework"](1e-10)))
    found, queue, best_peer = {}, [(0.0, 0.0, name) for name in sides], math.inf

    def attempt(name, digits):
        seconds, weights = run(sides[name], 10**-digits)
        error = objective(weights) / optimum - 1
        if error < -1e-9:
            sys.exit(f"{name} went below the certified optimum")
        if error <= ACCURACY:
            found[name] = 10**-digits, seconds
        return seconds

    while queue:
        queue.sort()
        seconds, digits, name = queue.pop(0)
        if name != "latticework" and (seconds > HOPELESS * best_peer or digits > MOST_DIGITS):
            continue
        seconds = attempt(name, digits)
        if name not in found:
            queue.append((seconds, digits + 1, name))
            continue
        attempt(name, digits - 0.5)
        best_peer = best_peer if name == "latticework" else min(best_peer, found[name][1])
    return found, best_peer


def race(sides, objective):
    """Each side's best time. It is infinite for a side that was dropped."""
    sides["skglm"](1e-3)  # compiles it
    found, best_peer = loosest_tolerances(sides, objective)
    times = dict.fromkeys(sides, math.inf) | {name: found[name][1] for name in found}
    close = {name: (sides[name], found[name][0]) for name in found if times[name] < 1.4 * best_peer}
    close["latticework"] = sides["latticework"], found["latticework"][0]
    close["certified"] = sides["latticework"], ACCURACY
    for _ in range(REPEATS):  # in turn, so that all meet the same machine
        for name, (side, tol) in close.items():
            times[name] = min(times.get(name, math.inf), run(side, tol)[0])
    return times


def speed(cases):
    peers, rows, ratios = ("liblinear", "scikit-learn", "cyanure", "skglm"), [], []
    for case, make in cases.items():
        with silence():
            times = race(*make())
        print(case, {name: round(value, 4) for name, value in times.items()}, file=sys.stderr)
        best = [[t for name, t in times.items() if name.startswith(peer)] for peer in peers]
        ratio = min(min(found) for found in best if found) / times["latticework"]
        ratios += [ratio] * ("leukemia" not in case)
        columns = [[times["latticework"]], [times["certified"]], *best]
        cells = [f"{1000 * min(found):.1f}" if found else "" for found in columns]
        rows.append([case, *(cell.replace("inf", "dropped") for cell in cells), f"{ratio:.1f}"])
    if ratios:
        mean = math.exp(np.mean(np.log(ratios)))
        rows.append(["Geometric mean of the logistic cases", *[""] * 6, f"{mean:.1f}"])
    print_table(["Milliseconds", "latticework", "with `tol=1e-6`", *peers, "Ratio"], rows)


def memory():
    """Kernels never allocate, so tracemalloc sees all but LAPACK's and BLAS's own buffers."""
    X, y = load("news20")
    dense = np.random.default_rng(0).standard_normal((50_000, 400), np.float32)
    inputs = {
        "news20": (X, y),
        "news20, its rows four times": (sparse.vstack([X] * 4, format="csr"), np.tile(y, 4)),
        "dense float32, 50,000 by 400": (dense, dense[:, :10].sum(axis=1) > dense[:, -1] ** 3),
    }
    settings = {
        "`auto`": {},
        "`newton`": {"solver": "newton"},
        "`saga`": {"solver": "saga"},
        "`auto`, `l1=1`": {"l1": 1},
    }
    rows = []
    for name, (X, y) in inputs.items():
        size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
        rows.append([name, f"{size / 1e6:.0f}"])
        for setting in settings.values():
            model = lw.LinearClassifier(tol=1e-3, **setting).fit(X, y)
            tracemalloc.start()
            model.fit(X, y)
            rows[-1].append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}")
            tracemalloc.stop()
    print_table(["Peak extra megabytes", "X itself", *settings], rows)


def columns():
    """The same 10,000 non-zeros and 5 classes, side by side and then spread over many columns."""
    rng, rows = np.random.default_rng(0), []
    used, places = np.unique(rng.integers(2**22, size=10_000), return_inverse=True)
    y = rng.integers(5, size=1000)
    for numbers, width in (places, len(used)), (used[places], 2**22), (used[places] << 8, 2**30):
        X = sparse.csr_array((np.ones(10_000), (np.arange(10_000) // 10, numbers)), (1000, width))
        model, file = lw.LinearClassifier().fit(X, y), io.BytesIO()
        model.save(file)
        calls = partial(model.fit, X, y), partial(model.predict, X), partial(model.predict, X[:1])
        seconds = [min(cpu_timed(call)[0] for _ in range(REPEATS)) for call in calls]
        tracemalloc.start()
        model.fit(X, y).predict(X)
        sizes = tracemalloc.get_traced_memory()[1], file.tell()
        tracemalloc.stop()
        cells = [f"{1000 * each:.2f}" for each in seconds] + [f"{each / 1e6:.2f}" for each in sizes]
        rows.append([f"{width:,}", *cells])
    print_table(
        ["Columns", "`fit`, ms", "`predict`, ms", "One row, ms", "Peak MB", "File, MB"], rows
    )


POOLS = threadpool_info()
CASES = {
    f"{name}, `{'l1=1' if l1 else f'l2={l2}'}`": partial(logistic_case, name, l1, l2)
    for name in ("a9a", "news20")
    for l1, l2 in ((0, 0.5), (0, 0.005), (1, 0))
} | {f"leukemia lasso, {share}": partial(lasso_case, share) for share in (0.1, 0.01)}

if __name__ == "__main__":
    words = sys.argv[1:] or [""]
    if cases := {name: make for name, make in CASES.items() if any(w in name for w in words)}:
        speed(cases)
    if any(word in "memory" for word in words):
        memory()
    if any(word in "columns" for word in words):
        columns()
