"""Models whose example is one row of features, which they treat as a sequence of one token."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.features.matrix import TokenMatrix
from latticework.limits import check_labels
from latticework.metrics.multilabel import label_matrix, multilabel_scores
from latticework.models.array_checks import example_weights
from latticework.models.column_names import by_name, column_names
from latticework.models.linear_chain import LinearChain
from latticework.models.prediction import batch_bounds
from latticework.models.row_input import check_length, encode_rows, fit_encoder, row_labels
from latticework.models.training_data import PairChoice, prepare_encoded
from latticework.scoring.examples import ChainExamples
from latticework.scoring.layout import WeightLayout
from latticework.structures.label_set import best_sets, learn_tree, tree_of
from latticework.structures.labels import Label


@dataclass(frozen=True, eq=False, repr=False)
class RowModel(LinearChain):
    names: list[str] | None = field(default=None, kw_only=True)  # of a data frame's columns

    @property
    def biases(self) -> Floats:
        """One for each of the layout's labels."""
        raise NotImplementedError

    def encode(self, X: Any) -> TokenMatrix:
        return encode_rows(self.encoder, by_name(X, self.names))

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header, arrays = super().state()
        return header | {"names": self.names}, arrays

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        model, names = super().from_state(header, arrays), header.get("names")
        if names is not None and len(names := list(map(str, names))) != model.encoder.width:
            raise ValueError("it does not have a name for each feature")
        return replace(model, names=names)

    def _scores(self, matrix: TokenMatrix) -> Iterator[Floats]:
        """In batches. There is at least one."""
        for first, last in [*pairwise(batch_bounds(matrix.offsets, self.layout.width))] or [(0, 0)]:
            yield self.scorer(matrix.part(first, last))


