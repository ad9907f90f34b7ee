"""What a template line can see of a string.

Saved models refer to views by name, so a view never changes its meaning: add a new one instead.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

_CLASSES = {"Lu": "A", "Lt": "A", "Ll": "a", "Lm": "x", "Lo": "x", "Nd": "0", "Nl": "0", "No": "0"}
_LONG = 12
_REPEATED = re.compile(r"(.)(?=\1)", re.DOTALL)


class _CharacterClasses(dict[int, str]):
    """A table for `str.translate` that fills itself. Marks vanish, and symbols stay."""

    def __missing__(self, point: int) -> str:
        category = unicodedata.category(chr(point))
        self[point] = "" if category[0] == "M" else _CLASSES.get(category, chr(point))
        return self[point]


_CHARACTER_CLASSES = _CharacterClasses()


def _lower(words: list[str]) -> list[str]:
    return list(map(str.lower, words))


def _composed(words: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", word) for word in words]


def _pattern(words: list[str]) -> list[str]:
    return [word.translate(_CHARACTER_CLASSES) for word in words]


def _shape(patterns: list[str]) -> list[str]:
    shapes = {pattern: _REPEATED.sub("", pattern) for pattern in dict.fromkeys(patterns)}
    return [shapes[pattern] for pattern in patterns]


def _length(patterns: list[str]) -> list[str]:
    return [str(n) if n < _LONG else f"{_LONG}+" for n in map(len, patterns)]


def _cut(part: slice, words: list[str]) -> list[str]:
    return [word[part] for word in words]


# Each view is a function of another view. "x" is the string itself.
VIEWS: dict[str, tuple[str, Callable[[list[str]], list[str]]]] = {
    "word": ("x", _composed),
    "lower": ("word", _lower),
    "pattern": ("word", _pattern),
    "shape": ("pattern", _shape),
    "length": ("pattern", _length),
    **{f"prefix{n}": ("lower", partial(_cut, slice(n))) for n in range(1, 7)},
    **{f"suffix{n}": ("lower", partial(_cut, slice(-n, None))) for n in range(1, 7)},
}


class Views(dict[str, list[str]]):
    """The views of a list of strings, each computed on first use."""

    def __missing__(self, name: str) -> list[str]:
        source, function = VIEWS[name]
        self[name] = function(self[source])
        return self[name]
