"""Cutting text into tokens. A saved model depends on these rules, so they must not change."""

import re
from functools import cache
from itertools import chain
from unicodedata import category

# Scripts that are written without spaces: Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uff66-\uff9f"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)


def token_offsets(text: str) -> list[tuple[int, int]]:
    """The start and the end of each word, number or other character, with its accents.

    Cuts are fine, at hyphens and apostrophes too, so that a labelled span seldom ends in a token.
    """
    has_marks = not text.isascii() and any(map(_is_mark, set(text)))
    return [match.span() for match in _token(has_marks).finditer(text)]


def _is_mark(character: str) -> bool:
    return category(character)[0] == "M"


@cache
def _token(with_marks: bool) -> re.Pattern[str]:
    # To `re`, accents and the vowel signs of Indic scripts are not part of a word. Listing them
    # takes longer than loading a model, so a text that has none goes without.
    codes = chain(range(0x300, 0x20000), range(0xE0100, 0xE01F0)) if with_marks else ()
    marks = "".join(filter(_is_mark, map(chr, codes))) + "\xad\u200c\u200d"
    letters = rf"(?:[^\W_{_UNSPACED}]++[{marks}]*+)"
    return re.compile(rf"\d++(?:[.,]\d++)++{letters}*+|{letters}++|[^\s\u200b\ufeff][{marks}]*+")
