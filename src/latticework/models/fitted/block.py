"""The features of one block of parts, and their weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats, Ints, narrowed, offsets_from_lengths
from latticework.features.encoder import FeatureEncoder
from latticework.scoring.fitted import FittedScorer
from latticework.scoring.layout import Shape, WeightLayout


@dataclass(frozen=True, eq=False, repr=False)
class BlockWeights:
    encoder: FeatureEncoder
    layout: WeightLayout
    weights: Floats  # in the layout's order

    @property
    def shared(self) -> Floats:
        """The scores of the shared parts, such as a chain's transitions."""
        return self.layout.split(self.weights)[0]

    @property
    def intercepts(self) -> Floats:
        dense = self.layout.split(self.weights)[1]
        return dense[0] if self.layout.shape.has_intercept else np.zeros(self.layout.n_labels)

    @property
    def dense(self) -> Floats:
        """The weights of the encoder's dense columns."""
        return self.layout.split(self.weights)[1][int(self.layout.shape.has_intercept) :]

    @property
    def pairs(self) -> Floats:
        """The weights of the layout's pairs of attribute and label."""
        return self.layout.split(self.weights)[2]

    @cached_property
    def scorer(self) -> FittedScorer:
        return FittedScorer(self.layout, self.weights)

    def by_name(self, labels: list[Any]) -> dict[tuple[str, Any], float]:
        names, layout = self.encoder.attribute_names(), self.layout
        rows = zip(
            layout.attributes.tolist(), layout.labels.tolist(), self.pairs.tolist(), strict=True
        )
        found = {(names[attribute], labels[y]): weight for attribute, y, weight in rows}
        return found | nonzero_by_name(self.encoder.dense_names, labels, self.dense)

    def pruned(self) -> Self:
        """The same without its zero pairs, and without the attributes left with none."""
        layout, kept = self.layout, self.pairs != 0
        if kept.all() and np.diff(layout.indptr).all():
            return self
        counts = np.bincount(layout.attributes[kept], minlength=self.encoder.n_attributes)
        indptr = offsets_from_lengths(counts[counts > 0])
        return replace(
            self,
            encoder=self.encoder.select(counts > 0),
            layout=WeightLayout(layout.shape, indptr, layout.labels[kept]),
            weights=np.r_[self.weights[: layout.first_pair], self.pairs[kept]],
        )

    def anonymous(self) -> Self:
        """The same as it is saved. See `FeatureEncoder.anonymous`."""
        encoder, attributes = self.encoder.anonymous()
        layout, places = self.layout.restricted(attributes)
        return replace(self, encoder=encoder, layout=layout, weights=self.weights[places])

    def matched_to(self, old: "BlockWeights", labels: Ints) -> Self:
        """With the old weight wherever the names match. `labels` has each label's old position.

        The others are zero, as are the shared parts' weights.
        """
        new = replace(self, weights=np.zeros(self.layout.n_weights))
        # The padding is what the position -1 selects.
        new.intercepts[:] = np.append(old.intercepts, 0.0)[labels]
        columns = positions(self.encoder.dense_names, old.encoder.dense_names)
        new.dense[:] = np.pad(old.dense, (0, 1))[np.ix_(columns, labels)]
        attributes = self.encoder.ids_in(old.encoder)[self.layout.attributes]
        places = old.layout.find(attributes, labels[self.layout.labels])
        new.pairs[:] = np.append(old.pairs, 0.0)[places]
        return new

    def block_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The encoder's header, and all arrays."""
        block = self.anonymous()
        header, arrays = block.encoder.state()
        return header, {
            **arrays,
            **({"intercepts": block.intercepts} if self.layout.shape.has_intercept else {}),
            "transitions": block.shared,
            "dense_weights": block.dense,
            "pair_offsets": narrowed(block.layout.indptr),
            "pair_labels": narrowed(block.layout.labels),
            "pair_weights": block.pairs,
        }


def read_block(
    header: Mapping[str, Any], arrays: Mapping[str, Any], n_labels: int, shared: tuple[int, int]
) -> tuple[FeatureEncoder, WeightLayout, Floats]:
    """The inverse of `block_state`. It checks all that a kernel would index with."""
    encoder, has_intercept = FeatureEncoder.from_state(header, arrays), "intercepts" in arrays
    indptr = arrays["pair_offsets"].astype(np.int64, casting="safe")
    labels = arrays["pair_labels"].astype(np.int32, casting="safe")
    shapes = {
        "transitions": shared,
        **({"intercepts": (n_labels,)} if has_intercept else {}),
        "dense_weights": (encoder.n_dense, n_labels),
        "pair_weights": (labels.size,),
    }
    weights = np.concatenate([arrays[name].ravel() for name in shapes], dtype=np.float64)
    if not (
        all(arrays[name].shape == wanted for name, wanted in shapes.items())
        and indptr.shape == (encoder.n_attributes + 1,)
        and labels.ndim == 1
        and np.isfinite(weights).all()
    ):
        raise ValueError("the labels, attributes and weights disagree")
    shape = Shape(n_labels, shared, encoder.n_dense + has_intercept, has_intercept)
    return encoder, WeightLayout(shape, indptr, labels), weights


def nonzero_by_name(rows: list[Any], columns: list[Any], weights: Floats) -> dict[Any, float]:
    return {(rows[i], columns[j]): float(weights[i, j]) for i, j in np.argwhere(weights)}


def positions(names: list[Any], among: list[Any]) -> Ints:
    found = {name: i for i, name in enumerate(among)}
    return np.array([found.get(name, -1) for name in names], np.int64)
