"""The four structured learners, whose structure decides what files they take."""

from typing import Any

from latticework.cli import flags, options
from latticework.cli.files import Source
from latticework.cli.flags import flag, switch
from latticework.cli.kind import Kind, Task
from latticework.cli.tasks.tagging import Tagging
from latticework.data.formats import names_a_table, table_format_of
from latticework.structures import BUILT_IN


def _task(model: Any) -> Task:
    from latticework.structures.names import as_structure

    return task_of(as_structure(model.structure))


def task_of(structure: Any) -> Task:
    if (task := structure.task) == "tags":
        return Tagging()
    if task == "spans":
        from latticework.cli.tasks.nested import NestedTagging

        return NestedTagging()
    if task == "trees":
        from latticework.cli.tasks.parsing import Parsing

        return Parsing(limits_length=True)
    if task == "graphs":
        from latticework.cli.tasks.graphs import NodeLabelling

        return NodeLabelling()
    if task is None:
        raise ValueError(f"the structure {structure} has no file format. Use it in Python")
    from latticework.cli.tasks.tabular import Classification, MultiLabel

    return Classification() if task == "classes" else MultiLabel(takes_one_label=False)


def _implied(source: Source) -> dict[str, Any]:
    if source.labels is not None:
        return {"structure": "multilabel"}
    if not names_a_table(source.path, source.format):
        return {}
    from latticework.data.tables.reading import has_label_sets

    is_open = source.label_column is None
    has_sets = is_open and has_label_sets(source.path, source.format, source.encoding)
    return {"structure": "multilabel" if has_sets else "multiclass"}


def _implied_for_crf(source: Source) -> dict[str, Any]:
    """The CRF is first of all a tagger, so it takes a CSV file to have a token on each row."""
    implied = _implied(source)
    is_open = implied.get("structure") == "multiclass"
    return {} if is_open and table_format_of(source.path, source.format) == "csv" else implied


def _structured(tables: str) -> options.Flags:
    return {
        "structure": flag(
            str,
            "NAME",
            f"{', '.join(BUILT_IN)}. By default multilabel with --labels or sets in the file, "
            f"multiclass for {tables}, and otherwise chain.",
        ),
        "standardise": switch(
            "Train on a table's columns centred and on one scale, with an intercept."
        ),
        **flags.CHAIN,
    }


_FILES = {**options.CORPUS, **options.TABLE, "labels": options.Labels}
_CRF_SOLVERS = (
    "auto, sdca, lbfgs, saga, svrg, ista, fista, sgd, subgradient, proximal-point, fw, afw, "
    "or catalyst- before ista, saga, svrg, sdca or afw"
)
_MARGIN = {
    **_structured("svmlight, CSV and ARFF"),
    "cost": flag(
        str,
        "COSTS",
        'hamming, or a JSON object `{"TRUE": {"PREDICTED": 2}}` in which other mistakes cost 1.',
    ),
}
_SVM = {**_MARGIN, **flags.solving("auto, bcfw, admm, sgd or fista")}

CRF = Kind(
    "crf",
    "A conditional random field for sequences, classes or sets of labels.",
    _FILES,
    {**_structured("svmlight and ARFF"), **flags.solving(_CRF_SOLVERS)},
    _task,
    _implied_for_crf,
    takes_shards=True,
)
SVM = Kind(
    "svm",
    "A structured SVM for sequences, classes or sets of labels.",
    _FILES,
    _SVM,
    _task,
    _implied,
    takes_shards=True,
)
PERCEPTRON = Kind(
    "perceptron",
    "A structured perceptron for sequences, classes or sets of labels.",
    _FILES,
    {
        **_MARGIN,
        "average": switch("Keep the mean of the weights over all visits."),
        **flags.MAX_PASSES,
        **flags.SEED,
        **flags.WARM_START,
        **flags.THREADS,
    },
    _task,
    _implied,
)
LATENT_SVM = Kind(
    "latent-svm",
    "A structured SVM with several hidden states for each label.",
    _FILES,
    {
        **_SVM,
        "n_states": flag(int, "N", "The hidden states of each label."),
        "n_restarts": flag(int, "N", "Further runs from other starts, of which the best is kept."),
    },
    _task,
    _implied,
    takes_shards=True,
)
