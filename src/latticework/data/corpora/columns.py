"""The identity of a tagger's input columns, by which later files are matched to the training file.

Named columns go by their names. Of nameless ones a model keeps a profile, which holds no word.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple, Self

SAMPLE_TOKENS = 2000

_N_SHAPES = 8
# In `Profile.distance`, words and parts of speech are about 1.2 apart, and two languages' words up
# to 1. A column has moved only if it is nearer to another training column by this margin.
_MARGIN = 0.4


class Profile(NamedTuple):
    """Statistics that tell one column from another, each a fraction of its cells."""

    shapes: list[float]  # that have each word shape of `_shape`
    repeats: float  # that came earlier in their sequence, as tags do far more often than words
    labels: float  # that are labels, of those that are no punctuation

    @classmethod
    def of(cls, sequences: Sequence[Sequence[str]], labels: Collection[str]) -> Self:
        cells = Counter(cell for sequence in sequences for cell in sequence)
        shapes, n_labels = [0] * _N_SHAPES, 0
        for cell, times in cells.items():
            shapes[shape := _shape(cell)] += times
            n_labels += times * (shape > 0 and cell in labels)
        total = max(cells.total(), 1)
        repeats = cells.total() - sum(len(set(sequence)) for sequence in sequences)
        fractions = [round(n / total, 2) for n in (*shapes, repeats)]
        return cls(fractions[:-1], fractions[-1], round(n_labels / max(total - shapes[0], 1), 2))

    @classmethod
    def checked(cls, shapes: Any, repeats: Any, labels: Any) -> Self:
        """From saved values. Raises TypeError or ValueError if they are no profile."""
        if len(shapes) != _N_SHAPES:
            raise ValueError("not a profile")
        return cls(list(map(float, shapes)), float(repeats), float(labels))

    def distance(self, other: "Profile") -> float:
        moved = sum(abs(a - b) for a, b in zip(self.shapes, other.shapes, strict=True)) / 2
        return moved + abs(self.repeats - other.repeats)


class InputColumns(NamedTuple):
    """What is known of a training file's columns. A model of an earlier release knows the width."""

    width: int
    used: Sequence[int]  # those that the model reads, the word's first
    names: Sequence[str] | None = None
    profiles: Sequence[Profile] | None = None
    label: str | None = None  # the name or number of the file's label column
    ignored: Sequence[str] = ()  # likewise, of the columns that were left out
    labels: Collection[str] = ()  # the model's own

    @property
    def widths(self) -> tuple[int, int]:
        """A file gives all of the columns, or just those that are read."""
        return self.width, len(self.used)

    def filled(self, tokens: Sequence[Any]) -> Sequence[Any]:
        """Tokens of the model's width, from those of either of `widths`."""
        if not tokens or width_of(tokens[0]) == self.width:
            return tokens
        cells = dict(zip(self.used, columns_of(tokens), strict=True))
        blank = [""] * len(tokens)
        return list(zip(*(cells.get(j, blank) for j in range(self.width)), strict=True))

    def places_in(self, names: Sequence[str]) -> list[int]:
        """The position in `names` of each training column, or failing that of each one in use.

        The token's column is first under any name, and repeated names match in order. A missing
        column is a ValueError.
        """
        own, found = _numbered(self.names or ()), _numbered(names)
        for wanted in (own, [own[j] for j in self.used]):
            if not (absent := [name for name, _ in set(wanted) - set(found)]):
                return list(map(found.index, wanted))
        raise ValueError(
            f"there is no column {min(absent)!r}, which the training file had. "
            "Add it, or give that heading to the column that holds it"
        )

    def mismatch(self, sequences: Sequence[Sequence[Any]]) -> str | None:
        """The problem, if one of these nameless columns holds the labels or another's values."""
        if not (sequences := [tokens for tokens in sequences if tokens]):
            return None
        places = range(self.width) if width_of(sequences[0][0]) == self.width else self.used
        columns = dict(zip(places, zip(*map(columns_of, sequences), strict=True), strict=True))
        found = {j: Profile.of(column, self.labels) for j, column in columns.items()}
        for n, j in enumerate(places, 1):
            if self._holds_labels(j, found[j], columns[j]):
                where = "the last input column" if n == len(places) else f"input column {n}"
                return (
                    f"{where} holds labels, so an input column is missing or the labels have "
                    "moved. Give the columns of the training file, in its order"
                )
        for n, j in enumerate(places, 1):
            for m, k in enumerate(places, 1):
                if self._takes_the_place(j, k, found):
                    return (
                        f"input column {n} looks like input column {m} of the training file. "
                        "Give the columns of the training file, in its order"
                    )
        return None

    def _holds_labels(self, j: int, found: Profile, column: Iterable[Sequence[str]]) -> bool:
        if found.labels - (self.profiles[j].labels if self.profiles else 0) <= 0.5:
            return False
        if j != self.used[0]:
            return True
        if self.profiles is None:  # The words may be labels, as they are for a lemmatiser.
            return False
        # A word may be spelt like a label, as O or 1 is.
        words = {cell for cells in column for cell in cells if any(map(str.isalpha, cell))}
        return len(words.intersection(self.labels)) > 1

    def _takes_the_place(self, j: int, k: int, found: dict[int, Profile]) -> bool:
        """Whether column j resembles training column k far more than j or k resembles its own.

        Testing k too means that unusual words are never refused while the other columns fit.
        """
        if self.profiles is None or k not in self.used:
            return False
        own = min(found[i].distance(self.profiles[i]) for i in (j, k))
        return found[j].distance(self.profiles[k]) + _MARGIN < own


