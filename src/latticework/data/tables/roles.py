"""Which named columns of a CSV or ARFF file are inputs, and which are labels."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple
from xml.etree import ElementTree

from latticework.data.io.output import StrPath
from latticework.data.io.text import count
from latticework.data.tables.schema import Request, Schema
from latticework.errors import InputError

LABEL_NAMES = ("label", "target")
FOR_SETS = "Use `train svm` or `train perceptron` with --structure multilabel, or `train energy`"
_ADDED = ("", "predicted", "confidence")  # row names, and what `predict` writes


class Roles(NamedTuple):
    columns: list[str]
    has_header: bool
    inputs: list[str]  # in the order of the features
    outputs: list[str]  # which a file without labels may lack
    multilabel: bool


def assign_roles(columns: list[str], has_header: bool, request: Request, name: str) -> Roles:
    """A fault is a ValueError, to which the caller adds the place."""
    for column, times in Counter(columns).items():
        if column and times > 1:
            raise ValueError(f"there are {times} columns named {column!r}. Rename all but one")
    like = request.like
    if request.target == "sets" and request.labels is None and not (like and like.multilabel):
        remedy = "Give --labels, with a MULAN XML file, their names or their number"
        raise ValueError(f"its labels are not named. {remedy}")
    if like is not None and like.columns is None and like.inputs and has_header:
        like = _with_labels(like, columns, request)
    if like is not None and like.columns is not None:
        return _roles_like(like, columns, has_header, request, name)
    ignored = {"", *(find_column(column, columns) for column in request.ignore)}
    kept = [column for column in columns if column not in ignored]
    if not kept:
        raise ValueError("every column is ignored, or has no name")
    outputs = _named_outputs(request, columns)
    # A model that knows no names has labels only in the columns beyond its features.
    has_room = request.has_labels is not False if like is None else len(kept) > like.n_features
    if outputs is None:
        outputs = _usual_outputs(kept) if has_room else []
    inputs = [column for column in kept if column not in outputs]
    if not inputs:
        raise ValueError("there is no column but the labels. Check the separator, or give --format")
    if request.has_labels and not outputs:
        raise ValueError(f"there is no label beside the model's {count(len(inputs), 'feature')}")
    return Roles(columns, has_header, inputs, outputs, request.labels is not None)


def _usual_outputs(columns: list[str]) -> list[str]:
    return [column for column in columns if column.lower() in LABEL_NAMES][:1] or columns[-1:]


def _with_labels(like: Schema, columns: list[str], request: Request) -> Schema:
    """A model from a data frame knows its inputs by name, and the labels are among the rest."""
    taken = {*_ADDED, *like.inputs, *(find_column(column, columns) for column in request.ignore)}
    spare = [column for column in columns if column not in taken]
    outputs = _named_outputs(request, columns) or _usual_outputs(spare) or ["label"]
    columns = [*like.inputs, *outputs]
    return like._replace(columns=columns, outputs=outputs, multilabel=request.labels is not None)


def categorical_columns(request: Request, roles: Roles) -> set[str]:
    """Those that are to be read as text, whatever they hold."""
    named = {find_column(column, roles.columns) for column in request.categorical}
    numeric = set(roles.outputs if request.target == "number" else ())
    known = set(request.like.categories or () if request.like else ())
    if request.like is not None:
        numeric |= {*roles.inputs, *(() if request.like.text_labels else roles.outputs)} - known
    if wrong := sorted(named & numeric):
        problem = f"the model needs numbers in {some_columns(wrong)}"
        raise ValueError(f"{problem}. Take that out of --categorical")
    return named | known


def find_column(wanted: int | str, columns: Sequence[str]) -> str:
    """A column by its name, or else by its number from 0 or from the end."""
    if wanted in columns:
        return str(wanted)
    try:
        return columns[int(wanted)]
    except (ValueError, IndexError):
        raise ValueError(f"there is no column {wanted!r} among {some_columns(columns)}") from None


def _roles_like(
    like: Schema, columns: list[str], has_header: bool, request: Request, name: str
) -> Roles:
    unused = {*(like.columns or ())} - {*like.inputs, *like.outputs}  # a later file may lack them
    ignored = {find_column(each, columns) for each in request.ignore if str(each) not in unused}
    if not (has_header and like.has_header):
        names = _names_by_position(like, columns, ignored)
        columns, ignored = names, {names[columns.index(column)] for column in ignored}
    outputs = _named_outputs(request, columns) or list(like.outputs)
    if like.multilabel and set(outputs) != set(like.outputs):
        raise ValueError("the labels are not the training file's. Leave --labels out")
    if request.labels is not None and not like.multilabel:
        raise ValueError("the training file had one label in a row. Leave --labels out")
    outputs = list(like.outputs) if like.multilabel else outputs
    for flag, named in ("--ignore", ignored), ("--label-column", set(outputs)):
        if inputs := [column for column in like.inputs if column in named]:
            problem = f"the model needs {some_columns(inputs)} as an input"
            raise ValueError(f"{problem}. Take that out of {flag}")
    present = set(columns) - ignored
    needed = [*like.inputs, *(outputs if request.has_labels else [])]
    if absent := [column for column in needed if column not in present]:
        raise ValueError(
            f"it lacks {some_columns(absent)} of the training file. Give the same columns"
        )
    known = {*_ADDED, *(like.columns or ()), *outputs, *ignored}
    if extra := [column for column in columns if column not in known]:
        message = f"the training file did not have {some_columns(extra)}, so that is left out"
        warnings.warn(f"{name}: {message}", stacklevel=6)
    columns = ["" if column in ignored else column for column in columns]
    return Roles(columns, has_header, list(like.inputs), outputs, like.multilabel)


def _names_by_position(like: Schema, columns: list[str], ignored: set[str]) -> list[str]:
    """The training file's names for these columns. Ignored ones may be new, and get no name."""
    everything = list(like.columns or ())
    unlabelled = [column for column in everything if column not in like.outputs]
    for skipped in ignored, ():
        for names in everything, unlabelled:
            if len(names) == sum(column not in skipped for column in columns):
                rest = iter(names)
                return ["" if column in skipped else next(rest) for column in columns]
    raise ValueError(
        f"there are {count(len(columns), 'column')}, but the training file had {len(unlabelled)} "
        "beside its labels. Give the same columns"
    )


