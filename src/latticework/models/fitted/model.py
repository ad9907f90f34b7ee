"""A fitted model: a structure, its features and their weights, whichever learner made it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain, pairwise, repeat
from operator import ior
from typing import Any, Self

import numpy as np

from latticework._pickles import pickled_model
from latticework.arrays import Floats
from latticework.features.matrix import TokenMatrix
from latticework.limits import check_labels
from latticework.models.fitted.block import BlockWeights, nonzero_by_name, positions, read_block
from latticework.models.inputs.encoding import encode, encode_block
from latticework.scoring.blocks import Layouts
from latticework.structures.base import Structure
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.labels import Label
from latticework.structures.names import as_structure, kind_of, name_of
from latticework.structures.parts import Inputs

_BATCH_SCORES = 1 << 17  # scores held at once: they stay in cache, and memory stays flat


@dataclass(frozen=True, eq=False, repr=False)
class StructuredModel(BlockWeights):
    """It is the first block's weights, which for most structures are all."""

    structure: Structure  # fitted
    names: list[str] | None = None  # of a data frame's columns
    further: tuple[BlockWeights, ...] = ()

    @property
    def classes(self) -> list[Label]:
        return self.structure.classes

    @property
    def scheme(self) -> str | None:
        return self.structure.scheme

    @property
    def blocks(self) -> list[tuple[BlockWeights, list[Any]]]:
        """Each with the names of its labels."""
        labels = self.structure.states, *(block.labels for block in self.structure.blocks)
        return list(zip((self, *self.further), labels, strict=True))

    @property
    def layouts(self) -> Layouts:
        return Layouts(self.layout, *(block.layout for block in self.further))

    @property
    def all_weights(self) -> Floats:
        return np.concatenate([self.weights, *(block.weights for block in self.further)])

    def with_weights(self, weights: Floats) -> Self:
        first, *others = np.split(weights, self.layouts.bounds[1:-1])
        further = (replace(block, weights=w) for block, w in zip(self.further, others, strict=True))
        return replace(self, weights=first, further=tuple(further))

    @cached_property
    def decoder(self) -> Decoder:
        return self.structure.decoder(self.shared)

    def encode(self, X: Any) -> tuple[TokenMatrix, Inputs]:
        return encode(self.structure, self.encoder, X)

    def scored(self, matrix: TokenMatrix, inputs: Inputs) -> Iterator[Scored]:
        """In batches, of which there is at least one."""
        self.structure.admit(inputs)
        if len(matrix.dense) * self.layout.width <= _BATCH_SCORES and not self.further:
            yield Scored(self.scorer(matrix), inputs)
            return
        numbering = self.structure.numbering(inputs)
        starts = numbering.widths @ numbering.offsets
        cuts = np.searchsorted(starts, range(0, starts[-1], _BATCH_SCORES)).tolist()
        for first, last in [*pairwise(sorted({0, *cuts, len(starts) - 1}))] or [(0, 0)]:
            part = matrix.part(first, last)
            own = Inputs(inputs.items[first:last], part.offsets)
            if self.structure.takes == "any":
                own = inputs.take(np.arange(first, last))
            each = zip(
                self.structure.blocks, self.further, self.structure.block_rows(own), strict=True
            )
            further = [w.scorer(encode_block(block, w.encoder, rows)) for block, w, rows in each]
            yield Scored(self.scorer(part), own, further)

    def state_features(self) -> dict[tuple[str, Label], float]:
        return reduce(ior, (block.by_name(labels) for block, labels in self.blocks))

    def transition_features(self) -> dict[tuple[Label, Label], float]:
        names, scores = self.structure.label_pairs(self.shared) or ([], np.zeros((0, 0)))
        pairs = nonzero_by_name(names, names, np.nan_to_num(scores))
        return pairs | self.structure.longer_transitions(self.shared)

    def pruned(self) -> Self:
        return replace(super().pruned(), further=tuple(block.pruned() for block in self.further))

    def with_weights_of(self, old: Any) -> Self:
        """This model with the old one's weight wherever the names match, and zero elsewhere."""
        is_alike = kind_of(getattr(old, "structure", None)) is kind_of(self.structure)
        if not is_alike:
            raise ValueError("a warm start needs the structure that the model was trained with")
        # A block that the old model lacks, such as edges, stays as it is.
        first, *further = (
            block.matched_to(known[0], positions(labels, known[1])) if known else block
            for (block, labels), known in zip(
                self.blocks, chain(old.blocks, repeat(None)), strict=False
            )
        )
        shared = map(positions, self.structure.shared_names, old.structure.shared_names)
        first.shared[:] = np.pad(old.shared, (0, 1))[np.ix_(*shared)]
        return replace(self, weights=first.weights, further=tuple(further))

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """A header for JSON and arrays, from which `from_state` rebuilds the model."""
        (features, arrays), (header, own) = self.block_state(), self.structure.state()
        header |= {"features": features, "names": self.names}
        for block, weights in zip(self.structure.blocks, self.further, strict=True):
            header[f"{block.name}.features"], found = weights.block_state()
            arrays |= {f"{block.name}.{name}": array for name, array in found.items()}
        return header, arrays | own

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """The header also has the `structure`, by name or as an object. Raises ValueError."""
        structure, further = as_structure(header["structure"]).restored(header, arrays), []
        check_labels(n_labels := structure.n_labels * structure.n_states, "labels in the model")
        first = read_block(header["features"], arrays, n_labels, structure.shared_shape)
        for name, labels, _ in structure.blocks:
            own = {
                key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")
            }
            further.append(
                BlockWeights(*read_block(header[f"{name}.features"], own, len(labels), (0, 0)))
            )
        if (names := header.get("names")) is not None and len(names) != first[0].width:
            raise ValueError("it does not have a name for each feature")
        return cls(
            *first, structure, None if names is None else list(map(str, names)), tuple(further)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        header, arrays = self.state()
        structure = name_of(self.structure) or self.structure
        return pickled_model(self, (header | {"structure": structure}, arrays))
