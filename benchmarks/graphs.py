"""Graphs: the snakes, a Potts grid against graph cuts, and ten times the data.

Run `python -m benchmarks.graphs`.
"""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import copy
import tracemalloc
import warnings

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.base import clone

import latticework as lw

COLOURS, BACKGROUND = 5, 3
SHAPE, LABELS = (256, 256), 8


def snake_graph(image):
    """A node has the colours of its 3 x 3 patch, and an edge those of its ends, by direction."""
    hot = np.eye(COLOURS)[np.pad(image, 1, constant_values=BACKGROUND)]
    nodes = np.lib.stride_tricks.sliding_window_view(hot, (3, 3), (0, 1)).reshape(image.size, -1)
    edges = lw.structures.grid_edges(image.shape)
    ends = np.eye(COLOURS)[image.ravel()[edges]].reshape(len(edges), -1)
    is_down = edges[:, 1:] - edges[:, :1] == image.shape[1]
    return nodes, edges, np.hstack([ends * ~is_down, ends * is_down])


def snakes(part):
    with np.load(data_file("snakes/snakes.npz")) as data:
        shapes, colours, labels = (data[f"{part}_{n}"] for n in ("shapes", "colours", "labels"))
    cuts = np.cumsum(shapes.prod(axis=1))[:-1]
    images = map(np.reshape, np.split(colours, cuts), shapes)
    return list(map(snake_graph, images)), np.split(labels, cuts)


def learners():
    train, test, rows, models = snakes("train"), snakes("test"), [], []
    for learner in lw.StructuredSVM, lw.CRF, lw.StructuredPerceptron:
        learner(structure="graph", max_passes=2).fit(*train).predict(test[0])  # which compiles
        seconds, model = cpu_timed(lambda: learner(structure="graph").fit(*train))  # noqa: B023
        models.append(model)
        gap = "None" if model.gap_ is None else f"{model.gap_ / model.objective_:.1e}"
        figures = f"{model.score(*test):.2%}", f"{seconds:.1f} s", str(model.n_passes_), gap
        rows.append([f"`{learner.__name__}`", *figures])
    print_table(["Learner", "Test pixels", "Fit", "Passes", "Relative gap"], rows)
    return models


def potts_problems():
    """Each has a name, the costs (rows, columns, labels), and what unequal neighbours cost."""
    rng = np.random.default_rng(1)
    truth = gaussian_filter(rng.normal(size=(*SHAPE, LABELS)), (8, 8, 0)).argmax(axis=2)
    grey = truth + rng.normal(size=SHAPE)
    yield "Noisy grey levels", (grey[..., None] - np.arange(LABELS)) ** 2 / 2, 1.5
    yield "Noisy class scores", rng.normal(size=(*SHAPE, LABELS)) - np.eye(LABELS)[truth], 1.0
    for weight in 0.15, 0.3, 0.5, 1.0:
        yield f"Uniform costs, edges of {weight}", rng.random((*SHAPE, LABELS)), weight


def against_graph_cuts(name, costs, weight):
    """Both get whole numbers, which gco needs. A pixel's best label costs 0."""
    import gco

    costs = (1000 * (costs - costs.min(axis=2, keepdims=True))).round().astype(np.int32)
    flat, weight, edges = (
        costs.reshape(-1, LABELS),
        int(1000 * weight),
        lw.structures.grid_edges(SHAPE),
    )
    pairs, graph = weight * (1 - np.eye(LABELS, dtype=np.int32)), lw.structures.Graph()

    def energy(labels):
        n_cut = np.count_nonzero(np.diff(labels[edges]))
        return flat[np.arange(len(flat)), labels].sum() + weight * n_cut

    graph.best_labelling(flat[:2], [(0, 1)], weight)  # which compiles
    theirs, cut = cpu_timed(lambda: gco.cut_grid_graph_simple(costs, pairs, n_iter=-1))
    ours, (labels, _, bound) = cpu_timed(lambda: graph.best_labelling(-flat, edges, -pairs))
    energies = f"{energy(labels) / energy(cut) - 1:+.2%}", f"{-bound / energy(cut) - 1:+.2%}"
    return [name, *energies, f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}"]


def measures(fitted, X, y):
    """The seconds of a pass at these weights, of each of a new fit's first passes, and the peak MB.

    Inference takes longer as the weights grow, and on more data they grow in fewer passes.
    """
    warm = copy.deepcopy(fitted).set_params(warm_start=True, solver="subgradient", max_passes=1)
    new = clone(fitted).set_params(max_passes=3)
    seconds = cpu_timed(lambda: warm.fit(X, y))[0], cpu_timed(lambda: new.fit(X, y))[0] / 3
    tracemalloc.start()
    new.set_params(max_passes=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return *seconds, peak


def scaling(models):
    (X, y), rows = snakes("train"), []
    names = "A pass at the fitted weights, s", "Each of the first three passes, s", "Memory, MB"
    for model in models:
        measures(model, X[:60], y[:60])  # which compiles
        small, large = (measures(model, X * n, y * n) for n in (1, 10))
        for name, a, b in zip(names, small, large, strict=True):
            rows.append([f"`{type(model).__name__}`", name, f"{a:.3g}", f"{b:.3g}", f"{b / a:.1f}"])
    print_table(["Learner", "Measure", "200 images", "2,000 images", "Ratio"], rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "the fit stopped after [123] passes")
    svm, crf, _ = learners()
    header = ["Costs", "Energy, against gco's", "Lower bound", "gco", "latticework", "Ratio"]
    print_table(header, [against_graph_cuts(*problem) for problem in potts_problems()])
    scaling([svm, crf])
