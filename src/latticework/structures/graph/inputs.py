"""Users' graphs, checked: (node_features, edges) or (node_features, edges, edge_features)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.features.sequences import show
from latticework.settings import check_count, check_switch


def grid_edges(shape: Sequence[int], diagonal: bool = False) -> Ints:
    """The edges of a grid whose cells are numbered in row order, as an array (edges, 2).

    Those along the last axis come first. So an image has each pixel with its right neighbour, and
    then each with the one below.

    Args:
        shape: The grid's size along each axis, such as (rows, columns).
        diagonal: Also join the cells that touch at a corner. Those edges come last.

    Returns:
        The numbers of the two cells of each edge.
    """
    if isinstance(shape, str) or not np.iterable(shape):
        raise ValueError(f"shape must list the grid's sizes, as in (rows, columns), not {shape!r}")
    sizes = [check_count("each size in shape", size, 0) for size in shape]
    cells, edges = np.arange(np.prod(sizes, dtype=int)).reshape(sizes), [np.zeros((0, 2), int)]
    steps = [step for step in product((-1, 0, 1), repeat=len(sizes)) if step > (0,) * len(sizes)]
    sides = {-1: slice(1, None), 0: slice(None), 1: slice(-1)}
    for step in sorted(steps, key=np.count_nonzero):
        if check_switch("diagonal", diagonal) or np.count_nonzero(step) == 1:
            ends = [cells[tuple(sides[way * each] for each in step)].ravel() for way in (1, -1)]
            edges.append(np.column_stack(ends))
    return np.concatenate(edges)


@contextmanager
def naming_graph(i: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"graph {i}: {error}") from None


def node_rows(x: Any) -> Any:
    if not (isinstance(x, tuple | list) and len(x) in (2, 3)):
        raise ValueError(
            "a graph is (node_features, edges) or (node_features, edges, edge_features), "
            f"not {show(x)}. X is a list of graphs"
        )
    return _rows(x[0], "node")


def has_edge_features(x: Any) -> bool:
    return len(x) == 3 and x[2] is not None


def check_edge_features(x: Any, n_edges: int) -> None:
    """Only what is quick to see. The encoder checks the rest."""
    if not has_edge_features(x):
        return
    rows = x[2] if isinstance(x[2], list | tuple) else _rows(x[2], "edge")
    if (n_rows := len(rows) if isinstance(rows, list | tuple) else rows.shape[0]) != n_edges:
        raise ValueError(f"there are {n_edges} edges, but {n_rows} rows of edge features")
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "f" and not np.isfinite(rows).all():
        raise ValueError(
            f"edge {np.argwhere(~np.isfinite(rows))[0, 0]} has a feature that is not finite"
        )


def edge_rows(x: Any) -> Any:
    """A constant stands in for missing features. A string is one attribute, and not a word."""
    rows = _rows(x[2], "edge") if has_edge_features(x) else np.ones((len(x[1]), 1))
    if isinstance(rows, list):
        return [[row] if isinstance(row, str) else row for row in rows]
    return rows


def _rows(given: Any, noun: str) -> Any:
    """In a form that the encoder takes. Numbers, or lists of them, become a matrix."""
    rows = list(given) if isinstance(given, tuple) else given
    if isinstance(rows, list):
        first = rows[0] if rows else None
        first = first[0] if isinstance(first, list | tuple) and first else first
        if not isinstance(first, Real | np.ndarray):
            return rows
        try:
            rows = np.array(rows, np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"the {noun} features are not rows of equally many numbers") from None
    if getattr(rows, "ndim", None) == 1 and not hasattr(rows, "tocsr"):
        rows = np.asarray(rows)
        return _rows(rows.tolist(), noun) if rows.dtype.kind in "OU" else rows[:, None]
    if getattr(rows, "ndim", None) != 2:
        found = f"an array of shape {rows.shape}" if hasattr(rows, "shape") else show(given)
        raise ValueError(
            f"the {noun} features are {found}. Give a matrix with a row for each {noun}, as "
            "array.reshape(-1, n_features) is, or a list with a dict for each"
        )
    return rows


def checked_edges(given: Any, n_nodes: int) -> Ints:
    """As int64 (edges, 2)."""
    expected = "the edges must be pairs of whole numbers, in the shape (edges, 2)"
    try:
        edges = np.asarray(given)
    except ValueError:
        raise ValueError(f"{expected}, not {show(given)}") from None
    if edges.shape in ((0,), (0, 2)):
        return np.zeros((0, 2), np.int64)
    kind = edges.dtype.kind
    are_whole = kind in "iu" or (kind == "f" and (edges == edges.round()).all())  # as from loadtxt
    if edges.ndim != 2 or edges.shape[1] != 2 or not are_whole:
        raise ValueError(f"{expected}, not {edges.dtype} in the shape {edges.shape}")
    if edges.min() < 0 or edges.max() >= n_nodes:
        k = np.flatnonzero(((edges < 0) | (edges >= n_nodes)).any(axis=1))[0]
        known = f"the nodes are 0 to {n_nodes - 1}" if n_nodes else "there are no nodes"
        raise ValueError(f"edge {k} is {edges[k].tolist()}, but {known}")
    return np.array(edges, np.int64, order="C")
