"""The structured hinge on a table of weights, for chains and for trees of labels.

A labelling has one number for each node: a token's label in a chain, or 0 or 1 for a label in a
tree. A tree's example is one token, and its pair terms are the table's first two rows. A `path` is
an array that starts with a labelling of example i.
"""

from typing import NamedTuple

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import LANES, full, load, store
from latticework.arrays import Floats, Ints
from latticework.scoring.table import (
    PackedTokens,
    add_attributes,
    add_dense,
    score_attributes,
    score_dense,
)
from latticework.structures.chain.forward_backward import ChainWork
from latticework.structures.chain.viterbi import viterbi
from latticework.structures.label_tree import Tree, tree_argmax


class Outputs(NamedTuple):
    """What the labellings are, which are true, and what the others cost."""

    width: int
    n_pairs: int  # the size of the pair terms, at the start of a table. 0 if there are none
    tree: Tree  # empty for chains
    starts: Ints  # int64 (examples + 1,): each example's first node
    truth: Ints  # int32 (nodes,)
    cost_rows: Ints  # int32 (nodes,): the row of `costs` for each node
    costs: Floats  # flat (rows, width). Minus infinity forbids a label


class Margins(NamedTuple):
    """A data set, and the buffers of one thread."""

    tokens: PackedTokens
    outputs: Outputs
    weights: Floats  # (examples,)
    chain: ChainWork
    inputs: Floats  # (length, dense columns)
    scores: Floats  # (length, width)
    spare: Floats  # (length, width)
    nodes: Floats  # (length, width): a change to the scores, zero between uses
    path: Ints  # int32 (nodes of one example,)


@inline
def n_nodes(outputs: Outputs, i: int) -> int:
    return int(outputs.starts[i + 1] - outputs.starts[i])


@inner
def score_example(data: Margins, i: int, table: Floats, scores: Floats) -> None:
    tokens = data.tokens
    score_attributes(tokens, i, table, 0.0, data.chain.blank, scores)
    if tokens.dense.shape[1]:
        score_dense(tokens, i, table[tokens.n_labels * tokens.width :], data.inputs, scores)


@inner
def add_costs(outputs: Outputs, i: int, scores: Floats, out: Floats) -> None:
    """out = scores + costs. In a tree, this leaves out the cost of all labels being off."""
    width, first = outputs.width, outputs.starts[i]
    for t in range(outputs.starts[i + 1] - first):
        row = outputs.cost_rows[first + t] * width
        if len(outputs.tree.order):
            out[t] = scores[t] + outputs.costs[row + 1] - outputs.costs[row]
            continue
        for j in range(0, width, LANES):
            store(out, t * width + j, load(scores, t * width + j) + load(outputs.costs, row + j))


@inner
def find_rival(data: Margins, i: int, table: Floats) -> float:
    """Find the labelling with the highest score plus cost, and return its lead over the truth.

    Leaves it in `data.path`, and the plain scores in `data.scores`.
    """
    outputs, path = data.outputs, data.path
    score_example(data, i, table, data.scores)
    add_costs(outputs, i, data.scores, data.spare)
    if len(outputs.tree.order):
        tree_argmax(outputs.tree, table, outputs.width, data.spare, path)
    else:
        # Without pair terms, the table's first rows stay zero.
        viterbi(data.chain, table, data.spare, n_nodes(outputs, i), path)
    return path_cost(outputs, i, path) + advantage(outputs, i, path, data.scores, table)


@inner
def path_cost(outputs: Outputs, i: int, path: Ints) -> float:
    cost, rows = 0.0, outputs.cost_rows[outputs.starts[i] :]
    for t in range(n_nodes(outputs, i)):
        cost += outputs.costs[rows[t] * outputs.width + path[t]]
    return cost


@inner
def advantage(outputs: Outputs, i: int, path: Ints, scores: Floats, table: Floats) -> float:
    """The score of `path` minus that of the truth."""
    truth = outputs.truth[outputs.starts[i] : outputs.starts[i + 1]]
    width, parents, total = outputs.width, outputs.tree.parents, 0.0
    for t in range(len(parents)):
        total += (path[t] - truth[t]) * (scores[t] + table[t])
        if parents[t] >= 0:
            total += (path[t] * path[parents[t]] - truth[t] * truth[parents[t]]) * table[width + t]
    for t in range(0 if len(parents) else len(truth)):
        total += scores[t * width + path[t]] - scores[t * width + truth[t]]
        if t > 0 and outputs.n_pairs:
            total += table[path[t - 1] * width + path[t]] - table[truth[t - 1] * width + truth[t]]
    return total


@inner
def add_difference(
    outputs: Outputs, i: int, path: Ints, factor: float, nodes: Floats, edges: Floats
) -> bool:
    """Add factor * (`path` - the truth), as indicators. Returns whether the two differ."""
    truth = outputs.truth[outputs.starts[i] : outputs.starts[i + 1]]
    width, parents, differ, differed = outputs.width, outputs.tree.parents, False, False
    for t in range(len(parents)):
        differ |= path[t] != truth[t]
        nodes[t] += factor * (path[t] - truth[t])
        edges[t] += factor * (path[t] - truth[t])
        if parents[t] >= 0:
            edges[width + t] += factor * (path[t] * path[parents[t]] - truth[t] * truth[parents[t]])
    for t in range(0 if len(parents) else len(truth)):
        differs = path[t] != truth[t]
        if differs:
            nodes[t * width + path[t]] += factor
            nodes[t * width + truth[t]] -= factor
        if (differs or differed) and t > 0 and outputs.n_pairs:
            edges[path[t - 1] * width + path[t]] += factor
            edges[truth[t - 1] * width + truth[t]] -= factor
        differ, differed = differ or differs, differs
    return differ


@inner
def flush_nodes(tokens: PackedTokens, i: int, nodes: Floats, table: Floats) -> None:
    """table += (the features of example i)' nodes, and clear `nodes`."""
    add_attributes(tokens, i, nodes, table)
    if tokens.dense.shape[1]:
        add_dense(tokens, i, nodes, table[tokens.n_labels * tokens.width :])
    for j in range(0, (tokens.offsets[i + 1] - tokens.offsets[i]) * tokens.width, LANES):
        store(nodes, j, full(nodes, 0))


@inner
def add_features(data: Margins, i: int, path: Ints, factor: float, table: Floats) -> bool:
    """table += factor * (the features of `path` - those of the truth), if the two differ."""
    differ = add_difference(data.outputs, i, path, factor, data.nodes, table)
    if differ:
        flush_nodes(data.tokens, i, data.nodes, table)
    return differ


@kernel
def hinge_pass(data: Margins, table: Floats, gradient: Floats, rivals: Ints) -> float:
    """The weighted loss. Writes the rivals, and adds a subgradient unless `gradient` is empty."""
    total = 0.0
    for i, weight in enumerate(data.weights):
        total += weight * find_rival(data, i, table)
        for t in range(n_nodes(data.outputs, i)):
            rivals[data.outputs.starts[i] + t] = data.path[t]
        if len(gradient):
            add_features(data, i, data.path, weight, gradient)
    return total
