"""Inference on vectors over a graph's parts: (nodes, labels), and then (edges, labels, labels)."""

from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inner
from latticework._jit.simd import LANES, padded
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.limits import check_memory
from latticework.structures.graph.adjacency import REVERSE, Adjacency
from latticework.structures.graph.anderson import Anderson
from latticework.structures.graph.field import Field, Schedule, Tables
from latticework.structures.graph.max_product import maximise
from latticework.structures.graph.sum_product import conclude, settle

_WILD = 1e6  # a message this large comes from a solver's trial point, and is no start for the next


class GraphOracle(NamedTuple):
    graphs: Adjacency
    edges: Ints  # int64 (edges, 2), as given
    schedule: Schedule
    field: Field  # with room for the largest graph
    mixer: Anderson  # likewise
    # Each graph's last sum-product messages, float32 (slots * labels,). Training asks again with
    # similar scores, and the start changes only the time that a unique solution takes.
    memory: Floats
    slacks: Floats  # (graphs,): see `Structure.slacks`

    @classmethod
    def of(cls, graphs: Adjacency, edges: Ints, n_labels: int, schedule: Schedule) -> Self:
        offsets = graphs.node_offsets, graphs.slot_offsets
        n_nodes, n_slots = (int(np.diff(each).max(initial=0)) for each in offsets)
        check_size(n_slots // 2, n_labels)
        tables = Tables(n_labels, aligned_zeros(n_slots * n_labels**2 + LANES, np.float64))
        field = Field.of(n_nodes, n_slots, n_labels, tables)
        memory = np.zeros(len(graphs.slots) * n_labels, np.float32)
        mixer, slacks = Anderson.of(n_slots * n_labels), np.zeros(len(graphs.is_forest))
        return cls(graphs, edges, schedule, field, mixer, memory, slacks)

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        graphs, field, n = self.graphs, self.field, self.field.n_labels
        ranks, edges = graphs.ranks_of(i), self.edges_of(i)
        load_graph(self, i, scores)
        self.slacks[i] = maximise(
            field, graphs.nodes_of(i), graphs.slots_of(i), self.schedule, graphs.is_forest[i]
        )[1]
        for node in range(len(ranks)):
            parts[node] = node * n + field.best[ranks[node]]
        for k in range(len(edges)):
            pair = field.best[ranks[edges[k, 0]]] * n + field.best[ranks[edges[k, 1]]]
            parts[len(ranks) + k] = (len(ranks) + k * n) * n + pair

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        graphs, field, n = self.graphs, self.field, self.field.n_labels
        nodes, slots = graphs.nodes_of(i), graphs.slots_of(i)
        memory = self.memory[graphs.slot_offsets[i] * n : graphs.slot_offsets[i + 1] * n]
        point = self.mixer.point
        load_graph(self, i, scores)
        for j in range(min(len(memory) + LANES, len(point))):
            point[j] = memory[j] if j < len(memory) else 0.0
        is_settled = settle(field, nodes, slots, self.schedule, graphs.is_forest[i], self.mixer)
        self.slacks[i] = 0.0 if is_settled else np.inf
        for j in range(len(memory) if self.schedule.is_reweighted else 0):
            memory[j] = point[j] if abs(point[j]) < _WILD else 0.0
        log_partition = conclude(field, nodes, slots, self.schedule)
        _write_marginals(self, i, out)
        return log_partition

    def edges_of(self, i: int) -> Ints:
        return self.edges[self.graphs.edge_offsets[i] : self.graphs.edge_offsets[i + 1]]


def check_size(n_edges: int, n_labels: int) -> None:
    """A graph's scores are held as given, and in each direction."""
    subject = f"a graph with {n_edges:,} edges and {n_labels:,} labels"
    n_bytes = 8 * n_edges * (3 * n_labels**2 + 2 * padded(n_labels))
    check_memory(n_bytes, subject, "Split the graph, or use fewer labels")


@inner
def load_graph(oracle: GraphOracle, i: int, scores: Floats) -> None:
    """Fill the field. Repeated edges add up, and a self-loop's diagonal goes to its node."""
    graphs, field, n = oracle.graphs, oracle.field, oracle.field.n_labels
    ranks, edges, slots = graphs.ranks_of(i), oracle.edges_of(i), graphs.slots_of(i)
    tables = field.pairs.scores
    for node in range(len(ranks)):
        for label in range(n):
            field.scores[ranks[node] * field.width + label] = scores[node * n + label]
    for j in range(len(slots) * n * n + LANES):
        tables[j] = 0.0
    for k in range(len(edges)):
        slot = graphs.edge_slots[graphs.edge_offsets[i] + k]
        given = scores[(len(ranks) + k * n) * n :]
        if slot < 0:
            for label in range(n):
                field.scores[ranks[edges[k, 0]] * field.width + label] += given[label * (n + 1)]
            continue
        table, mirror = tables[slot * n * n :], tables[slots[slot, REVERSE] * n * n :]
        for a in range(n):
            for b in range(n):
                cell = np.uint64(a * n + b)
                table[cell] = mirror[np.uint64(b * n + a)] = table[cell] + given[cell]


@inner
def _write_marginals(oracle: GraphOracle, i: int, out: Floats) -> None:
    graphs, field, n = oracle.graphs, oracle.field, oracle.field.n_labels
    ranks, edges = graphs.ranks_of(i), oracle.edges_of(i)
    for node in range(len(ranks)):
        for label in range(n):
            out[node * n + label] = np.exp(field.scores[ranks[node] * field.width + label])
    for k in range(len(edges)):
        slot, table = graphs.edge_slots[graphs.edge_offsets[i] + k], out[(len(ranks) + k * n) * n :]
        for cell in range(n * n):
            table[cell] = field.pairs.scores[slot * n * n + cell] if slot >= 0 else 0.0
        for label in range(n if slot < 0 else 0):
            table[label * (n + 1)] = out[edges[k, 0] * n + label]
