"""Ingredient lines of recipes. The file has them as tokens, from which the strings are made."""

from importlib import resources
from typing import Any

from latticework.data.corpora.container import Corpus
from latticework.data.corpora.corpus import read_corpus
from latticework.metrics.tags import tagged_spans


def load_recipes() -> Corpus:
    """306 model-labelled ingredient lines, with spans of the types QTY, UNIT, NAME and COMMENT.

    Returns:
        A corpus whose `texts` are the lines, and whose `spans` are their fields.

    Examples:
        >>> import latticework as lw
        >>> lw.datasets.load_recipes().spans[0].show()
        [2 QTY] [cups UNIT] [all-purpose flour NAME], [sifted COMMENT]
    """
    with (resources.files("latticework.datasets") / "recipes.conll").open("rb") as file:
        tokens = read_corpus(file)
    return read_corpus(list(map(_record, tokens.tokens, tagged_spans(tokens.labels))))


def _record(words: list[str], spans: list[Any]) -> dict[str, Any]:
    text, starts = "", []
    for word in words:
        text += " " * bool(text and word not in ",)" and text[-1] != "(")
        starts.append(len(text))
        text += word
    edges = [[starts[a], starts[b - 1] + len(words[b - 1]), label] for a, b, label in spans]
    return {"text": text, "spans": edges}