def _named_outputs(request: Request, columns: list[str]) -> list[str] | None:
    labels = request.labels
    if labels is None:
        wanted = request.label_column
        return None if wanted is None else [find_column(wanted, columns)]
    if request.label_column is not None:
        raise ValueError("give --label-column for one label in a row, or --labels, but not both")
    if isinstance(labels, int | Integral):
        if not 0 < abs(n := int(labels)) < len(columns):
            raise ValueError(f"{n} labels do not fit {count(len(columns), 'column')}")
        return columns[-n:] if n > 0 else columns[:-n]
    names = set(_mulan_labels(labels) if isinstance(labels, str | os.PathLike) else labels)
    if absent := sorted(names.difference(columns)):
        raise ValueError(f"it lacks {some_columns(absent)} that --labels names")
    if not names:
        raise ValueError("--labels names no label")
    return [column for column in columns if column in names]


def _mulan_labels(path: StrPath) -> list[str]:
    """The name of each <label>, at any depth of MULAN's hierarchy."""
    shape = 'MULAN writes <labels><label name="A"/>...</labels>'
    try:
        labels = ElementTree.parse(path).findall(".//{*}label")
    except ElementTree.ParseError as error:
        raise InputError(f"it is not XML. {shape}", path, error.position[0]) from None
    except (LookupError, ValueError) as error:
        raise InputError(f"{error}. Save it as UTF-8", path) from None
    if not labels or any("name" not in label.attrib for label in labels):
        raise InputError(f"it does not name its labels. {shape}", path)
    return [label.attrib["name"] for label in labels]


def some_columns(columns: Sequence[str]) -> str:
    shown = ", ".join(f"{column!r:.40}" for column in columns[:5])
    more = f" and {len(columns) - 5:,} more" if len(columns) > 5 else ""
    return f"the column{'s' * (len(columns) > 1)} {shown}{more}"
