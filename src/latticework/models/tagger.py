"""What the estimators on tokens share: they take labelled data in any of its forms."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

from latticework.data.corpora.columns import informative_columns
from latticework.data.corpora.container import Corpus
from latticework.data.corpora.corpus import read_corpus
from latticework.data.corpora.in_memory import holds_its_labels
from latticework.data.corpora.matching import has_origin
from latticework.data.corpora.offsets import CUT_TOKENS
from latticework.data.corpora.strings import character_triples, labelled_blocks
from latticework.data.io.text import count
from latticework.data.modelfile.container import StoredModel
from latticework.features.sequences import as_sequences, kind_of
from latticework.features.tokenising import CuttingRule
from latticework.metrics.label_names import all_named, checked_names, names_in
from latticework.metrics.nested import nested_scores
from latticework.metrics.tokens import accuracy
from latticework.models.base import Estimator, M
from latticework.models.fitted.conventions import Conventions, learn_tokeniser, taken_from
from latticework.models.fitted.text import TextMethods, as_strings, task_of
from latticework.models.inputs.token_columns import column_metadata, dev_like
from latticework.optim.driver import Result
from latticework.scoring.pairs import PairChoice

ON_TOKENS = "tags", "spans", "trees"


class TaggingData(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any
    dev: Any


class TaggerEstimator(Estimator[M], TextMethods):
    """Its `fit` begins with `_training_data`, and goes on with tokens and their labels."""

    label_names: Any
    _new_conventions: Conventions | None = None  # A fit that fails leaves the model its own.

    def score(self, X: Any, y: Any = None) -> float:
        """How good the predictions are, where higher is better.

        Args:
            X, y: Labelled data, in any form that `fit` takes.

        Returns:
            The fraction of tokens, labels or whole sets that are right. On texts and for nested
            spans it is the F1 of the spans, and for your own structure minus the mean cost.
        """
        if (task := task_of(self)) in ON_TOKENS:
            names = self._names or names_in(self.metadata_)
            X, y, _ = _whole(X, y, task, like=self, is_held_out=True)
            X, is_text = listed(X, y)
            if is_text:
                gold = character_triples(as_strings(X), y, self._checked_names() or names)
                return float(nested_scores(gold, self.predict_text(X))["f1"])
            y = all_named(y, names) if names else y
        return self._accuracy(X, y, self._with_names(self.predict(X)))

    def _accuracy(self, X: Any, y: Any, predicted: Any) -> float:
        structure = getattr(self._fitted, "structure", None)
        return float(
            accuracy(y, predicted) if structure is None else structure.score(X, y, predicted)
        )

    def _as_sequences(self, X: Any) -> list[Any]:
        """Lists of tokens, or arrays. A network takes more shapes of those."""
        return as_sequences(X)

    def _checked_names(self) -> dict[int, str] | None:
        return None if self.label_names is None else checked_names(self.label_names)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, dev: Any, task: str | None = "tags"
    ) -> TaggingData:
        """Also notes what the model is to remember of the data. `task` is the structure's."""
        names = self._checked_names()
        if task is None or task not in ON_TOKENS:
            if names is not None:
                raise ValueError("label_names applies only to tags, spans and trees. Leave it out")
            self._column_metadata, self._new_conventions = {}, None
            return TaggingData(X, y, sample_weight, dev)
        X, y, weights = _whole(X, y, task)
        X, is_text = listed(X, y)
        if is_text:
            X, y = _cut(X, y, CuttingRule(), task, names, is_held_out=False)
        X = X if has_origin(X) else self._as_sequences(X)
        y, is_numbered = _named(y, None if is_text else names)
        dev = self._note(X, y, dev, task, X, is_text, is_numbered)
        return TaggingData(X, y, weights if sample_weight is None else sample_weight, dev)

    def _note(
        self,
        X: Any,
        y: Any,
        dev: Any,
        task: str,
        words: Any,
        is_text: bool = False,
        is_numbered: bool = False,
    ) -> Any:
        """The columns of X, and how `words` were cut. Returns `dev` in the form of X and y."""
        origin, names = self._input_metadata, self._checked_names()
        is_text |= bool((X.origin if has_origin(X) else origin).get("is_text"))
        tokeniser = CuttingRule() if is_text else tokeniser_for(self, words)
        conventions = Conventions(
            tokeniser or CuttingRule(), is_text, names if is_numbered else None
        )
        self._new_conventions = conventions if tokeniser or is_numbered else None
        self._column_metadata = column_metadata(X, y, origin)
        return dev_like(_held_out(dev, conventions, task, names), self._column_metadata, y)

    def _finish(self, model: M, result: Result) -> None:
        super()._finish(model, result)
        self._conventions = self._new_conventions

    def _content(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header, arrays = super()._content()
        if self._conventions is None:
            return header, arrays
        conventions, own = self._conventions.state()
        return header | {"conventions": conventions}, arrays | own

    @classmethod
    def _restore(cls, stored: StoredModel, code: dict[str, Any]) -> Self:
        conventions = taken_from(stored.header, stored.arrays)
        estimator = super()._restore(stored, code)
        estimator._conventions = conventions
        return estimator


def tokeniser_for(estimator: Any, sequences: list[Any]) -> Any:
    """None unless the tokens are words. The fit says what is wrong with ragged or mixed ones."""
    settings = (
        PairChoice.checked(False, getattr(estimator, "min_count", 1)).min_count,
        getattr(estimator, "keep_names", False),
    )
    try:
        if kind_of(sequences) != "columns":
            return None
        return learn_tokeniser(sequences, informative_columns(sequences)[0], *settings)
    except (AttributeError, IndexError, TypeError):
        return None


def _whole(
    X: Any, y: Any, task: str | None, like: Any = None, is_held_out: bool = False
) -> tuple[Any, Any, Any]:
    """X, y and the weights, of data that may bring its own labels. Then y may name their column."""
    if holds_its_labels(X) and task != "trees":
        is_own = y is None or isinstance(y, str)
        column = y if is_own else None
        X = read_corpus(
            X, label_column=column, has_labels=is_own, nested=task == "spans", like=like
        )
        y = None if is_own else y
    if isinstance(X, Corpus):
        if is_held_out and y is None and X.texts and not any(None in each for each in X.labels):
            return X.texts, X.spans, X.weights  # to be cut as new text will be
        return X.tokens, X.labels if y is None else y, X.weights
    if y is None:
        raise ValueError(
            "y is missing. Give the labels, or for X a Corpus or other data that has them"
        )
    return X, y, None


def listed(X: Any, y: Any) -> tuple[Any, bool]:
    """X such that it can be read twice, and whether it holds strings whose spans are y."""
    if isinstance(X, str | bytes | Mapping | set) or not isinstance(X, Iterable):
        return X, False
    X = X if hasattr(X, "__len__") else list(X)
    # One sentence's tokens and their labels are also two lists of strings.
    has_tags = hasattr(y, "__len__") and isinstance(next(iter(y), None), str | Integral)
    return X, isinstance(next(iter(X), None), str) and not has_tags and getattr(X, "ndim", 1) == 1


def _cut(
    X: Any, y: Any, tokeniser: Any, task: str, names: Any, is_held_out: bool
) -> tuple[Any, Any]:
    if task == "trees":
        raise ValueError("trees are learnt from tokens. Give each sentence as a list of them")
    texts = as_strings(X)
    gold = character_triples(texts, y, names, "dev's y" if is_held_out else "y")
    blocks = labelled_blocks(texts, tokeniser.cut(texts), gold, task == "spans", is_held_out)
    if is_held_out:
        blocks = [block.uncut or block for block in blocks]
    elif cut := [i for i, block in enumerate(blocks) if block.uncut]:
        which = f"{count(len(cut), 'text')} ({'first ' * (len(cut) > 1)}text {cut[0]})"
        warnings.warn(CUT_TOKENS.format(which), stacklevel=4)
    return [block.tokens for block in blocks], [block.labels for block in blocks]


def _named(y: Any, names: Mapping[int, str] | None) -> tuple[Any, bool]:
    """y with names for its labels, and whether it had numbers."""
    if names is None:
        return y, False
    try:
        given = [list(labels) for labels in y]
    except TypeError:
        return y, False  # The fit says what is wrong with it.
    if (found := all_named(given, names)) != given:
        return found, True
    if not any(label in names.values() for labels in given for label in labels):
        raise ValueError("label_names has no effect, since y holds no integers. Leave it out")
    return given, False


def _held_out(dev: Any, conventions: Conventions, task: str, names: Any) -> Any:
    if isinstance(dev, Corpus) or holds_its_labels(dev):
        dev = dev, None
    if not (isinstance(dev, tuple | list) and len(dev) == 2):
        return dev
    X, y, _ = _whole(dev[0], dev[1], task, is_held_out=True)
    X, is_text = listed(X, y)
    if is_text:
        X, y = _cut(X, y, conventions.tokeniser, task, names, is_held_out=True)
    return X, _named(y, None if is_text else names)[0]
