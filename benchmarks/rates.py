"""The solvers' rates, as pictures and as fitted exponents: `python -m benchmarks.rates`."""

from benchmarks.common import ROOT, print_table  # isort: skip

import warnings
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from scipy.optimize import lsq_linear
from sklearn.exceptions import ConvergenceWarning

import latticework as lw
from latticework import optim
from latticework.report.plotting import COLOURS, STYLE

ROWS, PASSES = 200, 3000
SLOPES = {-0.5: r"$1/\sqrt{t}$", -1: "$1/t$", -2: "$1/t^2$", 1: r"$L/\mu$", 0.5: r"$\sqrt{L/\mu}$"}


class Family(NamedTuple):
    solvers: dict
    conditions: list  # L / mu. The last but one is also drawn as curves
    columns: int = 40  # of the strongly convex problems
    radius: float | None = None  # of an L1 ball, as a multiple of the solution's norm


FAMILIES = {
    "proximal": Family(
        {
            "ISTA": optim.ISTA(step_size=1),
            "FISTA": optim.FISTA(step_size=1),
            "Catalyst-ISTA": optim.Catalyst(optim.ISTA()),
        },
        [30, 100, 300, 1000],
    ),
    "incremental": Family(
        {
            "SAGA": optim.SAGA(),
            "SVRG": optim.SVRG(),
            "Catalyst-SAGA": optim.Catalyst(optim.SAGA()),
            "Catalyst-SVRG": optim.Catalyst(optim.SVRG()),
            "Catalyst-SAGA, 2 steps": optim.Catalyst(optim.SAGA(), inner_steps=2),
            "Catalyst-SVRG, 2 steps": optim.Catalyst(optim.SVRG(), inner_steps=2),
        },
        [1e3, 3e3, 1e4, 1e5],
    ),
    "frank-wolfe": Family(
        {
            "FW": optim.FrankWolfe(),
            "AFW": optim.AwayFrankWolfe(),
            "Catalyst-AFW": optim.Catalyst(optim.AwayFrankWolfe()),
        },
        [30, 100, 300, 1000, 3000],
        columns=10,
        radius=0.95,
    ),
}


def problem(columns):
    """X, and the weights that give y. The eigenvalues of X'X spread evenly over eight orders.

    So at every stage some direction is as slow as the bounds allow. On easier data, each solver
    beats its bound.
    """
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(n, columns)))[0] for n in (ROWS, columns))
    return left * np.geomspace(1, 1e-4, columns) @ right.T, right.sum(axis=1)


def squares(family, solver, condition=None):
    """The passes, and the errors relative to the optimum, or without l2 to the start."""
    X, truth = problem(family.columns if condition else 40)
    y, l2 = X @ truth, 0.5 / condition if condition else 0.0
    best = np.linalg.solve(X.T @ X + 2 * l2 * np.eye(len(truth)), X.T @ y) if l2 else truth
    ball = family.radius and optim.L1Ball(family.radius * np.abs(best).sum())
    settings = {"l2": l2, "constraint": ball, "fit_intercept": False}
    if ball:
        best = in_ball(X, y, l2, ball.radius)
    optimum = np.square(X @ best - y).sum() / 2 + l2 * best @ best
    is_linear = l2 and type(solver) is not optim.FrankWolfe
    limits = {"tol": 1e-6, "max_passes": 10**5} if is_linear else {"tol": 0, "max_passes": PASSES}
    history = lw.LinearRegressor(solver=solver, **settings, **limits).fit(X, y).history_
    return curve(history, optimum, optimum if l2 else y @ y / 2)


def in_ball(X, y, l2, radius):
    """By SciPy, on the positive and negative parts, with a heavy row for their sum."""
    rows = np.vstack([X, np.sqrt(2 * l2) * np.eye(X.shape[1])])
    rows = np.vstack([np.hstack([rows, -rows]), np.full(2 * X.shape[1], 100.0)])
    targets = np.r_[y, np.zeros(X.shape[1]), 100 * radius]
    parts = lsq_linear(rows, targets, (0, np.inf), "bvls", tol=1e-15).x
    return np.subtract(*np.split(parts * (radius / parts.sum()), 2))


