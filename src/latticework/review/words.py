"""The words of tokens of any kind, to show them to a person."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from latticework.data.corpora.columns import informative_columns

_CONTEXT = 7  # tokens on each side

Context = tuple[str, str, str]  # before some tokens, their own text, and after. They join as is


class Words(NamedTuple):
    """One sequence. Methods take positions in tokens."""

    tokens: Any
    column: int = 0  # of the word, among a token's columns
    text: str = ""
    offsets: Sequence[tuple[int, int]] | None = None  # of each token, if it was cut from `text`

    def place(self, start: int, stop: int) -> tuple[int, int]:
        """In characters if there is a text, and else as given."""
        if self.offsets is None:
            return start, stop
        return self.offsets[start][0], self.offsets[stop - 1][1]

    def between(self, start: int, stop: int) -> str:
        if self.offsets is not None:
            return self.text[slice(*self.place(start, stop))]
        return " ".join(word_of(token, self.column) for token in self.tokens[start:stop])

    def context(self, start: int, stop: int) -> Context:
        length = self.tokens.shape[0] if hasattr(self.tokens, "shape") else len(self.tokens)
        first, last = max(start - _CONTEXT, 0), min(stop + _CONTEXT, length)
        own = self.between(start, stop)
        before, after = self.between(first, stop), self.between(start, last)
        return (
            "… " * (first > 0) + before.removesuffix(own),
            own,
            after.removeprefix(own) + " …" * (last < length),
        )

    def arc(self, arc: tuple[int, Any]) -> str:
        head, relation = arc
        return f"{relation} of {self.between(head - 1, head)}" if head else str(relation)


def word_of(token: Any, column: int = 0) -> str:
    """Ready-made features have no word, so the first stands for it."""
    if isinstance(token, Mapping):
        texts = [value for value in token.values() if isinstance(value, str)]
        token = texts or list(token)
    if isinstance(token, list | tuple):
        token = token[column] if token else None
    return token if isinstance(token, str) else "·"


def word_column(sequences: Sequence[Any]) -> int:
    """Among a token's columns, the first that is neither constant nor a running number."""
    first = next((tokens[0] for tokens in sequences if type(tokens) is list and tokens), None)
    return informative_columns(sequences)[0] if isinstance(first, tuple) else 0
