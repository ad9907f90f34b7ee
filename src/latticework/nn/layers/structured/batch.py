"""A batch of scores as a matrix over parts, and all that the layer computes from that.

A subclass for each structure knows the shapes: how the user's tensors become that matrix, and how
an output becomes a list of parts and back.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from latticework.arrays import Bools, Floats, Ints
from latticework.nn.layers.conventions import MASKED, at_least_zero
from latticework.nn.layers.structured.inference import (
    Inference,
    as_array,
    as_doubles,
    beside,
    highest,
    infer,
    plain_marginals,
    plain_totals,
    widest,
)
from latticework.nn.layers.structured.inputs import as_marks, check_shape, padded_rows
from latticework.structures.parts import NO_PART


class Known(NamedTuple):
    """What a target says."""

    parts: Ints  # (batch, most), padded with NO_PART: the parts that are certain
    # If more is left open: (batch, local parts), those that may be added.
    allowed: Tensor | None = None


class PartBatch:
    """The matrix `flat` has the local parts, which are the main scores, and then any others."""

    def __init__(
        self, scores: Tensor, lengths: Ints, inference: Inference, others: Sequence[Tensor] = ()
    ) -> None:
        self.shape, self.lengths, self.inference = scores.shape, lengths, inference
        self.n_local, self.flat = math.prod(scores.shape[1:]), scores.flatten(1)
        if others:
            self.flat = torch.cat([self.flat, *(each.flatten(1) for each in others)], 1)
        self.is_plain = False

    # What a subclass supplies.

    def read(self, target: Any) -> Known:
        """For a target in the form of `output`."""
        raise NotImplementedError

    def output(self, parts: Ints) -> Any:
        raise NotImplementedError

    def costs(self, target: Any, known: Known) -> Tensor:
        """(batch, local parts). By default, 1 for each part that the target rules out."""
        is_right = self.marked(known.parts)
        return ~(is_right if known.allowed is None else is_right | known.allowed)

    def as_local(self, given: Tensor) -> Tensor:
        """From the shape of the user's scores to (batch, local parts)."""
        check_shape(given.shape == self.shape, "a target of bools", given, tuple(self.shape))
        return given.flatten(1)

    def as_given(self, local: Tensor) -> Tensor:
        return local.reshape(self.shape)

    # The layer's methods.

    def use(self, backend: str) -> None:
        """A batch of only padding has no recursion to run, and takes the compiled pass."""
        if backend == "torch" and not self.inference.has_plain:
            raise ValueError("this structure has no plain torch path, so leave backend out")
        is_wanted = backend == "torch" or (backend == "auto" and self.flat.device.type != "cpu")
        self.is_plain = is_wanted and self.inference.has_plain and bool(self.lengths.any())

    def log_partition(self) -> Tensor:
        return self.totals(self.flat).to(self.flat.dtype)

    def marginals(self) -> Tensor:
        return self.as_given(self.expected(self.flat)[:, : self.n_local])

    def decode(self) -> Any:
        totals, parts = self.best(self.flat.detach())
        outputs = self.output(parts)
        outputs[~np.isfinite(totals)] = MASKED
        return beside(self.flat, outputs)

    def loss(self, target: Any) -> Tensor:
        known = self.known(target)
        gold = _score(self.flat, known.parts)
        if known.allowed is not None:
            gold = gold + self.totals(self._within(known.allowed))
        is_forbidden = gold == -math.inf
        losses = at_least_zero(self.totals(self.flat) - gold.masked_fill(is_forbidden, 0))
        return losses.masked_fill(is_forbidden & ~losses.isnan(), math.inf).to(self.flat.dtype)

    def margin_loss(self, target: Any, cost: float) -> Tensor:
        known = self.known(target)
        gold = known.parts
        reachable: Floats = np.zeros(len(self.flat))
        if known.allowed is not None:
            reachable, completion = self.best(self._within(known.allowed).detach())
            gold = np.hstack([gold, completion])
        costs = self._widened(self.costs(target, known).to(self.flat.dtype), 0)
        raised = self.flat + cost * costs
        totals, most_violated = self.best(raised.detach())
        true = _score(raised, gold)
        is_forbidden = (true == -math.inf) | beside(true, reachable == -np.inf)
        losses = _score(raised, most_violated) - true
        # Approximate inference may fall short of the truth. NaN spreads to the gradient too.
        factors = beside(true, np.where(np.isnan(totals), np.nan, 1), true.dtype) * ~(losses < 0)
        is_forbidden = is_forbidden & ~factors.isnan()
        return (losses * factors).masked_fill(is_forbidden, math.inf).to(self.flat.dtype)

    # Inference on a matrix like `flat`.

    def totals(self, flat: Tensor) -> Tensor:
        if self.is_plain:
            return plain_totals(flat, self.inference)
        return infer(flat, self.inference)[0]

    def expected(self, flat: Tensor) -> Tensor:
        return (plain_marginals if self.is_plain else infer)(flat, self.inference)[1]

    def best(self, flat: Tensor) -> tuple[Floats, Ints]:
        if not (self.is_plain and self.inference.has_plain_argmax):
            return self.inference.argmax(as_doubles(flat))
        totals, counts = map(as_array, plain_marginals(flat, self.inference, highest))
        owners, parts = np.nonzero(counts > 0)
        repeats = counts[owners, parts].astype(np.int64)
        return totals, padded_rows(
            owners.repeat(repeats), parts.repeat(repeats), len(flat), NO_PART
        )

    # Targets and outputs.

    def known(self, target: Any) -> Known:
        marks = as_marks(target, self.flat)
        return self.read(target) if marks is None else self.allowing(self.as_local(marks))

    def allowing(self, allowed: Tensor | Bools) -> Known:
        """A target of which no part is certain."""
        marks = allowed if isinstance(allowed, Tensor) else beside(self.flat, allowed)
        return Known(np.zeros((len(self.flat), 0), np.int64), marks.flatten(1))

    def marked(self, parts: Ints) -> Tensor:
        """(batch, local parts): whether each is among these."""
        marks, is_local = np.zeros((len(parts), self.n_local), bool), self.is_local(parts)
        marks[np.nonzero(is_local)[0], parts[is_local]] = True
        return beside(self.flat, marks)

    def is_local(self, parts: Ints) -> Bools:
        return (parts >= 0) & (parts < self.n_local)

    def _within(self, allowed: Tensor) -> Tensor:
        return self.flat.where(self._widened(allowed, True), -math.inf)

    def _widened(self, local: Tensor, value: float) -> Tensor:
        return pad(local, (0, self.flat.shape[1] - self.n_local), value=value)


