"""Choosing what to label next: uncertainty sampling, by the least probable prediction."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats
from latticework.data.corpora.container import Corpus
from latticework.data.corpora.in_memory import holds_its_labels, is_doc
from latticework.data.corpora.matching import columns_read_by, for_model
from latticework.data.corpora.tokenising import Offsets
from latticework.features.sequences import as_sequences
from latticework.models.fitted.text import as_strings, has_probabilities, token_spans
from latticework.review.duplicates import first_distinct, words_of
from latticework.review.picks import Pick, Selection, Shown
from latticework.review.tasks import ON_ROWS, task_of
from latticework.settings import check_count
from latticework.structures.labels import items_of

_LABELS_KEYS = {"tags": "labels", "spans": "spans"}


class Candidate(NamedTuple):
    example: int
    x: Any  # as the model takes it
    text: str | None = None  # that it was cut from
    offsets: Offsets | None = None
    line: int | None = None
    block: Any = None  # of a file that is to be written again
    log_probability: float = 0.0


def least_sure(model: Any, X: Any, n: int) -> Selection:
    """Pick the n inputs whose predictions are the least probable, as the next to label.

    A sequence is passed over if it is nearly the same as an earlier pick: if they have half of
    their pairs of neighbouring words in common, whatever the case and the numbers.

    Args:
        model: A fitted model that has probabilities, such as a `CRF`.
        X: Unlabelled inputs, in any form that its `predict` or its `predict_text` takes.
        n: How many to pick. There are fewer if X has fewer distinct ones.

    Returns:
        The picks, the least sure first. Their method `save` writes a file for a labelling tool.

    Raises:
        ValueError: If the model has no probabilities.

    Examples:
        >>> import latticework as lw
        >>> crf = lw.CRF().fit(["Ada left", "we left"], [[(0, 3, "PER")], []])
        >>> [pick.input for pick in lw.least_sure(crf, ["we left", "Zoe met Max"], 1)]
        ['Zoe met Max']
    """
    leaders = Leaders(model, n)
    if task_of(model) in ON_ROWS:
        return _of_rows(model, X, n)
    leaders.offer(_candidates(model, X))
    return leaders.selection()


class Leaders:
    """The least sure of the inputs so far. It keeps twice as many as are wanted, since a later
    input may displace several that it resembles."""

    def __init__(self, model: Any, n: int) -> None:
        is_seq2seq = getattr(model, "_kind", None) == "seq2seq"
        if not (has_probabilities(model) or hasattr(model, "predict_proba") or is_seq2seq):
            raise ValueError("picking the least sure needs a model with probabilities. Use a CRF")
        self._model, self._n, self._kept = model, check_count("n", n), list[Candidate]()
        like = columns_read_by(model) if getattr(model, "n_columns_", None) else None
        self._column = like.used[0] if like else 0

    @property
    def chosen(self) -> list[Candidate]:
        self._thin_out()
        return self._kept[: self._n]

    def offer(self, candidates: list[Candidate]) -> None:
        if not (filled := [each for each in candidates if type(each.x) is not list or each.x]):
            return
        logs = _log_probabilities(self._model, [each.x for each in filled]).tolist()
        rated = (each._replace(log_probability=log) for each, log in zip(filled, logs, strict=True))
        self._kept += rated
        if len(self._kept) > 8 * self._n:
            self._thin_out()

    def _thin_out(self) -> None:
        ranked = sorted(self._kept, key=lambda each: each.log_probability)
        kept = first_distinct((each.x for each in ranked), 2 * self._n, self._column)
        self._kept = [ranked[i] for i in kept]

    def selection(self) -> Selection:
        model, found, chosen = self._model, Selection(), self.chosen
        X = [each.x for each in chosen]
        found._labels_key, shown = _LABELS_KEYS.get(task_of(model) or ""), {}
        if found._labels_key and X:
            shown = dict(_shown(chosen, token_spans(model, X), self._column))
        found._shown = {example: tuple(each) for example, each in shown.items()}
        for each, prediction in zip(chosen, model.predict(X) if X else (), strict=True):
            sides = each.x, prediction
            if each.text is not None:
                sides = each.text, shown[each.example].spans
            found.append(Pick(each.example, math.exp(each.log_probability), *sides, each.line))
        return found


def _shown(chosen: list[Candidate], spans: list[Any], column: int) -> Iterator[tuple[int, Shown]]:
    for each, own in zip(chosen, spans, strict=True):
        if each.text is not None and each.offsets is not None:
            yield each.example, Shown.of(each.text, each.offsets, own)
        elif words := words_of(each.x, column):
            yield each.example, Shown.of_words(words, own)


def _candidates(model: Any, X: Any) -> list[Candidate]:
    if task_of(model) not in ("tags", "spans", "trees"):
        return [Candidate(i, x) for i, x in enumerate(items_of(X, "X"))]
    X = list(X) if isinstance(X, Iterator) else X
    if _has_texts(X):
        texts = as_strings(X)
        offsets = model._cut(texts)
        words = [[text[a:b] for a, b in own] for text, own in zip(texts, offsets, strict=True)]
        found = zip(model._as_tokens(words), texts, offsets, strict=True)
        candidates = [Candidate(i, *each) for i, each in enumerate(found)]
    else:
        sequences = as_sequences(for_model(model._given(X), model))
        candidates = [Candidate(i, x) for i, x in enumerate(sequences)]
    if isinstance(X, Corpus) and X.places:
        lines = (first + rows[0] for first, rows in X.places)
        return [each._replace(line=line) for each, line in zip(candidates, lines, strict=True)]
    return candidates


def _has_texts(X: Any) -> bool:
    if isinstance(X, Corpus):
        return X.texts is not None
    if holds_its_labels(X) and not isinstance(X, Sequence):  # a frame or a data set
        columns = list(X.column_names if hasattr(X, "column_names") else X.columns)
        return "text" in columns and "tokens" not in columns
    first = next(iter(X), None) if isinstance(X, Iterable) else None
    return (isinstance(first, str) or is_doc(first)) and getattr(X, "ndim", 1) == 1


def _of_rows(model: Any, X: Any, n: int) -> Selection:
    X, found = X.tocsr() if hasattr(X, "tocsr") else X, Selection()
    logs, predicted = _log_probabilities(model, X), model.predict(X)
    order, rows = np.argsort(logs, kind="stable").tolist(), getattr(X, "iloc", X)
    for at in first_distinct(([rows[i]] for i in order), n):
        found.append(Pick(i := order[at], math.exp(logs[i]), rows[i], predicted[i]))
    return found


def _log_probabilities(model: Any, X: Any) -> Floats:
    if hasattr(model, "log_probability"):
        return np.array(model.log_probability(X, model.predict(X)), np.float64)
    return np.asarray(np.log(model.predict_proba(X).max(axis=1)))
