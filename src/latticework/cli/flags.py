"""The flags for estimators' arguments that several kinds of model share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from latticework.cli.options import Flags
from latticework.cli.parameters import Option


def flag(type: Any, metavar: str | None, help: str, name: str | None = None) -> Any:
    """An option that defaults to None, which leaves the value to the estimator.

    It is named after its argument unless `name` is given. A switch has no metavar.
    """
    names = () if name is None else (name,)
    option = Option(*names, metavar=metavar, help=help, section="Model")
    return Annotated[type | None, option]


def switch(help: str) -> Any:
    return flag(bool, None, help)


def repeatable(
    collect: Callable[[Any], Any], metavar: str, help: str, *names: str, n_values: int = 1
) -> Any:
    option = Option(
        *names, metavar=metavar, help=help, section="Model", collect=collect, n_values=n_values
    )
    return Annotated[str | None, option]


def _lexicons(items: Sequence[str]) -> dict[str, Any]:
    from latticework.features.word_files import read_word_lists

    found: dict[str, Any] = {}
    for item in items:
        name, _, path = item.partition("=")
        own = {name: path} if path and not Path(item).exists() else read_word_lists(item)
        for name in sorted(own.keys() & found.keys()):
            raise ValueError(f"two lexicons are called {name!r}. Name each, as in NAME=FILE")
        found |= own
    return found


def _types(items: Sequence[str]) -> list[str]:
    return [name for item in items for part in item.split(",") if (name := part.strip())]


def _transitions(pairs: Sequence[tuple[str, str]]) -> list[tuple[str | None, str | None]]:
    return [(first or None, second or None) for first, second in pairs if first or second]


MAX_PASSES: Flags = {"max_passes": flag(int, "N", "The most passes over the data.")}
SEED: Flags = {"random_state": flag(int, "N", "The seed of all random choices.", "--seed")}
THREADS: Flags = {"n_jobs": flag(int, "N", "Threads. -1 is one for each core.", "--threads")}
CHECKPOINT: Flags = {
    "checkpoint": flag(Path, "FILE", "Follows the fit. The same command resumes from it.")
}
WARM_START: Flags = {
    "warm_start": flag(Path, "MODEL", "Start from this model's weights and settings.")
}
CLASS_WEIGHT: Flags = {
    "class_weight": flag(str, "WEIGHTS", 'balanced, or a JSON object such as `{"B-PER": 2}`.')
}
PENALTIES: Flags = {
    "l1": flag(float, "X", "The factor of sum |w|.", "--l1"),
    "l2": flag(float, "X", "The factor of sum w^2.", "--l2"),
    "penalty": flag(
        str,
        "NAME:X",
        "`group-lasso:X`, `fused-lasso:X`, `nuclear-norm:X`, `mcp:X:GAMMA`, `l2-norm:X`, `l0:X`, "
        "`l1:X`, `squared-l2:X` or `elastic-net:L1:L2`. Join several with +.",
    ),
    "constraint": flag(
        str, "NAME:X", "`l1-ball:RADIUS`, `l2-ball:RADIUS`, `simplex:TOTAL` or `box:LOWER:UPPER`."
    ),
}
FORBIDDEN: Flags = {
    "forbidden_transitions": repeatable(
        _transitions,
        "A B",
        'Never predict the label or span type B right after A. "" is the edge of the sequence. '
        "It may be repeated.",
        "--forbid",
        n_values=2,
    ),
}
RULES: Flags = {
    "at_most_once": repeatable(
        _types, "TYPES", "Span types a,b of which a prediction holds at most one span."
    ),
    **FORBIDDEN,
}
FEATURES: Flags = {
    "template": flag(Path, "FILE", "A CRF++ template, in place of default features."),
    "lexicons": repeatable(
        _lexicons,
        "[NAME=]FILE",
        "A word list, a folder of them, or a JSON object of them. It may be repeated.",
        "--lexicon",
        "--lexicons",
    ),
    "clusters": flag(Path, "FILE", "Word clusters: Brown's `paths` file, or a JSON object."),
    "min_count": flag(int, "N", "Keep the features that occur at least this often."),
    "keep_names": switch("Save the names of features that only one sequence had."),
    "tag_constraints": switch("Predict only what the training data's tag scheme allows."),
    "constrain_ends": switch("Apply the tag scheme to the first and last tag too."),
    **FORBIDDEN,
}
CHAIN: Flags = {
    **FEATURES,
    **RULES,
    "all_pairs": switch(
        "Give each attribute a weight for every label, not only those it was seen with."
    ),
    **CLASS_WEIGHT,
}


def solving(solvers: str) -> Flags:
    """The flags of a fit that has a penalty and a solver. `solvers` names the usual ones."""
    settings = "Settings follow the name, as in `sgd:batch_size=32`."
    return {
        **PENALTIES,
        "solver": flag(str, "NAME", f"{solvers}. {settings}"),
        "tol": flag(float, "X", "Stop when the gap is this share of the objective."),
        **MAX_PASSES,
        **SEED,
        **WARM_START,
        **THREADS,
        **CHECKPOINT,
    }
