"""The hinge, plain or smoothed, one example at a time, for SGD, SAGA and SVRG.

Smoothing by entropy turns the maximum into temperature * log-sum-exp (Pillutla et al. 2018).
"""

from typing import Any, NamedTuple

from latticework._jit import inner, kernel
from latticework._jit.rows import add_rows
from latticework._jit.simd import LANES, full, load, store
from latticework.arrays import Floats, Ints
from latticework.losses.kernels.crf_examples import drain_table, exchange, fill_table
from latticework.losses.kernels.margin import (
    Margins,
    add_costs,
    add_features,
    find_rival,
    flush_nodes,
    score_example,
)
from latticework.optim.finite_sum import Touched
from latticework.structures.chain.forward_backward import marginals, prepare
from latticework.structures.label_tree import tree_marginals


class MarginSum(NamedTuple):
    """As `crf_examples.ChainSum`."""

    margins: Margins
    temperature: float
    touched: Touched
    slots: Ints
    table: Floats
    changes: Floats
    nodes: Floats
    edges: Floats

    def add_change(self, i: int, weights: Floats, mode: int, change: Floats) -> Any:
        margins = self.margins
        offsets, width, n_pairs = (
            margins.tokens.offsets,
            margins.tokens.width,
            margins.outputs.n_pairs,
        )
        fill_table(self.touched, self.slots, i, weights, self.table)
        if self.temperature:
            loss = _smooth(margins, i, self.table, self.temperature)[0]
            size = (offsets[i + 1] - offsets[i]) * width
            exchange(margins.spare, self.nodes[offsets[i] * width :], size, mode)
            exchange(margins.chain.edges, self.edges[i * n_pairs :], n_pairs, mode)
            _add_gradient(margins, i, self.changes)
        else:
            loss = find_rival(margins, i, self.table)
            add_features(margins, i, margins.path, margins.weights[i], self.changes)
        drain_table(self.touched, self.slots, i, self.changes, change)
        return margins.weights[i] * loss


@inner
def _smooth_chain(data: Margins, i: int, table: Floats, temperature: float) -> tuple[float, float]:
    outputs, chain, nodes = data.outputs, data.chain, data.spare
    truth, width, cost = outputs.truth[outputs.starts[i] : outputs.starts[i + 1]], chain.width, 0.0
    for j in range(0, len(truth) * width, LANES):
        store(nodes, j, load(nodes, j) * full(nodes, 1 / temperature))
    for j in range(0, outputs.n_pairs, LANES):
        store(chain.transitions, j, load(table, j) * full(table, 1 / temperature))
    loss = temperature * marginals(chain, prepare(chain), nodes, len(truth), True)
    for t, label in enumerate(truth):
        costs = outputs.costs[outputs.cost_rows[outputs.starts[i] + t] * width :]
        for j in range(chain.n_labels):
            cost += nodes[t * width + j] * max(costs[j], 0.0)
        loss -= data.scores[t * width + label]
        nodes[t * width + label] -= 1
        if t > 0 and outputs.n_pairs:
            loss -= table[truth[t - 1] * width + label]
            chain.edges[truth[t - 1] * width + label] -= 1
    return loss, cost


@inner
def _smooth_tree(data: Margins, i: int, table: Floats, temperature: float) -> tuple[float, float]:
    outputs, nodes, edges = data.outputs, data.spare, data.chain.edges
    truth, width, cost = outputs.truth[outputs.starts[i] :], outputs.width, 0.0
    loss = tree_marginals(outputs.tree, table, width, temperature, nodes, edges)
    for label, parent in enumerate(outputs.tree.parents):
        costs = outputs.costs[outputs.cost_rows[outputs.starts[i] + label] * width :]
        cost += costs[0] + nodes[label] * (costs[1] - costs[0])
        on, both = truth[label], truth[label] * (parent >= 0 and truth[parent] > 0)
        loss += costs[0] - on * (data.scores[label] + table[label]) - both * table[width + label]
        nodes[label] -= on
        edges[label] -= on
        edges[width + label] -= both
    return loss, cost


@inner
def _smooth(data: Margins, i: int, table: Floats, temperature: float) -> tuple[float, float]:
    """The loss and the expected cost. Leaves the gradient in data.spare and data.chain.edges."""
    score_example(data, i, table, data.scores)
    add_costs(data.outputs, i, data.scores, data.spare)
    if len(data.outputs.tree.order):
        return _smooth_tree(data, i, table, temperature)
    return _smooth_chain(data, i, table, temperature)


@inner
def _add_gradient(data: Margins, i: int, table: Floats) -> None:
    tokens = data.tokens
    size = (tokens.offsets[i + 1] - tokens.offsets[i]) * tokens.width
    add_rows(data.chain.edges, data.outputs.n_pairs, data.weights[i], table)
    add_rows(data.spare, size, data.weights[i], data.nodes)
    flush_nodes(tokens, i, data.nodes, table)


@kernel
def smooth_pass(
    data: Margins, table: Floats, temperature: float, gradient: Floats
) -> tuple[float, float]:
    """The weighted loss and expected cost. Adds the gradient, unless `gradient` is empty."""
    total = total_cost = 0.0
    for i, weight in enumerate(data.weights):
        loss, cost = _smooth(data, i, table, temperature)
        total, total_cost = total + weight * loss, total_cost + weight * cost
        if len(gradient):
            _add_gradient(data, i, gradient)
    return total, total_cost
