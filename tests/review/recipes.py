"""The built-in recipe lines, as tokens and as texts."""

from functools import cache
from importlib import resources

import latticework as lw
from latticework.metrics.tags import tagged_spans


@cache
def recipes():
    return lw.read_corpus(resources.files("latticework.datasets") / "recipes.conll")


def lines(start, stop):
    """Copies, which a test may change."""
    corpus = recipes()[start:stop]
    return list(map(list, corpus.tokens)), list(map(list, corpus.labels))


def as_texts(X, y):
    """The words with spaces between them, and the spans in characters."""

    def extent(words, start, stop):
        return len(" ".join([*words[:start], ""])), len(" ".join(words[:stop]))

    pairs = zip(X, tagged_spans(y), strict=True)
    spans = [[(*extent(words, a, b), label) for a, b, label in own] for words, own in pairs]
    return [" ".join(words) for words in X], spans
