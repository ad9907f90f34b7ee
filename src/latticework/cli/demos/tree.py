"""A dependency tree, with the probability of each arc."""

from collections.abc import Iterator
from typing import Any

from rich.tree import Tree

import latticework as lw
from latticework.report.fit_record import summary

_TAGS = ["DET", "NOUN", "VERB", "DET", "NOUN", "ADP", "DET", "NOUN"]
_SENTENCES = ["the sailor sees a bird with a telescope", "the sailor sees a bird with a scarf"]


def sections() -> Iterator[tuple[str, Any]]:
    train, test = lw.datasets.make_trees().split(0.2)
    crf = lw.CRF(structure="spanning-tree").fit(train)
    figures = (
        f"{summary(crf)}\nheld-out words with the right head and relation: {crf.score(test):.1%}"
    )
    yield f'CRF(structure="spanning-tree") on {len(train)} generated sentences', figures
    for sentence in _SENTENCES:
        X = [list(zip(words := sentence.split(), _TAGS, strict=True))]
        yield sentence, _drawn(words, crf.predict(X)[0], crf.predict_marginals(X)[0])


def _drawn(words: list[str], arcs: list[tuple[int, str]], marginals: Any) -> Tree:
    nodes = [Tree("", hide_root=True)]
    for word, (head, relation), row in zip(words, arcs, marginals, strict=True):
        nodes.append(Tree(f"{word}  ({relation}, {row[head]:.2f})"))
    for node, (head, _) in zip(nodes[1:], arcs, strict=True):
        nodes[head].children.append(node)
    return nodes[0]
