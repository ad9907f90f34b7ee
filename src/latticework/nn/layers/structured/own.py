"""A user's structure, on scores (batch, rows, labels)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from latticework.arrays import Ints, offsets_from_lengths
from latticework.nn.layers.structured.batch import Known, PartBatch
from latticework.nn.layers.structured.inference import as_doubles, beside
from latticework.nn.layers.structured.inputs import (
    check_shape,
    checked_lengths,
    expanded,
    padded_rows,
    within,
)
from latticework.nn.layers.structured.vectors import VectorInference
from latticework.structures.base import Structure
from latticework.structures.parts import NO_PART, Inputs


class OwnBatch(PartBatch):
    """Targets and outputs are lists of the structure's own values."""

    inference: VectorInference

    def __init__(
        self,
        structure: Structure,
        scores: Tensor,
        lengths: Any,
        inputs: Any = None,
        shared: Any = None,
    ) -> None:
        name, n_labels, n_shared = type(structure).__name__, structure.n_labels, structure.n_shared
        is_right = scores.dim() > 1 and (scores.shape[2:] or (1,)) == (n_labels,)
        check_shape(is_right, f"the scores of {name}", scores, f"(batch, rows, {n_labels})")
        if structure.blocks:
            raise ValueError(f"{name} has further blocks of parts, which the layer does not take")
        if shared is None and n_shared:
            raise ValueError(f"{name} has {n_shared} shared parts. Give their scores as shared=")
        others = [] if shared is None else [expanded("shared", shared, scores, (n_shared,), 1)]
        self._structure, self._inputs = structure, _inputs(structure, scores, lengths, inputs)
        lengths = np.diff(self._inputs.offsets)
        local = within(lengths * n_labels, scores.shape[1] * n_labels)
        live = np.pad(local, [(0, 0), (0, n_shared)], constant_values=True)
        inference = VectorInference(live, self._oracle, structure.capacities(self._inputs))
        super().__init__(scores, lengths, inference, others)

    def _oracle(self, rows: Ints) -> Any:
        return self._structure.plain_oracle(self._inputs.take(rows))

    def totals(self, flat: Tensor) -> Tensor:
        self._check_has_marginals()
        return super().totals(flat)

    def expected(self, flat: Tensor) -> Tensor:
        self._check_has_marginals()
        return super().expected(flat)

    def _check_has_marginals(self) -> None:
        if not self._structure.has_marginals(self._inputs):
            name = type(self._structure).__name__
            raise ValueError(f"{name} lacks marginals, so it has only decode and margin_loss")

    def read(self, target: Any) -> Known:
        outputs = self._structure.parts_of(self._inputs, self._truth(target))
        owners, parts = outputs.owners[outputs.parts >= 0], outputs.parts[outputs.parts >= 0]
        shared = parts - self.lengths[owners] * self._structure.n_labels
        parts = np.where(shared < 0, parts, self.n_local + shared)
        return Known(padded_rows(owners, parts, len(self.flat), NO_PART))

    def costs(self, target: Any, known: Known) -> Tensor:
        if known.allowed is not None or not len(self.flat):
            return super().costs(target, known)
        (rows,) = self._structure.costs_of(self._inputs, self._truth(target), "hamming")
        costs = np.zeros((len(self.flat), self.n_local))
        costs[self.inference.live[:, : self.n_local]] = rows.values[rows.choices].ravel()
        return beside(self.flat, costs, self.flat.dtype)

    def decode(self) -> list[Any]:
        """None for a row that has no best output."""
        scores, structure = as_doubles(self.flat), self._structure
        vectors, is_faulty = self.inference.finite_vectors(scores)
        outputs = []
        for row, vector in enumerate(vectors):
            local, shared = np.split(vector, [len(vector) - structure.n_shared])
            outputs += structure.best_outputs(self._inputs.take(np.array([row])), local, shared)
        parts = self.read(outputs).parts
        is_forbidden = ((np.take_along_axis(scores, parts, 1) == -np.inf) & (parts >= 0)).any(1)
        return [None if no else y for y, no in zip(outputs, is_faulty | is_forbidden, strict=True)]

    def _truth(self, target: Any) -> Any:
        outputs = target.tolist() if isinstance(target, Tensor) else target
        return self._structure.read(self._inputs, outputs, "the target")


def _inputs(
    structure: Structure, scores: Tensor, lengths: Any, given: Sequence[Any] | None
) -> Inputs:
    """Without inputs, each x is a matrix of zeros in the shape of its scores."""
    if given is None:
        if structure.defines("features"):
            name = type(structure).__name__
            raise ValueError(f"{name} reads its x, so give a list of those as inputs=")
        found = checked_lengths(lengths, *scores.shape[:2])
        return Inputs(
            [np.zeros((n, structure.n_labels)) for n in found], offsets_from_lengths(found)
        )
    if len(items := list(given)) != len(scores):
        raise ValueError(f"the scores have {len(scores)} rows, but inputs has {len(items)}")
    found = checked_lengths([structure.n_rows(x) for x in items], *scores.shape[:2])
    if lengths is not None and (checked_lengths(lengths, *scores.shape[:2]) != found).any():
        raise ValueError(f"lengths must be the inputs' numbers of rows, {found.tolist()}")
    return Inputs(items, offsets_from_lengths(found))
