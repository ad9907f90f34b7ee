"""CRF++ feature templates, whose macros may also name a view, as in %lower[-1,0]."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from latticework.errors import InputError
from latticework.features.views import VIEWS

MAX_REACH = 8

_MACRO = re.compile(r"%(\w+)\[(-?[0-9]{1,9}),([0-9]{1,9})\]")
_WAPITI_MACRO = re.compile(r"%[tmXTM]\[|%x\[[+@]")
_TERM = re.compile(r"\w{0,20}\[ *[-+]?[0-9][^][]*\]?")  # such as lower[0] or x[0,0]
_NAME = re.compile(r"^.*[:=]")
_TEXT = re.compile(r"\n|%\w+\[|^U\w*:.*\[")  # and no path
_TRAILING_COMMENT = re.compile(r"\s#")
_LINE_END = re.compile(r"\r\n?|\n")


class Macro(NamedTuple):
    view: str
    row: int
    column: int


class Line(NamedTuple):
    """A line that gives one attribute per token: literal text, with macros in between."""

    literals: tuple[str, ...]  # one more than there are macros
    macros: tuple[Macro, ...]
    text: str
    number: int


class Template(NamedTuple):
    lines: list[Line]
    has_transitions: bool
    text: str
    source: str
    pair_lines: Sequence[Line] = ()  # the B lines with macros, which give attributes to label pairs

    @property
    def all_lines(self) -> list[Line]:
        return [*self.lines, *self.pair_lines]

    def refuse_pair_lines(self) -> None:
        for line in self.pair_lines[:1]:
            problem = "makes transitions depend on the input, which only the structure chain can do"
            raise InputError(
                f"{line.text[:80]!r} {problem}. Use a bare B", self.source, line.number
            )

    def check_columns(self, n_columns: int) -> None:
        for line in self.all_lines:
            column = max((macro.column for macro in line.macros), default=0)
            if column >= n_columns:
                have = "only column 0" if n_columns == 1 else f"columns 0 to {n_columns - 1}"
                raise InputError(
                    f"{line.text!r} reads column {column}, but the tokens have {have}. "
                    "Columns count from 0, and a template cannot read the label",
                    self.source,
                    line.number,
                )


def read_template(template: str | os.PathLike[str]) -> Template:
    """Parse a template file, or a template's text: a string with a newline or a macro in it."""
    if not isinstance(template, str | os.PathLike):
        raise ValueError(f"template must be a path or the text of a template, not {template!r}")
    is_text = isinstance(template, str) and _TEXT.search(template)
    parsed = parse_template(str(template)) if is_text else _read_file(os.fspath(template))
    # Not in `parse_template`, since a saved model may have such a line.
    for line in parsed.all_lines:
        if term := _idle_term(line):
            raise InputError(
                f"{line.text[:80]!r} has {term[:40]}, which is no macro and would read nothing. "
                "Write %x[row,column], as in %x[-1,0], or name a view, as in %lower[-1,0]",
                parsed.source,
                line.number,
            )
    return parsed


def _idle_term(line: Line) -> str | None:
    """Text that was meant to read a token. It is only a name before a macro's `=` or `:`."""
    *before, last = line.literals
    texts = [_NAME.sub("", text) for text in before]
    if before and texts[0] == before[0]:  # an id that runs up to the first macro
        del texts[0]
    if found := _TERM.search(" ".join([*texts, last])):
        return found[0]
    return name if not before and (name := _NAME.sub("", last)) in VIEWS else None


def _read_file(source: str) -> Template:
    try:
        data = Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the template: {error.strerror}", source) from None
    try:
        return parse_template(data.decode(), source)
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise InputError("the template is not UTF-8; save it as UTF-8", source, number) from None


def parse_template(text: str, source: str = "template") -> Template:
    lines: list[Line] = []
    pair_lines: list[Line] = []
    has_transitions = False
    for number, raw in enumerate(_LINE_END.split(text.removeprefix("\ufeff")), 1):
        line = raw.strip()
        if not line or line.startswith("#"):
            continue
        if problem := _find_problem(line):
            raise InputError(f"{line[:80]!r} {problem}", source, number)
        if line.startswith("B") and "%" not in line:
            has_transitions = True
        else:
            macros = (Macro(v, int(row), int(column)) for v, row, column in _MACRO.findall(line))
            parsed = Line(tuple(_MACRO.split(line)[::4]), tuple(macros), line, number)
            (pair_lines if line.startswith("B") else lines).append(parsed)
    if not (lines or pair_lines or has_transitions):
        raise InputError("the template is empty; add a line such as U00:%x[0,0]", source)
    return Template(lines, has_transitions, text, source, pair_lines)


def _find_problem(line: str) -> str | None:
    if "\0" in line:
        return "holds a NUL character; save the template as UTF-8"
    if line[0] in "ub*" or _WAPITI_MACRO.search(line):
        return "is Wapiti syntax; write CRF++ lines, such as U00:%x[-1,0] or a bare B"
    if line[0] not in "UB":
        return "must start with U (an attribute), B (transitions) or # (a comment)"
    if _TRAILING_COMMENT.search(line):
        return "ends in a comment; give the comment a line of its own"
    if line[0] == "B" and "%" not in line and len(line.split()) > 1:
        return "is not a template line; for transitions, use a bare B"
    macros = _MACRO.findall(line)
    if len(macros) != line.count("%"):
        return "has a % that does not start a macro; write %x[row,column], with no spaces"
    for view in (view for view, _, _ in macros if view != "x" and view not in VIEWS):
        return f"has %{view[:20]}, which does not start a macro; there are %x, %{', %'.join(VIEWS)}"
    if any(abs(int(row)) > MAX_REACH for _, row, _ in macros):
        return f"looks too far away; rows go from -{MAX_REACH} to {MAX_REACH}"
    return None
