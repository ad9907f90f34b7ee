"""From strings to spans of characters, for any tagger on words."""

from collections.abc import Iterable, Mapping
from typing import Any

from latticework.data.corpora.container import Corpus, marked
from latticework.data.corpora.corpus import read_corpus
from latticework.data.corpora.in_memory import holds_its_labels, is_dataset, is_doc, is_frame
from latticework.data.corpora.marked import MarkedTexts
from latticework.data.corpora.matching import columns_read_by
from latticework.data.corpora.offsets import TokenSpan
from latticework.data.corpora.tokenising import Offsets, Token, token_offsets, tokens_at
from latticework.features.sequences import show
from latticework.features.tokenising import CuttingRule
from latticework.metrics.label_names import all_named, numbered
from latticework.metrics.tags import TagSet, tagged_spans
from latticework.models.fitted.conventions import Conventions


class TextMethods:
    """A tagger's way to and from the forms in which its users hold their data."""

    _conventions: Conventions | None = None

    def tokenize(self, string: str) -> list[Token]:
        """Cut a string as the model's training data was cut.

        Args:
            string: The text.

        Returns:
            Its tokens, each with its `text`, and its `start` and `stop` in characters.
        """
        if not isinstance(string, str):
            raise ValueError(f"tokenize takes one string, not {show(string)}")
        return tokens_at(string, self._cut([string])[0])

    def predict_text(self, strings: Iterable[str]) -> MarkedTexts:
        """Find the spans of raw strings. Labels that are no span tags make each token a span.

        Args:
            strings: The texts: a list or a column of strings, spaCy's Docs, or a `Corpus`, a data
                frame or a data set that has texts.

        Returns:
            For each string, a list of spans with a `label`, a `start` and a `stop` in characters,
            their `text` and their `probability`. A notebook shows them highlighted, and so does
            the method `show`.

        Raises:
            ValueError: If the model reads more than words, or predicts trees.
        """
        texts = as_strings(strings)
        offsets = self._cut(texts)
        words = [[text[a:b] for a, b in own] for text, own in zip(texts, offsets, strict=True)]
        return marked(texts, offsets, token_spans(self, self._as_tokens(words)))

    def _cut(self, texts: list[str]) -> list[Offsets]:
        self._fitted  # type: ignore[attr-defined]  # noqa: B018 (an estimator may not be fitted)
        if self._conventions is None:
            return list(map(token_offsets, texts))
        return self._conventions.tokeniser.cut(texts)

    def _as_tokens(self, words: list[list[str]]) -> list[Any]:
        """With a blank for each column that the model has but does not read."""
        model: Any = self
        if task_of(model) not in ("tags", "spans"):
            raise ValueError(
                "predict_text is for tags and spans. Give this model's inputs to predict"
            )
        if getattr(getattr(model._fitted, "encoder", None), "has_extras", False):
            raise ValueError("the model needs each token's own features. Give tokens to predict")
        if model.n_columns_ == 1:
            return words
        if (like := columns_read_by(model)) is None or len(like.used) > 1:
            needs = "ready-made features" if like is None else f"{like.width} columns for a token"
            raise ValueError(
                f"a text has only words, but the model needs {needs}. Train on words alone"
            )
        return list(map(like.filled, words))

    def _given(self, X: Any) -> Any:
        """X of a prediction, as sequences of tokens."""
        if type(X) is not list or (X and type(X[0]) is not list):
            if isinstance(X, Corpus):
                X = self._tokens_of(X)
            elif holds_its_labels(X) and task_of(self) in ("tags", "spans"):
                X = read_corpus(X, has_labels=False, like=self).tokens  # type: ignore[arg-type]
        if self._conventions and self._conventions.is_from_text and isinstance(X, list | tuple):
            self._conventions.refuse_other_tokens(X)
        return X

    def _tokens_of(self, corpus: Corpus) -> Any:
        is_default = getattr(corpus.tokens, "origin", {}).get("is_text")
        if is_default and self._conventions and self._conventions.tokeniser != CuttingRule():
            raise ValueError(
                "the model cuts text in another way than this corpus was cut. "
                "Give the corpus to predict_text, or read it with like=model"
            )
        return corpus.tokens

    @property
    def _names(self) -> Mapping[int, str] | None:
        """The model knows integer labels by these names, and its users by their numbers."""
        return self._conventions.label_names if self._conventions else None

    def _with_names(self, y: Any) -> Any:
        if (names := self._names) is None or y is None:
            return y
        return all_named(y, names)

    def _with_numbers(self, y: Any) -> Any:
        if (names := self._names) is None:
            return y
        numbers = {name: number for number, name in names.items()}
        return [[numbered(label, numbers) for label in labels] for labels in y]


def task_of(model: Any) -> str | None:
    """As `Structure.task`, for a fitted model."""
    structure = getattr(model._fitted, "structure", None)
    return "tags" if structure is None else getattr(structure, "task", None)


def has_probabilities(model: Any) -> bool:
    return hasattr(model, "predict_marginals") and getattr(model, "loss", None) != "margin"


def token_spans(model: Any, X: list[Any], with_probabilities: bool = True) -> list[list[Any]]:
    """Each sequence's (label, start, stop, probability), counted in tokens."""
    is_nested, is_sure = (
        task_of(model) == "spans",
        not (with_probabilities and has_probabilities(model)),
    )
    tags = TagSet(model._fitted.classes)
    if (is_nested or tags.is_span_tagging) and not is_sure:
        return list(model.predict_spans(X))
    predicted = model.predict(X)
    spans = model._with_names(predicted)
    spans = spans if is_nested else tagged_spans(spans, tags)
    if is_sure:
        return [[TokenSpan(label, a, b, None) for a, b, label in each] for each in spans]
    return [
        [TokenSpan(label, t, stop, rows[t][labels[t]]) for t, stop, label in each]
        for each, labels, rows in zip(spans, predicted, model.predict_marginals(X), strict=True)
    ]


def as_strings(strings: Any) -> list[str]:
    if isinstance(strings, Corpus):
        if strings.texts is None:
            raise ValueError("this corpus was read as tokens, so it has no texts. Use predict")
        strings = strings.texts
    elif is_frame(strings) or is_dataset(strings):
        if "text" not in list(strings.columns if is_frame(strings) else strings.column_names):
            raise ValueError('the data has no column "text". Give the column that holds the texts')
        strings = strings["text"]
    if (
        isinstance(strings, str | bytes | Mapping)
        or is_doc(strings)
        or not isinstance(strings, Iterable)
    ):
        raise ValueError(
            f"a list of strings is needed, not {show(strings)}. For one, pass [string]"
        )
    texts = [each if type(each) is str else each.text if is_doc(each) else each for each in strings]
    for i, text in enumerate(texts):
        if not isinstance(text, str):
            remedy = "Give tokens to predict" if isinstance(text, list) else 'Write "" for no text'
            raise ValueError(f"text {i} is {show(text)}, not a string. {remedy}")
    return texts
