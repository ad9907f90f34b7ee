"""Segments and nested spans. Inside, their scores are (batch, start, width, type)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.structured import on_torch
from latticework.nn.layers.structured.batch import Known, PartBatch, TypedBatch
from latticework.nn.layers.structured.inference import Inference, Join, beside
from latticework.nn.layers.structured.inputs import (
    check_shape,
    checked_lengths,
    expanded,
    padded_rows,
    within,
)
from latticework.nn.layers.structured.span_targets import GivenSpans
from latticework.nn.layers.structured.vectors import VectorInference
from latticework.settings import check_count
from latticework.structures.parts import NO_PART
from latticework.structures.spans.chart import SpanChart
from latticework.structures.spans.lattice import Paths
from latticework.structures.spans.tilings import tiling_lattice


class SegmentInference(VectorInference):
    has_plain = has_plain_argmax = takes_forbidden = True

    def __init__(self, lengths: Ints, shape: Sequence[int], has_pairs: bool) -> None:
        self.lengths, self.shape, self.has_pairs = lengths, shape, has_pairs
        batch, n_tokens, n_widths, n_types = shape
        lattice = tiling_lattice(n_widths, n_types, has_pairs)
        live = np.ones((batch, lattice.n_parts(n_tokens)), bool)
        live[:, : n_tokens * lattice.n_whole] = within(lengths, n_tokens).repeat(lattice.n_whole, 1)

        def oracle_of(rows: Ints) -> Paths:
            return Paths.of(lattice, offsets_from_lengths(lengths[rows]))

        super().__init__(live, oracle_of, 2 * lengths, 5 * len(lattice.edges) // lattice.n_whole)

    def plain(self, scores: Tensor, join: Join) -> Tensor:
        batch, *_, n_types = self.shape
        n_local = int(np.prod(self.shape[1:]))
        spans = scores[:, :n_local].reshape(self.shape)[:, : self.lengths.max()]
        pairs = scores[:, n_local:].reshape(batch, n_types, n_types) if self.has_pairs else None
        return on_torch.segments(spans, pairs, beside(scores, self.lengths), join)


class NestedInference(VectorInference):
    has_plain = has_plain_argmax = takes_forbidden = True

    def __init__(self, lengths: Ints, n_tokens: int, n_widths: int) -> None:
        self.lengths, self.shape = lengths, (len(lengths), n_tokens, n_widths)
        live, longest = within(lengths, n_tokens).repeat(n_widths, 1), int(lengths.max(initial=0))
        super().__init__(live, lambda _: SpanChart.of(longest, n_widths), 2 * lengths, 100)

    def plain(self, scores: Tensor, join: Join) -> Tensor:
        extents = scores.reshape(self.shape)[:, : self.lengths.max()]
        return on_torch.nested(extents, beside(scores, self.lengths), join)


class Spans(PartBatch):
    """An output has rows (start, stop, type), from left to right and outer before inner."""

    def __init__(
        self,
        band: Tensor,
        is_square: bool,
        lengths: Ints,
        inference: Inference,
        others: Sequence[Tensor] = (),
    ) -> None:
        stops = np.arange(band.shape[1])[:, None] + np.arange(band.shape[2]) + 1
        fits = beside(band, stops <= lengths[:, None, None])
        super().__init__(band.where(fits[..., None], -torch.inf), lengths, inference, others)
        self._is_square = is_square

    def as_local(self, given: Tensor) -> Tensor:
        is_square = self._is_square and given.dim() == 4 and given.shape[1] == given.shape[2]
        return super().as_local(_as_band(given) if is_square else given)

    def as_given(self, local: Tensor) -> Tensor:
        band = local.reshape(self.shape)
        return _as_square(band) if self._is_square else band

    def output(self, parts: Ints) -> Any:
        is_span = self.is_local(parts)
        owners = np.nonzero(is_span)[0]
        starts, widths, types = np.unravel_index(parts[is_span], self.shape[1:])
        order = np.lexsort([types, -widths, starts, owners])
        spans = np.column_stack([starts, starts + widths + 1, types])[order]
        return padded_rows(owners, spans, len(parts), MASKED)

    def _given(self, target: Any) -> GivenSpans:
        return GivenSpans.read(target, self.lengths, self.shape)

    def _each_type(self, extents: Bools) -> Tensor:
        return beside(self.flat, extents)[..., None].expand(self.shape).flatten(1)


class Segmentations(Spans):
    def read(self, target: Any) -> Known:
        spans = self._given(target)
        spans.check_tiling(self.lengths)
        parts = padded_rows(*spans.parts(), len(self.flat), NO_PART)
        if (spans.types == MASKED).any():
            return self.allowing(self.marked(parts) | self._each_type(spans.open_extents()))
        if self.flat.shape[1] == self.n_local:
            return Known(parts)
        types = padded_rows(spans.owners, spans.types, len(parts), NO_PART)
        pairs = self.n_local + types[:, :-1] * self.shape[3] + types[:, 1:]
        return Known(np.hstack([parts, np.where(types[:, 1:] < 0, NO_PART, pairs)]))

    def costs(self, target: Any, known: Known) -> Tensor:
        """Each token of a wrong segment."""
        sizes = torch.arange(1, self.shape[2] + 1, device=self.flat.device)
        return (super().costs(target, known).reshape(self.shape) * sizes[:, None]).flatten(1)


class Nestings(TypedBatch, Spans):
    def merged(self, typed: Tensor, is_max: bool) -> Tensor:
        return (typed.relu() if is_max else softplus(typed, threshold=40)).sum(2)

    def shares(self, typed: Tensor) -> Tensor:
        return typed.sigmoid()

    def chosen(self, typed: Floats) -> Bools:
        return typed > 0

    def read(self, target: Any) -> Known:
        """Once the spans that cross a known one are ruled out, it is independent of the rest."""
        spans = self._given(target)
        spans.check_nesting()
        parts = padded_rows(*spans.parts(), len(self.flat), NO_PART)
        if not (spans.types == MASKED).any():
            return Known(parts)
        allowed = self._each_type(spans.open_extents() & ~spans.crossed_extents())
        return Known(parts, allowed & ~self.marked(parts))

    def costs(self, target: Any, known: Known) -> Tensor:
        """Each spurious span, and each missed one."""
        return super().costs(target, known).int() - self.marked(known.parts).int()


def segment_batch(structure: Any, scores: Tensor, lengths: Any, pairs: Any = None) -> PartBatch:
    band, is_square, lengths = _checked_band(structure, scores, lengths)
    others = [] if pairs is None else [expanded("pairs", pairs, band, (band.shape[3],) * 2, 2)]
    inference = SegmentInference(lengths, band.shape, pairs is not None)
    return Segmentations(band, is_square, lengths, inference, others)


def nested_batch(structure: Any, scores: Tensor, lengths: Any) -> PartBatch:
    band, is_square, lengths = _checked_band(structure, scores, lengths)
    return Nestings(band, is_square, lengths, NestedInference(lengths, *band.shape[1:3]))


def _checked_band(structure: Any, scores: Tensor, lengths: Any) -> tuple[Tensor, bool, Ints]:
    is_right = scores.dim() == 4 and scores.shape[3] > 0
    if is_square := structure.max_length is None:
        is_right = is_right and scores.shape[1] == scores.shape[2]
        wanted = "(batch, first, last, types), or with max_length (batch, start, max_length, types)"
    else:
        is_right = is_right and 0 < scores.shape[2] <= check_count(
            "max_length", structure.max_length
        )
        wanted = f"(batch, start, {structure.max_length} or fewer widths, types)"
    check_shape(is_right, "the scores of spans", scores, wanted)
    lengths = checked_lengths(lengths, *scores.shape[:2])
    return _as_band(scores) if is_square else scores, is_square, lengths


def _as_band(square: Tensor) -> Tensor:
    """From [first, last] to [start, width]: rows that are one longer shift each by its number."""
    batch, n, _, n_types = square.shape
    shifted = pad(square.flatten(1, 2), (0, 0, 0, n)).reshape(batch, n, n + 1, n_types)
    return shifted[:, :, : max(n, 1)]  # Even with no token, a band has a width.


def _as_square(band: Tensor) -> Tensor:
    batch, n, _, n_types = band.shape
    return pad(band, (0, 0, 0, 1)).flatten(1, 2)[:, : n * n].reshape(batch, n, n, n_types)