@dataclass(frozen=True, eq=False, repr=False)
class Multiclass(RowModel):
    """One label for each example (Crammer and Singer 2001)."""

    may_have_pairs = False

    intercepts: Floats | None = None

    @classmethod
    def prepare(
        cls, X: Any, y: Any, sample_weight: Any, class_weight: Any, pairs: PairChoice
    ) -> tuple[Self, ChainExamples]:
        encoder, matrix = fit_encoder(X)
        labels = row_labels(y, len(matrix.dense))
        weights = example_weights(sample_weight, len(labels))
        model, examples = prepare_encoded(
            cls, encoder, matrix, labels, weights, class_weight, pairs
        )
        return replace(model, scheme=None, names=column_names(X)), examples

    @property
    def biases(self) -> Floats:
        return np.zeros(self.layout.n_labels) if self.intercepts is None else self.intercepts

    @property
    def coefficients(self) -> Floats:
        """The biases, and then the other weights."""
        return np.append(self.biases, self.weights)

    def with_coefficients(self, coefficients: Floats) -> Self:
        intercepts, weights = np.split(coefficients, [self.layout.n_labels])
        return replace(self, intercepts=intercepts, weights=weights)

    def with_weights_of(self, old: Any) -> Self:
        known = dict(zip(old.states, old.biases, strict=True))
        intercepts = np.array([known.get(state, 0.0) for state in self.states])
        return replace(super().with_weights_of(old), intercepts=intercepts)

    def best_states(self, matrix: TokenMatrix, labels: Ints | None = None) -> Ints:
        """The best of all states, or the best of each given label's."""
        biases = np.pad(self.biases, (0, self.layout.width - self.layout.n_labels))
        if labels is None:
            return np.concatenate([(each + biases).argmax(axis=1) for each in self._scores(matrix)])
        scores = self.chains(matrix).pinned(labels, self.n_states).scores
        return np.asarray((scores + biases).argmax(axis=1))

    def decode(self, matrix: TokenMatrix) -> Any:
        is_mixed = len(set(map(type, self.classes))) > 1
        classes = np.array(self.classes, object if is_mixed else None)
        return classes[self.best_states(matrix) // self.n_states]

    def evaluate(self, matrix: TokenMatrix, y: Any) -> dict[str, float]:
        pairs = zip(row_labels(y, len(matrix.dense)), self.decode(matrix).tolist(), strict=True)
        hits = [truth == guess for truth, guess in pairs if truth is not None]
        return {"accuracy": float(sum(hits) / max(len(hits), 1))}

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header, arrays = super().state()
        return header, arrays | {"intercepts": self.biases}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        model = super().from_state(header, arrays)
        intercepts = arrays.get("intercepts", model.biases).astype(np.float64)
        if intercepts.shape != model.biases.shape or not np.isfinite(intercepts).all():
            raise ValueError("the intercepts and the labels disagree")
        return replace(model, intercepts=intercepts)


@dataclass(frozen=True, eq=False, repr=False)
class MultiLabel(RowModel):
    """A set of labels for each example. The first two rows of `transitions` are the pair terms."""

    parents: Ints = field(default_factory=lambda: np.zeros(0, np.int32))

    @classmethod
    def prepare(
        cls, X: Any, y: Any, sample_weight: Any, pairs: PairChoice
    ) -> tuple[Self, ChainExamples, Ints]:
        """Also returns the examples' label matrix."""
        encoder, matrix = fit_encoder(X)
        truth = label_matrix(y, "y")
        n, n_labels = truth.shape
        check_length(n, len(matrix.dense))
        check_labels(n_labels, "columns in y")
        if n_labels < 2:
            raise ValueError(f"y needs at least 2 columns, not {n_labels}")
        weights = example_weights(sample_weight, n)
        if len(kept := np.flatnonzero(weights)) < n:
            matrix, truth, weights = matrix.windows(kept, kept + 1), truth[kept], weights[kept]
        rows, labels = np.nonzero(truth)
        # A row for each label that is on. The dense columns matter only by their number.
        sightings = matrix._replace(dense=matrix.dense[:, :0]).windows(rows, rows + 1)
        layout = WeightLayout.from_data(
            sightings._replace(dense=matrix.dense),
            labels.astype(np.int32),
            n_labels,
            pairs.frequent(matrix, weights, encoder.n_attributes),
            all_pairs=pairs.all_pairs,
            has_transitions=True,
        )
        blank, parents = np.zeros(layout.n_weights), learn_tree(truth, weights)
        unused = np.zeros(len(truth), np.int32), np.zeros(len(truth), bool)
        model = cls(
            encoder, list(range(n_labels)), None, layout, blank, parents, names=column_names(X)
        )
        return model, ChainExamples(matrix, *unused, weights), truth.astype(np.int32)

    @property
    def biases(self) -> Floats:
        return self.weights[: self.layout.n_labels]

    @property
    def coefficients(self) -> Floats:
        return self.weights

    def with_coefficients(self, coefficients: Floats) -> Self:
        return replace(self, weights=coefficients)

    def decode(self, matrix: TokenMatrix) -> Any:
        tree, pairs = tree_of(self.parents), self.transitions[:2]
        sets = [best_sets(tree, pairs, scores) for scores in self._scores(matrix)]
        return np.concatenate(sets, dtype=np.int64)

    def evaluate(self, matrix: TokenMatrix, y: Any) -> dict[str, float]:
        scores = multilabel_scores(y, self.decode(matrix))
        return {name: scores[name] for name in ("accuracy", "f1")}

    def transition_features(self) -> dict[tuple[Label, Label], float]:
        """The reward for (parent, label) being on together. A label with itself gives its bias."""
        biases, rewards = self.transitions[:2].tolist()
        found: dict[tuple[Label, Label], float] = {(j, j): w for j, w in enumerate(biases) if w}
        edges = enumerate(self.parents.tolist())
        return found | {(parent, j): rewards[j] for j, parent in edges if j and rewards[j]}

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header, arrays = super().state()
        return header, arrays | {"parents": self.parents}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        model = super().from_state(header, arrays)
        if arrays["parents"].shape != (len(model.transitions),) or len(model.classes) < 2:
            raise ValueError("the tree and the labels disagree")
        return replace(model, parents=tree_of(arrays["parents"]).parents)
