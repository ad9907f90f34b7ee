"""A rule that cuts text with spaces into the kinds of token that a corpus has.

It starts from the finest cuts, those of `token_offsets`, and takes back the ones that the corpus
does not make: inside "well-known", after "@" or before the full stop of "Mr.". A saved model
depends on how a rule cuts, so only the learning may change.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

from latticework.data.corpora.tokenising import Offsets, token_offsets

_CHUNK = re.compile(r"[^\s\u200b\ufeff]+")
_ADDRESSES = {
    "url": re.compile(r"""(?<!\w)(?:https?://|www\.)[^<>"]*[\w/]""", re.IGNORECASE),
    "email": re.compile(r"(?<![\w.+-])\w[\w.+-]*+@[\w-]++(?:\.[\w-]++)+"),
}
_CLITIC = re.compile(r"[^\W\d]?'[^\W\d]{1,3}|[^\W\d]{1,6}'")  # 's, n't, l', dell'
_LONGEST_ABBREVIATION = 8
# A mark that stands alone between two words may have had spaces around it, as a dash does. So it
# takes this many of those to outweigh one token with the mark inside.
_SPACED = 3


@dataclass(frozen=True)
class CuttingRule:
    """In `joins`, a stands for a letter, 0 for a digit and a space for anything else. So "a-a"
    keeps a hyphen between letters, " #a" a hashtag, "0% " a percentage, and ".." two marks."""

    joins: frozenset[str] = frozenset()
    addresses: frozenset[str] = frozenset()  # keys of `_ADDRESSES`, for those that stay whole
    abbreviations: frozenset[str] = frozenset()
    clitics: frozenset[str] = frozenset()  # which are cut off their word, in lower case

    @classmethod
    def learn(cls, sequences: Sequence[Sequence[str]], min_sequences: int = 2) -> Self:
        """A token that fewer than `min_sequences` have is not listed, lest the rule quote it."""
        counts = Counter(chain.from_iterable(map(set, sequences)))
        mixed: Counter[str] = Counter()
        for token in (each for each in counts if len(each) > 1 and not each.isalnum()):
            mixed[_plain(token)] += counts[token]
        addresses = {kind for kind, form in _ADDRESSES.items() if any(map(form.fullmatch, mixed))}
        clitics = _clitics(mixed, min_sequences)
        pieces = {
            token: [token[start:stop] for start, stop in token_offsets(token)]
            for token in mixed
            if token.lower() not in clitics
            and not any(f.search(token) for f in _ADDRESSES.values())
        }
        rule = cls(_joins(sequences, pieces, mixed), frozenset(addresses), frozenset(), clitics)
        abbreviations = (
            token
            for token, parts in pieces.items()
            if mixed[token] >= max(min_sequences, counts[max(parts, key=_letters, default="")] / 2)
            and len(token) <= _LONGEST_ABBREVIATION
            and not any(each.isdigit() or each.isspace() for each in token)
            and len(rule._cut_chunk(token)) > 1
        )
        return cls(rule.joins, rule.addresses, frozenset(abbreviations), clitics)

    def cut(self, texts: Iterable[str]) -> list[Offsets]:
        if self == CuttingRule():
            return list(map(token_offsets, texts))
        known: dict[str, Offsets] = {}
        found = []
        for text in texts:
            offsets: Offsets = []
            for match in _CHUNK.finditer(text):
                if (chunk := match[0]).isascii() and chunk.isalnum():
                    offsets.append(match.span())
                    continue
                if chunk not in known:
                    known[chunk] = self._cut_chunk(_plain(chunk))
                at = match.start()
                offsets += [(at + start, at + stop) for start, stop in known[chunk]]
            found.append(offsets)
        return found

    def _cut_chunk(self, chunk: str) -> Offsets:
        """For a stretch with no white space."""
        offsets = token_offsets(chunk)
        cuts = {0, len(chunk), *(start for start, _ in offsets)}
        for join, gaps in _junctions([chunk[start:stop] for start, stop in offsets]):
            if join in self.joins:
                cuts.difference_update(offsets[gap][0] for gap in gaps)
        for form, is_token in self._forms:
            for match in form.finditer(chunk):
                cuts.difference_update(range(match.start() + 1, match.end()))
                cuts.update(match.span() if is_token else ())
        return list(pairwise(sorted(cuts)))

    @cached_property
    def _forms(self) -> list[tuple[re.Pattern[str], bool]]:
        """What is never cut inside, and whether it is cut at its ends. Later ones prevail."""
        forms = []
        if self.abbreviations:
            forms.append(
                (re.compile("|".join(map(_whole, _longest_first(self.abbreviations)))), False)
            )
        if self.clitics:
            each = (_whole(c, may_follow=c[-1] != "'") for c in _longest_first(self.clitics))
            forms.append((re.compile("|".join(each), re.IGNORECASE), True))
        return forms + [(_ADDRESSES[kind], True) for kind in sorted(self.addresses)]

    def state(self) -> dict[str, list[str]]:
        return {name: sorted(getattr(self, name)) for name in self.__dataclass_fields__}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        rule = cls(**{name: frozenset(map(str, values)) for name, values in state.items()})
        if rule.addresses - _ADDRESSES.keys() or "" in rule.abbreviations | rule.clitics:
            raise ValueError("the rule for cutting text is malformed")
        return rule


