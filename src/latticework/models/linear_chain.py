"""A fitted linear chain model: all that prediction needs, whichever learner made it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from latticework._pickles import pickled_model
from latticework.arrays import Floats, Ints, narrowed, offsets_from_lengths
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.limits import check_labels
from latticework.metrics.tags import TagSet
from latticework.scoring.layout import WeightLayout
from latticework.scoring.scorer import TokenScorer
from latticework.settings import check_count
from latticework.structures.chain.batch import Chains, Links
from latticework.structures.chain.schemes import AllowedTags, allowed_tags
from latticework.structures.labels import Label


@dataclass(frozen=True, eq=False, repr=False)
class LinearChain:
    may_have_pairs: ClassVar[bool] = True

    encoder: FeatureEncoder
    classes: list[Label]
    scheme: str | None
    layout: WeightLayout
    weights: Floats  # in the layout's order

    @property
    def n_states(self) -> int:
        """The hidden states of each label. The layout gives a label's states adjacent numbers."""
        return self.layout.n_labels // len(self.classes)

    @property
    def states(self) -> list[Any]:
        """A name for each of the layout's labels: (label, state), or with one state the label."""
        return (
            self.classes if self.n_states == 1 else [*product(self.classes, range(self.n_states))]
        )

    @cached_property
    def transitions(self) -> Floats:
        """(labels, labels), indexed [previous, current]."""
        n_labels = self.layout.n_labels
        if not self.layout.has_transitions:
            return np.zeros((n_labels, n_labels))
        return self.layout.split(self.weights)[0]

    @cached_property
    def tags(self) -> TagSet:
        return TagSet(self.classes)

    @cached_property
    def allowed(self) -> AllowedTags | None:
        if self.scheme is None:
            return None
        first, pairs, last = allowed_tags(self.classes, self.scheme)
        labels = np.arange(self.layout.n_labels) // self.n_states
        return AllowedTags(first[labels], pairs[np.ix_(labels, labels)], last[labels])

    @cached_property
    def _state_labels(self) -> Any:
        return np.repeat(np.array(self.classes, object), self.n_states)

    def labels_of(self, states: Ints) -> list[Any]:
        labels: list[Any] = self._state_labels.take(states).tolist()
        return labels

    @cached_property
    def free_links(self) -> Links:
        return Links.of(self.transitions)

    @cached_property
    def scheme_links(self) -> Links:
        return Links.of(self.transitions, self.allowed)

    @cached_property
    def scorer(self) -> TokenScorer:
        return TokenScorer(self.layout, self.weights)

    def chains(self, matrix: TokenMatrix, links: Links | None = None) -> Chains:
        return Chains.linked(self.scorer(matrix), matrix.offsets, links or self.free_links)

    def state_features(self) -> dict[tuple[str, Label], float]:
        _, dense, pairs = self.layout.split(self.weights)
        names, classes = self.encoder.attribute_names(), self.states
        keys = zip(self.layout.attributes.tolist(), self.layout.labels.tolist(), strict=True)
        found = {(names[a], classes[y]): w for (a, y), w in zip(keys, pairs.tolist(), strict=True)}
        return found | _by_name(self.encoder.dense_names, classes, dense)

    def transition_features(self) -> dict[tuple[Label, Label], float]:
        return _by_name(self.states, self.states, self.transitions)

    def pruned(self) -> Self:
        """The same model without its zero pairs, and without the attributes left with none."""
        layout = self.layout
        pairs = layout.split(self.weights)[2]
        kept = pairs != 0
        if kept.all() and np.diff(layout.indptr).all():
            return self
        counts = np.bincount(layout.attributes[kept], minlength=self.encoder.n_attributes)
        shape = layout.n_labels, layout.has_transitions, layout.n_dense
        return replace(
            self,
            encoder=self.encoder.select(counts > 0),
            layout=WeightLayout(
                *shape, offsets_from_lengths(counts[counts > 0]), layout.labels[kept]
            ),
            weights=np.r_[self.weights[: layout.first_pair], pairs[kept]],
        )

    def anonymous(self) -> Self:
        """The same model as it is saved. See `FeatureEncoder.anonymous`."""
        encoder, attributes = self.encoder.anonymous()
        layout, places = self.layout.restricted(attributes)
        return replace(self, encoder=encoder, layout=layout, weights=self.weights[places])

    def with_weights_of(self, old: "LinearChain") -> Self:
        """This model with the old one's weight wherever the names match, and zero elsewhere."""
        weights = np.zeros(self.layout.n_weights)
        transitions, dense, pairs = self.layout.split(weights)
        _, old_dense, old_pairs = old.layout.split(old.weights)
        labels = _positions(self.states, old.states)
        # The padding is what the position -1 selects.
        if len(transitions):
            transitions[:] = np.pad(old.transitions, (0, 1))[np.ix_(labels, labels)]
        columns = _positions(self.encoder.dense_names, old.encoder.dense_names)
        dense[:] = np.pad(old_dense, (0, 1))[np.ix_(columns, labels)]
        attributes = self.encoder.ids_in(old.encoder)[self.layout.attributes]
        places = old.layout.find(attributes, labels[self.layout.labels])
        pairs[:] = np.append(old_pairs, 0.0)[places]
        return replace(self, weights=weights)

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """A header for JSON and arrays, from which `from_state` rebuilds the model."""
        model = self.anonymous()
        features, arrays = model.encoder.state()
        transitions, dense, pairs = model.layout.split(model.weights)
        header: dict[str, Any] = {
            "classes": self.classes,
            "scheme": self.scheme,
            "features": features,
        }
        if self.n_states > 1:
            header["n_states"] = self.n_states
        return header, arrays | {
            "transitions": transitions,
            "dense_weights": dense,
            "pair_offsets": narrowed(model.layout.indptr),
            "pair_labels": narrowed(model.layout.labels),
            "pair_weights": pairs,
        }

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """Checks everything that a kernel would index with, and raises ValueError."""
        encoder = FeatureEncoder.from_state(header["features"], arrays)
        classes = list(header["classes"])
        n_labels = len(classes) * check_count("n_states", header.get("n_states", 1))
        has_transitions = encoder.has_transitions and cls.may_have_pairs
        indptr = arrays["pair_offsets"].astype(np.int64, casting="safe")
        labels = arrays["pair_labels"].astype(np.int32, casting="safe")
        shapes = {
            "transitions": (n_labels * has_transitions, n_labels),
            "dense_weights": (encoder.n_dense, n_labels),
            "pair_weights": (labels.size,),
        }
        check_labels(n_labels, "labels in the model")
        weights = np.concatenate([arrays[name].ravel() for name in shapes], dtype=np.float64)
        if not (
            all(isinstance(label, str | int) for label in classes)
            and 0 < len(set(classes)) == len(classes) <= n_labels
            and all(arrays[name].shape == shape for name, shape in shapes.items())
            and indptr.shape == (encoder.n_attributes + 1,)
            and labels.ndim == 1
            and np.isfinite(weights).all()
        ):
            raise ValueError("the labels, attributes and weights disagree")
        layout = WeightLayout(n_labels, has_transitions, encoder.n_dense, indptr, labels)
        if header["scheme"] is not None:
            allowed_tags(classes, header["scheme"])  # refuses a name that it does not know
        return cls(encoder, classes, header["scheme"], layout, weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_model(self)


def _by_name(rows: list[Any], columns: list[Label], weights: Floats) -> dict[Any, float]:
    return {(rows[i], columns[j]): float(weights[i, j]) for i, j in np.argwhere(weights)}


def _positions(names: list[Any], among: list[Any]) -> Any:
    found = {name: i for i, name in enumerate(among)}
    return np.array([found.get(name, -1) for name in names], np.int64)
