"""A CRF's corpus that would pass the memory limit. Its pieces become shards on disk."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints, offsets_from_lengths
from latticework.data.corpora.columns import informative_columns
from latticework.data.io.spool import Spool
from latticework.distributed.disk import OnDisk
from latticework.features.knowledge import Knowledge
from latticework.features.sequences import kind_of
from latticework.limits import MEMORY_MB, check_memory
from latticework.losses.log import LogLoss
from latticework.metrics.alignment import UNLABELLED
from latticework.models.learners.preparation import Recipe, Setup, Shard, local_setup, read_shard
from latticework.models.learners.sharding import setup_of
from latticework.optim.driver import Solver
from latticework.optim.solvers.incremental import IncrementalMethod
from latticework.optim.solvers.sdca import SDCA
from latticework.structures.base import Structure
from latticework.structures.labels import sample_weights
from latticework.structures.parts import Inputs

_LIBRARIES_MB = 150  # what the process takes before it has read anything
_SAMPLE_TOKENS = 4000
_MOST_TOKEN_BYTES = 50_000  # A corpus that would fit even at this rate is not measured.
_USUAL_TOKEN_BYTES = 1000
_PIECE_SHARE = 0.08  # of the room
_WEIGHT_BYTES = 140  # that a fit from disk takes at its peak, with the attributes' names
_ENDED = object()


def spooled(X: Any, y: Any) -> tuple[Any, Any]:
    """Generators as lists, or as `Spool`s if they are long. They may come from one source."""
    if not (isinstance(X, Iterator) and isinstance(y, Iterator | list)):
        return X, y
    spools = Spool(), Spool()
    for pair in zip_longest(X, y, fillvalue=_ENDED):
        for spool, item in zip(spools, pair, strict=True):
            if item is not _ENDED:
                spool.append(list(item) if isinstance(item, Iterator | tuple) else item)
    return spools[0].settled(), spools[1].settled()


def disk_setup(
    recipe: Recipe, X: Any, y: Any, sample_weight: Any, solver: Solver, n_threads: int
) -> Setup | None:
    """None if the fit has room in memory, or cannot work from disk."""
    inner = getattr(solver, "inner", solver)
    if recipe.structure.takes != "tokens" or not isinstance(X, list | Spool):
        return None
    if isinstance(inner, IncrementalMethod) and not isinstance(inner, SDCA):
        return None
    lengths = np.fromiter((len(x) if type(x) is list else x.shape[0] for x in X), np.int64)
    room = 1e6 * max(MEMORY_MB.value - _LIBRARIES_MB, MEMORY_MB.value / 4)
    if lengths.sum() * _MOST_TOKEN_BYTES <= room:
        return None
    y = y if isinstance(y, Sequence) else list(y) if np.iterable(y) else ()
    if len(y) != len(X):
        return None  # The ordinary fit says what is wrong.
    token_bytes = _token_bytes(recipe, X, y, lengths)
    if lengths.sum() * token_bytes <= room:
        return None
    weights = sample_weights(sample_weight, len(X))
    cuts = _cuts(lengths, y, weights, _PIECE_SHARE * room / token_bytes)
    return _setup(recipe, X, y, weights, cuts, n_threads) if len(cuts) > 2 else None


def _token_bytes(recipe: Recipe, X: Any, y: Any, lengths: Ints) -> float:
    """What a fit in memory takes for each token, judged from some at even intervals."""
    step = 1 + int(lengths.sum()) // _SAMPLE_TOKENS
    plain = recipe._replace(options=recipe.options._replace(class_weight=None))
    with suppress(ValueError):  # which the fit itself will meet, or which a sample alone has
        shard = read_shard(plain, X[::step], y[::step], None)
        loss = local_setup(plain, shard, LogLoss, 1).new_loss()
        arrays = (each for rows in (*loss.data.blocks, *loss.packed) for each in rows)
        encoded = sum(each.nbytes for each in arrays if isinstance(each, np.ndarray))
        # The tokens as Python has them, and the model, each take about as much as the encoded rows.
        return float(
            (3 * encoded + min(loss.dual_bytes, 12 * loss.n_local)) / shard.matrix.offsets[-1]
        )
    return _USUAL_TOKEN_BYTES


def _cuts(lengths: Ints, y: Any, weights: Floats, size: float) -> list[int]:
    """Of pieces with about `size` tokens, each of which has something to learn from."""
    has_labels = np.fromiter(map(_has_label, y), bool) & (weights > 0) & (lengths > 0)
    starts = np.flatnonzero(has_labels)
    firsts = np.unique(offsets_from_lengths(lengths)[starts] // size, return_index=True)[1]
    return [0, *starts[firsts[1:]].tolist(), len(lengths)]


def _has_label(labels: Any) -> bool:
    return np.iterable(labels) and any(each is not None and each != UNLABELLED for each in labels)


def _setup(
    recipe: Recipe, X: Any, y: Any, weights: Floats, cuts: list[int], n_threads: int
) -> Setup:
    disk, used = OnDisk((Structure, Knowledge, _Piece)), None
    if recipe.template is None and kind_of(X) == "columns":
        with suppress(TypeError, IndexError, AttributeError):  # Encoding names such a token.
            used = informative_columns(X)
    pieces, shards, n_stale = [_Piece(X, range(*ends)) for ends in pairwise(cuts)], [], 0
    for i, piece in enumerate(pieces):
        shard = _read(recipe, piece, y, weights, used)
        if (sizes := shard.encoder.vector_sizes) != recipe.vector_sizes:
            recipe, n_stale = recipe._replace(vector_sizes=sizes), i
        shards.append(disk.put(shard))
        del shard
    # The pieces before the last new vector lack its columns.
    shards[:n_stale] = (
        disk.put(_read(recipe, each, y, weights, used)) for each in pieces[:n_stale]
    )
    setup = setup_of(recipe, disk, shards, LogLoss, n_threads)
    n_weights = setup.model.layouts.n_weights
    remedy = "Raise min_count, or use fewer features"
    check_memory(_WEIGHT_BYTES * n_weights, f"a fit of {n_weights:,} weights", remedy)
    return setup


class _Piece(Sequence[Any]):
    """Some of the sequences, which stay where they are."""

    def __init__(self, X: Sequence[Any], numbers: range) -> None:
        self._X, self.numbers = X, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Any) -> Any:
        found = self.numbers[which]
        return [self._X[i] for i in found] if isinstance(found, range) else self._X[found]


def _read(recipe: Recipe, piece: _Piece, y: Any, weights: Floats, used: Any) -> Shard:
    own = slice(piece.numbers.start, piece.numbers.stop)
    try:
        shard = read_shard(recipe, piece[:], y[own], weights[own], used)
    except ValueError as error:
        number = r"(?:(?<=sequence )|(?<=example )|(?<=but item ))\d+"
        error.args = (re.sub(number, lambda n: str(int(n[0]) + own.start), str(error)),)
        raise
    shard.inputs = Inputs(piece, shard.inputs.offsets)
    return shard
