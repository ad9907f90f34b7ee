"""A whole corpus in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from numbers import Integral
from typing import Any, Self, overload

import numpy as np

from latticework.collector import collector_paused
from latticework.data.corpora.blocks import Block
from latticework.data.corpora.marked import CharacterSpan, MarkedText, MarkedTexts
from latticework.data.corpora.matching import has_origin
from latticework.data.corpora.tokenising import Offsets
from latticework.data.io.spool import Spool
from latticework.data.io.text import count
from latticework.metrics.tags import tagged_spans
from latticework.settings import check_seed


@dataclass(frozen=True, repr=False)
class Corpus:
    """Sequences of tokens and their labels, which a tagger's `fit` and `score` take whole.

    It iterates over pairs (tokens, labels). A slice or a list of positions gives a `Corpus`.

    Attributes:
        tokens: For each sequence, its tokens.
        labels: For each sequence, its labels. None is an unlabelled token.
        weights: A `sample_weight` for each sequence, if the file gives any.
        texts: The string that each sequence was cut from, if the file has texts.
        offsets: With `texts`, the start and the stop of each token, in characters.
        places: The line of its file on which each sequence's block starts, and which of the block's
            lines hold its tokens.
    """

    tokens: list[list[Any]]
    labels: list[list[Any]]
    weights: list[float] | None = None
    texts: list[str] | None = field(default=None, compare=False)
    offsets: list[Offsets] | None = field(default=None, compare=False)
    places: list[tuple[int, Sequence[int]]] | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.tokens)

    def __iter__(self) -> Iterator[tuple[list[Any], list[Any]]]:
        return zip(self.tokens, self.labels, strict=True)

    @overload
    def __getitem__(self, which: int) -> tuple[list[Any], list[Any]]: ...
    @overload
    def __getitem__(self, which: slice | Iterable[int]) -> Self: ...
    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, Integral):
            return self.tokens[int(which)], self.labels[int(which)]
        if isinstance(which, str):
            raise TypeError(f"a Corpus has no key {which!r}. Use its tokens, labels or texts")
        places = np.arange(len(self))[which if isinstance(which, slice) else list(which)].tolist()
        columns = [getattr(self, each.name) for each in fields(self)]
        tokens, *others = (column and [column[i] for i in places] for column in columns)
        if has_origin(own := columns[0]):
            tokens = own.like(tokens)
        return type(self)(tokens, *others)

    def __repr__(self) -> str:
        return f"<Corpus of {describe_corpus(self)}>"

    @property
    def spans(self) -> MarkedTexts:
        """The labelled spans of each of the `texts`, in characters."""
        if self.texts is None or self.offsets is None:
            raise ValueError("this corpus was read as tokens, so it has no texts. Use its labels")
        found = self.labels if has_spans(self) else tagged_spans(self.labels)
        return marked(self.texts, self.offsets, ([(x, a, b, None) for a, b, x in s] for s in found))

    def split(self, test_size: float = 0.2, random_state: int | None = 0) -> tuple[Self, Self]:
        """Two corpora, for training and for testing, drawn at random.

        Each keeps the order of this one. Sequences with the same words go to the same side, so
        that the test has none that training saw.

        Args:
            test_size: The share of the sequences for the second, or as an integer their number.
            random_state: The seed.

        Returns:
            The larger part, and the part of `test_size`.

        Raises:
            ValueError: If one of the two would be empty.
        """
        wanted = test_size if isinstance(test_size, Integral) else round(test_size * len(self))
        copies: dict[str, list[int]] = {}
        for i, tokens in enumerate(self.tokens):
            copies.setdefault(repr(tokens) if type(tokens) is list else str(i), []).append(i)
        groups, is_held, n_held = list(copies.values()), np.zeros(len(self), bool), 0
        for at in check_seed(random_state).permutation(len(groups)):
            if n_held + len(groups[at]) <= wanted:
                is_held[groups[at]], n_held = True, n_held + len(groups[at])
        if not 0 < n_held < len(self):
            raise ValueError(
                f"a test_size of {test_size} leaves one side of "
                f"{count(len(groups), 'distinct sequence')} empty. Give a share between 0 and 1"
            )
        return self[~is_held], self[is_held]


def marked(texts: Sequence[str], offsets: Sequence[Offsets], spans: Iterable[Any]) -> MarkedTexts:
    """From each text's (label, start, stop, probability), counted in tokens."""
    found = MarkedTexts()
    for text, own, each in zip(texts, offsets, spans, strict=True):
        edges = ((label, own[start][0], own[stop - 1][1], p) for label, start, stop, p in each)
        found.append(
            MarkedText.of(text, (CharacterSpan(x, a, b, text[a:b], p) for x, a, b, p in edges))
        )
    return found


def has_spans(corpus: Corpus) -> bool:
    """Whether the labels are (start, stop, label), and not one for each token."""
    first = next((labels[0] for labels in corpus.labels if labels), None)
    return isinstance(first, tuple) and len(first) == 3


def distinct_labels(corpus: Corpus) -> set[Any]:
    return set(chain.from_iterable(corpus.labels)) - {None}


def collect(blocks: Iterable[Block], may_spool: bool = False) -> Corpus:
    """With `may_spool`, a list that would take much of the memory limit is a `Spool` instead."""
    columns: list[Any] = [Spool() if may_spool else [] for _ in range(5)]
    (tokens, labels, texts, offsets, places), weights = columns, []
    with collector_paused():
        for block in blocks:
            if block.rows:
                tokens.append(block.tokens)
                labels.append(block.labels)
                weights.append(block.weight)
                places.append((block.line, block.rows))
                if block.string is not None:
                    texts.append(block.string)
                    offsets.append(list(block.offsets or ()))
    if may_spool:
        tokens, labels, texts, offsets, places = (each.settled() for each in columns)
    if not len(texts) == len(tokens) > 0:
        texts = offsets = None
    return Corpus(
        tokens, labels, None if set(weights) <= {1.0} else weights, texts, offsets, places
    )


def describe_corpus(corpus: Corpus) -> str:
    return f"{count(len(corpus), 'sequence')}, {count(sum(map(len, corpus.tokens)), 'token')}"
