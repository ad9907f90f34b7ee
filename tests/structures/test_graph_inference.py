"""Message passing on small graphs, against enumeration, a linear program and finite differences."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax

from latticework.structures import Graph, grid_edges
from latticework.structures.parts import Inputs

FORESTS = {
    "edgeless": (3, []),
    "star": (5, [(3, 0), (3, 1), (2, 3), (4, 3)]),
    "two trees": (7, [(6, 0), (0, 3), (5, 3), (1, 4)]),
    "repeats and loops": (4, [(0, 1), (1, 0), (0, 1), (2, 2), (1, 3), (3, 3)]),
}
LOOPY = {
    "triangle with a tail": (5, [(0, 1), (1, 2), (2, 0), (2, 3), (4, 4), (1, 0)]),
    "grid": (6, grid_edges((2, 3)).tolist()),
    "clique": (5, list(combinations(range(5), 2))),
}


class Field:
    """Random scores, and every labelling's."""

    def __init__(self, graph, seed, n_labels=3, scale=1.0):
        (n_nodes, edges), rng = graph, np.random.default_rng(seed)
        self.edges = np.array(edges, int).reshape(-1, 2)
        self.nodes = rng.normal(size=(n_nodes, n_labels))
        self.pairs = rng.normal(0, scale, (len(edges), n_labels, n_labels))
        self.labellings = np.array(list(product(range(n_labels), repeat=n_nodes)))

    def indicators(self):
        eye, ends = np.eye(self.nodes.shape[1]), self.labellings[:, self.edges]
        pairs = eye[ends[..., 0]][..., None] * eye[ends[..., 1]][..., None, :]
        return np.hstack([each.reshape(len(ends), -1) for each in (eye[self.labellings], pairs)])

    @property
    def scores(self):
        return np.append(self.nodes, self.pairs)

    @property
    def totals(self):
        return self.indicators() @ self.scores

    def score(self, labels):
        return self.totals[(self.labellings == labels).all(axis=1)].item()

    def infer(self, scores, **settings):
        """The log-partition and all parts' marginals."""
        header = {"classes": list(range(self.nodes.shape[1])), "edges": "plain"}
        decoder = Graph(**settings).restored(header, {}).decoder(np.zeros(0))
        inputs = Inputs([(self.nodes, self.edges)], np.array([0, len(self.nodes)]))
        marginals, (log_partition,) = decoder.infer(inputs, scores)
        return log_partition, marginals

    def consistency(self):
        """The local polytope, as a matrix and what it must give."""
        (n_nodes, n), ids = self.nodes.shape, np.eye(len(self.scores))
        nodes, pairs = ids[: n_nodes * n].reshape(n_nodes, n, -1), ids[n_nodes * n :]
        rows = [nodes.sum(axis=1)]
        for (a, b), table in zip(self.edges, pairs.reshape(-1, n, n, len(ids)), strict=True):
            rows += [table.sum(axis=1) - nodes[a], table.sum(axis=0) - nodes[b]]
        return np.vstack(rows), np.arange(sum(map(len, rows))) < n_nodes


@pytest.mark.parametrize("inference", ["trw", "loopy"])
@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_is_exact_in_one_iteration(name, inference):
    settings = {"inference": inference, "max_iterations": 1}
    for seed, scale in enumerate([0.3, 3.0, 300.0]):
        field = Field(FORESTS[name], seed, scale=scale)
        labels, score, bound = Graph(**settings).best_labelling(
            field.nodes, field.edges, field.pairs
        )
        assert [field.score(labels), score, bound] == pytest.approx([field.totals.max()] * 3)
        log_partition, marginals = field.infer(field.scores, **settings)
        assert log_partition == pytest.approx(logsumexp(field.totals))
        assert marginals == pytest.approx(softmax(field.totals) @ field.indicators(), abs=1e-9)


def test_labels_may_fill_several_vectors():
    field = Field((2, [(0, 1), (1, 0)]), 0, n_labels=19)
    assert Graph().best_labelling(field.nodes, field.edges, field.pairs)[1] == pytest.approx(
        field.totals.max()
    )
    assert field.infer(field.scores)[0] == pytest.approx(logsumexp(field.totals))


@pytest.mark.parametrize("name", LOOPY)
def test_the_bound_is_above_the_relaxation_and_the_labelling_is_mostly_the_best(name):
    n_best = n_proved = 0
    for seed in range(20):
        field = Field(LOOPY[name], seed)
        labels, score, bound = Graph().best_labelling(field.nodes, field.edges, field.pairs, tol=0)
        assert score == pytest.approx(field.score(labels))
        assert bound >= field.totals.max() - 1e-9
        if "tail" not in name:  # Merging its repeated edge makes the bound tighter than this one.
            matrix, sums = field.consistency()
            relaxed = -linprog(-field.scores, A_eq=matrix, b_eq=1.0 * sums).fun
            assert relaxed - 1e-6 <= bound <= relaxed + 0.3
        n_best += score > field.totals.max() - 1e-9
        n_proved += bound == score
    assert n_best >= 17
    assert n_proved >= 5


