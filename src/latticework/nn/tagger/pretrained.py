"""A pretrained transformer as one vector per word: sub-words aligned, long inputs windowed."""

import json
import os
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Ints, offsets_from_lengths, offsets_of, ranges
from latticework.extras import needs_extra
from latticework.nn.tagger.encoders import Encoder, Spec, VectorEncoder
from latticework.nn.tagger.inputs import Batch, InputTokens, distinct
from latticework.nn.training.batches import length_mask, padded, sorted_batches

with needs_extra("a pretrained encoder"):
    import transformers  # isort: skip
    from tokenizers import Tokenizer
    from transformers.models.auto import modeling_auto

_LONGEST_WINDOW = 512  # attention costs its square
_PIECES_AT_ONCE = 2048

# Text models that are part of transformers itself. Some other types fetch a backbone by name.
_TEXT_MODELS = {
    *modeling_auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES,
    *modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
}
# Entries of a configuration that can name code or kernels to fetch.
_NAMES_CODE = ("auto_map", "custom_pipelines", "_implementation", "_config", "kernels")


class Pieces(NamedTuple):
    ids: Ints
    words: Ints  # for each piece, the word that it is part of
    counts: Ints  # for each word, its pieces: at least one
    offsets: Ints  # for each sequence, its first piece


class Window(NamedTuple):
    """The model sees the pieces [start, stop), and gives the vectors of [first, last)."""

    start: int
    stop: int
    first: int
    last: int


