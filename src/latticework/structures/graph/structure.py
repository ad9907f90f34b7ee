"""A label for each node, and a part for each edge's pair of labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from latticework import metrics
from latticework.arrays import Floats, Ints, offsets_from_lengths, offsets_of, ranges, split
from latticework.limits import LABELS
from latticework.settings import check_choice, check_count, check_number, refuse_given
from latticework.structures.costs import cost_matrix
from latticework.structures.graph import given_scores
from latticework.structures.graph.adjacency import Adjacency
from latticework.structures.graph.decoder import GraphDecoder
from latticework.structures.graph.field import Schedule
from latticework.structures.graph.inputs import (
    check_edge_features,
    checked_edges,
    edge_rows,
    has_edge_features,
    naming_graph,
    node_rows,
)
from latticework.structures.graph.oracle import GraphOracle, check_size
from latticework.structures.labels import flat_labels
from latticework.structures.one_label import OneLabelPerRow, Truth
from latticework.structures.parts import (
    NO_PART,
    Block,
    Inputs,
    Options,
    Outputs,
    RowValues,
    Targets,
)

_EDGE_KINDS = "none", "plain", "featured"


@dataclass
class Graph(OneLabelPerRow):
    """The structure "graph". y has a label for each node.

    An input is (node_features, edges) or (node_features, edges, edge_features). An edge is a pair
    of node numbers, and it scores each ordered pair of labels. Inference on a forest is exact.

    Args:
        inference: For graphs with cycles. "trw" is tree-reweighted message passing, which bounds
            the best score and the log-partition. "loopy" is belief propagation, with no bound.
        max_iterations: The most sweeps over a graph and back, in one inference.
    """

    inference: str = "trw"
    max_iterations: int = 1000

    task = "graphs"
    _edge_kind = "none"  # what the training data had

    def __post_init__(self) -> None:
        check_choice("inference", self.inference, ("trw", "loopy"))
        self.max_iterations = check_count("max_iterations", self.max_iterations)

    def best_labelling(
        self, node_scores: ArrayLike, edges: ArrayLike, edge_scores: ArrayLike, tol: float = 1e-3
    ) -> tuple[Ints, float, float]:
        """Inference on scores of your own. It needs no fit.

        Args:
            node_scores: (nodes, labels). Minus infinity forbids a label.
            edges: (edges, 2).
            edge_scores: A matrix (labels, labels), or one for each edge. Or the Potts model's
                reward for equal labels: a number, or one for each edge.
            tol: Stop once the energy is proved to be within this fraction of the lowest. The
                energy is what all nodes and edges lose, each against its own highest score.

        Returns:
            A label's number for each node, the score of that labelling, and an upper bound on the
            score of any. Under "loopy", the bound is infinite unless the graph is a forest.
        """
        schedule = self.schedule._replace(tol=check_number("tol", tol))
        return given_scores.best_labelling(node_scores, edges, edge_scores, schedule)

    # Inputs.

    def features(self, x: Any) -> Any:
        return node_rows(x)

    def _given_edges(self, inputs: Inputs) -> list[Ints]:
        edges = []
        for i, n_nodes in enumerate(np.diff(inputs.offsets).tolist()):
            with naming_graph(inputs.number(i)):
                edges.append(checked_edges((x := inputs.items[i])[1], n_nodes))
                check_edge_features(x, len(edges[-1]))
                if len(edges[-1]) and self._edge_kind not in ("none", _edge_kind(x)):
                    has, had = ("", "none") if has_edge_features(x) else ("no ", "some")
                    raise ValueError(f"it has {has}edge features, and the training data had {had}")
        return edges

    def _edges(self, inputs: Inputs) -> tuple[Ints, Ints]:
        """End to end, with their offsets. A model that was trained on none has no use for them."""
        edges = self._given_edges(inputs)
        return _joined(edges if self._edge_kind != "none" else [each[:0] for each in edges])

    @property
    def blocks(self) -> Sequence[Block]:
        if self._edge_kind == "none":
            return ()
        return (Block("edges", list(product(self._classes, repeat=2))),)

    def block_sizes(self, inputs: Inputs) -> Sequence[Ints]:
        sizes = np.diff(offsets_of(self._given_edges(inputs)))
        return () if self._edge_kind == "none" else [sizes]

    def block_rows(self, inputs: Inputs) -> Sequence[Any]:
        return () if self._edge_kind == "none" else [list(map(edge_rows, inputs.items))]

    # Learning from y.

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Truth:
        outputs, sizes = super().read(inputs, y, name), np.diff(inputs.offsets).tolist()
        outputs = [each.tolist() if isinstance(each, np.ndarray) else each for each in outputs]
        for i, (labels, n_nodes) in enumerate(zip(outputs, sizes, strict=True)):
            if isinstance(labels, list | tuple) and len(labels) != n_nodes:
                raise ValueError(
                    f"graph {i} has {n_nodes} nodes, but {len(labels)} labels in {name}. "
                    "Give a flat list with a label for each node"
                )
        return Truth.of(flat_labels(outputs, inputs.offsets, name), inputs.offsets)

    def summarise(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Any:
        """Also the kinds of edges, and whether all graphs are forests."""
        edges = self._given_edges(inputs)
        kinds = {_edge_kind(x) for x, own in zip(inputs.items, edges, strict=True) if len(own)}
        joined, offsets = _joined(edges)
        check_size(int(np.diff(offsets).max(initial=0)), len(truth.classes))
        is_forest = Adjacency.of(joined, inputs.offsets, offsets).is_forest[weights > 0].all()
        return *super().summarise(inputs, truth, weights, options), kinds, bool(is_forest)

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        refuse_given("class_weight", options.class_weight, "chains and to multiclass")
        *_, kinds, are_forests = zip(*summaries, strict=True)
        if len(found := set().union(*kinds)) > 1:
            raise ValueError("only some graphs have edge features. Give them to all, or to none")
        if found and not all(kinds):
            raise ValueError("a shard has no edges, and others do. Join it to one of those")
        graph = super().fitted(summaries, options)._with(exact=all(are_forests))
        return graph._with_edges(found.pop() if found else "none")

    def _with_edges(self, kind: str) -> Self:
        if check_choice("the kind of edges", kind, _EDGE_KINDS) != "none":
            LABELS.check(self.n_labels**2, "an edge has {} pairs of labels", "Use fewer labels")
        return self._with(_edge_kind=kind)

    def capacities(self, inputs: Inputs) -> Ints:
        if (numbering := self.numbering(inputs)).most_places >= 2**31:  # Parts are int32.
            raise ValueError("a graph has 2^31 scores or more. Split it, or use fewer labels")
        return np.asarray(np.diff(numbering.offsets.sum(axis=0)))

    def parts_of(self, inputs: Inputs, truth: Truth) -> Outputs:
        for label in set(truth.classes) - set(self._classes):
            raise ValueError(f"y: the model has no label {label!r}")
        if (truth.ids < 0).any():
            raise ValueError("y: every node needs a label here")
        return self._parts(inputs, truth.among(self._classes))[0]

    def _parts(self, inputs: Inputs, labels: Ints) -> tuple[Outputs, Ints]:
        """Also each edge's pair of labels, or -1. A graph with an unlabelled node gets no parts."""
        (edges, edge_offsets), n = self._edges(inputs), self.n_labels
        n_nodes, n_edges = np.diff(inputs.offsets), np.diff(edge_offsets)
        ends = labels[edges + np.repeat(inputs.offsets[:-1], n_edges)[:, None]]
        pairs = np.where((ends >= 0).all(axis=1), ends[:, 0] * n + ends[:, 1], -1)
        starts = offsets_from_lengths(self.capacities(inputs))
        parts = np.empty(starts[-1], np.int32)
        parts[ranges(starts[:-1], n_nodes)] = ranges(0 * n_nodes, n_nodes) * n + labels
        firsts = (np.repeat(n_nodes, n_edges) + ranges(0 * n_edges, n_edges) * n) * n
        parts[ranges(starts[:-1] + n_nodes, n_edges)] = firsts + pairs
        parts[np.repeat(_count(labels < 0, inputs.offsets) > 0, np.diff(starts))] = NO_PART
        return Outputs(starts, parts), pairs

    def targets(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Targets:
        """A graph without a labelled node, such as an empty one, is left out."""
        ids = truth.counted(inputs.offsets, weights)[0].among(self._classes)
        n_known, sizes = _count(ids >= 0, inputs.offsets), np.diff(inputs.offsets)
        kept, (gold, pairs) = np.flatnonzero(n_known), self._parts(inputs, ids)
        starts, stops = inputs.offsets[kept], inputs.offsets[kept + 1]
        by_block = [ids, pairs][: 1 + len(self.blocks)]
        sightings = [(np.flatnonzero(each >= 0), each[each >= 0]) for each in by_block]
        targets = Targets(kept, starts, stops, weights[kept], gold.take(kept), sightings)
        labels, is_partial = ids[ranges(starts, sizes[kept])], (n_known < sizes)[kept]
        if is_partial.any():
            if not options.sums_unknown:
                problem = f"graph {inputs.number(kept[is_partial][0])} has a node without a label"
                raise ValueError(f"{problem}, which only the CRF can learn from")
            allowed = RowValues(np.where(labels < 0, self.n_labels, labels), self._pins())
            return targets._replace(allowed=[allowed], is_partial=is_partial)
        if options.cost is None:
            return targets
        return targets._replace(costs=[RowValues(labels, cost_matrix(options.cost, self._classes))])

    # Inference.

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.inference == "trw", self.max_iterations)

    def compiled(self, inputs: Inputs) -> GraphOracle:
        edges, offsets = self._edges(inputs)
        graphs = Adjacency.of(edges, inputs.offsets, offsets)
        return GraphOracle.of(graphs, edges, self.n_labels, self.schedule)

    def plain_oracle(self, inputs: Inputs) -> GraphOracle:
        return self.compiled(inputs)

    def has_marginals(self, inputs: Inputs) -> bool:
        return True

    def slacks(self, oracle: Any) -> Floats | None:
        return None if self.exact or self.inference == "loopy" else oracle.plain.slacks

    def decoder(self, shared: Floats) -> GraphDecoder:
        return GraphDecoder(self, shared)

    def outputs_of(self, inputs: Inputs, outputs: Outputs) -> list[list[Any]]:
        parts = outputs.parts[ranges(outputs.starts[:-1], np.diff(inputs.offsets))]
        return split(
            np.array(self._classes, object)[parts % self.n_labels].tolist(), inputs.offsets
        )

    def all_outputs(self, x: Any) -> Iterable[Any]:
        return map(list, product(self.classes, repeat=self.n_rows(x)))

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        offsets = offsets_of(predicted)
        return {
            "accuracy": metrics.accuracy(split(flat_labels(y, offsets, "y"), offsets), predicted)
        }

    # The model file.

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return super().state()[0] | {"edges": self._edge_kind}, {}

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        return super().restored(header, arrays)._with_edges(header["edges"])


def _edge_kind(x: Any) -> str:
    return "featured" if has_edge_features(x) else "plain"


def _joined(edges: list[Ints]) -> tuple[Ints, Ints]:
    return np.concatenate([np.zeros((0, 2), np.int64), *edges]), offsets_of(edges)


def _count(flags: Any, offsets: Ints) -> Ints:
    """For each graph, the nodes that are flagged."""
    return np.diff(offsets_from_lengths(flags)[offsets])
