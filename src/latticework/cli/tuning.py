"""The --tune flag of `train`."""

from typing import Annotated, Any

from latticework.cli.folding import as_given
from latticework.cli.kind import LabelledData
from latticework.cli.options import Flags
from latticework.cli.parameters import Option

_TUNE = "Choose --l1 and --l2 on --dev, or else by folds. One that is given stays as it is."
_FOLDS = "The folds of --tune without --dev. By default 3."
TUNING: Flags = {
    "tune": Annotated[bool | None, Option("--tune", help=_TUNE, section="Model")],
    "folds": Annotated[int | None, Option(metavar="N", min=2, help=_FOLDS, section="Model")],
}


def check_tuning(values: dict[str, Any], has_dev: bool) -> None:
    """Before any file is read."""
    if values.get("folds") is not None and (has_dev or not values.get("tune")):
        raise ValueError("--folds goes with --tune, in place of --dev")
    if not values.get("tune"):
        return
    for name in ("warm_start", "checkpoint", "scheduler"):
        if values.get(name) is not None:
            flag = f"--{name.replace('_', '-')}"
            raise ValueError(f"--tune takes no {flag}. Tune first, then give its --l1 and --l2")
    if values["l1"] is not None and values["l2"] is not None:
        raise ValueError("--l1 and --l2 leave --tune nothing to choose. Leave one out, or both")


def tune(
    model: Any, examples: LabelledData, dev: LabelledData | None, values: Any, quiet: bool
) -> Any:
    """Give the model the chosen l1 and l2, and return the `Tuning`."""
    from latticework.review import tuning

    found = tuning.tune(
        model,
        **as_given(examples),
        dev=None if dev is None else (dev.X, dev.y),
        **{name: values[name] for name in ("folds", "l1", "l2")},
        refit=False,
        verbose=not quiet,
    )
    model.set_params(l1=found.l1, l2=found.l2)
    return found
