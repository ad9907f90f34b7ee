"""Which named columns of a CSV or ARFF file are inputs, and which are labels."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple
from xml.etree import ElementTree

from latticework.data.blocks import count
from latticework.data.output import StrPath
from latticework.data.schema import Request, Schema
from latticework.errors import InputError

_LABEL_NAMES = ("label", "target")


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
        named = (column for column in kept if column.lower() in _LABEL_NAMES)
        outputs = [next(named, kept[-1])] if has_room else []
    inputs = [column for column in kept if column not in outputs]
    if not inputs:
        raise ValueError("there is no column but the labels. Check the separator, or give --format")
    if request.has_labels and not outputs:
        raise ValueError(f"there is no label beside the model's {count(len(inputs), 'feature')}")
    return Roles(columns, has_header, inputs, outputs, request.labels is not None)


def find_column(wanted: int | str, columns: Sequence[str]) -> str:
    """A column by its name, or else by its number from 0 or from the end."""
    if wanted in columns:
        return str(wanted)
    try:
        return columns[int(wanted)]
    except (ValueError, IndexError):
        raise ValueError(f"there is no column {wanted!r} among {_some(columns)}") from None


def _roles_like(
    like: Schema, columns: list[str], has_header: bool, request: Request, name: str
) -> Roles:
    if not (has_header and like.has_header):
        columns = _names_by_position(like, len(columns))
    outputs = _named_outputs(request, columns) or list(like.outputs)
    if like.multilabel and set(outputs) != set(like.outputs):
        raise ValueError("the labels are not the training file's. Leave --labels out")
    outputs = list(like.outputs) if like.multilabel else outputs
    present = set(columns)
    needed = [*like.inputs, *(outputs if request.has_labels else [])]
    if absent := [column for column in needed if column not in present]:
        raise ValueError(f"it lacks {_some(absent)} of the training file. Give the same columns")
    known = {"", "predicted", "confidence", *(like.columns or ()), *outputs, *request.ignore}
    if extra := [column for column in columns if column not in known]:
        message = f"{name}: the training file did not have {_some(extra)}, so that is left out"
        warnings.warn(message, stacklevel=6)
    return Roles(columns, has_header, list(like.inputs), outputs, like.multilabel)


def _names_by_position(like: Schema, width: int) -> list[str]:
    everything = list(like.columns or ())
    unlabelled = [column for column in everything if column not in like.outputs]
    for columns in (everything, unlabelled):
        if len(columns) == width:
            return columns
    raise ValueError(
        f"there are {count(width, 'column')}, but the training file had {len(unlabelled)} "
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
        raise ValueError(f"it lacks {_some(absent)} that --labels names")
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


def _some(columns: Sequence[str]) -> str:
    shown = ", ".join(f"{column!r:.40}" for column in columns[:5])
    more = f" and {len(columns) - 5:,} more" if len(columns) > 5 else ""
    return f"the column{'s' * (len(columns) > 1)} {shown}{more}"
