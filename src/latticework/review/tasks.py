"""What sort of output an estimator or a predictor gives."""

from typing import Any

ON_ROWS = "classes", "sets", "numbers"

# As `Structure.task`, for the estimators that have no structure.
_TASKS = {
    "search": "tags",
    "parser": "trees",
    "classifier": "classes",
    "regressor": "numbers",
    "energy": "sets",
}


def task_of(model: Any) -> str | None:
    """What an estimator or a predictor gives. None if only its own `score` can judge that."""
    if hasattr(model, "_trait"):
        return model._trait("task")  # type: ignore[no-any-return]
    if structure := getattr(getattr(model, "_model", None), "structure", None):
        return structure.task  # type: ignore[no-any-return]
    return _TASKS.get(getattr(model, "kind", None) or getattr(model, "_kind", ""))
