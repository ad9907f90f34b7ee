"""Labels that are each on or off, with pair terms along a tree.

Local part j is label j being on. Shared part j - 1 is label j being on together with its parent.
Inference on the tree is exact (Pearl 1988).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import entr

from latticework._jit import inline, inner
from latticework.arrays import Bools, Floats, Ints
from latticework.limits import LABELS, check_labels
from latticework.metrics.multilabel import label_matrix, multilabel_scores
from latticework.structures.base import Structure
from latticework.structures.classes import Classes
from latticework.structures.costs import cost_matrix
from latticework.structures.parts import NO_PART, Inputs, Options, Outputs, RowValues
from latticework.structures.row_labels import check_length, is_one_column


class LabelTree(NamedTuple):
    parents: Ints  # int32 (labels,): -1 for the root, which is label 0
    order: Ints  # int32 (labels,): parents before their children
    gains: Floats  # (labels,), scratch

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        n_labels, is_on, count = len(self.order), self.gains, 0
        _collect(self, scores, False)
        for label in self.order:
            together = label > 0 and is_on[self.parents[label]] > 0
            is_on[label] = self.gains[label] + (scores[n_labels + label - 1] if together else 0) > 0
        for label in range(n_labels):
            if is_on[label]:
                parts[count], count = label, count + 1
        for label in parts[:count]:
            if label > 0 and is_on[self.parents[label]]:
                parts[count], count = n_labels + label - 1, count + 1

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        log_partition = _collect(self, scores, True)
        out[0] = _sigmoid(self.gains[0])
        for label in self.order[1:]:
            pair, above = len(self.order) + label - 1, out[self.parents[label]]
            out[pair] = above * _sigmoid(self.gains[label] + scores[pair])
            out[label] = out[pair] + (1 - above) * _sigmoid(self.gains[label])
        return log_partition


@inline
def _sigmoid(gain: float) -> float:
    return float(1 / (1 + np.exp(-gain)))


@inline
def _on_or_off(gain: float, is_soft: bool) -> float:
    """max(0, gain), or its soft form."""
    return float(max(gain, 0.0) + (np.log1p(np.exp(-abs(gain))) if is_soft else 0.0))


@inner
def _collect(tree: LabelTree, scores: Floats, is_soft: bool) -> float:
    """Find what each label's subtree gains when it is on and its parent is off.

    Returns the best score, or the log-partition.
    """
    n_labels, gains, total = len(tree.order), tree.gains, 0.0
    for label in range(n_labels):
        gains[label] = scores[label]
    for k in range(n_labels - 1, -1, -1):
        label = tree.order[k]
        alone = _on_or_off(gains[label], is_soft)
        total += alone
        if label > 0:
            together = _on_or_off(gains[label] + scores[n_labels + label - 1], is_soft)
            gains[tree.parents[label]] += together - alone
    return total


@dataclass
class LabelSet(Structure):
    """The structure "multilabel". X has a row for each example, and y is a 0/1 matrix.

    The tree joins the labels that tell most about each other in the training data.
    """

    takes, task, needs_intercept = "row", "sets", True
    parents = _order = np.zeros(0, np.int32)

    def _on_tree(self, parents: Ints) -> Self:
        n_labels, order = len(parents), top_down(parents)
        return self._with(
            parents=parents.astype(np.int32), _order=order, n_labels=n_labels, n_shared=n_labels - 1
        )

    def suited_to(self, y: Any) -> Structure:
        """As in scikit-learn, one column of labels stands for classes."""
        return Classes() if type(self) is LabelSet and is_one_column(y) else self

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Bools:
        truth = label_matrix(y, name)
        check_length(len(truth), len(inputs.offsets) - 1)
        check_labels(n_columns := truth.shape[1], f"columns in {name}")
        if n_columns < 2 or (self.n_shared and n_columns != self.n_labels):
            wanted = self.n_labels if self.n_shared else "at least 2"
            raise ValueError(f"{name} needs {wanted} columns, not {n_columns}")
        return truth

    def summarise(
        self, inputs: Inputs, truth: Bools, weights: Floats, options: Options
    ) -> tuple[Floats, float]:
        """The weight with which each pair of labels is on, and the total weight."""
        return (truth.T * weights) @ truth, float(weights.sum())

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        together, totals = zip(*summaries, strict=True)
        if len({len(each) for each in together}) > 1:
            raise ValueError("the shards differ in their number of labels")
        LABELS.check(len(together[0]) * options.n_states, "there are {} states", "Lower n_states")
        return (
            super()
            .fitted(summaries, options)
            ._on_tree(learn_tree(np.sum(together, axis=0) / sum(totals)))
        )

    def capacities(self, inputs: Inputs) -> Ints:
        return np.diff(inputs.offsets) * (self.n_labels + self.n_shared)

    def parts_of(self, inputs: Inputs, truth: Bools) -> Outputs:
        has = np.hstack([truth, truth[:, 1:] & truth[:, self.parents[1:]]])
        parts = np.full(has.shape, NO_PART, np.int32)
        parts[np.arange(has.shape[1]) < has.sum(axis=1)[:, None]] = np.nonzero(has)[1]
        return Outputs(inputs.offsets * has.shape[1], parts.ravel())

    def outputs_of(self, inputs: Inputs, outputs: Outputs) -> Ints:
        sets = np.zeros((len(inputs.offsets) - 1, self.n_labels), np.int64)
        at = np.flatnonzero((outputs.parts >= 0) & (outputs.parts < self.n_labels))
        sets[at // (self.n_labels + self.n_shared), outputs.parts[at]] = 1
        return sets

    def costs_of(self, inputs: Inputs, truth: Bools, cost: Any) -> list[RowValues]:
        (_, spurious), (missed, _) = cost_matrix(cost, [0, 1])
        return [RowValues(np.arange(len(truth)), np.where(truth, -missed, spurious))]

    def compiled(self, inputs: Inputs) -> LabelTree:
        return LabelTree(self.parents, self._order, np.zeros(self.n_labels))

    def all_outputs(self, x: Any) -> Iterable[Any]:
        return product((0, 1), repeat=self.n_labels)

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        scores = multilabel_scores(y, predicted)
        return {name: scores[name] for name in ("accuracy", "f1")}

    @property
    def shared_names(self) -> tuple[list[Any], list[Any]]:
        return [0], [frozenset(pair) for pair in enumerate(self.parents.tolist())][1:]

    def label_pairs(self, shared: Floats) -> tuple[list[Any], Floats]:
        scores = np.full((self.n_labels, self.n_labels), np.nan)
        scores[self.parents[1:], range(1, self.n_labels)] = shared[0]
        return self.classes, scores

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return super().state()[0], {"parents": self.parents}

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        if arrays["parents"].shape != (len(header["classes"]),) or len(header["classes"]) < 2:
            raise ValueError("the tree and the labels disagree")
        return super().restored(header, arrays)._on_tree(arrays["parents"])


def learn_tree(both: Floats) -> Ints:
    """Each label's parent in the tree with the most mutual information (Chow and Liu 1968).

    `both` is the probability that two labels are on. Label 0 is the root, with the parent -1.
    """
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


def top_down(parents: Ints) -> Ints:
    """The labels with parents first. Raises ValueError unless they form a tree under label 0."""
    order = [0]
    for label in order:
        order += (np.flatnonzero(parents[1:] == label) + 1).tolist()
    if parents.shape != (len(order),) or parents[0] != -1:
        raise ValueError("the labels' parents do not form a tree")
    return np.array(order, np.int32)
