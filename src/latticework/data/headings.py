"""What the headings of a token-per-row spreadsheet say about its columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from latticework.data.blocks import Layout, count

TOKEN_HEADINGS = ("token", "tokens", "word", "words", "form", "text")
_ADDED = ("predicted", "confidence")
# The earlier are surer: beside `ner`, a column `pos` is an input.
LABEL_HEADINGS = (
    *("label", "labels", "gold", "ner", "ner_tag", "ner_tags", "entity", "bio", "iob"),
    *("chunk", "tag", "tags", "upos", "pos"),
)
_NUMBER = r"(id|idx|index|no\.?|nr|num|number|#)"
_SENTENCE = re.compile(
    rf"(sent(ence)?|seq(uence)?|doc(ument)?|utt(erance)?|tweet|text|review|example)_?{_NUMBER}?"
)
_DOCUMENTS = "doc", "text", "review"
_POSITION = re.compile(rf"((tok(en)?|word|row)_?)?{_NUMBER}|position|row|start|end|unnamed:_\d+|")


class Columns(NamedTuple):
    inputs: list[int]  # the token's first
    sentence: list[int]  # a sentence ends where one of these changes
    gaps_end_sentences: bool  # for want of an id finer than a document's
    label: int | None
    predicted: int | None


def heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().strip('"').lower())


def is_header(cells: Sequence[str]) -> bool:
    return not set(TOKEN_HEADINGS).isdisjoint(map(heading, cells))


def assign_columns(header: Sequence[str], rows: Sequence[list[str]], layout: Layout) -> Columns:
    """`rows` are the first few below the header. A fault is a ValueError."""
    names = list(map(heading, header))
    token = names.index(next(name for name in TOKEN_HEADINGS if name in names))
    label = None if layout.label_column is None else _named(layout.label_column, names)
    others = [j for j in range(len(names)) if j not in (token, label)]
    sentence = [j for j in others if _SENTENCE.fullmatch(names[j])]
    if not sentence:
        sentence = [j for j in others if (j < token or names[j] == "id") and _has_runs(rows, j)]
    unused = {j for j in others if _POSITION.fullmatch(names[j]) or names[j] in _ADDED}
    rest = [j for j in others if j not in unused and j not in sentence]
    if layout.label_column is None and _has_label(len(rest), layout):
        known = (j for name in LABEL_HEADINGS for j in reversed(rest) if names[j] == name)
        rest.remove(label := next(known, rest[-1]))
    if layout.has_labels and label is None:
        wanted = layout.label_column
        named = "" if wanted is None else f" {wanted!r}"
        raise ValueError(f"there is no label column{named} among {', '.join(header)}. Add it")
    if layout.n_columns not in (None, 1 + len(rest)):
        found = ", ".join(header[j] for j in (token, *rest))
        raise ValueError(
            f"the model needs {count(layout.n_columns or 0, 'input column')}, not {found}. "
            "Give the columns of the training file"
        )
    predicted = names.index("predicted") if "predicted" in names else None
    by_gaps = all(names[j].startswith(_DOCUMENTS) for j in sentence)
    label = None if layout.has_labels is False else label
    return Columns([token, *rest], sentence, by_gaps, label, predicted)


def _named(wanted: int | str, names: list[str]) -> int | None:
    """By name or by number. A file for `predict` may lack the column."""
    if (name := heading(str(wanted))) in names:
        return names.index(name)
    with suppress(ValueError, IndexError):
        return range(len(names))[int(wanted)]
    return None


def _has_label(n_spare: int, layout: Layout) -> bool:
    if layout.n_columns is None:
        return n_spare > 0 and layout.has_labels is not False
    return n_spare >= layout.n_columns


def _has_runs(rows: Sequence[list[str]], j: int) -> bool:
    """Whether most rows keep the value above them, as ids do, and a value never comes back."""
    values = [row[j] for row in rows if len(row) > j and row[j]]
    changes = sum(a != b for a, b in pairwise(values))
    return bool(values) and 2 * changes < len(rows) and changes == len(set(values)) - 1
