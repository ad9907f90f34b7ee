"""The --folds flag of `evaluate`."""

from pathlib import Path
from typing import Any

import numpy as np

from latticework.cli.files import Source
from latticework.cli.folding import as_given, settings_and_data
from latticework.cli.kind import LabelledData, Scores, Watcher


def cross_validate(
    model: Path,
    source: Source,
    watcher: Watcher,
    n_folds: int,
    settings: dict[str, Any],
    quiet: bool,
) -> tuple[Scores, Any]:
    """Also the `Audit`, if the watcher wants to know more and the same models can give one.

    `settings` that are not None take the place of the model's.
    """
    estimator, data = settings_and_data(model, source, quiet)
    from latticework.review.auditing import Auditor, refusal
    from latticework.review.examples import Examples, blank_copy
    from latticework.review.validation import validated

    blank = blank_copy(estimator, "cross-validation")
    for name in [name for name, value in settings.items() if value is not None]:
        if name not in blank.get_params(deep=False):
            flag = "--threads" if name == "n_jobs" else name
            raise ValueError(f"{flag} does not apply to a model of kind {blank._kind}")
        setattr(blank, name, settings[name])
    examples = Examples.of(blank, **as_given(data))
    is_audited = watcher.wants_confidences and not refusal(blank, examples.task)
    auditor = Auditor(examples) if is_audited else None
    watch = auditor.check if auditor else None
    found = validated(blank, examples, n_folds, None, not quiet, watch)
    _show_to(watcher, data, examples, found.predictions)
    return Scores(found.as_dict(), str(found)), auditor and auditor.result()._of_file(source.name)


def _show_to(watcher: Watcher, data: LabelledData, examples: Any, predicted: list[Any]) -> None:
    if (task := examples.task) == "classes":
        watcher.classes(data.y, np.array(predicted), None)
    elif task == "sets":
        watcher.label_sets(data.y, np.array(predicted), list(data.labels))
    elif task == "numbers":
        watcher.numbers(data.y, np.array(predicted))
    elif data.corpus is not None:
        each = zip(data.corpus.places, examples.X, examples.y, predicted, strict=True)
        for (line, _), tokens, gold, guess in each:
            if task == "tags":
                watcher.tags(line, tokens, gold, guess, None)
            elif task == "trees":
                watcher.arcs(line, tokens, gold, guess)
            else:
                watcher.spans(line, tokens, gold, dict.fromkeys(guess))
