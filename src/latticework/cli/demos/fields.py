"""Raw strings become fields."""

from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Column, Table

import latticework as lw
from latticework.data.corpora.container import describe_corpus
from latticework.report.fit_record import summary

_NEW_LINES = [
    "2 1/2 cups rye flour, sifted",
    "3 tbsp extra-virgin olive oil",
    "1 leek (white part only), sliced",
    "A pinch of saffron",
]


def sections() -> Iterator[tuple[str, Any]]:
    train, test = lw.datasets.load_recipes().split(0.2)
    sizes = f"training: {describe_corpus(train)}\nheld out: {describe_corpus(test)}"
    yield "Ingredient lines of recipes, model-labelled", sizes
    crf = lw.CRF().fit(train)
    yield "A CRF, trained on the strings and their spans", summary(crf)
    yield "Scores on the held-out lines", span_scores(crf, test)
    yield "New strings", (found := crf.predict_text(_NEW_LINES))
    table = _table("field", "text", "start", "stop", "probability", n_text=2)
    for label, start, stop, text, probability in found[0]:
        table.add_row(label, text, str(start), str(stop), f"{probability:.2f}")
    yield "The fields of the first", table


def span_scores(model: Any, test: lw.Corpus) -> Table:
    scores = lw.metrics.nested_scores(test.spans, model.predict_text(test))
    table = _table("", "precision", "recall", "F1", "spans", n_text=1)
    for name, row in [*scores["types"].items(), ("all", scores)]:
        percentages = (f"{row[key]:.1%}" for key in ("precision", "recall", "f1"))
        table.add_row(name, *percentages, str(row["gold"]), style="bold" if row is scores else "")
    return table


def _table(*names: str, n_text: int) -> Table:
    """The columns after the first `n_text` hold numbers."""
    numbers = (Column(name, justify="right") for name in names[n_text:])
    return Table(*names[:n_text], *numbers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
