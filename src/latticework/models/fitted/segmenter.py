"""Finding the words of text without spaces, as tagging of its characters (Xue 2003)."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Self

from latticework.data.corpora.tokenising import UNSPACED_LETTER, Offsets, token_offsets
from latticework.models.fitted.model import StructuredModel
from latticework.models.kinds import estimator_type
from latticework.structures.decoder import Rules

# Column 0 is a piece: a character with its accents, or a run of other letters and digits. Column 1
# is its kind, and whether it repeats an earlier piece. Then come the lengths of the longest known
# words that start and that stop with it, and whether it lies inside one.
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
Uc:%x[0,2]/%x[0,3]/%x[0,4]
Ud:%x[-1,2]/%x[0,2]/%x[1,2]
Ue:%x[-1,3]/%x[0,3]/%x[1,3]
Uf:%x[0,0]/%x[0,2]
Ug:%x[0,0]/%x[0,3]
B
"""
_L2, _TOL = 0.1, 0.05
_LONGEST_WORD = 24  # characters, of those that the dictionary matches
_LEAST_SHARE = 0.1  # of a corpus's tokens that are words of such a script, for it to need this


@dataclass(frozen=True, eq=False)
class Segmenter:
    model: StructuredModel  # which tags each piece with its place in its word
    words: frozenset[str]  # the dictionary
    keeps_spaces: bool  # as tokens, as corpora of Thai do

    @classmethod
    def learn(cls, sequences: Sequence[Sequence[str]], min_count: int, keep_names: bool) -> Self:
        """The settings are the CRF's. The dictionary quotes no word of a single sequence."""
        n_spaces = sum(map(str.isspace, chain.from_iterable(sequences)))
        keeps_spaces = 100 * n_spaces > sum(map(len, sequences))
        counts, least = Counter(chain.from_iterable(map(set, sequences))), max(2, min_count)
        pieces = {word: [word[a:b] for a, b in _pieces(word, keeps_spaces)] for word in counts}
        words = frozenset(w for w, n in counts.items() if n >= least and len(pieces[w]) > 1)
        prefixes, X, y = _prefixes(words), [], []
        for own in sequences:
            # A word that owes its entry to this sequence is unknown here, as new words will be.
            unknown = {word for word in own if counts[word] == least}
            flat = [piece for word in own for piece in pieces[word]]
            X.append(_columns(flat, prefixes, unknown))
            y.append([tag for word in own for tag in _tags(len(pieces[word]))])
        settings = {"min_count": min_count, "keep_names": keep_names, "all_pairs": True}
        crf = estimator_type("crf")(template=_TEMPLATE, l2=_L2, tol=_TOL, **settings)
        return cls(crf.fit(X, y)._model, words, keeps_spaces)

    @cached_property
    def _prefixes(self) -> dict[str, bool]:
        return _prefixes(self.words)

    def cut(self, texts: Iterable[str]) -> list[Offsets]:
        texts = list(texts)
        pieces = [_pieces(text, self.keeps_spaces) for text in texts]
        X = [
            _columns([text[start:stop] for start, stop in own], self._prefixes)
            for text, own in zip(texts, pieces, strict=True)
        ]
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


def _prefixes(words: frozenset[str]) -> dict[str, bool]:
    """Each start of a word, and whether it is a whole one."""
    short = [word for word in words if len(word) <= _LONGEST_WORD]
    return {word[:n]: word[:n] in words for word in short for n in range(1, len(word) + 1)}


def _columns(
    pieces: list[str], prefixes: Mapping[str, bool], unknown: Container[str] = ()
) -> list[tuple[str, ...]]:
    starts, stops, inside = ([0] * len(pieces) for _ in range(3))
    for first, word in enumerate(pieces):
        for last in range(first + 1, len(pieces)):
            if (is_whole := prefixes.get(word := word + pieces[last])) is None:
                break
            if is_whole and word not in unknown:
                starts[first] = length = min(last + 1 - first, 6)
                stops[last] = max(stops[last], length)
                inside[first + 1 : last] = [1] * (last - first - 1)
    before = ["", "", *pieces]
    kinds = (
        _kind(piece) + "1" * (piece == one) + "2" * (piece == two)
        for piece, one, two in zip(pieces, before[1:], before, strict=False)
    )
    plain = (" " if piece.isspace() else piece for piece in pieces)
    return list(zip(plain, kinds, *(map(str, c) for c in (starts, stops, inside)), strict=True))


@lru_cache(1 << 14)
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