def hinge(batch_size, l2):
    """As `squares`, for a hinge. Each weight has two examples that disagree, on its own scale."""
    scales = np.geomspace(1, 1e-4, ROWS // 2)
    X, y = np.vstack([np.eye(ROWS // 2)] * 2), np.repeat([1, -1], ROWS // 2)
    best = np.minimum(scales / (2 * l2), 1) if l2 else np.ones(ROWS // 2)
    optimum = scales @ (3 - best) + l2 * best @ best
    settings = {"loss": "hinge", "l2": l2, "fit_intercept": False, "tol": 0, "max_passes": PASSES}
    model = lw.LinearClassifier(solver=optim.Subgradient(batch_size=batch_size), **settings)
    model.fit(X, y, sample_weight=np.r_[2 * scales, scales])
    return curve(model.history_, optimum, optimum)


def curve(history, optimum, unit):
    passes, values = np.array([(each["passes"], each["objective"]) for each in history]).T
    return passes, np.maximum((values - optimum) / unit, 1e-14)


def passes_per_digit(passes, errors):
    """While the error falls from 1e-2 to 1e-6."""
    first, last = np.interp([2, 6], -np.log10(errors), passes)
    return (last - first) / 4


def exponent(x, y):
    """Of the power law that fits best, with equal weight on each part of a log axis."""
    grid = np.linspace(*np.log([x[0], x[-1]]))
    return np.polyfit(grid, np.interp(grid, np.log(x), np.log(y)), 1)[0]


def late(passes, errors):
    return passes[passes >= 30], errors[passes >= 30]


def draw(panel, title, curves, slopes=(), **axes):
    """Each slope is a dashed guide, above the curve at its place."""
    for colour, (name, (x, y)) in zip(COLOURS, curves.items(), strict=False):
        panel.plot(x, y, "o-" if len(x) < 9 else "-", color=colour, label=name, ms=3, lw=1.3)
    for name, slope in dict(slopes).items():
        x, y = late(*curves[name]) if slope < 0 else curves[name]
        guide = 2 * np.max(y / x**slope) * x[[0, -1]] ** slope
        panel.plot(x[[0, -1]], guide, "--", color="0.45", lw=0.9)
        panel.annotate(
            SLOPES[slope], (x[-1], guide[1]), (2, 0), textcoords="offset points", va="center"
        )
    usual = {"xscale": "log", "yscale": "log", "xlabel": "passes, t", "ylabel": "relative error"}
    panel.set(title=title, **usual | axes)
    panel.grid(color="0.92", linewidth=0.6)


def new_panels(count):
    return Figure((3.2 * count, 3), dpi=100, layout="constrained").subplots(1, count)


def save(panels, name):
    figure = panels[0].figure
    lines, names = panels[0].get_legend_handles_labels()
    figure.legend(lines, names, loc="outside lower center", ncols=6, frameon=False)
    picture = Image.frombytes("RGBA", *FigureCanvasAgg(figure).print_to_buffer()[::-1]).convert(
        "RGB"
    )
    picture = picture.quantize(200, Image.Quantize.MAXCOVERAGE)
    picture.save(ROOT / "docs" / "images" / f"rates-{name}.png", optimize=True)


def subgradient_rows():
    batches, panels = {"Batch": None, "Minibatch of 20": 20, "SGD": 1}, new_panels(2)
    convex, strongly = (
        {name: hinge(size, l2) for name, size in batches.items()} for l2 in (0, 0.1)
    )
    draw(panels[0], "Not strongly convex", convex, {"SGD": -0.5})
    draw(panels[1], "Strongly convex", strongly, {"SGD": -1})
    save(panels, "subgradient")
    for name in batches:
        yield [name, *(f"{exponent(*late(*each[name])):.2f}" for each in (convex, strongly))]


def smooth_rows(title, family):
    panels, conditions = new_panels(3), np.array(family.conditions)
    convex = {name: squares(family, solver) for name, solver in family.solvers.items()}
    shown, costs = {}, {}
    for name, solver in family.solvers.items():
        if name == "FW":  # which has no linear rate
            shown[name] = squares(family, solver, conditions[-2])
            continue
        runs = [squares(family, solver, condition) for condition in conditions]
        shown[name], costs[name] = runs[-2], np.array([passes_per_digit(*run) for run in runs])
    slow, fast = next(iter(costs)), list(costs)[-1]
    draw(panels[0], "Not strongly convex", convex, {next(iter(convex)): -1, fast: -2})
    heading = rf"Strongly convex, $L/\mu$ = {conditions[-2]:,.0f}"
    draw(panels[1], heading, shown, xscale="linear", ylim=(1e-6, 10))
    panels[1].set_xlim(0, 1.1 * shown[slow][0][shown[slow][1] > 1e-6].max())
    blank = dict.fromkeys(shown, (conditions[:0], conditions[:0]))  # keeps the colours
    points = blank | {name: (conditions, cost) for name, cost in costs.items()}
    labels = {"xlabel": r"condition, $L/\mu$", "ylabel": "passes per digit"}
    draw(panels[2], "Cost of the linear rate", points, {slow: 1, fast: 0.5}, **labels)
    save(panels, title)
    for name in family.solvers:
        growth = f"{exponent(conditions, costs[name]):.2f}" if name in costs else "no linear rate"
        yield [name, f"{exponent(*late(*convex[name])):.2f}", growth]


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    matplotlib.rcParams.update(STYLE)
    header = ["Subgradient steps", "Exponent of t", "The same, strongly convex"]
    print_table(header, list(subgradient_rows()))
    rows = [row for title, family in FAMILIES.items() for row in smooth_rows(title, family)]
    print_table(["Solver", "Exponent of t", "Exponent of L/μ, strongly convex"], rows)


if __name__ == "__main__":
    main()
