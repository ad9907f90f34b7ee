"""What a fitted structured model answers. It needs no scikit-learn, so a server can do without.

The estimators inherit these methods, and `load_predictor` gives them alone.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from latticework.arrays import offsets_from_lengths, split
from latticework.data.corpora.matching import for_model
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import as_sequences
from latticework.models.fitted.model import StructuredModel
from latticework.models.fitted.predictor import Predictor
from latticework.models.fitted.text import TextMethods, task_of
from latticework.settings import check_count
from latticework.structures.chain.decoder import Span
from latticework.structures.decoder import Decoder, Labelling, Rules, Scored
from latticework.structures.labels import Label, Pins
from latticework.structures.parts import Inputs
from latticework.structures.rules import Transition
from latticework.threads import FEWEST_TOKENS, even_parts, in_threads, thread_count

Examples = Iterable[Any]  # an input, or an output, for each example. A matrix has one in each row


class Answers(TextMethods):
    """The methods of prediction, for any model that can score its inputs' parts."""

    tag_constraints: bool
    constrain_ends: bool
    at_most_once: Collection[Label] | None = None
    forbidden_transitions: Collection[Transition] | None = None

    def _score(self, X: Any) -> tuple[Decoder, Iterable[Scored], Inputs]:
        raise NotImplementedError

    def _told(self, X: Any, pinned: Any, *question: Any) -> Any:
        """`_ask`, for inputs in any of the forms that users have."""
        if self._names and pinned is not None:
            sets = ([set(x) if isinstance(x, list | tuple) else x for x in pins] for pins in pinned)
            pinned = self._with_names(sets)
        return self._ask(self._given(X), pinned, *question)

    def _ask(self, X: Any, pinned: Any, method: str, *arguments: Any) -> Any:
        """What a method of the decoder says of each batch, joined."""
        return self._answer(*self._score(X), pinned, method, *arguments)

    def _answer(
        self,
        decoder: Decoder,
        scored: Iterable[Scored],
        inputs: Inputs,
        pinned: Any,
        method: str,
        *arguments: Any,
    ) -> Any:
        ask, found = getattr(decoder, method), []
        for batch in decoder.batches(scored, inputs.offsets, pinned, self._rules()):
            found.append(ask(batch, *arguments))
        return _joined(found)

    def _rules(self) -> Rules:
        return Rules.of(self)

    def predict(self, X: Examples, pinned: Pins | None = None) -> Any:
        """The best output for each example, in the form that `fit` takes as y.

        Args:
            X: The inputs, as `fit` took them.
            pinned: On a chain or on segments, a list for each sequence, with the label that a token
                must get, a set of labels to choose from, or None.

        Returns:
            An output for each input.

        Raises:
            ValueError: If the inputs are unlike those of training.
        """
        return self._with_numbers(self._told(X, pinned, "outputs"))


class Probabilities(Answers):
    def predict_marginals(self, X: Examples, pinned: Pins | None = None) -> Any:
        """The probability of each label, summed over all the outputs that have it.

        Args:
            X: The inputs, as `fit` took them.
            pinned: As for `predict`.

        Returns:
            On a chain, a dict from label to probability for each token. On a table, a matrix (rows,
            labels), and on a graph or your own structure, such a matrix for each example. On trees,
            a matrix (words, 1 + words) for each sentence, with the probability of each head.
        """
        found = self._told(X, pinned, "marginals")
        if self._names and task_of(self) == "tags":
            (numbers,) = self._with_numbers([names := list(self._names.values())])
            key = dict(zip(names, numbers, strict=True))
            return [[{key.get(x, x): p for x, p in row.items()} for row in rows] for rows in found]
        return found

    def predict_kbest(
        self, X: Examples, k: int = 5, pinned: Pins | None = None
    ) -> list[list[Labelling]]:
        """For each example, its k most probable outputs in order, or all if it has fewer.

        Args:
            X: The inputs, as `fit` took them.
            k: The number of outputs.
            pinned: As for `predict`.

        Returns:
            For each input, a list of pairs (`labels`, `log_probability`).
        """
        found: list[list[Labelling]] = self._told(X, pinned, "kbest", check_count("k", k))
        if self._names:
            return [[Labelling(self._with_numbers([y])[0], p) for y, p in each] for each in found]
        return found

    def predict_spans(self, X: Examples, pinned: Pins | None = None) -> list[list[Span]]:
        """The spans of the best labelling, each with the probability of its type and extent.

        Args:
            X: The inputs, as `fit` took them.
            pinned: As for `predict`.

        Returns:
            For each sequence, its (`label`, `start`, `stop`, `probability`), counted in tokens.

        Raises:
            ValueError: If the labels are not span tags.
        """
        found: list[list[Span]] = self._told(X, pinned, "spans")
        return found

    def log_probability(self, X: Examples, y: Examples) -> list[float]:
        """log p(y | x) for each example, summed over the labels of tokens labelled None.

        Args:
            X, y: Inputs and outputs, as `fit` takes them.

        Returns:
            A number for each example. It is minus infinity for labels that the model cannot give,
            such as one that it never saw.
        """
        decoder, scored, inputs = self._score(self._given(X))
        batches = decoder.batches(scored, inputs.offsets, None, self._rules())
        return decoder.log_probabilities(batches, inputs, self._with_names(y))


