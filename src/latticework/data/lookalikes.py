"""Files that would pass for CoNLL columns and give wrong tokens or labels."""

import re

from latticework.data.headings import LABEL_HEADINGS, heading, is_header

_COMMENT = re.compile(r"# \w+(:| =) ")  # Such as "# id = 7". A bare "#" is a token.
_PAIR = re.compile(r"\d+:[-+.\deE]+")
_LAST_HEADINGS = {*LABEL_HEADINGS, "pred", "predicted", "prediction"}
_CONLLU_STARTS = (["#", "sent_id"], ["#", "text"], ["#", "newdoc"], ["#", "global.columns"])


def lookalike(rows: list[list[str]], label_column_given: bool) -> str | None:
    """The problem and its remedy, if the first rows of a file show that it is something else."""
    first = rows[0]
    if first[0].startswith(('{"', '[{"')):
        return "this looks like JSON. For JSON Lines, give --format jsonl"
    if len(first) > 2 and first[:2] in _CONLLU_STARTS:
        return "this looks like CoNLL-U. Give --format conllu"
    if not label_column_given and _has_numbered_words(rows):
        return "this looks like CoNLL-U. Give --format conllu, or else a --label-column"
    if len(first) > 2 and all(map(_PAIR.fullmatch, first[1:])):
        return "this looks like svmlight. For a classifier or an SVM, give --format svmlight"
    if len(first) > 3 and all("=" in field for field in first[1:3]):
        return "this looks like CRFsuite's data format. Give --format crfsuite"
    if _COMMENT.match(" ".join(first)):
        return "this looks like a comment. Delete it: every row of a CoNLL file is a token"
    if _is_header(first):
        return (
            "this looks like a header row, which CoNLL files lack. Delete it, or give --format csv"
        )
    if len(rows) > 2 and _is_spreadsheet_export(rows):
        return (
            "this looks like a spreadsheet export. Give --format csv, with a header row such as "
            "sentence,token,label"
        )
    return None


def _has_numbered_words(rows: list[list[str]]) -> bool:
    return all(
        len(row) == 10 and row[0] == str(number) and (row[6].isdigit() or row[6] == "_")
        for number, row in enumerate(rows, 1)
    )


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
