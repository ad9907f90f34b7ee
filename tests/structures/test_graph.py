"""Learning on graphs with cycles, and odd graphs. Forests are among the common cases."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp

import latticework as lw
from latticework.structures import Graph, grid_edges

SQUARE, TRIANGLE = grid_edges((2, 2)), np.array([(0, 1), (1, 2), (2, 0)])


def squares(n=8):
    """Mostly of one label, so that the edges learn to attract."""
    rng = np.random.default_rng(0)
    y = (np.arange(n)[:, None] % 2 + (rng.random((n, 4)) < 0.1)) % 2
    return [(labels[:, None] - 0.5 + rng.normal(size=(4, 1)), SQUARE) for labels in y], y.tolist()


def triangles():
    """Never of one label, so that the edges learn to repel, and the relaxation is loose."""
    rng, y = np.random.default_rng(0), np.array(list(product((0, 1), repeat=3))[1:-1] * 2)
    return [(rng.normal(3 * labels - 1.5, 1.5)[:, None], TRIANGLE) for labels in y], y.tolist()


X, Y = squares()


def differences(x, truth):
    """For every labelling, its joint features less the true one's, and its cost."""

    def features(y):
        y = np.array(y)
        return np.r_[np.bincount(y, x[0][:, 0], 2), np.bincount(y[x[1]] @ [2, 1], minlength=4)]

    outputs = list(product((0, 1), repeat=len(truth)))
    costs = np.not_equal(outputs, truth).sum(axis=1)
    return np.array(list(map(features, outputs))) - features(truth), costs


def weights_of(model):
    labels = [0, 1, *product((0, 1), repeat=2)]
    return np.array([model.state_features_.get(("x[0]", label), 0.0) for label in labels])


def hinge(w, X, y, l2):
    return l2 * w @ w + sum(max(d @ w + c) for d, c in map(differences, X, y))


def best_hinge(X, y, l2):
    terms = list(map(differences, X, y))
    margins = {
        "type": "ineq",
        "fun": lambda z: np.concatenate(
            [z[6 + i] - d @ z[:6] - c for i, (d, c) in enumerate(terms)]
        ),
    }
    start = np.zeros(6 + len(terms))
    return minimize(lambda z: l2 * z[:6] @ z[:6] + z[6:].sum(), start, constraints=margins).fun


def test_the_invariants_hold_with_cycles():
    lw.structures.check("graph", zip(X[:2], Y[:2], strict=True))


def test_a_tight_relaxation_gives_the_svm_a_true_gap():
    svm = lw.StructuredSVM(structure="graph", l2=0.5, tol=1e-3).fit(X, Y)
    assert svm.converged_
    assert svm.gap_ <= 1e-3 * svm.objective_
    assert svm.objective_ - svm.gap_ - 1e-5 <= best_hinge(X, Y, 0.5)
    assert hinge(weights_of(svm), X, Y, 0.5) <= svm.objective_ + 1e-9


def test_a_loose_relaxation_has_no_gap_and_its_objective_is_an_upper_bound():
    svm = lw.StructuredSVM(structure="graph", l2=0.5).fit(*triangles())
    assert svm.gap_ is None
    assert svm.n_passes_ < 200
    assert hinge(weights_of(svm), *triangles(), 0.5) <= svm.objective_ + 1e-9


