"""Labelled data in any form that `fit` takes, as examples that can be dealt into folds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, indexable

from latticework.arrays import Floats, Ints
from latticework.data.corpora.container import Corpus, collect
from latticework.data.corpora.corpus import read_corpus
from latticework.data.corpora.in_memory import holds_its_labels
from latticework.data.corpora.strings import character_triples, labelled_blocks
from latticework.features.sequences import as_sequences, kind_of
from latticework.features.token_cells import read_columns
from latticework.features.tokenising import CuttingRule
from latticework.metrics.label_names import all_named, checked_names
from latticework.metrics.tags import TagSet
from latticework.models.fitted.text import as_strings
from latticework.models.tagger import ON_TOKENS, listed
from latticework.review.tasks import ON_ROWS, task_of
from latticework.review.uncut import Uncut, uncut_texts
from latticework.settings import dev_pair, refuse_checkpoint
from latticework.structures.labels import items_of, sample_weights


def blank_copy(estimator: Any, work: str) -> Any:
    """With the estimator's settings. A fitted one's weights may have seen the held-out data."""
    if not isinstance(estimator, BaseEstimator):
        raise ValueError(
            f"{work} trains models, so it needs an estimator such as CRF(), or one from load. "
            f"It was given {estimator!r:.60}"
        )
    refuse_checkpoint(estimator, work)
    quiet = {"verbose": False} if hasattr(estimator, "verbose") else {}
    return clone(estimator).set_params(**quiet)


@dataclass(frozen=True)
class Examples:
    task: str | None
    X: Any
    y: Any
    weights: Floats | None = None
    corpus: Corpus | None = None  # of tokens: all that is known of them
    uncut: list[Uncut | None] | None = None  # of texts

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Strings are cut into tokens, and integer labels get their names."""
        task, corpus = task_of(estimator), None
        if y is None and not (task in ON_TOKENS and (isinstance(X, Corpus) or holds_its_labels(X))):
            raise ValueError("y is missing. Give the labels, or for X a Corpus that has them")
        if task in ON_TOKENS:
            names = getattr(estimator, "label_names", None)
            names = None if names is None else checked_names(names)
            corpus = _as_corpus(X, y, names, is_nested=task == "spans")
            X, y = as_sequences(corpus.tokens), [items_of(y, "each of y") for y in corpus.labels]
            y = y if names is None else all_named(y, names)
            sample_weight = corpus.weights if sample_weight is None else sample_weight
        elif task in ON_ROWS:
            X, y = indexable(X, y)
        else:
            X, y = items_of(X, "X"), items_of(y, "y")
        if (size := _length(X)) != _length(y):
            raise ValueError(f"X has {size} examples, but y has {_length(y)}")
        if corpus is not None:
            _check_sequences(X, y, has_tags=task != "spans")
        weights = None if sample_weight is None else sample_weights(sample_weight, size)
        uncut = None
        if corpus and corpus.texts and corpus.offsets:
            uncut = uncut_texts(corpus.texts, corpus.offsets)
        return cls(task, X, y, weights, corpus, uncut)

    def __len__(self) -> int:
        return _length(self.y)

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def labels(self) -> set[Any]:
        """The distinct tags, classes or span types. Empty for other outputs."""
        if self.task == "spans":
            return {label for spans in self.y for *_, label in spans}
        if self.task == "classes":
            return set(np.ravel(self.y).tolist()) - {None}
        return set().union(*self.y) - {None} if self.task in ("tags", "graphs") else set()

    @property
    def span_tags(self) -> TagSet | None:
        """The labels, if they are such as B-PER."""
        tags = TagSet(self.labels) if self.task == "tags" else None
        return tags if tags and tags.is_span_tagging else None

    @property
    def names(self) -> set[Any]:
        """By which a setting may speak of labels: as they are, and by their span types."""
        return self.labels.union(tags.type_names if (tags := self.span_tags) else ())

    def take(self, positions: Ints) -> Self:
        X, y = (_safe_indexing(side, positions) for side in (self.X, self.y))
        weights = None if self.weights is None else self.weights[positions]
        uncut = self.uncut and [self.uncut[i] for i in positions]
        return type(self)(self.task, X, y, weights, None, uncut)

    def fit(self, estimator: Any) -> Any:
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        return estimator.fit(self.X, self.y, **weights)

    def predict(self, model: Any) -> Any:
        """A text is tagged as a new one would be, and the result is laid on the gold's tokens."""
        if not (self.uncut and any(self.uncut)):
            return model.predict(self.X)
        X = [text.tokens if text else x for x, text in zip(self.X, self.uncut, strict=True)]
        pairs = zip(model.predict(X), self.uncut, strict=True)
        return [text.on_pieces(y, self.task == "spans") if text else y for y, text in pairs]

    def held_out(self, estimator: Any, dev: Any) -> "Examples":
        """`dev` as `fit` takes it, with the columns and the cuts of these examples."""
        if self.corpus is not None:
            with (model := clone(estimator))._remembering({"is_text": bool(self.corpus.texts)}):
                dev = model._training_data(self.corpus, self.y, None, dev, self.task).dev
        found = Examples.of(estimator, *dev_pair(dev))
        if not len(found) or (self.labels and not found.labels):
            raise ValueError("dev has no labels. Give labelled examples, or leave it out")
        return found


def _as_corpus(X: Any, y: Any, names: Any, is_nested: bool) -> Corpus:
    if holds_its_labels(X):  # Then y may name the column of the labels.
        column, y = (y, None) if isinstance(y, str) else (None, y)
        X = read_corpus(X, label_column=column, has_labels=y is None, nested=is_nested)
        X = replace(X, tokens=list(X.tokens), places=None)  # It has no file and no lines.
    if isinstance(X, Corpus):
        corpus: Corpus = X[:]  # in memory, since folds read it at random
        return corpus if y is None else replace(corpus, labels=items_of(y, "y"))
    X, is_text = listed(X, y)
    if not is_text:
        return Corpus(X, items_of(y, "y"))
    gold = character_triples(texts := as_strings(X), y, names)
    blocks = labelled_blocks(texts, CuttingRule().cut(texts), gold, is_nested, may_cross=False)
    return replace(collect(blocks), places=None)


def _check_sequences(X: list[Any], y: list[Any], has_tags: bool) -> None:
    """A fit would say the same, but it counts the sequences of its own fold."""
    if kind_of(X) == "columns":
        read_columns(X)
    for i, (tokens, labels) in enumerate(zip(X, y, strict=True) if has_tags else ()):
        if (n := _length(tokens)) != len(labels):
            raise ValueError(f"sequence {i} has {n} tokens, but {len(labels)} labels in y")


def _length(collection: Any) -> int:
    return int(np.shape(collection)[0] if hasattr(collection, "shape") else len(collection))
