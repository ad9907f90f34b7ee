"""How JSON values become the tokens of a sequence. A value that cannot is a ValueError."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from latticework.data.corpora.blocks import split_columns
from latticework.data.corpora.columns import token_from
from latticework.data.io.text import count
from latticework.limits import check_nesting

_NUMBERS = {int, float}


def tokens_from_json(tokens: list[Any], columns: Any) -> tuple[Any, str]:
    """A non-empty sequence as estimators take it, and words for its kind of token."""
    types = set(map(type, tokens))
    if types == {str}:
        return _words(tokens, columns)
    if columns is not None:
        raise ValueError('"columns" goes with tokens that are strings. Remove it')
    if types == {dict}:
        return [_features(token) for token in tokens], "objects"
    if types == {list}:
        inner = {type(value) for token in tokens for value in token}
        if inner <= {str}:
            return tokens, "arrays of strings"
        if all(_ends_in_features(token, len(tokens[0])) for token in tokens):
            found = [(*token[:-1], _features(token[-1])) for token in tokens]
            return found, words_kind(len(tokens[0]) - 1)
        if inner <= _NUMBERS and len(set(map(len, tokens))) == 1:
            return _vector(tokens), f"arrays of {count(len(tokens[0]), 'number')}"
    raise ValueError(
        "the tokens must be all strings, all objects, all arrays of strings, "
        'all arrays of numbers of one length, or all a word and an object, as in ["Ada", {}]'
    )


def _ends_in_features(token: list[Any], length: int) -> bool:
    return length > 1 and list(map(type, token)) == [str] * (length - 1) + [dict]


def without_columns(tokens: Any, ignore: Sequence[str]) -> tuple[Any, str]:
    """The word is column 0."""
    if not isinstance(tokens[0], tuple) or isinstance(tokens[0][-1], dict):
        raise ValueError('the tokens have no "columns". Leave --ignore out')
    kept = split_columns(len(tokens[0]), ignore).inputs
    return [token_from(token, kept) for token in tokens], words_kind(len(kept))


def words_kind(n_columns: int) -> str:
    return "words" if n_columns == 1 else f"words with {count(n_columns - 1, 'further column')}"


def _words(words: list[str], columns: Any) -> tuple[Any, str]:
    if columns is None or columns == []:
        return words, words_kind(1)
    if not isinstance(columns, list) or not all(_is_column(c, len(words)) for c in columns):
        raise ValueError('"columns" must be an array of columns, each with one string per token')
    return list(zip(words, *columns, strict=True)), words_kind(1 + len(columns))


def _is_column(column: Any, length: int) -> bool:
    return isinstance(column, list) and len(column) == length and set(map(type, column)) == {str}


def _features(features: dict[str, Any], depth: int = 1) -> dict[str, Any]:
    """Turn arrays of numbers into dense vectors, in place."""
    for key, value in features.items():
        if value is None:
            raise ValueError(f"the feature {key!r} is null. Give it a value, or leave it out")
        if isinstance(value, dict):
            check_nesting(depth + 1)
            _features(value, depth + 1)
        elif isinstance(value, list) and not (types := set(map(type, value))) <= {str}:
            if not types <= _NUMBERS:
                raise ValueError(f"the array {key!r} must hold only strings or only numbers")
            features[key] = _vector(value)
        elif isinstance(value, float) and value - value != 0:
            raise ValueError(f"the feature {key!r} is {value}. Give a finite number")
    return features


def _vector(numbers: list[Any]) -> Any:
    vector = np.array(numbers, np.float64)
    if not np.isfinite(vector).all():
        raise ValueError("a vector holds NaN or infinity. Give finite numbers")
    return vector
