"""Spans of characters, which show as highlighted text in a notebook and on a terminal."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from unicodedata import category
from zlib import crc32

if TYPE_CHECKING:
    from rich.text import Text

_MOST_IN_A_CELL = 50  # texts that a notebook shows
_COLOURS = ("yellow", "green", "cyan", "magenta", "blue", "red")
_SHADES = ("#fde68a", "#bbf7d0", "#a5f3fc", "#f5d0fe", "#bfdbfe", "#fecaca")
_REORDERING = {*map(chr, range(0x202A, 0x202F)), *map(chr, range(0x2066, 0x206A))}


class CharacterSpan(NamedTuple):
    """A span of a string: `text` is `string[start:stop]`."""

    label: Any
    start: int
    stop: int
    text: str
    probability: float | None  # None from a model that has no probabilities


class MarkedText(list[CharacterSpan]):
    """The spans of one string, outer before inner. It is a list that also has the `text`."""

    text: str = ""

    @classmethod
    def of(cls, text: str, spans: Iterable[CharacterSpan]) -> Self:
        marked = cls(spans)
        marked.text = text
        return marked

    def show(self) -> None:
        """Print the text with its spans in brackets, and in colour on a terminal."""
        _print(self.__rich__())

    def __rich__(self) -> "Text":
        from rich.text import Text

        line, styles = Text(), [""]
        for piece, span, opens in self._pieces():
            line.append(piece, styles[-1])
            if span and opens:
                styles.append(_COLOURS[_number(span)])
                line.append("[", styles[-1])
            elif span:
                line.append(f" {_printable(str(span.label))}]", f"bold {styles.pop()}")
        return line

    def _repr_html_(self) -> str:
        # The classes keep a notebook from typesetting what stands between two dollar signs.
        html = ['<div class="tex2jax_ignore mathjax_ignore" dir="auto"']
        html.append(' style="white-space:pre-wrap;line-height:2;margin:.3em 0">')
        for piece, span, opens in self._pieces():
            html.append(escape(piece))
            if span and opens:
                title = "" if span.probability is None else f' title="{span.probability:.2f}"'
                shape = "border:1px solid #0003;border-radius:.3em;padding:.1em .25em"
                html.append(f'<mark style="background:{_SHADES[_number(span)]};{shape}"{title}>')
            elif span:
                label = escape(_printable(str(span.label)))
                html.append(f'<b style="font-size:.75em;margin-left:.5em">{label}</b></mark>')
        return "".join([*html, "</div>"])

    def _pieces(self) -> Iterator[tuple[str, CharacterSpan | None, bool]]:
        """Each stretch of the text, with the span that opens or closes after it."""
        edges: list[tuple[int, CharacterSpan | None, bool]] = [(0, None, False)]
        around: list[CharacterSpan] = []
        for span in [*sorted(self, key=lambda span: (span.start, -span.stop)), None]:
            while around and (span is None or around[-1].stop < span.stop):
                stop = around[-1].stop if span is None else min(around[-1].stop, span.start)
                edges.append((stop, around.pop(), False))
            edges.append((span.start if span else len(self.text), span, True))
            around += [span] if span else []
        for (start, _, _), (stop, span, opens) in pairwise(edges):
            yield _printable(self.text[start:stop]), span, opens


class MarkedTexts(list[MarkedText]):
    """What `predict_text` returns: a list with the spans of each string."""

    def __getitem__(self, which: Any) -> Any:
        found = super().__getitem__(which)
        return MarkedTexts(found) if isinstance(which, slice) else found

    def show(self) -> None:
        """Print each text with its spans in brackets, and in colour on a terminal."""
        if self:
            _print(self.__rich__())

    def __rich__(self) -> "Text":
        from rich.text import Text

        return Text("\n").join(each.__rich__() for each in self)

    def _repr_html_(self) -> str:
        rest = len(self) - _MOST_IN_A_CELL
        shown = [each._repr_html_() for each in self[:_MOST_IN_A_CELL]]
        return "".join([*shown, f"<div>and {rest:,} more</div>" * (rest > 0)])


def _print(text: "Text") -> None:
    from rich.console import Console

    Console(soft_wrap=True).print(text)


def _number(span: CharacterSpan) -> int:
    """A label has one colour wherever it is shown."""
    return crc32(str(span.label).encode(errors="replace")) % len(_COLOURS)


def _printable(text: str) -> str:
    """With an escape for each character that would steer a terminal, or reorder what it shows."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if _steers(c) else c for c in text)


def _steers(character: str) -> bool:
    is_control = category(character) in ("Cc", "Cs") and character not in "\n\t"
    return is_control or character in _REORDERING
