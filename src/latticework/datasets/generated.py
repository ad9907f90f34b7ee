"""Data with nested spans, trees and grids, drawn from a seed."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from latticework.data.corpora.container import Corpus
from latticework.data.corpora.corpus import read_corpus
from latticework.settings import check_count, check_number, check_seed
from latticework.structures.graph.inputs import grid_edges

Random: TypeAlias = np.random.Generator
Phrase: TypeAlias = str | tuple[str, list[Any]]  # plain text, or a label and what lies inside it

_STEMS = ("Ash", "Elm", "Fern", "Oak", "Mill", "Stone", "Wold", "Rook", "Lark", "Holm", "Marsh")
_WORDS = {
    "DET": ("the", "a", "this", "every"),
    "ADJ": ("old", "small", "red", "quiet", "hungry"),
    "NOUN": ("dog", "child", "farmer", "bird", "cat", "sailor"),
    "VERB": ("sees", "follows", "finds", "paints", "greets"),
}
# The noun of a prepositional phrase tells whether it goes with the verb or with the object.
_OF_THE_VERB, _OF_THE_OBJECT = ("telescope", "brush", "lantern"), ("hat", "collar", "scarf")


def make_addresses(n: int = 200, random_state: int | None = 0) -> Corpus:
    """Postal addresses of made-up places, whose spans lie inside each other.

    Args:
        n: The number of addresses.
        random_state: The seed.

    Returns:
        A corpus of texts for `structure="nested"`.

    Examples:
        >>> import latticework as lw
        >>> lw.datasets.make_addresses(1).spans.show()
        [[62 NUMBER] Stone Street STREET] [Woldwick TOWN] [5532 POSTCODE]
    """
    rng = check_seed(random_state)
    records = []
    for _ in range(check_count("n", n)):
        spans: list[Any] = []
        records.append({"text": _written(_address(rng), "", spans), "spans": spans})
    return read_corpus(records, nested=True)


def make_trees(n: int = 200, random_state: int | None = 0) -> Corpus:
    """Sentences of a small grammar, with their dependency trees.

    Args:
        n: The number of sentences.
        random_state: The seed.

    Returns:
        A corpus whose tokens are (word, tag), and whose labels are (head, relation).
    """
    rng = check_seed(random_state)
    sentences = [_sentence(rng) for _ in range(check_count("n", n))]
    return Corpus([[w[:2] for w in s] for s in sentences], [[w[2:] for w in s] for s in sentences])


def make_images(
    n: int = 40, size: int = 16, noise: float = 0.6, random_state: int | None = 0
) -> tuple[list[Any], list[Any]]:
    """Noisy square images of a bright disc, as graphs for `structure="graph"`.

    Args:
        n: The number of images.
        size: The pixels on a side.
        noise: The standard deviation of a pixel's value. The disc is brighter by 1.
        random_state: The seed.

    Returns:
        X, with a pair (the pixels' features, the grid's edges) for each image, and y, with 1 for
        each pixel of its disc and 0 for the others. Pixels are in row order.
    """
    rng, shape = check_seed(random_state), (check_count("size", size),) * 2
    rows, columns = np.indices(shape).reshape(2, -1) / size
    edges, X, y = grid_edges(shape), [], []
    for _ in range(check_count("n", n)):
        row, column, radius = rng.uniform([0.3, 0.3, 0.2], [0.7, 0.7, 0.4])
        y.append((np.hypot(rows - row, columns - column) < radius).astype(int))
        values = rng.normal(y[-1] - 0.5, check_number("noise", noise))
        X.append((np.c_[values, np.ones(size * size)], edges))
    return X, y


def _pick(rng: Random, choices: Sequence[Any]) -> Any:
    return choices[int(rng.integers(len(choices)))]


def _address(rng: Random) -> list[Phrase]:
    def town() -> Phrase:
        return "TOWN", [_pick(rng, _STEMS) + _pick(rng, ("by", "ton", "ford", "wick", " Bay"))]

    name = town() if rng.random() < 0.3 else _pick(rng, _STEMS)
    kind = _pick(rng, (" Road", " Street", " Lane", " Rd."))
    street = "STREET", [("NUMBER", [str(rng.integers(1, 200))]), " ", name, kind]
    body = _pick(rng, (["Bank of ", town()], [town(), " Library"], [_pick(rng, _STEMS), " Works"]))
    comma = _pick(rng, (", ", ", ", " "))
    code = "POSTCODE", [str(rng.integers(1000, 9999))]
    last = [code, " ", town()] if rng.random() < 0.5 else [town(), " ", code]
    return [*[("ORG", body), comma] * (rng.random() < 0.6), street, comma, *last]


def _written(phrases: list[Phrase], text: str, spans: list[Any]) -> str:
    """Adds the phrases to the text, and their spans to the list."""
    for phrase in phrases:
        if isinstance(phrase, str):
            text += phrase
        else:
            start, text = len(text), _written(phrase[1], text, spans)
            spans.append([start, len(text), phrase[0]])
    return text


def _sentence(rng: Random) -> list[tuple[str, str, int, str]]:
    """Each word with its tag, its head from 1, and its relation."""
    words: list[Any] = []

    def noun_phrase(nouns: Sequence[str], relation: str, has_case: bool = False) -> int:
        before = [("with", "ADP", "case")] * has_case + [(_pick(rng, _WORDS["DET"]), "DET", "det")]
        before += [(_pick(rng, _WORDS["ADJ"]), "ADJ", "amod") for _ in range(rng.integers(2))]
        head = len(words) + len(before) + 1
        words.extend([word, tag, head, own] for word, tag, own in before)
        words.append([_pick(rng, nouns), "NOUN", 0, relation])
        return head

    subject = noun_phrase(_WORDS["NOUN"], "nsubj")
    words.append([_pick(rng, _WORDS["VERB"]), "VERB", 0, "root"])
    verb = len(words)
    heads = {subject: verb, (target := noun_phrase(_WORDS["NOUN"], "obj")): verb}
    for nouns, relation, head in (_OF_THE_OBJECT, "nmod", target), (_OF_THE_VERB, "obl", verb):
        if rng.random() < 0.5:
            heads[noun_phrase(nouns, relation, has_case=True)] = head
    return [
        (word, tag, heads.get(i, head), own) for i, (word, tag, head, own) in enumerate(words, 1)
    ]
