"""A label for each node of a graph. Label sets and classes are graphs too."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from latticework.arrays import Bools, Ints, offsets_from_lengths
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.structured.batch import Known, PartBatch
from latticework.nn.layers.structured.inputs import (
    candidates,
    check_shape,
    checked_ids,
    checked_lengths,
    expanded,
    whole_numbers,
    within,
)
from latticework.nn.layers.structured.vectors import VectorInference
from latticework.structures.graph.adjacency import Adjacency
from latticework.structures.graph.oracle import GraphOracle
from latticework.structures.graph.structure import Graph
from latticework.structures.parts import NO_PART


class GraphInference(VectorInference):
    step = 1e-3  # Messages settle only to about a millionth.

    def __init__(self, graph: Graph, nodes: Bools, edges: Ints, n_labels: int) -> None:
        """`nodes` marks the live ones, and `edges` is (batch, edges, 2), padded with NO_PART."""
        is_edge = edges[:, :, 0] >= 0
        n_nodes, n_edges = nodes.sum(1), is_edge.sum(1)

        def oracle_of(rows: Ints) -> GraphOracle:
            own, offsets = edges[rows][is_edge[rows]], offsets_from_lengths(n_edges[rows])
            graphs = Adjacency.of(own, offsets_from_lengths(n_nodes[rows]), offsets)
            return GraphOracle.of(graphs, own, n_labels, graph.schedule)

        live = np.hstack([nodes.repeat(n_labels, 1), is_edge.repeat(n_labels**2, 1)])
        super().__init__(live, oracle_of, n_nodes + n_edges, 50)

    def check_solved(self, oracle: Any, rows: slice) -> None:
        if oracle.slacks.any():
            message = (
                f"a graph's messages did not converge in {oracle.schedule.max_iterations} "
                "iterations, so its probabilities are rough. Raise the structure's "
                "max_iterations, or weaken the pairs"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)


class Graphs(PartBatch):
    """An output has each node's label."""

    def __init__(
        self, graph: Graph, scores: Tensor, lengths: Ints, edges: Ints, pairs: Tensor | None
    ) -> None:
        self._nodes, self._edges = within(lengths, scores.shape[1]), edges
        inference = GraphInference(graph, self._nodes, edges, scores.shape[2])
        super().__init__(scores, lengths, inference, [] if pairs is None else [pairs])

    def read(self, target: Any) -> Known:
        batch, n_nodes, n = self.shape
        labels = checked_ids(target, self._nodes, n, "label")
        if (labels[self._nodes] == MASKED).any():
            return self.allowing(candidates(labels, n))
        nodes = np.where(self._nodes, np.arange(n_nodes) * n + labels, NO_PART)
        ends = labels[np.arange(batch)[:, None, None], self._edges]
        pairs = self.n_local + (np.arange(ends.shape[1]) * n + ends[:, :, 0]) * n + ends[:, :, 1]
        return Known(np.hstack([nodes, np.where(self._edges[:, :, 0] < 0, NO_PART, pairs)]))

    def output(self, parts: Ints) -> Any:
        labels, is_node = np.full(self._nodes.shape, MASKED), self.is_local(parts)
        nodes, found = np.divmod(parts[is_node], self.shape[2])
        labels[np.nonzero(is_node)[0], nodes] = found
        return labels


class LabelSets(Graphs):
    """Each label is a node that is off or on, and only being on has a score."""

    def known(self, target: Any) -> Known:
        """Sets often come as bools or as floats."""
        given = torch.as_tensor(target, device="cpu")
        if given.is_floating_point() and not bool((given == given.round()).all()):
            raise ValueError(f"the target must have 1 or 0 for each label, or {MASKED} if unknown")
        return self.read(given.long())

    def as_given(self, local: Tensor) -> Tensor:
        return local.reshape(self.shape)[:, :, 1]


class Choices(Graphs):
    """A graph of one node."""

    def as_local(self, given: Tensor) -> Tensor:
        shape = self.shape[0], self.shape[2]
        check_shape(given.shape == shape, "a target of bools", given, shape)
        return given

    def as_given(self, local: Tensor) -> Tensor:
        return local

    def read(self, target: Any) -> Known:
        labels = whole_numbers("the target", target)
        check_shape(labels.shape == self.shape[:1], "the target", labels, tuple(self.shape[:1]))
        return super().read(labels[:, None])

    def output(self, parts: Ints) -> Any:
        return super().output(parts)[:, 0]


def graph_batch(
    structure: Graph, scores: Tensor, lengths: Any, edges: Any = None, pairs: Any = None
) -> PartBatch:
    is_right = scores.dim() == 3 and scores.shape[2] > 0
    check_shape(is_right, "the scores of graphs", scores, "(batch, nodes, labels)")
    lengths, n = checked_lengths(lengths, *scores.shape[:2]), scores.shape[2]
    edges = _checked_edges(edges, pairs, lengths, scores.shape[1])
    pairs = None if pairs is None else expanded("pairs", pairs, scores, (edges.shape[1], n, n), 2)
    return Graphs(structure, scores, lengths, edges, pairs)


def label_set_batch(
    structure: Any, scores: Tensor, lengths: Any, edges: Any = None, pairs: Any = None
) -> PartBatch:
    """A fitted structure has the edges of its own tree."""
    check_shape(scores.dim() == 2, "the scores of label sets", scores, "(batch, labels)")
    if edges is None and pairs is not None and len(structure.parents):
        edges = np.column_stack([structure.parents, range(len(structure.parents))])[1:]
    lengths = checked_lengths(lengths, *scores.shape)
    edges = _checked_edges(edges, pairs, lengths, scores.shape[1])
    if pairs is not None:
        pairs = pad(expanded("pairs", pairs, scores, edges.shape[1:2], 1)[..., None], (3, 0))
    return LabelSets(Graph(), pad(scores[..., None], (1, 0)), lengths, edges, pairs)


def class_batch(structure: Any, scores: Tensor, lengths: Any) -> PartBatch:
    is_right = scores.dim() == 2 and scores.shape[1] > 0
    check_shape(is_right, "the scores of classes", scores, "(batch, classes)")
    if lengths is not None:
        raise ValueError(
            "classes have no lengths. Give minus infinity for a class that a row lacks"
        )
    lengths = np.ones(len(scores), np.int64)
    return Choices(Graph(), scores[:, None], lengths, _checked_edges(None, None, lengths, 1), None)


def _checked_edges(given: Any, pairs: Any, lengths: Ints, n_nodes: int) -> Ints:
    """(batch, edges, 2). An edge with an end in the padding becomes NO_PART."""
    if (given is None) != (pairs is None):
        raise ValueError("edges and pairs go together: pairs has the scores of the edges")
    edges = whole_numbers("edges", [] if given is None else given)
    edges = edges.reshape(0, 2) if edges.shape == (0,) else edges
    is_right = edges.ndim > 1 and edges.shape[-1] == 2 and edges.shape[:-2] in ((), lengths.shape)
    check_shape(is_right, "edges", edges, f"(edges, 2) or ({len(lengths)}, edges, 2)")
    for node in edges[(edges >= n_nodes) | ((edges < 0) & (edges != MASKED))][:1]:
        problem = f"an edge has the node {node}, but the nodes are 0 to {n_nodes - 1}"
        raise ValueError(f"{problem}. Pad edges with {MASKED}")
    is_live = ((edges >= 0) & (edges < lengths[:, None, None])).all(2, keepdims=True)
    return np.where(is_live, edges, NO_PART)
