"""Small examples of every structure, and what its outputs, features and costs should be.

A new built-in structure adds one entry to `CASES`, under its name in `BUILT_IN`. It then inherits
the invariants, the table of losses and solvers, and the tests of all that comes with a learner.
Nothing here asks the library what an output scores: an entry says so in its own terms.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np

from tests.structures import own
from tests.structures.spans import described


def hamming(truth, y):
    return np.sum(np.not_equal(truth, y))


@dataclass
class Case:
    """A weight has the name (group, label), where a group penalty takes each group as one."""

    structure: Any
    X: Any
    y: Any
    outputs: Callable  # x -> every output
    local: Callable  # x, y -> the pairs (row, label) that the output has
    cost: Callable = hamming  # truth, y -> a number
    rows: Callable = np.atleast_2d  # x -> its rows of features
    shared: Callable = lambda y: []  # y -> the names of its weights without features
    shared_weights: Callable = lambda model: {}  # model -> those weights by name
    further: Callable = lambda x, y: {}  # x, y -> the joint features of its further blocks
    needs_intercept: bool = False  # whether the group "intercept" is there without standardising
    scores_classes: bool = True  # whether a row's labels are the model's `classes_`

    @property
    def code(self):
        """What `load` must be handed."""
        return {} if isinstance(self.structure, str) else {"structure": self.structure}

    def features(self, x, y):
        """The joint features, by the names of their weights."""
        found, rows = Counter(self.shared(y)), self.rows(x)
        found.update(self.further(x, y))
        for row, label in self.local(x, y):
            found.update({(f"x[{j}]", label): value for j, value in enumerate(rows[row])})
        return found

    def weights(self, model):
        return model.state_features_ | self.shared_weights(model)

    def scores(self, model, x):
        """Of each of the `outputs`."""
        weights = self.weights(model)
        found = (self.features(x, y).items() for y in self.outputs(x))
        return np.array([sum(weights.get(name, 0) * v for name, v in each) for each in found])


def plain(outputs):
    """Outputs as nested lists, which compare with ==."""
    if isinstance(outputs, list | tuple):
        return list(map(plain, outputs))
    return outputs.tolist() if hasattr(outputs, "tolist") else outputs


class SpanCase(Case):
    def __init__(self, structure, y, outputs):
        X = _inputs(3, 2, 3, 1, 3, 2, 1)
        super().__init__(structure, X, y, outputs, described.local, described.cost)
        self.scores_classes = False

    def features(self, x, y):
        found = super().features(x, y)
        found.update(described.others(x, y))
        return found

    def weights(self, model):
        pairs = model.transition_features_.items()
        return model.state_features_ | {("shared", pair): w for pair, w in pairs}


def _inputs(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(*np.atleast_1d(shape), 2)).round(2) for shape in shapes]


def _intercepts(model):
    return {("intercept", label): w for label, w in enumerate(model.intercept_) if w}


# Label 1 tells most about each of the others, so the tree is 0 - 1 - 2.
_SETS = [[1, 1, 1], [0, 0, 0], [1, 1, 1], [0, 0, 0], [0, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1]]
_TREE = [(0, 1), (1, 2)]
_FORESTS = [
    [(0, 1), (2, 1)],
    [(0, 1), (1, 0)],
    [],
    [(2, 0), (1, 1)],
    [(0, 1), (0, 2), (0, 1)],
    [(1, 0)],
]
_EDGE_FEATURES = [[{"edge x[0]": 1 / (1 + k)} for k in range(len(edges))] for edges in _FORESTS]


def _of_edges(x, y):
    found = Counter()
    for (a, b), features in zip(x[1], x[2], strict=True):
        found["edge x[0]", (y[a], y[b])] += features["edge x[0]"]
    return found


CASES = {
    "chain": Case(
        "chain",
        _inputs(2, 3, 1, 2, 3, 2),
        [list(labels) for labels in ("ab", "cab", "b", "ca", "aac", "bc")],
        outputs=lambda x: [list(y) for y in product("abc", repeat=len(x))],
        local=lambda x, y: enumerate(y),
        shared=pairwise,
        shared_weights=lambda model: model.transition_features_,
    ),
    "segments": SpanCase(
        "segments",
        [
            y.split()
            for y in ("B-A I-A B-B", "B-B I-B", "O B-A O", "O", "B-B B-A I-A", "O B-B", "B-A")
        ],
        described.taggings,
    ),
    "nested": SpanCase(
        "nested",
        [
            [[0, 3, "A"], [0, 2, "B"]],
            [[0, 2, "B"]],
            [[0, 2, "A"], [2, 3, "B"]],
            [],
            [[1, 3, "A"], [2, 3, "B"]],
            [[1, 2, "A"]],
            [[0, 1, "A"], [0, 1, "B"]],
        ],
        described.nestings,
    ),
    "multiclass": Case(
        "multiclass",
        *_inputs(8),
        list("abcabbca"),
        outputs=lambda x: list("abc"),
        local=lambda x, y: [(0, y)],
        cost=lambda truth, y: truth != y,
        shared=lambda y: [("intercept", "abc".index(y))],
        shared_weights=_intercepts,
    ),
    "multilabel": Case(
        "multilabel",
        *_inputs(8),
        np.array(_SETS),
        outputs=lambda x: [list(y) for y in product((0, 1), repeat=3)],
        local=lambda x, y: [(0, label) for label in range(3) if y[label]],
        shared=lambda y: (
            [("pairs", (a, b)) for a, b in _TREE if y[a] and y[b]]
            + [("intercept", label) for label in range(3) if y[label]]
        ),
        shared_weights=lambda model: (
            {("pairs", pair): w for pair, w in model.transition_features_.items()}
            | _intercepts(model)
        ),
        needs_intercept=True,
    ),
    "graph": Case(
        "graph",
        [*zip(_inputs(3, 2, 1, 3, 3, 2), _FORESTS, _EDGE_FEATURES, strict=True)],
        [list(labels) for labels in ("aba", "ba", "b", "bba", "aab", "bb")],
        outputs=lambda x: [list(y) for y in product("ab", repeat=len(x[0]))],
        local=lambda x, y: enumerate(y),
        rows=lambda x: x[0],
        further=_of_edges,
    ),
    "own-matching": Case(
        own.Matching(),
        _inputs((3, 3), (2, 2), (3, 3), (2, 2)),
        [[2, 0, 1], [0, 1], [1, 0, 2], [1, 0]],
        outputs=lambda x: list(own.Matching().all_outputs(x)),
        local=lambda x, y: [(i * len(x) + j, 0) for i, j in enumerate(y)],
        rows=lambda x: x.reshape(-1, 2),
    ),
    "own-ring": Case(
        own.Ring(),
        _inputs(3, 2, 2, 2),
        [[0, 0, 0], [1, 2], [2, 2], [1, 0]],
        outputs=lambda x: list(own.Ring().all_outputs(x)),
        local=lambda x, y: enumerate(y),
        shared=lambda y: [("shared", int(a != b)) for a, b in pairwise([*y, y[0]])],
        shared_weights=lambda model: {
            ("shared", k): w for k, w in enumerate(model.shared_weights_)
        },
    ),
    "own-subset": Case(
        own.Subset(),
        _inputs(3, 2, 1, 3),
        [[0, 2], [], [0], [0, 1, 2]],
        outputs=own.Subset().all_outputs,
        local=lambda x, y: [(row, 0) for row in y],
        cost=lambda truth, y: len({*truth} - {*y}) + len({*y} - {*truth}) / 2,
    ),
    "own-compiled": Case(
        own.Choice(),
        _inputs(3, 2, 4, 1, 3, 2),
        [1, 0, 3, 0, 1, 0],
        outputs=lambda x: list(range(len(x))),
        local=lambda x, y: [(y, 0)],
    ),
}
