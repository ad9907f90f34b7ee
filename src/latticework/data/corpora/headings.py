"""What the headings of a token-per-row spreadsheet say about its columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.joined import label_columns
from latticework.data.io.text import count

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


class SheetRoles(NamedTuple):
    inputs: list[int]  # the token's column comes first
    sentence: list[int]  # a sentence ends where one of these changes
    gaps_end_sentences: bool  # for want of an id finer than a document's
    label: int | None
    predicted: int | None
    ignored: list[int]
    unknown: list[int]  # columns that the training file lacked
    joined: Sequence[int] = ()  # the further columns of a label such as pos+ner


def heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().strip('"').lower())


def is_header(cells: Sequence[str]) -> bool:
    return not set(TOKEN_HEADINGS).isdisjoint(map(heading, cells))


def assign_columns(header: Sequence[str], rows: Sequence[list[str]], layout: Layout) -> SheetRoles:
    """`rows` are the first few below the header. A fault is a ValueError."""
    names, like = list(map(heading, header)), layout.like
    ignored = [_ignored(column, header) for column in layout.ignore]
    kept = [j for j in range(len(names)) if j not in ignored]
    token = next((j for name in TOKEN_HEADINGS for j in kept if names[j] == name), None)
    given = _label_places(layout.label_column, names)
    label, joined = (None, []) if None in given else (given[0], given[1:])
    if token is None or set(given) & set(ignored):
        raise ValueError("the tokens and the labels are needed. Take them out of --ignore")
    others = [j for j in kept if j not in (token, *given)]
    known = {*(like.names or ()), like.label} if like else set()
    sentence = [j for j in others if _SENTENCE.fullmatch(names[j])]
    if not sentence:
        ids = (j for j in others if (j < token or names[j] == "id") and names[j] not in known)
        sentence = [j for j in ids if names[j] not in LABEL_HEADINGS and _has_runs(rows, j)]
    unused = {j for j in others if _POSITION.fullmatch(names[j]) or names[j] in _ADDED}
    rest = [j for j in others if j not in unused and j not in sentence]
    inputs = None
    if like and like.names:
        inputs = [(token, *rest)[j] for j in like.places_in([names[j] for j in (token, *rest)])]
    spare = [j for j in rest if j not in (inputs or ()) and not (like and names[j] in like.ignored)]
    if layout.label_column is None and spare and (inputs or _has_label(len(spare), layout)):
        wanted = (like and like.label, *LABEL_HEADINGS)
        named = (j for name in wanted for j in reversed(spare) if names[j] == name)
        spare.remove(label := next(named, spare[-1]))
    if layout.has_labels and label is None:
        which = "" if layout.label_column is None else f" {layout.label_column!r}"
        raise ValueError(f"there is no label column{which} among {', '.join(header)}. Add it")
    if inputs is None:
        inputs, spare = [token, *spare], []
    if like and len(inputs) not in like.widths:
        remedy = ", or leave others out with --ignore" * (len(inputs) > like.width)
        raise ValueError(
            f"the model needs {count(like.width, 'input column')}, not "
            f"{', '.join(header[j] for j in inputs)}. Give the columns of the training file{remedy}"
        )
    predicted = names.index("predicted") if "predicted" in names else None
    by_gaps = all(names[j].startswith(_DOCUMENTS) for j in sentence)
    label, joined = (None, []) if layout.has_labels is False else (label, joined)
    return SheetRoles(inputs, sentence, by_gaps, label, predicted, ignored, spare, joined)


def _label_places(wanted: int | str | None, names: list[str]) -> list[Any]:
    """None for a column that the file lacks. A heading may itself hold a +."""
    if wanted is None:
        return [None]
    whole = _named(wanted, names)
    return [_named(name, names) for name in label_columns(wanted)] if whole is None else [whole]


def _ignored(wanted: str, header: Sequence[str]) -> int:
    if (j := _named(wanted, list(map(heading, header)))) is None:
        raise ValueError(f"there is no column {wanted!r} to ignore among {', '.join(header)}")
    return j


def _named(wanted: int | str, names: list[str]) -> int | None:
    """By name or by number. A file for `predict` may lack the column."""
    if (name := heading(str(wanted))) in names:
        return names.index(name)
    with suppress(ValueError, IndexError):
        return range(len(names))[int(wanted)]
    return None


def _has_label(n_spare: int, layout: Layout) -> bool:
    return layout.has_labels is not False if layout.like is None else n_spare >= layout.like.width


def _has_runs(rows: Sequence[list[str]], j: int) -> bool:
    """Whether most rows keep the value above them, as ids do, and a value never comes back."""
    values = [row[j] for row in rows if len(row) > j and row[j]]
    changes = sum(a != b for a, b in pairwise(values))
    return bool(values) and 2 * changes < len(rows) and changes == len(set(values)) - 1