@pytest.mark.parametrize("name", LOOPY)
def test_the_reweighted_log_partition_is_a_convex_upper_bound(name):
    for seed in range(5):
        field, other = (Field(LOOPY[name], each) for each in (seed, seed + 5))
        value, marginals = field.infer(field.scores)
        assert value >= logsumexp(field.totals)
        matrix, sums = field.consistency()
        assert matrix @ marginals == pytest.approx(1.0 * sums, abs=1e-5)
        ahead, behind = (field.infer(field.scores + h * other.scores)[0] for h in (1e-4, -1e-4))
        assert (ahead - behind) / 2e-4 == pytest.approx(marginals @ other.scores, abs=1e-4)
        for step in -1.0, -0.1, 0.1, 1.0:
            tangent = value + step * marginals @ other.scores
            assert field.infer(field.scores + step * other.scores)[0] >= tangent


def test_loopy_propagation_is_close_under_weak_edges_and_has_no_bound():
    field, graph = Field(LOOPY["grid"], 0, scale=0.2), Graph("loopy")
    marginals = field.infer(field.scores, inference="loopy")[1]
    assert marginals == pytest.approx(softmax(field.totals) @ field.indicators(), abs=1e-3)
    _, score, bound = graph.best_labelling(field.nodes, field.edges, field.pairs)
    assert (score, bound) == (pytest.approx(field.totals.max()), np.inf)


def test_marginals_that_did_not_converge_draw_a_warning():
    field = Field(LOOPY["clique"], 0)
    with pytest.warns(RuntimeWarning, match="graph 0: the messages did not converge in 2 "):
        field.infer(field.scores, max_iterations=2)


@pytest.mark.parametrize("name", [*FORESTS, *LOOPY])
def test_every_form_of_potts_scores_agrees_with_enumeration(name):
    field = Field((FORESTS | LOOPY)[name], 0)
    field.nodes[0, 1] = -1e3
    nodes, eye = np.where(field.nodes == -1e3, -np.inf, field.nodes), np.eye(3)
    rewards = np.linspace(0.1, 1, len(field.edges))
    each = rewards[:, None, None] * eye
    forms = (0.7, 0.7 * eye), (-0.2, -0.2 * eye), (rewards, each), (eye - 2,) * 2, (each - 1,) * 2
    for given, tables in forms:
        field.pairs = np.broadcast_to(tables, field.pairs.shape)
        labels, score, bound = Graph().best_labelling(nodes, field.edges, given, tol=0)
        assert [field.score(labels), score] == pytest.approx([field.totals.max()] * 2)
        assert score <= bound < score + 0.5


def test_a_large_potts_grid_comes_within_a_percent_of_its_bound():
    costs, edges = np.random.default_rng(0).random((48 * 48, 8)), grid_edges((48, 48))
    _, score, bound = Graph().best_labelling(-costs, edges, 0.3 * (np.eye(8) - 1))
    assert score <= bound < 0.99 * score


def test_an_empty_graph_has_an_empty_labelling():
    labels, score, bound = Graph().best_labelling(np.zeros((0, 2)), [], 1.0)
    assert (labels.tolist(), score, bound) == ([], 0, 0)


@pytest.mark.parametrize(
    ("nodes", "edges", "pairs", "message"),
    [
        ([1, 2], [], 1, r"shape \(nodes, labels\)"),
        ([[0, np.nan]], [], 1, "node 0 has the scores"),
        ([[0, 0], [-np.inf] * 2], [], 1, "node 1 has the scores"),
        ([[0, 0]], [(0, 1)], 1, r"edge 0 is \[0, 1\], but the nodes are 0 to 0"),
        ([[0, 0]], [(0, 0)], [1, 2], "edge_scores must be a number, or"),
        ([[0, 0]], [(0, 0)], -np.inf, "edge_scores must be finite"),
    ],
)
def test_bad_scores_are_refused(nodes, edges, pairs, message):
    with pytest.raises(ValueError, match=message):
        Graph().best_labelling(nodes, edges, pairs)


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("shape", [(4,), (3, 4), (1, 3), (2, 3, 2), (0, 2), (1, 1)])
def test_a_grid_joins_each_pair_of_neighbours_once(shape, diagonal):
    cells = enumerate(map(np.array, np.ndindex(shape)))
    apart = {(i, j): abs(a - b) for (i, a), (j, b) in combinations(cells, 2)}
    wanted = [pair for pair, steps in apart.items() if (max if diagonal else sum)(steps) == 1]
    assert sorted(map(tuple, grid_edges(shape, diagonal).tolist())) == wanted


def test_a_grid_lists_its_rows_first():
    assert grid_edges((2, 2)).tolist() == [[0, 1], [2, 3], [0, 2], [1, 3]]
