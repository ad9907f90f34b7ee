"""Finding the words of text without spaces, as tagging of its characters (Xue 2003)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from latticework.data.corpora.tokenising import UNSPACED_LETTER, Offsets, token_offsets
from latticework.models.fitted.model import StructuredModel
from latticework.models.kinds import estimator_type
from latticework.structures.decoder import Rules

# Column 0 is a piece: a character with its accents, or a run of other letters and digits. Column 1
# is its kind, and whether it repeats an earlier piece.
_TEMPLATE = """
U0:%x[-2,0]
U1:%x[-1,0]
U2:%x[0,0]
U3:%x[1,0]
U4:%x[2,0]
U5:%x[-2,0]/%x[-1,0]
U6:%x[-1,0]/%x[0,0]
U7:%x[0,0]/%x[1,0]
U8:%x[1,0]/%x[2,0]
U9:%x[-1,0]/%x[1,0]
Ua:%x[0,1]
Ub:%x[-1,1]/%x[0,1]/%x[1,1]
B
"""
_L2 = 0.03
_LEAST_SHARE = 0.1  # of a corpus's tokens that are words of such a script, for it to need this


@dataclass(frozen=True, eq=False)
class Segmenter:
    model: StructuredModel  # which tags each piece with its place in its word
    keeps_spaces: bool  # as tokens, as corpora of Thai do

    @classmethod
    def learn(cls, sequences: Sequence[Sequence[str]], **settings: Any) -> "Segmenter":
        """`settings` are the CRF's, such as `keep_names`."""
        n_spaces = sum(map(str.isspace, chain.from_iterable(sequences)))
        keeps_spaces = 100 * n_spaces > sum(map(len, sequences))
        known: dict[str, list[str]] = {}
        for word in set(chain.from_iterable(sequences)):
            known[word] = [word[start:stop] for start, stop in _pieces(word, keeps_spaces)]
        X = [_columns([piece for word in words for piece in known[word]]) for words in sequences]
        y = [[tag for word in words for tag in _tags(len(known[word]))] for words in sequences]
        crf = estimator_type("crf")(template=_TEMPLATE, l2=_L2, tol=0.02, **settings)
        return cls(crf.fit(X, y)._model, keeps_spaces)

    def cut(self, texts: Iterable[str]) -> list[Offsets]:
        texts = list(texts)
        pieces = [_pieces(text, self.keeps_spaces) for text in texts]
        X = [_columns([t[a:b] for a, b in own]) for t, own in zip(texts, pieces, strict=True)]
        matrix, inputs = self.model.encode(X)
        decoder, scored = self.model.decoder, self.model.scored(matrix, inputs)
        batches = decoder.batches(scored, inputs.offsets, None, Rules(True, True))
        tags = chain.from_iterable(map(decoder.outputs, batches))
        return [list(_words(*pair)) for pair in zip(pieces, tags, strict=True)]


def needs_segmenter(words: Iterable[str]) -> bool:
    """Whether a corpus with these tokens has words of several characters, written unspaced."""
    words = list(words)
    unspaced = [word for word in words if not word.isascii() and UNSPACED_LETTER.search(word)]
    return sum(len(token_offsets(word)) > 1 for word in unspaced) > _LEAST_SHARE * len(words)


def _pieces(text: str, keeps_spaces: bool) -> Offsets:
    offsets = token_offsets(text)
    if not keeps_spaces:
        return offsets
    return list(pairwise(sorted({0, len(text), *chain.from_iterable(offsets)})))


def _columns(pieces: list[str]) -> list[tuple[str, str]]:
    before = ["", "", *pieces]
    return [
        (
            " " if piece.isspace() else piece,
            _kind(piece) + "1" * (piece == one) + "2" * (piece == two),
        )
        for piece, one, two in zip(pieces, before[1:], before, strict=False)
    ]


def _kind(piece: str) -> str:
    """A number, a mark, a word of a script with spaces, or else the script: kana, Thai or Han."""
    if piece[0].isnumeric():
        return "0" if piece[0].isdigit() else "n"
    if not UNSPACED_LETTER.match(piece):
        return "a" if piece[0].isalpha() else "."
    return "hiragana" if "\u3040" <= piece < "\u30a0" else "x" if piece >= "\u3400" else "other"


def _tags(length: int) -> list[str]:
    return ["B-W", *["I-W"] * (length - 2), "E-W"] if length > 1 else ["S-W"] * length


def _words(pieces: Offsets, tags: list[str]) -> Iterator[tuple[int, int]]:
    """White space ends a word, whatever the tags say."""
    first = 0
    for i in range(1, len(pieces) + 1):
        if i == len(pieces) or tags[i][0] in "BS" or pieces[i - 1][1] < pieces[i][0]:
            yield pieces[first][0], pieces[i - 1][1]
            first = i
