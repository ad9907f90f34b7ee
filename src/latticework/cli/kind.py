"""What the commands need to know about a kind of model."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple, Protocol

from latticework.cli.files import Source
from latticework.cli.importing import import_scikit_learn
from latticework.cli.options import Flags
from latticework.models.kinds import estimator_type


class LabelledData(NamedTuple):
    """A labelled file, as `fit` takes it."""

    X: Any
    y: Any
    size: str  # such as "9 sequences, 30 tokens"
    labels: Collection[Any]  # the distinct ones. Empty in regression
    metadata: dict[str, Any]  # what a model remembers of the file, to read others alike
    weights: Any = None  # a `sample_weight`, if the file gives one
    corpus: Any = None  # a tagger's `Corpus`, which also knows the texts and the lines


class Scores(NamedTuple):
    figures: dict[str, Any]  # for --json
    text: str


class Wanted(NamedTuple):
    """What `predict` is to write beside the best prediction."""

    confidences: bool = False
    n_best: int | None = None
    highlight: bool = False  # marked text for a person, in place of the file's format

    def refuse_lists(self) -> None:
        if self.n_best is not None:
            raise ValueError("--n-best applies only to a seq2seq model")


class Watcher(Protocol):
    """Sees each prediction that a task scores, to say more about them than the scores do."""

    wants_confidences: bool  # They cost a second run of the model.

    def tags(self, line: int, tokens: Any, gold: Any, predicted: Any, confidences: Any) -> None:
        """A sequence whose first token is on this line. `confidences` may be None."""

    def arcs(self, line: int, tokens: Any, gold: Any, predicted: Any) -> None:
        """A sentence, with a (head, relation) for each word."""

    def spans(self, line: int, tokens: Any, gold: Any, predicted: Any) -> None:
        """Spans are (start, stop, label). `predicted` maps each to its probability, or to None."""

    def outputs(self, line: int, text: str, gold: Any, predicted: Any, confidence: float) -> None:
        """An input, and its outputs as sequences of symbols."""

    def classes(self, gold: Any, predicted: Any, confidences: Any) -> None:
        """The next rows of a table, as arrays. `confidences` may be None."""

    def label_sets(self, gold: Any, predicted: Any, names: list[str]) -> None:
        """The next rows of a table, as 0/1 matrices with a column for each name."""

    def numbers(self, gold: Any, predicted: Any) -> None:
        """The next rows of a table, as arrays."""


class Task(Protocol):
    """How the files of one sort of problem are read, written and scored."""

    def read(self, source: Source, start: Any = None) -> LabelledData:
        """A training file. `start` is the model of a warm start."""

    def read_dev(self, path: str, source: Source, training: LabelledData) -> LabelledData:
        """A file like the training file, which came from `source`."""

    def read_part(self, source: Source, whole: LabelledData) -> LabelledData:
        """One of several training files, once they have agreed on their columns."""
        return self.read_dev(source.path, source, whole)

    def joined(self, metadata: list[dict[str, Any]]) -> dict[str, Any]:
        """What covers several training files."""
        return metadata[0]

    def predict(self, model: Any, source: Source, wanted: Wanted) -> Iterator[str]:
        """The file's text with predictions, in pieces."""

    def evaluate(self, model: Any, source: Source, watcher: Watcher) -> Scores: ...


class Kind(NamedTuple):
    """A kind of model. Listing it in `kinds` gives it `train`, `predict` and `evaluate`, and
    `compare` if it has a solver."""

    name: str  # a key of `models.kinds.ESTIMATORS`
    help: str
    data_flags: Flags  # named as the fields of a Source
    model_flags: Flags  # named as the arguments of the estimator
    task: Callable[[Any], Task]  # given the estimator
    implied: Callable[[Source], dict[str, Any]] = lambda source: {}  # defaults that a file sets
    takes_shards: bool = False  # several files, and a cluster

    def estimator_type(self) -> Any:
        import_scikit_learn()
        return estimator_type(self.name)