class StructuredPredictor(Predictor[StructuredModel], Answers):
    n_jobs: int | None = None

    @property
    def state_features_(self) -> dict[tuple[str, Label], float]:
        """The non-zero weights by (attribute, label). Each access builds the dict anew."""
        return self._fitted.state_features()

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float]:
        """The non-zero weights by (previous label, label), or in a label set by (parent, label)."""
        return self._fitted.transition_features()

    def attributes(self, X: Examples) -> list[list[list[str]]]:
        """For each token of words, its attributes, as this model's .crfsuite file names them.

        Args:
            X: Sequences of words.

        Returns:
            The names for each token, without those that the model has no weight for.
        """
        encoder = self._fitted.encoder
        if encoder.kind != "columns":
            raise ValueError("this model's tokens are their own attributes; give them as they are")
        matrix = self._encode(X)[0]
        return split(split(encoder.saved_names(matrix.indices), matrix.indptr), matrix.offsets)

    def _encode(self, X: Any) -> tuple[TokenMatrix, Inputs]:
        model = self._fitted
        return model.encode(for_model(X, self) if model.structure.takes == "tokens" else X)

    def _score(self, X: Any) -> tuple[Decoder, Iterable[Scored], Inputs]:
        matrix, inputs = self._encode(X)
        return self._fitted.decoder, self._fitted.scored(matrix, inputs), inputs

    def _decode(self, model: StructuredModel, matrix: TokenMatrix, inputs: Inputs) -> Any:
        return self._answer(model.decoder, model.scored(matrix, inputs), inputs, None, "outputs")

    def _ask(self, X: Any, pinned: Any, *question: Any) -> Any:
        model, n_threads = self._fitted, thread_count(self.n_jobs)
        if model.structure.takes != "tokens":
            return super()._ask(X, pinned, *question)
        sequences = as_sequences(for_model(X, self))

        def on(first: int, last: int) -> Any:
            matrix = model.encoder.transform_sequences(items := sequences[first:last])
            inputs = Inputs(items, matrix.offsets)
            scored = model.scored(matrix, inputs)
            return self._answer(model.decoder, scored, inputs, pinned, *question)

        if len(sequences) > 1 and pinned is None:
            # A message counts sequences within its piece, so bad input is left to the plain path.
            with suppress(ValueError):
                return _in_pieces(on, sequences, model.encoder.tokens_at_once, n_threads)
        return on(0, len(sequences))


class CRFPredictor(StructuredPredictor, Probabilities):
    """A fitted CRF, which also has probabilities."""


def _joined(pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if pieces and isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return list(chain.from_iterable(pieces))


def _in_pieces(
    work: Callable[[int, int], Any], sequences: list[Any], size: int, n_threads: int
) -> Any:
    """`work` takes a range of sequences, which has about `size` tokens or fewer."""
    lengths = [len(x) if type(x) is list else x.shape[0] for x in sequences]
    offsets = offsets_from_lengths(np.array(lengths, np.int64))

    def on_part(part: tuple[int, int]) -> Any:
        first, own = part[0], offsets[part[0] : part[1] + 1]
        pieces = even_parts(own, int(own[-1] - own[0]) // size + 1)
        return _joined([work(first + a, first + b) for a, b in pieces])

    return _joined(in_threads(on_part, even_parts(offsets, n_threads, FEWEST_TOKENS)))
