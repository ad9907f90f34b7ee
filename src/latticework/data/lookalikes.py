"""Files that would pass for CoNLL columns and give wrong tokens or labels."""

import re

_COMMENT = re.compile(r"# \w+(:| =) ")  # Such as "# id = 7". A bare "#" is a token.
_PAIR = re.compile(r"\d+:[-+.\deE]+")
_TOKEN_HEADINGS = {"word", "words", "token", "tokens", "form", "text"}
_LABEL_HEADINGS = {
    *("label", "labels", "tag", "tags", "gold", "pred", "predicted", "prediction"),
    *("bio", "chunk", "entity", "iob", "ner", "ner_tag", "ner_tags", "pos", "upos"),
}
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
    if _COMMENT.match(" ".join(first)):
        return "this looks like a comment. Delete it: every row of a CoNLL file is a token"
    if _is_header(first):
        return "this looks like a header row. Delete it: every row of a CoNLL file is a token"
    if len(rows) > 2 and _is_spreadsheet_export(rows):
        return (
            "this looks like a spreadsheet export. Separate the columns with spaces or tabs "
            "alone, without quotes, and end each sentence with a blank line"
        )
    return None


def _has_numbered_words(rows: list[list[str]]) -> bool:
    return all(
        len(row) == 10 and row[0] == str(number) and (row[6].isdigit() or row[6] == "_")
        for number, row in enumerate(rows, 1)
    )


def _is_header(row: list[str]) -> bool:
    names = [field.strip('"').lower() for field in row]
    return names[-1] in _LABEL_HEADINGS and not _TOKEN_HEADINGS.isdisjoint(names)


def _is_spreadsheet_export(rows: list[list[str]]) -> bool:
    """The first field always has a comma or a semicolon stuck to it, or is mostly quoted."""
    firsts = [row[0] for row in rows]
    if len(set(firsts)) == 1:
        return False
    separated = any(all(mark in field[1:] for field in firsts) for mark in ",;")
    quoted = 2 * sum(len(f) > 2 and f[0] == f[-1] == '"' for f in firsts) > len(firsts)
    return quoted or (separated and any(map(str.isalpha, "".join(firsts))))
