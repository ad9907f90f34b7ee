"""What a template line can see of a string.

Saved models refer to views by name, so a view never changes its meaning: add a new one instead.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import partial
from operator import itemgetter

_CLASSES = {"Lu": "A", "Lt": "A", "Ll": "a", "Lm": "x", "Lo": "x", "Nd": "0", "Nl": "0", "No": "0"}
_REPEATED = re.compile(r"(.)(?=\1)", re.DOTALL)


class _CharacterClasses(dict[int, str]):
    """A table for `str.translate` that fills itself. Marks vanish, and symbols stay."""

    def __missing__(self, point: int) -> str:
        category = unicodedata.category(chr(point))
        self[point] = "" if category[0] == "M" else _CLASSES.get(category, chr(point))
        return self[point]


_CHARACTER_CLASSES = _CharacterClasses()


def _lower(words: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", word).lower() for word in words]


def _cased(words: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", word) for word in words]


def _pattern(words: list[str]) -> list[str]:
    return [word.translate(_CHARACTER_CLASSES) for word in words]


def _shape(patterns: list[str]) -> list[str]:
    shapes = {pattern: _REPEATED.sub("", pattern) for pattern in dict.fromkeys(patterns)}
    return [shapes[pattern] for pattern in patterns]


def _length(patterns: list[str]) -> list[str]:
    return [str(min(len(pattern), 12)) for pattern in patterns]


def _cut(part: slice, words: list[str]) -> list[str]:
    return list(map(itemgetter(part), words))


# Each view is a function of another view. "x" is the string itself.
VIEWS: dict[str, tuple[str, Callable[[list[str]], list[str]]]] = {
    "word": ("x", _cased),
    "lower": ("x", _lower),
    "pattern": ("x", _pattern),
    "shape": ("pattern", _shape),
    "length": ("pattern", _length),
    "initial": ("pattern", partial(_cut, slice(1))),
    **{f"prefix{n}": ("lower", partial(_cut, slice(n))) for n in range(1, 7)},
    **{f"suffix{n}": ("lower", partial(_cut, slice(-n, None))) for n in range(1, 7)},
}


class Views(dict[str, list[str]]):
    """The views of a list of strings, each computed on first use."""

    def __missing__(self, name: str) -> list[str]:
        source, function = VIEWS[name]
        self[name] = function(self[source])
        return self[name]
