"""Files that would pass for CoNLL columns and give wrong tokens or labels."""

import re
from collections.abc import Sequence

from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.columns import is_running_number
from latticework.data.corpora.headings import LABEL_HEADINGS, heading, is_header

_JSON = re.compile(r'\[?{"[^"]+":')
_PAIR = re.compile(r"\d+:[-+.\deE]+")
_LAST_HEADINGS = {*LABEL_HEADINGS, "pred", "predicted", "prediction"}
_WORD_ID = re.compile(r"\d+([-.]\d+)?")
SPAN_TAG = re.compile(r"O|[BIESLU][-_].+")
_ENOUGH_ROWS = 200  # to tell words from tags by their variety


def lookalike(rows: list[list[str]], layout: Layout, has_tabs: bool) -> str | None:
    """The problem and its remedy, if the first rows of a file show that it is something else."""
    first = rows[0]
    if _JSON.match("".join(cell for row in rows[:3] for cell in row)):
        return "this looks like JSON. Give --format jsonl"
    # Read as columns, the others would give the label away, unless the user has chosen among them.
    like = layout.like
    is_chosen = layout.ignore or (like is not None and like.width + len(like.ignored) >= 9)
    if not is_chosen and _is_treebank(rows):
        return "this looks like CoNLL-U. Give --format conllu"
    if len(first) > 2 and all(map(_PAIR.fullmatch, first[1:])):
        return "this looks like svmlight. For a classifier or an SVM, give --format svmlight"
    if len(first) > 3 and all("=" in field for field in first[1:3]):
        return "this looks like CRFsuite's data format. Give --format crfsuite"
    if _is_header(first):
        is_sheet = has_tabs or any(mark in first[0] for mark in ",;")
        remedy = "Delete it" + ", or give --format csv" * is_sheet
        return f"this looks like a header row, which CoNLL files lack. {remedy}"
    if len(rows) > 2 and _is_spreadsheet_export(rows):
        return (
            "this looks like a spreadsheet export. Give --format csv, with a header row such as "
            "sentence,token,label"
        )
    return None


def title_row(sample: Sequence[Sequence[list[str]]], unlabelled: str | None) -> str | None:
    """The problem, if the first row ends in a word and all the others in a span tag."""
    first, *others = (row[-1] for rows in sample for row in rows)
    is_word = first != unlabelled and len(first) > 1 and first != first.upper()
    are_tags = set(others) - {"O"} and all(map(SPAN_TAG.fullmatch, set(others)))
    if is_word and are_tags and not SPAN_TAG.fullmatch(first.upper()):
        return f"this looks like a title, since {first!r:.40} is no tag. Delete it, or correct it"
    return None


def misplaced_labels(
    sample: Sequence[Sequence[list[str]]], inputs: list[int], last: int
) -> str | None:
    """The problem, if the last column is taken for the labels and another is more like them.

    Tags after the word may be an input, but not tags in the word's place or in a numbered row.
    """
    rows = [row for sentence in sample for row in sentence]
    if _are_span_tags(rows, last):
        return None
    suspects = inputs if is_running_number(sample, inputs[0]) else inputs[:1]
    found = [j for j in suspects if _are_span_tags(rows, j)]
    if not found and len(inputs) == 1 and len(rows) >= _ENOUGH_ROWS:
        n_first, n_last = (len({row[j] for row in rows}) for j in (inputs[0], last))
        found = inputs if 4 * n_last > len(rows) and 4 * n_first < n_last else []
    if not found:
        return None
    return (
        f"column {found[0]} looks like the labels, and the last column does not. "
        f"Give --label-column {found[0]}, or --label-column {last} if the labels are last"
    )


def _are_span_tags(rows: list[list[str]], j: int) -> bool:
    return 2 * sum(bool(SPAN_TAG.fullmatch(row[j])) for row in rows) > len(rows)


def _is_treebank(rows: list[list[str]]) -> bool:
    return all(
        len(row) == 10 and _WORD_ID.fullmatch(row[0]) and (row[6].isdigit() or row[6] == "_")
        for row in rows
    ) and rows[0][0].partition("-")[0] in ("1", "0.1")


def _is_header(row: list[str]) -> bool:
    cells = re.split("[ ,;]", " ".join(row))
    return heading(cells[-1]) in _LAST_HEADINGS and is_header(cells)


def _is_spreadsheet_export(rows: list[list[str]]) -> bool:
    """The first field always has a comma or a semicolon stuck to it, or is mostly quoted."""
    firsts = [row[0] for row in rows]
    if len(set(firsts)) == 1:
        return False
    separated = any(all(mark in field[1:] for field in firsts) for mark in ",;")
    quoted = 2 * sum(len(f) > 2 and f[0] == f[-1] == '"' for f in firsts) > len(firsts)
    return quoted or (separated and any(map(str.isalpha, "".join(firsts))))
