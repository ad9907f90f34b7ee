"""A fitted model: a structure, its features and their weights, whichever learner made it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from latticework._pickles import pickled_model
from latticework.arrays import Floats, Ints, narrowed, offsets_from_lengths
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.limits import check_labels
from latticework.models.inputs.encoding import encode
from latticework.scoring.fitted import FittedScorer
from latticework.scoring.layout import Shape, WeightLayout
from latticework.structures.base import Structure
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.labels import Label
from latticework.structures.names import as_structure, name_of
from latticework.structures.parts import Inputs

_BATCH_SCORES = 1 << 17  # scores held at once: they stay in cache, and memory stays flat


def shape_of(structure: Structure, encoder: FeatureEncoder, has_intercept: bool = False) -> Shape:
    n_labels = structure.n_labels * structure.n_states
    return Shape(n_labels, structure.shared_shape, encoder.n_dense + has_intercept, has_intercept)


@dataclass(frozen=True, eq=False, repr=False)
class StructuredModel:
    structure: Structure  # fitted
    encoder: FeatureEncoder
    layout: WeightLayout
    weights: Floats  # in the layout's order
    names: list[str] | None = None  # of a data frame's columns

    @property
    def classes(self) -> list[Label]:
        return self.structure.classes

    @property
    def scheme(self) -> str | None:
        return self.structure.scheme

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

    @cached_property
    def decoder(self) -> Decoder:
        return self.structure.decoder(self.shared)

    @cached_property
    def scorer(self) -> FittedScorer:
        return FittedScorer(self.layout, self.weights)

    def encode(self, X: Any) -> tuple[TokenMatrix, Inputs]:
        return encode(self.structure, self.encoder, X)

    def scored(self, matrix: TokenMatrix, inputs: Inputs) -> Iterator[Scored]:
        """In batches, of which there is at least one."""
        n_rows, step = len(matrix.dense), _BATCH_SCORES // self.layout.width + 1
        if n_rows <= step:
            yield Scored(self.scorer(matrix), inputs)
            return
        cuts = np.searchsorted(matrix.offsets, range(0, n_rows, step)).tolist()
        for first, last in pairwise(sorted({*cuts, len(matrix.offsets) - 1})):
            part = matrix.part(first, last)
            yield Scored(self.scorer(part), Inputs(inputs.items[first:last], part.offsets))

    def state_features(self) -> dict[tuple[str, Label], float]:
        pairs = self.layout.split(self.weights)[2]
        names, states = self.encoder.attribute_names(), self.structure.states
        keys = zip(self.layout.attributes.tolist(), self.layout.labels.tolist(), strict=True)
        found = {(names[a], states[y]): w for (a, y), w in zip(keys, pairs.tolist(), strict=True)}
        return found | _by_name(self.encoder.dense_names, states, self.dense)

    def transition_features(self) -> dict[tuple[Label, Label], float]:
        names, scores = self.structure.label_pairs(self.shared) or ([], np.zeros((0, 0)))
        return _by_name(names, names, np.nan_to_num(scores))

    def pruned(self) -> Self:
        """The same model without its zero pairs, and without the attributes left with none."""
        layout = self.layout
        pairs = layout.split(self.weights)[2]
        kept = pairs != 0
        if kept.all() and np.diff(layout.indptr).all():
            return self
        counts = np.bincount(layout.attributes[kept], minlength=self.encoder.n_attributes)
        indptr = offsets_from_lengths(counts[counts > 0])
        return replace(
            self,
            encoder=self.encoder.select(counts > 0),
            layout=WeightLayout(layout.shape, indptr, layout.labels[kept]),
            weights=np.r_[self.weights[: layout.first_pair], pairs[kept]],
        )

    def anonymous(self) -> Self:
        """The same model as it is saved. See `FeatureEncoder.anonymous`."""
        encoder, attributes = self.encoder.anonymous()
        layout, places = self.layout.restricted(attributes)
        return replace(self, encoder=encoder, layout=layout, weights=self.weights[places])

    def with_weights_of(self, old: Any) -> Self:
        """This model with the old one's weight wherever the names match, and zero elsewhere."""
        if type(getattr(old, "structure", None)) is not type(self.structure):
            raise ValueError("a warm start needs the structure that the model was trained with")
        new = replace(self, weights=np.zeros(self.layout.n_weights))
        labels = _positions(self.structure.states, old.structure.states)
        # The padding is what the position -1 selects.
        shared = map(_positions, self.structure.shared_names, old.structure.shared_names)
        new.shared[:] = np.pad(old.shared, (0, 1))[np.ix_(*shared)]
        new.intercepts[:] = np.append(old.intercepts, 0.0)[labels]
        columns = _positions(self.encoder.dense_names, old.encoder.dense_names)
        new.dense[:] = np.pad(old.dense, (0, 1))[np.ix_(columns, labels)]
        attributes = self.encoder.ids_in(old.encoder)[self.layout.attributes]
        places = old.layout.find(attributes, labels[self.layout.labels])
        old_pairs = old.layout.split(old.weights)[2]
        self.layout.split(new.weights)[2][:] = np.append(old_pairs, 0.0)[places]
        return new

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """A header for JSON and arrays, from which `from_state` rebuilds the model."""
        model = self.anonymous()
        (features, arrays), (header, own) = model.encoder.state(), self.structure.state()
        own |= {"intercepts": model.intercepts} if self.layout.shape.has_intercept else {}
        return header | {"features": features, "names": self.names}, arrays | own | {
            "transitions": model.shared,
            "dense_weights": model.dense,
            "pair_offsets": narrowed(model.layout.indptr),
            "pair_labels": narrowed(model.layout.labels),
            "pair_weights": model.layout.split(model.weights)[2],
        }

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """The header also has the `structure`, by name or as an object.

        This checks everything that a kernel would index with, and raises ValueError.
        """
        encoder = FeatureEncoder.from_state(header["features"], arrays)
        structure = as_structure(header["structure"]).restored(header, arrays)
        shape = shape_of(structure, encoder, "intercepts" in arrays)
        check_labels(shape.n_labels, "labels in the model")
        indptr = arrays["pair_offsets"].astype(np.int64, casting="safe")
        labels = arrays["pair_labels"].astype(np.int32, casting="safe")
        shapes = {
            "transitions": shape.shared,
            **({"intercepts": (shape.n_labels,)} if shape.has_intercept else {}),
            "dense_weights": (encoder.n_dense, shape.n_labels),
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
        if (names := header.get("names")) is not None and len(names) != encoder.width:
            raise ValueError("it does not have a name for each feature")
        names = None if names is None else list(map(str, names))
        return cls(structure, encoder, WeightLayout(shape, indptr, labels), weights, names)

    def __reduce__(self) -> tuple[Any, ...]:
        header, arrays = self.state()
        structure = name_of(self.structure) or self.structure
        return pickled_model(self, (header | {"structure": structure}, arrays))


def _by_name(rows: list[Any], columns: list[Any], weights: Floats) -> dict[Any, float]:
    return {(rows[i], columns[j]): float(weights[i, j]) for i, j in np.argwhere(weights)}


def _positions(names: list[Any], among: list[Any]) -> Ints:
    found = {name: i for i, name in enumerate(among)}
    return np.array([found.get(name, -1) for name in names], np.int64)
