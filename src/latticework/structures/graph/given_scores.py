"""The best labelling of one graph, under scores that come from elsewhere."""

from typing import Any

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Floats, Ints
from latticework.structures.graph.adjacency import LINK, Adjacency
from latticework.structures.graph.field import Field, Potts, Schedule
from latticework.structures.graph.inputs import checked_edges
from latticework.structures.graph.max_product import maximise
from latticework.structures.graph.oracle import GraphOracle, check_size, load_graph


def best_labelling(
    node_scores: Any, edges: Any, edge_scores: Any, schedule: Schedule
) -> tuple[Ints, float, float]:
    """See `Graph.best_labelling`."""
    nodes = _checked_nodes(node_scores)
    (n_nodes, n_labels), edges = nodes.shape, checked_edges(edges, len(nodes))
    pairs = _checked_pairs(edge_scores, len(edges), n_labels)
    graph = Adjacency.of(edges, np.array([0, n_nodes]), np.array([0, len(edges)]))
    if (potts := _as_potts(pairs, len(edges))) is None:
        field, offset = _table_field(graph, nodes, edges, pairs, schedule), 0.0
    else:
        field, offset = _potts_field(graph, nodes, potts[0]), potts[1]
    # The score if each node and each edge could have its own best labels.
    tops = pairs.max(axis=(-2, -1)) if pairs.ndim > 1 else np.maximum(pairs, 0)
    ceiling = nodes.max(axis=1).sum() + np.broadcast_to(tops, len(edges)).sum() - offset
    score, slack = _maximise(field, graph, schedule._replace(ceiling=float(ceiling)))
    return field.best[graph.ranks].astype(np.int64), score + offset, score + offset + slack


def _checked_nodes(node_scores: Any) -> Floats:
    nodes = np.asarray(node_scores, np.float64)
    if nodes.ndim != 2 or not nodes.shape[1]:
        raise ValueError(f"node_scores must have the shape (nodes, labels), not {nodes.shape}")
    for node in np.flatnonzero(~np.isfinite(nodes.max(axis=1)))[:1]:
        raise ValueError(
            f"node {node} has the scores {nodes[node]}. They must be finite, "
            "except that minus infinity may forbid some of the labels"
        )
    return nodes


def _checked_pairs(edge_scores: Any, n_edges: int, n_labels: int) -> Floats:
    pairs = np.asarray(edge_scores, np.float64)
    shapes = (), (n_edges,), (n_labels, n_labels), (n_edges, n_labels, n_labels)
    if pairs.shape not in shapes:
        raise ValueError(
            "edge_scores must be a number, or have one of the shapes "
            f"{', '.join(map(str, shapes[1:]))}, not {pairs.shape}"
        )
    if not np.isfinite(pairs).all():
        raise ValueError("edge_scores must be finite. Give a large negative score to forbid a pair")
    return pairs


def _as_potts(pairs: Floats, n_edges: int) -> tuple[Floats, float] | None:
    """Each edge's reward for equal labels, and what all score without it. None if it is not so."""
    same, different = (
        (pairs[..., 0, 0], pairs[..., 0, -1]) if pairs.ndim > 1 else (pairs, 0 * pairs)
    )
    if pairs.ndim > 1:
        is_same = np.eye(pairs.shape[-1], dtype=bool)
        if (pairs != np.where(is_same, same[..., None, None], different[..., None, None])).any():
            return None
    rewards = np.broadcast_to(same - different, n_edges)
    return None if (rewards < 0).any() else (rewards, np.broadcast_to(different, n_edges).sum())


def _potts_field(graph: Adjacency, nodes: Floats, rewards: Floats) -> Field:
    links, is_loop = graph.slots[:, LINK], graph.edge_slots < 0
    by_link = np.bincount(links[graph.edge_slots[~is_loop]], rewards[~is_loop])
    field = Field.of(len(nodes), len(by_link), nodes.shape[1], Potts(by_link[links].astype(float)))
    scores = field.scores.reshape(-1, field.width)[:, : nodes.shape[1]]
    scores[graph.ranks] = nodes
    scores[:1] += rewards[is_loop].sum()  # which every labelling earns
    return field


def _table_field(
    graph: Adjacency, nodes: Floats, edges: Ints, pairs: Floats, schedule: Schedule
) -> Field:
    check_size(len(edges), n_labels := nodes.shape[1])
    tables = pairs if pairs.ndim > 1 else pairs[..., None, None] * np.eye(n_labels)
    oracle = GraphOracle.of(graph, edges, n_labels, schedule)
    _load(oracle, np.append(nodes, np.broadcast_to(tables, (len(edges), n_labels, n_labels))))
    return oracle.field


@kernel
def _load(oracle: GraphOracle, scores: Floats) -> None:
    load_graph(oracle, 0, scores)


@kernel
def _maximise(field: Field, graph: Adjacency, schedule: Schedule) -> tuple[float, float]:
    return maximise(field, graph.nodes, graph.slots, schedule, graph.is_forest[0])