@pytest.mark.parametrize("solver", ["lbfgs", "sdca"])
def test_the_crf_certifies_an_upper_bound_on_the_log_loss(solver):
    crf = lw.CRF(structure="graph", solver=solver, tol=1e-3).fit(X, Y)
    w, best = weights_of(crf), lw.CRF(structure="graph", tol=1e-8).fit(X, Y).objective_
    assert crf.objective_ - crf.gap_ <= best <= crf.objective_
    assert crf.objective_ == pytest.approx(0.3 * w @ w - sum(crf.log_probability(X, Y)))
    assert crf.objective_ > 0.3 * w @ w + sum(logsumexp(d @ w) for d, _ in map(differences, X, Y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("learner", "structure"),
    [
        (lw.CRF, "graph:loopy"),
        (lw.StructuredSVM, "graph:loopy"),
        (lw.CRF, "graph:max_iterations=1"),
    ],
)
def test_no_gap_stops_a_fit_whose_inference_proves_nothing(learner, structure):
    model = learner(structure=structure, max_passes=8, tol=0.5).fit(X, Y)
    assert {model.gap_, *(record["gap"] for record in model.history_)} == {None}
    assert model.n_passes_ == 8


def test_the_k_best_with_cycles_are_distinct_and_in_order(monkeypatch):
    crf = lw.CRF(structure="graph").fit(X, Y)
    outputs, logs = zip(*crf.predict_kbest(X[:1], 20)[0], strict=True)
    assert sorted(map(tuple, outputs)) == list(product((0, 1), repeat=4))
    assert logs == pytest.approx(sorted(crf.log_probability(X[:1] * 16, outputs), reverse=True))
    assert crf.predict_kbest([([], [])]) == [[([], 0)]]
    monkeypatch.setenv("LATTICEWORK_MAX_RANKED_NODES", "3")
    with pytest.raises(ValueError, match="a graph with 4 nodes are wanted, and the limit is 3"):
        crf.predict_kbest(X[:1])


def test_paths_give_the_chain():
    rows = [x[0] for x in X]
    paths = [(each, grid_edges([4])) for each in rows]
    chain, graph = lw.CRF(tol=1e-8).fit(rows, Y), lw.CRF(structure=Graph("loopy"), tol=1e-8)
    assert graph.fit(paths, Y).objective_ == pytest.approx(chain.objective_)
    assert graph.gap_ is not None
    partial = [[None, *labels[1:]] if i % 3 else labels for i, labels in enumerate(Y)]
    assert graph.fit(paths, partial).objective_ == pytest.approx(
        chain.fit(rows, partial).objective_
    )


def test_empty_and_edgeless_graphs_are_learned_and_predicted():
    empty, lonely = (np.zeros((0, 1)), []), (np.array([[3.0], [-3.0]]), [])
    wanted = lw.CRF(structure="graph").fit([*X, lonely], [*Y, [1, 0]])
    crf = lw.CRF(structure="graph").fit([empty, *X, lonely, ([], [])], [[], *Y, [1, 0], []])
    assert crf.objective_ == pytest.approx(wanted.objective_)
    assert crf.predict([empty, lonely, empty]) == [[], [1, 0], []]
    assert (crf.predict([empty]), crf.predict([])) == ([[]], [])
    assert crf.predict_marginals([empty])[0].shape == (0, 2)
    assert crf.log_probability([empty], [[]]) == [0]


def test_training_without_any_edge_gives_a_classifier(tmp_path):
    lw.CRF(structure="graph", tol=1e-8).fit([(x[0], []) for x in X], Y).save(tmp_path / "m.lw")
    rows = np.vstack([x[0] for x in X])
    classes = lw.CRF(structure="multiclass", standardise=False, tol=1e-8).fit(rows, np.ravel(Y))
    found = np.vstack(lw.load(tmp_path / "m.lw").predict_marginals(X))
    assert found == pytest.approx(classes.predict_marginals(rows), abs=1e-3)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows.tolist(),
        lambda rows: rows[:, 0],
        sparse.csr_array,
        lambda rows: [{"value": value} for value in rows[:, 0]],
    ],
)
def test_features_come_in_any_form(form):
    settings = {"structure": "graph", "all_pairs": True, "tol": 1e-6}
    given = [[form(nodes), (1.0 * edges).tolist(), form(np.ones((4, 1)))] for nodes, edges in X]
    wanted = lw.CRF(**settings).fit(X, Y).objective_
    assert lw.CRF(**settings).fit(given, np.array(Y)).objective_ == pytest.approx(wanted, 1e-5)


def test_a_string_names_the_kind_of_an_edge():
    given = [(*x, ["across", "across", "down", "down"]) for x in X]
    weights = lw.CRF(structure="graph").fit(given, Y).state_features_
    assert {name for name, label in weights if label == (1, 1)} == {"across", "down"}


NODES = X[0][0]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (NODES, r"a graph is \(node_features, edges\)"),
        ((NODES, [(0, 4)]), r"graph 8: edge 0 is \[0, 4\], but the nodes are 0 to 3"),
        ((NODES, [(0, 1), (-1, 2)]), r"graph 8: edge 1 is \[-1, 2\]"),
        ((NODES, SQUARE.T), r"in the shape \(edges, 2\), not int64 in the shape \(2, 4\)"),
        ((NODES, [(0.5, 1)]), "pairs of whole numbers"),
        ((NODES, [(0, 1), (2,)]), "pairs of whole numbers"),
        ((NODES, None), "pairs of whole numbers"),
        ((NODES.reshape(2, 2, 1), SQUARE), r"an array of shape \(2, 2, 1\). Give a matrix"),
        ((NODES, SQUARE, np.ones((3, 1))), "graph 8: there are 4 edges, but 3 rows"),
        ((NODES, SQUARE, np.full((4, 1), np.nan)), "graph 8: edge 0 has a feature that is not"),
        ((NODES, SQUARE, np.ones((4, 1))), "only some graphs have edge|graph 8: it has edge feat"),
    ],
)
def test_a_bad_graph_is_refused(x, message):
    with pytest.raises(ValueError, match=message):
        lw.CRF(structure="graph").fit([*X, x], [*Y, Y[0]])
    with pytest.raises(ValueError, match=message):
        lw.CRF(structure="graph").fit(X, Y).predict([*X, x])


def test_bad_labels_and_settings_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="graph 0 has 4 nodes, but 2 labels in y"):
        lw.CRF(structure="graph").fit(X[:1], [np.eye(2, dtype=int)])
    with pytest.raises(ValueError, match="graph 1 has a node without a label"):
        lw.StructuredSVM(structure="graph").fit(X[:2], [Y[0], [0, 1, None, 1]])
    with pytest.raises(ValueError, match="inference must be one of trw, loopy"):
        Graph("qpbo")
    monkeypatch.setenv("LATTICEWORK_MAX_LABELS", "3")
    with pytest.raises(ValueError, match="an edge has 4 pairs of labels, and the limit is 3"):
        lw.CRF(structure="graph").fit(X, Y)


def test_a_warm_start_may_bring_the_first_edges_and_faults_name_them():
    nodes, y = np.eye(2), [[0, 1]]
    crf = lw.CRF(structure="graph", warm_start=True).fit([(nodes, [])], y)
    crf.fit([(nodes, [(0, 1)], np.ones((1, 2)))], y)
    assert crf.converged_
    with pytest.raises(ValueError, match=r"^the edges' features: .* rows with 2 column"):
        crf.predict([(nodes, [(0, 1)], np.ones((1, 3)))])