class Pretrained(nn.Module):
    """`spec` holds the configuration and the tokenizer as data, so no code comes with it."""

    def __init__(self, spec: Spec, model: Any = None) -> None:
        super().__init__()
        self.spec = dict(spec)
        if model is None:
            config = _plain_config(spec["config"])
            model = transformers.AutoModel.from_config(config, trust_remote_code=False)
        self.model, self.width = model.float(), int(model.config.hidden_size)
        try:
            self.tokenizer = Tokenizer.from_str(spec["tokenizer"])
        except Exception as error:  # tokenizers raises nothing narrower
            raise ValueError(f"the tokenizer cannot be read: {error}") from error
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()

    @classmethod
    def named(cls, name: str | os.PathLike[str], for_syntax: bool = False) -> Self:
        """From a model hub or a folder."""
        source = os.fspath(name)
        try:
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            entries = json.loads(config.to_json_string(use_diff=False))
            model = transformers.AutoModel.from_pretrained(
                source, config=_plain_config(entries), trust_remote_code=False
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            spec = {"config": entries, "for_syntax": for_syntax}
            return cls(spec | _tokenizer_spec(tokenizer, model), model)
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise ValueError(
                f"the pretrained encoder {source!r} cannot be used: {reason}"
            ) from error

    def read(self, tokens: InputTokens) -> Pieces:
        assert tokens.columns is not None
        words, positions = distinct(tokens.columns[0])
        self.tokenizer.encode_special_tokens = True  # a word such as "[SEP]" is only text
        # The space makes byte-level tokenizers read a word as they would in running text.
        texts = [" " + word.encode("utf-8", "replace").decode() for word in words]
        encoded = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        spelled = [each.ids or [self.spec["unknown"]] for each in encoded]
        starts, ids = offsets_of(spelled), np.fromiter(chain.from_iterable(spelled), np.int64)
        counts = np.diff(starts)[positions]
        owners = np.repeat(np.arange(len(counts)), counts)
        offsets = offsets_from_lengths(counts)[tokens.offsets]
        return Pieces(ids[ranges(starts[positions], counts)], owners, counts, offsets)

    def forward(self, pieces: Pieces, batch: Batch, *, tuning: bool, mixed: bool) -> Tensor:
        """The mean over each word's pieces: (len(batch.rows), width)."""
        device, room = batch.mask.device, self.spec["window"] - len(self._frame)
        spans = zip(*(pieces.offsets[batch.sequences + i].tolist() for i in (0, 1)), strict=True)
        cut = np.array([window for start, stop in spans for window in windows(start, stop, room)])
        sums, order = torch.zeros(len(batch.rows), self.width, device=device), batch.rows.argsort()
        for group in sorted_batches(cut[:, 1] - cut[:, 0], len(cut), _PIECES_AT_ONCE):
            start, stop, first, last = cut[group].T
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                states = self._states(pieces.ids, start, stop, device, tuning)
            at = np.arange(len(group)) * states.shape[1] + len(self.spec["prefix"]) + first - start
            vectors = states.flatten(0, 1)[ranges(at, last - first)].float()
            words = pieces.words[ranges(first, last - first)]
            rows = order[np.searchsorted(batch.rows, words, sorter=order)]
            sums = sums.index_add_(0, torch.from_numpy(rows).to(device), vectors)
        return sums / torch.from_numpy(pieces.counts[batch.rows, None]).to(sums)

    def vectors(self, tokens: InputTokens, device: torch.device, mixed: bool) -> Tensor:
        """Every word's frozen vector, on the CPU."""
        pieces, result = self.read(tokens), torch.empty(int(tokens.offsets[-1]), self.width)
        lengths = np.diff(pieces.offsets)
        filled = np.flatnonzero(lengths)
        self.to(device).eval()
        with torch.no_grad():
            for group in sorted_batches(lengths[filled], len(filled), _PIECES_AT_ONCE):
                batch = Batch.of(tokens.offsets, filled[group], device)
                result[batch.rows] = self(pieces, batch, tuning=False, mixed=mixed).cpu()
        return result

    @property
    def _frame(self) -> list[int]:
        return [*self.spec["prefix"], *self.spec["suffix"]]

    def _states(self, ids: Ints, start: Ints, stop: Ints, device: Any, tuning: bool) -> Tensor:
        prefix, suffix = self.spec["prefix"], self.spec["suffix"]
        rows = [[*prefix, *ids[a:b].tolist(), *suffix] for a, b in zip(start, stop, strict=True)]
        mask = length_mask(stop - start + len(self._frame), device)
        flat = torch.tensor(list(chain.from_iterable(rows)), device=device)
        output = self.model(
            input_ids=padded(flat, mask, self.spec["pad"]),
            attention_mask=mask.long(),
            output_hidden_states=not tuning,
            return_dict=True,
        )
        if tuning:
            return torch.as_tensor(output.last_hidden_state)
        # The last layer is specialised to pretraining, so average a third of the layers: the top
        # ones, or for syntax those a quarter of the way down.
        states = output.hidden_states
        top = len(states) - (len(states) // 4 if self.spec.get("for_syntax") else 0)
        return torch.stack(states[top - max(len(states) // 3, 1) : top]).float().mean(0)


class FrozenEncoder(VectorEncoder):
    """A BiLSTM on vectors that are computed once, not in every pass."""

    def __init__(self, spec: Spec, pretrained: Pretrained) -> None:
        super().__init__(spec, pretrained.width)
        self.pretrained, self.mixed = pretrained.requires_grad_(False), spec["mixed_precision"]

    def read(self, tokens: InputTokens) -> Tensor:
        return self.pretrained.vectors(tokens, self.standardise.scale.device, self.mixed)


class TunedEncoder(Encoder):
    def __init__(self, spec: Spec, pretrained: Pretrained) -> None:
        super().__init__()
        self.pretrained, self.mixed = pretrained, spec["mixed_precision"]
        self.width = pretrained.width

    def read(self, tokens: InputTokens) -> Pieces:
        return self.pretrained.read(tokens)

    def forward(self, data: Pieces, batch: Batch) -> Tensor:
        return self.pretrained.forward(data, batch, tuning=True, mixed=self.mixed)


def windows(start: int, stop: int, room: int) -> Iterator[Window]:
    """Cover [start, stop), so that each piece has an eighth of a window as context on each side."""
    first, margin = start, room // 8
    while first < stop:
        left = max(min(first - margin, stop - room), start)
        right = min(left + room, stop)
        last = stop if right == stop else right - margin
        yield Window(left, right, first, last)
        first = last


def _plain_config(entries: Mapping[str, Any]) -> Any:
    kind = entries["model_type"]
    plain = {k: v for k, v in entries.items() if k[:1] != "_" and not k.endswith(_NAMES_CODE)}
    if kind not in _TEXT_MODELS or transformers.CONFIG_MAPPING[kind].sub_configs:
        raise ValueError(f"a model of type {kind!r} is not a text encoder such as BERT")
    config = transformers.CONFIG_MAPPING[kind].from_dict(plain)
    if getattr(config, "is_encoder_decoder", False):
        raise ValueError(f"{kind!r} has a decoder. Give an encoder such as BERT")
    return config


def _tokenizer_spec(tokenizer: Any, model: Any) -> dict[str, Any]:
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it needs a tokenizer.json, or files that transformers converts to one")
    sample = tokenizer("a", return_special_tokens_mask=True)
    ids, special = sample["input_ids"], sample["special_tokens_mask"]
    positions = getattr(model.config, "max_position_embeddings", -1)
    # RoBERTa and its kin number their positions from just after the padding id.
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    skipped = 0 if getattr(table, "padding_idx", None) is None else table.padding_idx + 1  # type: ignore[union-attr]
    limits = (_LONGEST_WINDOW, tokenizer.model_max_length, positions - skipped)
    pad = tokenizer.pad_token_id or 0
    return {
        "tokenizer": tokenizer.backend_tokenizer.to_str(),
        "prefix": ids[: special.index(0)],
        "suffix": ids[len(ids) - special[::-1].index(0) :],
        "pad": pad,
        "unknown": pad if tokenizer.unk_token_id is None else tokenizer.unk_token_id,
        "window": min(limit for limit in limits if limit > 0),
    }
