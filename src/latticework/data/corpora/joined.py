"""Labels that join several columns, such as NOUN+Case=Nom. A backslash escapes a column's own +."""

import re
from collections.abc import Sequence
from typing import Any

_PIECE = re.compile(r"\\[\\+]|.", re.DOTALL)


def joined_label(cells: Sequence[Any]) -> Any:
    """None if any of the cells is."""
    if len(cells) == 1:
        return cells[0]
    if None in cells:
        return None
    return "+".join(str(cell).replace("\\", "\\\\").replace("+", "\\+") for cell in cells)


def label_cells(label: str) -> list[str]:
    """The inverse of `joined_label`, for a label of several columns."""
    if "\\" not in label:
        return label.split("+")
    cells = [""]
    for piece in _PIECE.findall(label):
        if piece == "+":
            cells.append("")
        else:
            cells[-1] += piece[-1]
    return cells


def cells_by_column(labels: Sequence[Any], n_columns: int) -> list[list[Any]]:
    """For writing. A label of None has None in each column."""
    if n_columns == 1:
        return [list(labels)]
    rows = [[None] * n_columns if label is None else label_cells(str(label)) for label in labels]
    for label, cells in zip(labels, rows, strict=True):
        if len(cells) != n_columns:
            raise ValueError(
                f"the label {label!r} does not join {n_columns} columns with +. "
                "Give --label-column as in training"
            )
    return [[cells[j] for cells in rows] for j in range(n_columns)]


def label_columns(label_column: int | str | None) -> list[Any]:
    """The columns that a `label_column` such as 1+2 joins, or else it alone."""
    names = [name.strip() for name in str(label_column).split("+")]
    if len(names) == 1 or not all(names):
        return [label_column]
    if len(set(names)) < len(names):
        raise ValueError(f"the label column {label_column!r} names a column twice. Give each once")
    return names
