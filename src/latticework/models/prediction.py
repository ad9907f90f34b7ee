"""What a fitted chain model answers. It needs no scikit-learn, so a server can do without that.

The estimators inherit these methods, and `load_predictor` gives them alone.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from latticework.arrays import Ints, offsets_from_lengths, split
from latticework.data.corpora.matching import for_model
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import as_sequences
from latticework.models.likelihood import log_probabilities
from latticework.models.linear_chain import LinearChain
from latticework.models.predictor import Predictor
from latticework.settings import check_count, check_switch
from latticework.structures.chain.batch import Chains, Links
from latticework.structures.labels import Label, flat_labels, label_ids
from latticework.threads import FEWEST_TOKENS, even_parts, in_threads, thread_count

T = TypeVar("T")

_BATCH_SCORES = 1 << 17  # scores held at once: they stay in cache, and memory stays flat


class Labelling(NamedTuple):
    labels: list[Label]
    log_probability: float

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


class Span(NamedTuple):
    label: str  # the span's type, such as "PER"
    start: int
    stop: int  # exclusive
    probability: float


class ChainPredictor(Predictor[LinearChain]):
    n_jobs: int | None = None

    @property
    def state_features_(self) -> dict[tuple[str, Label], float]:
        """The non-zero weights by (attribute, label). Each access builds the dict anew."""
        return self._fitted.state_features()

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float]:
        """The non-zero weights by (previous label, label)."""
        return self._fitted.transition_features()

    def predict(self, X: Any, pinned: Any = None) -> list[list[Label]]:
        """The best labels for each sequence.

        `pinned` has a list for each sequence, with the label that a token must get, or None.
        """
        return self._map_chains(_best_labels, X, pinned)

    def attributes(self, X: Any) -> list[list[list[str]]]:
        """For each token of words, its attributes, as this model's .crfsuite file names them.

        Those that the model has no weight for are left out.
        """
        encoder = self._fitted.encoder
        if encoder.kind != "columns":
            raise ValueError("this model's tokens are their own attributes; give them as they are")
        matrix = encoder.transform(for_model(X, self))
        return split(split(encoder.saved_names(matrix.indices), matrix.indptr), matrix.offsets)

    def _map_chains(
        self, work: Callable[[LinearChain, Chains], list[T]], X: Any, pinned: Any
    ) -> list[T]:
        """`work` takes a batch of scored sequences, and gives a result for each."""
        model, n_threads = self._fitted, thread_count(self.n_jobs)
        sequences = as_sequences(for_model(X, self))

        def on(first: int, last: int) -> list[T]:
            matrix = model.encoder.transform(sequences[first:last])
            return self._map_encoded(work, model, matrix, pinned)

        if len(sequences) > 1 and pinned is None:
            # A message counts sequences within its piece, so bad input is left to the plain path.
            with suppress(ValueError):
                return _in_pieces(on, sequences, model.encoder.tokens_at_once, n_threads)
        return on(0, len(sequences))

    def _map_encoded(
        self,
        work: Callable[[LinearChain, Chains], list[T]],
        model: LinearChain,
        matrix: TokenMatrix,
        pinned: Any = None,
    ) -> list[T]:
        found: list[T] = []
        for chains in self._batches(model, matrix, pinned):
            found += work(model, chains)
        return found

    def _decode(self, model: LinearChain, matrix: TokenMatrix) -> list[list[Label]]:
        return self._map_encoded(_best_labels, model, matrix)

    def _batches(self, model: LinearChain, matrix: TokenMatrix, pinned: Any) -> Iterator[Chains]:
        """The scored sequences in order, with pins and constraints applied."""
        offsets, links = matrix.offsets, self._links(model)
        if pinned is not None:
            pins = label_ids(
                flat_labels(pinned, offsets, "pinned"), model.classes, offsets, "pinned"
            )
        for first, last in pairwise(batch_bounds(offsets, model.layout.width)):
            part = matrix.part(first, last)
            if pinned is None:
                yield model.chains(part, links)
            else:
                chains = model.chains(part).pinned(
                    pins[offsets[first] : offsets[last]], model.n_states
                )
                yield from _linked_where_possible(chains, links, first)

    def _links(self, model: LinearChain) -> Links:
        ends = check_switch("constrain_ends", self.constrain_ends)
        if not check_switch("tag_constraints", self.tag_constraints):
            return model.free_links
        return model.scheme_links if ends else model.scheme_links._replace(ends=None)


class CRFPredictor(ChainPredictor):
    """A fitted CRF, which also has probabilities."""

    def predict_marginals(self, X: Any, pinned: Any = None) -> list[list[dict[Label, float]]]:
        """For each token, the probability of each label."""
        return self._map_chains(_marginals, X, pinned)

    def predict_kbest(self, X: Any, k: int = 5, pinned: Any = None) -> list[list[Labelling]]:
        """For each sequence, its k most probable labellings in order, or all if it has fewer."""
        return self._map_chains(partial(_kbest, check_count("k", k)), X, pinned)

    def predict_spans(self, X: Any, pinned: Any = None) -> list[list[Span]]:
        """The spans of the best labelling, each with the probability of its type and extent."""
        if not self._fitted.tags.is_span_tagging:
            raise ValueError("the labels are not span tags such as B-PER; use predict_marginals")
        return self._map_chains(_spans, X, pinned)

    def log_probability(self, X: Any, y: Any) -> list[float]:
        """log p(y | x) for each sequence, summed over the labels of tokens labelled None.

        It is minus infinity for labels that the model cannot give, such as one it never saw.
        """
        model = self._fitted
        matrix = model.encoder.transform(for_model(X, self))
        batches = self._batches(model, matrix, None)
        return log_probabilities(batches, y, model.classes, matrix.offsets)


def _in_pieces(
    work: Callable[[int, int], list[T]], sequences: list[Any], size: int, n_threads: int
) -> list[T]:
    """`work` takes a range of sequences, which has about `size` tokens or fewer."""
    lengths = [len(x) if type(x) is list else x.shape[0] for x in sequences]
    offsets = offsets_from_lengths(np.array(lengths, np.int64))

    def on_part(part: tuple[int, int]) -> list[T]:
        first, own = part[0], offsets[part[0] : part[1] + 1]
        pieces = even_parts(own, int(own[-1] - own[0]) // size + 1)
        return list(chain.from_iterable(work(first + a, first + b) for a, b in pieces))

    parts = even_parts(offsets, n_threads, FEWEST_TOKENS)
    return list(chain.from_iterable(in_threads(on_part, parts)))


def batch_bounds(offsets: Ints, width: int) -> list[int]:
    """Sequence numbers that cut the data into batches, for `width` scores to a token."""
    n_tokens, step = offsets.item(-1), _BATCH_SCORES // width + 1
    cuts = np.searchsorted(offsets, range(0, n_tokens, step)).tolist() if n_tokens > step else ()
    return sorted({0, *cuts, len(offsets) - 1})


def _linked_where_possible(chains: Chains, links: Links, first: int) -> Iterator[Chains]:
    linked = Chains.linked(chains.scores.copy(), chains.offsets, links)
    impossible = linked.argmax()[1] == -np.inf
    if not impossible.any():
        yield linked
        return
    warnings.warn(
        f"the pinned labels of sequence {first + impossible.argmax()} break the tag scheme. "
        "Such sequences are tagged without the scheme",
        stacklevel=2,
    )
    for i, free in enumerate(impossible):
        yield (chains if free else linked).sequence(i)


def _best_labels(model: LinearChain, chains: Chains) -> list[list[Label]]:
    return split(model.labels_of(chains.argmax()[0]), chains.offsets)


def _marginals(model: LinearChain, chains: Chains) -> list[list[dict[Label, float]]]:
    classes = model.classes
    rows = [dict(zip(classes, row)) for row in chains.marginals()[0].tolist()]  # noqa: B905
    return split(rows, chains.offsets)


def _kbest(k: int, model: LinearChain, chains: Chains) -> list[list[Labelling]]:
    found = []
    for i, log_partition in enumerate(chains.marginals()[1]):
        paths, scores = chains.kbest(i, k)
        logs = np.minimum(scores - log_partition, 0.0)
        found.append(list(map(Labelling, model.labels_of(paths), logs.tolist())))
    return found


def _spans(model: LinearChain, chains: Chains) -> list[list[Span]]:
    tags, path, offsets = model.tags, chains.argmax()[0], chains.offsets
    starts, stops = tags.spans(path, offsets)
    labels = path[starts]
    probabilities = chains.span_probabilities(tags, starts, stops, labels)
    firsts = offsets[offsets.searchsorted(starts, side="right") - 1]
    columns = (column.tolist() for column in (starts - firsts, stops - firsts, probabilities))
    spans = list(map(Span, map(tags.types.__getitem__, labels.tolist()), *columns))
    return split(spans, starts.searchsorted(offsets))
