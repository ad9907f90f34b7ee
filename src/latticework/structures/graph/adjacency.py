"""The edges of some graphs, as message passing visits them.

Each graph's nodes are renumbered in reverse breadth-first order, so that all but the root of a
component have a later neighbour, and in a forest exactly one. A node has a slot for each distinct
neighbour, the earlier ones first. So repeated edges share their slots, and a self-loop has none.
"""

from typing import NamedTuple, Self

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Bools, Ints, offsets_from_lengths

START, SPLIT, STOP = range(3)  # of a node's slots. Those from SPLIT on have later neighbours
# Of a slot. REVERSE is the neighbour's slot for this node, and LINK a number that the two share.
NEIGHBOUR, REVERSE, LINK = range(3)


class Adjacency(NamedTuple):
    """Each graph counts its own nodes and slots from 0."""

    node_offsets: Ints  # int64 (graphs + 1,)
    edge_offsets: Ints  # likewise
    slot_offsets: Ints  # likewise
    ranks: Ints  # int64 (nodes,): each given node's new number
    nodes: Ints  # int32 (nodes, 3), by new number
    slots: Ints  # int32 (slots, 3)
    edge_slots: Ints  # int64 (edges,): the first node's slot for the second, or -1 for a self-loop
    is_forest: Bools  # (graphs,)

    @classmethod
    def of(cls, edges: Ints, node_offsets: Ints, edge_offsets: Ints) -> Self:
        """`edges` is (edges, 2), with every id in its own graph's range."""
        n_nodes, graphs = int(node_offsets[-1]), np.arange(len(node_offsets) - 1)
        of_node, of_edge = (np.repeat(graphs, np.diff(o)) for o in (node_offsets, edge_offsets))
        is_loop = edges[:, 0] == edges[:, 1]
        ends = (edges + node_offsets[of_edge, None])[~is_loop]
        ranks = _ranks(ends, node_offsets)
        owners, neighbours, there, back = _slots(ranks[ends], n_nodes)

        starts = offsets_from_lengths(np.bincount(owners, minlength=n_nodes))
        n_later = np.bincount(owners[is_later := neighbours > owners], minlength=n_nodes)
        slot_offsets, of_slot = starts[node_offsets], of_node[owners]
        nodes = np.c_[starts[:-1], starts[1:] - n_later, starts[1:]] - slot_offsets[of_node, None]
        slots = np.empty((len(owners), 3), np.int32)
        slots[:, NEIGHBOUR] = neighbours - node_offsets[of_slot]
        first = slot_offsets[of_edge[~is_loop]]
        slots[there, REVERSE], slots[back, REVERSE] = back - first, there - first
        links = np.cumsum(is_later)[np.minimum(there, back)] - 1 - first // 2
        slots[there, LINK] = slots[back, LINK] = links
        edge_slots = np.full(len(edges), -1)
        edge_slots[~is_loop] = there - first
        return cls(
            np.array(node_offsets, np.int64),
            np.array(edge_offsets, np.int64),
            slot_offsets,
            ranks - node_offsets[of_node],
            nodes.astype(np.int32),
            slots,
            edge_slots,
            np.bincount(of_node[n_later > 1], minlength=len(graphs)) == 0,
        )

    def ranks_of(self, i: int) -> Ints:
        return self.ranks[self.node_offsets[i] : self.node_offsets[i + 1]]

    def nodes_of(self, i: int) -> Ints:
        return self.nodes[self.node_offsets[i] : self.node_offsets[i + 1]]

    def slots_of(self, i: int) -> Ints:
        return self.slots[self.slot_offsets[i] : self.slot_offsets[i + 1]]


def _slots(ends: Ints, n_nodes: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Each slot's node and neighbour, and each edge's slots at its first and its second node."""
    keys = np.r_[ends[:, 0] * n_nodes + ends[:, 1], ends[:, 1] * n_nodes + ends[:, 0]]
    distinct, slots = np.unique(keys, return_inverse=True)
    return *np.divmod(distinct, max(n_nodes, 1)), slots[: len(ends)], slots[len(ends) :]


def _ranks(ends: Ints, node_offsets: Ints) -> Ints:
    n_nodes, sources = int(node_offsets[-1]), ends.ravel()
    starts = offsets_from_lengths(np.bincount(sources, minlength=n_nodes))
    neighbours = ends[:, ::-1].ravel()[np.argsort(sources, kind="stable")]
    ranks = np.full(n_nodes, -1)
    _search(starts, neighbours, np.empty_like(ranks), ranks)
    last = np.repeat(node_offsets[:-1] + node_offsets[1:] - 1, np.diff(node_offsets))
    return np.asarray(last - ranks)


@kernel
def _search(starts: Ints, neighbours: Ints, queue: Ints, ranks: Ints) -> None:
    """Number the nodes breadth first. `ranks` comes filled with -1."""
    head = tail = 0
    for root in range(len(ranks)):
        if ranks[root] < 0:
            queue[tail], ranks[root], tail = root, tail, tail + 1
        while head < tail:
            node, head = queue[head], head + 1
            for other in neighbours[starts[node] : starts[node + 1]]:
                if ranks[other] < 0:
                    queue[tail], ranks[other], tail = other, tail, tail + 1
