"""The labelled sequences of a fit."""

from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from latticework.arrays import Floats, Ints, ranges
from latticework.nn.tagger.columns import as_read
from latticework.nn.tagger.encoders import Spec
from latticework.nn.tagger.heads.choice import head_type
from latticework.nn.tagger.inputs import InputTokens, read_tokens
from latticework.settings import dev_pair


class Examples(NamedTuple):
    tokens: InputTokens  # with the columns that the encoder reads
    outputs: list[Any]  # as the head has checked them
    chosen: Ints  # the sequences to train on, or to score

    @classmethod
    def labelled(cls, structure: Any, tokens: InputTokens, y: Any, name: str) -> Self:
        """The chosen sequences are those with something to learn from."""
        head = head_type(structure)
        outputs = head.read(structure, tokens.inputs, y, name)
        is_labelled = np.fromiter(map(head.is_labelled, outputs), bool, len(outputs))
        return cls(tokens, outputs, np.flatnonzero(is_labelled & (tokens.lengths > 0)))

    @classmethod
    def of_dev(cls, structure: Any, dev: Any, spec: Spec) -> Self:
        X, y = dev_pair(dev)
        examples = cls.labelled(structure, as_read(read_tokens(X), spec, "dev"), y, "dev's y")
        if not len(examples.chosen):
            raise ValueError("dev has no labelled token")
        return examples

    def weighing(self, weights: Floats) -> Self:
        """Without the sequences of weight 0."""
        if not len(self.chosen):
            raise ValueError("there is nothing to learn from: no token has a label")
        if not len(chosen := self.chosen[weights[self.chosen] > 0]):
            raise ValueError("there is nothing to learn from: every labelled token has weight 0")
        return self._replace(chosen=chosen)

    @property
    def lengths(self) -> Ints:
        return np.asarray(self.tokens.lengths[self.chosen])

    @property
    def rows(self) -> Ints:
        """The tokens of the chosen sequences."""
        return ranges(self.tokens.offsets[self.chosen], self.lengths)

    def for_checkpoint(self, structure: Any) -> tuple[InputTokens, list[Any]]:
        """What a checkpoint must match. Where each token has a label, those lie end to end."""
        is_flat = structure.task != "spans"
        return self.tokens, list(chain.from_iterable(self.outputs)) if is_flat else self.outputs
