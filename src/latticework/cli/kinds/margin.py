"""The max-margin learners, whose structure decides what files they take."""

from collections.abc import Callable
from typing import Any

from latticework.cli import flags, options
from latticework.cli.files import Source
from latticework.cli.flags import flag, switch
from latticework.cli.kind import Kind, Task
from latticework.cli.tasks.tabular import Classification, MultiLabel
from latticework.cli.tasks.tagging import Tagging
from latticework.data.formats import names_a_table
from latticework.data.tables.reading import has_label_sets

_TASKS: dict[str, Callable[[], Task]] = {
    "chain": Tagging,
    "multiclass": Classification,
    "multilabel": lambda: MultiLabel(takes_one_label=False),
}


def _task(model: Any) -> Task:
    from latticework.settings import check_choice

    return _TASKS[check_choice("structure", model.structure, _TASKS)]()


def _implied(source: Source) -> dict[str, Any]:
    if source.labels is not None:
        return {"structure": "multilabel"}
    if not names_a_table(source.path, source.format):
        return {}
    is_open = source.label_column is None
    has_sets = is_open and has_label_sets(source.path, source.format, source.encoding)
    return {"structure": "multilabel" if has_sets else "multiclass"}


_ONE_LABEL = {**options.CORPUS, **options.TABLE}
_ANY_LABELS = {**_ONE_LABEL, "labels": options.Labels}
_MARGIN = {
    "structure": flag(
        str,
        "NAME",
        "chain, multiclass or multilabel. By default multilabel with --labels or sets in the "
        "file, multiclass for svmlight, CSV and ARFF, and otherwise chain.",
    ),
    "cost": flag(
        str,
        "COSTS",
        'hamming, or a JSON object `{"TRUE": {"PREDICTED": 2}}` in which other mistakes cost 1.',
    ),
    "standardise": switch(
        "Train on a table's columns centred and on one scale, with an intercept. "
        "Without it, the SVM is Crammer and Singer's."
    ),
    **flags.CHAIN,
}
_SVM = {**_MARGIN, **flags.solving("auto, bcfw, sgd or catalyst-svrg")}

SVM = Kind(
    "svm",
    "A structured SVM for sequences, classes or sets of labels.",
    _ANY_LABELS,
    _SVM,
    _task,
    _implied,
)
PERCEPTRON = Kind(
    "perceptron",
    "A structured perceptron for sequences, classes or sets of labels.",
    _ANY_LABELS,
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
    _ONE_LABEL,
    {
        **_SVM,
        "structure": flag(
            str, "NAME", "chain, or multiclass, which is the default for svmlight, CSV and ARFF."
        ),
        "n_states": flag(int, "N", "The hidden states of each label."),
        "n_restarts": flag(int, "N", "Further runs from other starts, of which the best is kept."),
    },
    _task,
    _implied,
)
