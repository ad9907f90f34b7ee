"""Labels that are each on or off, with pair terms along a tree."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import entr

from latticework.arrays import Bools, Floats, Ints
from latticework.structures.label_tree import Tree, batch_tree_argmax


def learn_tree(labels: Bools, weights: Floats) -> Ints:
    """Each label's parent in the tree with the most mutual information (Chow and Liu 1968).

    `labels` is (examples, labels). Label 0 is the root, and has the parent -1.
    """
    both = (labels.T * (weights / weights.sum())) @ labels
    on = both.diagonal()
    cells = both, on - both, on[:, None] - both, 1 - on - on[:, None] + both
    alone = _entropy(on, 1 - on)
    information = alone + alone[:, None] - _entropy(*cells)
    # Lengths stay above zero, which would mean no edge. Rounding must not decide between equals.
    edges = minimum_spanning_tree(np.triu(2 - information.round(12), 1))
    parents: Ints = np.maximum(breadth_first_order(edges, 0, directed=False)[1], -1)
    return parents


def _entropy(*probabilities: Floats) -> Floats:
    return np.asarray(sum(entr(np.maximum(p, 0)) for p in probabilities))


def tree_of(parents: Ints) -> Tree:
    """Raises ValueError unless `parents` describes a tree whose root is label 0."""
    order = [0]
    for label in order:
        order += (np.flatnonzero(parents[1:] == label) + 1).tolist()
    if parents.shape != (len(order),) or parents[0] != -1:
        raise ValueError("the labels' parents do not form a tree")
    return Tree(parents.astype(np.int32), np.array(order, np.int32))


def best_sets(tree: Tree, pairs: Floats, scores: Floats) -> Ints:
    """The best 0/1 labelling of each row of `scores` (examples, at least labels).

    `pairs` is (2, labels): each label's bias, and its reward for being on with its parent.
    """
    padded = np.pad(pairs, ((0, 0), (0, scores.shape[1] - pairs.shape[1])))
    best = np.empty((len(scores), len(tree.parents)), np.int32)
    batch_tree_argmax(tree, padded.ravel(), scores.copy(), best)
    return best
