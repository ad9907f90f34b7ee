"""A BiLSTM on words, their characters and further columns (Ma and Hovy 2016)."""

import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Ints, offsets_from_lengths, offsets_of, ranges
from latticework.nn.layers.elementwise import Dropout
from latticework.nn.tagger.encoders import Encoder, Spec, bilstm
from latticework.nn.tagger.inputs import Batch, InputTokens, distinct

_WORD, _COLUMN, _CHARACTER, _FILTERS = 100, 32, 32, 48  # widths
_UNKNOWN = 0
_EDGE = "\0"  # marks both ends of a word


class WordIds(NamedTuple):
    ids: Tensor  # (tokens, columns)
    spellings: Ints  # for each token, the number of its spelling
    characters: Ints  # of all spellings, end to end
    offsets: Ints  # where each spelling starts


def vocabularies(columns: list[list[str]]) -> dict[str, Any]:
    """What occurs once is left out, so that the entries for the unknown are trained too."""
    words = [unicodedata.normalize("NFC", word) for word in columns[0]]
    counts = [Counter(map(_key, words)), *map(Counter, columns[1:]), Counter("".join(words))]
    *values, characters = ([key for key, n in each.items() if n > 1] for each in counts)
    return {"values": values, "characters": list(dict.fromkeys([_EDGE, *characters]))}


class WordEncoder(Encoder):
    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.values = [_numbered(values) for values in spec["values"]]
        self.alphabet = _numbered(spec["characters"])
        widths = [_WORD] + [_COLUMN] * (len(self.values) - 1)
        self.tables = nn.ModuleList(
            nn.Embedding(len(values) + 1, width)
            for values, width in zip(self.values, widths, strict=True)
        )
        for table in self.tables.parameters():
            nn.init.normal_(table, std=0.3)
        self.characters = nn.Embedding(len(self.alphabet) + 1, _CHARACTER)
        self.filters, self.affixes = (nn.Linear(n * _CHARACTER, _FILTERS) for n in (4, 8))
        nn.init.constant_(self.filters.bias, -0.6)  # so that the max-pooled values start near zero
        self.dropout = Dropout(spec["dropout"])
        self.context = bilstm(sum(widths) + 2 * _FILTERS, spec)
        self.width = 2 * spec["hidden_size"]

    def read(self, tokens: InputTokens) -> WordIds:
        assert tokens.columns is not None
        words, spellings = distinct(tokens.columns[0])
        words = [unicodedata.normalize("NFC", word) for word in words]
        ids = [_looked_up(self.values[0], map(_key, words))[spellings]]
        ids += map(_looked_up, self.values[1:], tokens.columns[1:])
        marked = [f"{_EDGE}{word}{_EDGE}" for word in words]
        characters = _looked_up(self.alphabet, "".join(marked))
        return WordIds(
            torch.from_numpy(np.stack(ids, 1)), spellings, characters, offsets_of(marked)
        )

    def forward(self, data: WordIds, batch: Batch) -> Tensor:
        ids = data.ids[batch.rows].to(batch.mask.device)
        parts = [table(ids[:, i]) for i, table in enumerate(self.tables)]
        vectors = torch.cat([*parts, self._spelled(data, batch)], 1)
        return torch.as_tensor(self.context(self.dropout(vectors), batch.mask))

    def _spelled(self, data: WordIds, batch: Batch) -> Tensor:
        """A convolution over a word's 4-grams, max-pooled, and a map of the first and last one.

        There is no padding, so a long word costs only its own length.
        """
        device = batch.mask.device
        spellings, positions = np.unique(data.spellings[batch.rows], return_inverse=True)
        starts, stops = data.offsets[spellings], data.offsets[spellings + 1]
        counts = np.maximum(stops - starts - 3, 1)
        owners = np.repeat(np.arange(len(spellings)), counts)
        grams = np.minimum(ranges(starts, counts)[:, None] + np.arange(4), stops[owners, None] - 1)
        letters = self.characters(torch.from_numpy(data.characters[grams]).to(device))
        responses = self.filters(letters.flatten(1))
        index = torch.from_numpy(owners).to(device)[:, None].expand_as(responses)
        peaks = responses.new_zeros(len(spellings), _FILTERS)
        peaks = peaks.scatter_reduce(0, index, responses, "amax", include_self=False)
        ends = offsets_from_lengths(counts)
        affixes = self.affixes(torch.cat([letters[ends[:-1]], letters[ends[1:] - 1]], 1).flatten(1))
        spelled = torch.cat([peaks, affixes], 1)
        return torch.index_select(spelled, 0, torch.from_numpy(positions).to(device))


def _key(word: str) -> str:
    """Lower case, with every digit as 0. The character features keep what this drops."""
    return re.sub(r"\d", "0", word.lower())


def _numbered(values: list[str]) -> dict[str, int]:
    return {value: i for i, value in enumerate(values, _UNKNOWN + 1)}


def _looked_up(ids: dict[str, int], values: Any) -> Ints:
    return np.array([ids.get(value, _UNKNOWN) for value in values], np.int64)