def _plain(text: str) -> str:
    return text.replace("\u2019", "'")


def _kind(character: str) -> str:
    return "0" if character.isdigit() else "a" if character.isalpha() else " "


def _letters(piece: str) -> int:
    return len(piece) if piece[0].isalnum() else 0


def _junctions(pieces: Sequence[str]) -> Iterator[tuple[str, tuple[int, ...]]]:
    """For each mark, the join that would keep it, and the pieces before which that cuts no more."""
    for i, piece in enumerate(pieces):
        if piece[0].isalnum():
            continue
        following = pieces[i + 1] if i + 1 < len(pieces) else " "
        # A word that ends in an accent is still a word.
        left = (
            " "
            if not (i and pieces[i - 1][0].isalnum())
            else _kind(pieces[i - 1][-1]).strip() or "a"
        )
        right = _kind(following[0])
        if gaps := (i,) * (left != " ") + (i + 1,) * (right != " "):
            yield f"{left}{piece[0]}{right}", gaps
        if right == " " != following:
            yield piece[0] + following[0], (i + 1,)


def _joins(
    sequences: Sequence[Sequence[str]], pieces: Mapping[str, list[str]], counts: Counter[str]
) -> frozenset[str]:
    """Those that tokens make more often than the mark stands alone in such a place."""
    votes: Counter[str] = Counter()
    for token, parts in pieces.items():
        for join, _ in _junctions(parts):
            votes[join] += counts[token] * (_SPACED if len(join.strip()) == 3 else 1)
    marks = {mark for join in votes for mark in join if _kind(mark) == " " != mark}
    marks |= {"\u2019"} if "'" in marks else set()
    places = Counter(
        (tokens[i - 1][-1:] if i else "", token, tokens[i + 1][:1] if i + 1 < len(tokens) else "")
        for tokens in sequences
        if not marks.isdisjoint(tokens)
        for i, token in enumerate(tokens)
        if token in marks
    )
    for place, n in places.items():
        before, mark, after = map(_plain, place)
        left, right = _kind(before), _kind(after)
        for join in {
            left + mark + right,
            f"{left}{mark} ",
            f" {mark}{right}",
            before + mark,
            mark + after,
        }:
            votes[join] -= n
    return frozenset(+votes)


def _clitics(counts: Counter[str], min_sequences: int) -> frozenset[str]:
    """Tokens such as 's, if they stand alone more often than they end or begin a longer one."""
    tokens: Counter[str] = Counter()
    for token in (each for each in counts if "'" in each):
        tokens[token.lower()] += counts[token]

    def stands_alone(clitic: str) -> bool:
        has = str.startswith if clitic[-1] == "'" else str.endswith
        return 2 * tokens[clitic] > sum(n for token, n in tokens.items() if has(token, clitic))

    common = (token for token, n in tokens.items() if n >= min_sequences)
    return frozenset(filter(stands_alone, filter(_CLITIC.fullmatch, common)))


def _whole(token: str, may_follow: bool = False) -> str:
    """A pattern for a token that is no part of a longer word."""
    before = r"(?<!\w)" if token[0].isalnum() and not may_follow else ""
    return before + re.escape(token) + (r"(?!\w)" if token[-1].isalnum() else "")


def _longest_first(tokens: Iterable[str]) -> list[str]:
    return sorted(tokens, key=lambda token: (-len(token), token))