def _score(flat: Tensor, parts: Ints) -> Tensor:
    terms = flat.gather(1, beside(flat, np.maximum(parts, 0)))
    return terms.where(beside(flat, parts >= 0), 0).sum(1, dtype=widest(flat))


class TypedBatch(PartBatch):
    """The scores' last axis has types, which inference need not see: an item's are merged first."""

    def merged(self, typed: Tensor, is_max: bool) -> Tensor:
        """From (batch, items, types) to the items' scores."""
        raise NotImplementedError

    def shares(self, typed: Tensor) -> Tensor:
        """The gradient of the merged scores."""
        raise NotImplementedError

    def chosen(self, typed: Floats) -> Bools:
        """For (items, types) of the best output: which types it has."""
        raise NotImplementedError

    def totals(self, flat: Tensor) -> Tensor:
        return super().totals(self.merged(self._typed(flat), False))

    def expected(self, flat: Tensor) -> Tensor:
        typed = self._typed(flat)
        found = super().expected(self.merged(typed, False))
        return (found[:, :, None] * self.shares(typed)).flatten(1)

    def best(self, flat: Tensor) -> tuple[Floats, Ints]:
        typed = self._typed(flat)
        totals, items = super().best(self.merged(typed, True))
        owners, items = np.nonzero(items >= 0)[0], items[items >= 0]
        rows = as_array(typed[beside(flat, owners), beside(flat, items)])
        at, types = np.nonzero(self.chosen(rows))
        parts = items[at] * self.shape[-1] + types
        return totals, padded_rows(owners[at], parts, len(flat), NO_PART)

    def _typed(self, flat: Tensor) -> Tensor:
        live = beside(flat, self.inference.live)
        return flat.reshape(*live.shape, self.shape[-1]).where(live[:, :, None], -math.inf)
