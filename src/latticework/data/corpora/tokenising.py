"""Cutting text into tokens. A saved model depends on these rules, so they must not change."""

import re
from functools import cache
from itertools import chain
from typing import NamedTuple, TypeAlias
from unicodedata import category

Offsets: TypeAlias = list[tuple[int, int]]  # the start and the stop of each token of a text

# Scripts that are written without spaces: Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uff66-\uff9f"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")


class Token(NamedTuple):
    """A token of a string: `text` is `string[start:stop]`."""

    text: str
    start: int
    stop: int


def tokenize(string: str) -> list[Token]:
    """Cut a string in the default way. A fitted tagger's `tokenize` follows its training data.

    A token is a run of letters and digits, a number such as 1,200.50, or any other character. In
    scripts without spaces, such as Chinese and Thai, each character is one.

    Args:
        string: The text.

    Returns:
        Its tokens, each with its `text`, and its `start` and `stop` in characters.

    Examples:
        >>> import latticework as lw
        >>> lw.tokenize("Rome.")
        [Token(text='Rome', start=0, stop=4), Token(text='.', start=4, stop=5)]
    """
    return tokens_at(string, token_offsets(string))


def tokens_at(text: str, offsets: Offsets) -> list[Token]:
    return [Token(text[start:stop], start, stop) for start, stop in offsets]


def token_offsets(text: str) -> Offsets:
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
