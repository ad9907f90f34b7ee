"""The arguments of an estimator that are objects, from the text of their flags."""

import dataclasses
import re
from collections.abc import Callable, Collection
from functools import partial, reduce
from operator import add
from typing import Any

from latticework.settings import parsed_settings, parsed_value


def with_parts(settings: dict[str, Any]) -> dict[str, Any]:
    """Read the penalty, the constraint and the solver, which need no data."""
    readers: dict[str, Callable[[str], Any]] = {
        "penalty": partial(_parts, "penalty"),
        "constraint": partial(_parts, "constraint"),
        "solver": solver_from,
    }
    return settings | {k: read(settings[k]) for k, read in readers.items() if k in settings}


def with_labels(settings: dict[str, Any], labels: Collection[Any]) -> dict[str, Any]:
    """Read the class weights and the costs. JSON keys are strings, but labels may be integers."""
    by_name = {str(label): label for label in labels}

    def label(name: str) -> Any:
        return by_name.get(name, by_name.get(name.removeprefix("+"), name))

    found = {}
    if (text := settings.get("class_weight", "balanced")) != "balanced":
        weights = parsed_value(text)
        if not isinstance(weights, dict):
            example = """'{"B-PER": 2}'"""
            raise ValueError(
                f"--class-weight is balanced or an object such as {example}, not {text!r}"
            )
        found["class_weight"] = {label(name): weight for name, weight in weights.items()}
    if (text := settings.get("cost", "hamming")) not in ("hamming", "edit"):
        costs = parsed_value(text)
        if not (isinstance(costs, dict) and all(isinstance(row, dict) for row in costs.values())):
            example = """'{"TRUE": {"PREDICTED": 2}}'"""
            raise ValueError(f"--cost is hamming or an object such as {example}, not {text!r}")
        found["cost"] = {
            (label(true), label(predicted)): cost
            for true, row in costs.items()
            for predicted, cost in row.items()
        }
    return settings | found


def solver_from(text: str) -> Any:
    """A name stays a name. With settings, as in sgd:batch_size=32, it becomes an object."""
    from latticework.optim.solvers.choice import named_solver

    name, *items = text.strip().split(":")
    solver: Any = named_solver(name)
    if not items:
        return name
    fields = [field for field in dataclasses.fields(solver) if field.name != "inner"]
    return dataclasses.replace(solver, **parsed_settings(name, items, fields))


def _parts(flag: str, text: str) -> Any:
    """One penalty or constraint, or several with + between them."""
    return reduce(add, (_part(flag, each) for each in re.split(r"\+(?= *[a-zA-Z])(?!inf)", text)))


def _part(flag: str, text: str) -> Any:
    """Each class in `latticework.optim` has a name here, such as l1-ball for L1Ball."""
    from latticework import optim

    parts = {
        re.sub(r"(?<=[a-z\d])(?=[A-Z])", "-", name).lower(): part
        for name in optim.__all__
        if dataclasses.is_dataclass(part := getattr(optim, name))
        and isinstance(part, type)
        and issubclass(part, optim.Penalty)
        and name != "Sum"
        and issubclass(part, optim.Constraint) == (flag == "constraint")
    }
    name, *items = text.strip().lower().split(":")
    if name not in parts:
        raise ValueError(f"--{flag} is one of {', '.join(parts)}, with :X after it, not {text!r}")
    return parts[name](**parsed_settings(name, items, dataclasses.fields(parts[name])))
