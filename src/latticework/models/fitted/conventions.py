"""How a tagger's training data wrote its words and its labels. It is saved beside the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Self

from latticework._pickles import pickled_model
from latticework.data.corpora.tokenising import token_offsets
from latticework.features.tokenising import CuttingRule
from latticework.metrics.label_names import checked_names
from latticework.models.fitted.model import StructuredModel
from latticework.models.fitted.segmenter import Segmenter, needs_segmenter

ARRAY_PREFIX = "segmenter."

_RULE_TOKENS, _SEGMENTER_TOKENS = 60_000, 500_000  # the most from which each is learnt
_CHECKED_TOKENS = 200  # of a call
_OFTEN = 0.05


@dataclass(frozen=True, eq=False)
class Conventions:
    """The defaults are those of a model that was saved without any."""

    tokeniser: CuttingRule | Segmenter = field(default_factory=CuttingRule)
    is_from_text: bool = False  # whether the tokeniser itself cut the training data
    label_names: Mapping[int, str] | None = None  # if y held integers for them

    def refuse_other_tokens(self, sequences: Sequence[Any]) -> None:
        """Tokens such as "Rome." were never seen in training, and would be tagged badly."""
        lists = (tokens for tokens in sequences if type(tokens) is list)
        sample = list(islice(chain.from_iterable(lists), _CHECKED_TOKENS))
        odd = [t for t in sample if type(t) is str and not (t.isascii() and t.isalnum()) and t[1:]]
        coarse = [token for token in odd if len(token_offsets(token)) > 1]
        if len(coarse) > _OFTEN * len(sample):
            raise ValueError(
                f"the model was trained on raw text, which it cuts finer than {coarse[0]!r:.40}. "
                "Give the strings to predict_text, or on the command line give --format text"
            )

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        names = {str(number): name for number, name in (self.label_names or {}).items()}
        header: dict[str, Any] = {"is_from_text": self.is_from_text, "label_names": names or None}
        if isinstance(self.tokeniser, CuttingRule):
            return header | {"rule": self.tokeniser.state()}, {}
        model, arrays = self.tokeniser.model.state()
        own = {"words": sorted(self.tokeniser.words), "keeps_spaces": self.tokeniser.keeps_spaces}
        header["segmenter"] = model | own
        return header, {ARRAY_PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        names = header["label_names"] and checked_names(header["label_names"])
        if "rule" in header:
            return cls(CuttingRule.from_state(header["rule"]), bool(header["is_from_text"]), names)
        own = {
            k.removeprefix(ARRAY_PREFIX): a for k, a in arrays.items() if k.startswith(ARRAY_PREFIX)
        }
        saved = header["segmenter"]
        model = StructuredModel.from_state(saved | {"structure": "chain"}, own)
        words = frozenset(map(str, saved["words"]))
        return cls(Segmenter(model, words, bool(saved["keeps_spaces"])), False, names)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_model(self)


def taken_from(header: Mapping[str, Any], arrays: dict[str, Any]) -> Conventions | None:
    """From a model file. Their arrays are removed, which leaves those of the weights."""
    if header.get("conventions") is None:
        return None
    own = {name: arrays.pop(name) for name in list(arrays) if name.startswith(ARRAY_PREFIX)}
    return Conventions.from_state(header["conventions"], own)


def learn_tokeniser(
    sequences: Sequence[Sequence[Any]], column: int, min_count: int = 1, keep_names: bool = False
) -> CuttingRule | Segmenter:
    """From sequences of words, or of tuples with the word in `column`. It names no more of their
    text than a model with these settings does."""

    def words(most: int) -> list[Sequence[str]]:
        """At even intervals, since the start of a file may be unlike the rest."""
        filled = filter(len, islice(sequences, 0, None, 1 + n_tokens // most))
        return [t if isinstance(t[0], str) else [each[column] for each in t] for t in filled]

    n_tokens = sum(map(len, sequences))
    sample = words(_RULE_TOKENS)
    if needs_segmenter(chain.from_iterable(sample[:: 1 + len(sample) // 200])):
        return Segmenter.learn(words(_SEGMENTER_TOKENS), min_count, keep_names)
    return CuttingRule.learn(sample, max(2, min_count))