def profiles_of(sequences: Sequence[Sequence[Any]], labels: Collection[str]) -> list[Profile]:
    """From sequences at even intervals, since the start of a file may be unlike the rest."""
    step = 1 + sum(map(len, sequences)) // (2 * SAMPLE_TOKENS)
    sample = islice(filter(None, sequences), 0, None, step)
    return [Profile.of(column, labels) for column in zip(*map(columns_of, sample), strict=True)]


def informative_columns(sequences: Sequence[Sequence[Any]]) -> list[int]:
    """The columns that are neither constant nor a running number, or all if none is left."""
    first = next(tokens[0] for tokens in sequences if len(tokens))
    if isinstance(first, str):
        return [0]
    every = list(range(width_of(first) or 0))
    varying = [j for j in every if any(t[j] != first[j] for tokens in sequences for t in tokens)]
    return [j for j in varying if not is_running_number(sequences, j)] or every


def is_running_number(sequences: Sequence[Sequence[Any]], j: int) -> bool:
    if not all(t[j].isdecimal() and len(t[j]) < 10 for tokens in sequences for t in tokens):
        return False
    steps = {int(b[j]) - int(a[j]) for tokens in sequences for a, b in pairwise(tokens)}
    return steps == {1}


def width_of(token: Any) -> int | None:
    """None for ready-made features. A dict of features at the end of a tuple is no column."""
    if isinstance(token, tuple):
        return len(token) - (len(token) > 1 and isinstance(token[-1], Mapping))
    return 1 if isinstance(token, str) else None


def columns_of(tokens: Sequence[Any]) -> list[Sequence[str]]:
    if isinstance(tokens[0], str):
        return [tokens]
    columns: list[Sequence[str]] = list(zip(*tokens, strict=True))
    return columns[: width_of(tokens[0])]


def token_from(cells: Sequence[str], inputs: Sequence[int]) -> Any:
    return cells[inputs[0]] if len(inputs) == 1 else tuple([cells[j] for j in inputs])


def _numbered(names: Sequence[str]) -> list[tuple[str, int]]:
    return [(name, names[1:j].count(name)) if j else ("", -1) for j, name in enumerate(names)]


def _shape(cell: str) -> int:
    """0 for punctuation. Marks inside capitals are those of tags such as B-NP and Case=Nom."""
    if not any(map(str.isalnum, cell)):
        return 0
    tests = (
        cell[0].isdigit(),
        len(cell) == 1 and cell.isupper(),
        cell.islower(),
        cell[0].isupper() and any(mark in cell for mark in "-_=|"),
        cell.isupper(),
        cell.lower() != cell,
        True,  # a script without case
    )
    return 1 + tests.index(True)
