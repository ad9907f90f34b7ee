"""Graphs as JSON Lines: a record has "node_features", "edges", and perhaps more."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from latticework.data.corpora.blocks import without_marker
from latticework.data.corpora.jsonl.format import label_array
from latticework.data.corpora.jsonl.records import Piece, read_pieces
from latticework.data.corpora.jsonl.tokens import tokens_from_json
from latticework.data.io.output import StrPath
from latticework.data.io.text import count, source_name
from latticework.errors import InputError

_SHAPE = (
    'Write one object on each line: {"node_features": [...], "edges": [[0, 1], ...], '
    '"labels": [...]}'
)


class GraphRecord(NamedTuple):
    """A graph, or the text between two."""

    line: int
    text: str
    x: tuple[Any, ...] | None = None
    labels: list[Any] | None = None


def read_graphs(
    path: StrPath, encoding: str, label_key: str | None, unlabelled: str | None = None
) -> Iterator[GraphRecord]:
    """The records' texts add up to the file. With no `label_key`, labels are not read."""
    first_seen: dict[str, tuple[str, int]] = {}
    for piece in read_pieces(path, encoding, _SHAPE):
        if not piece.is_record:
            yield GraphRecord(piece.line, piece.text)
            continue
        try:
            record, kinds = _graph(piece, label_key, unlabelled)
            for subject, kind in kinds.items():
                wanted, line = first_seen.setdefault(subject, (kind, piece.line))
                if kind != wanted:
                    raise ValueError(f"the {subject} are {kind}, but on line {line} {wanted}")
        except (ValueError, OverflowError) as error:
            raise InputError(str(error), source_name(path), piece.line) from None
        yield record


def _graph(
    piece: Piece, label_key: str | None, unlabelled: str | None
) -> tuple[GraphRecord, dict[str, str]]:
    """Also words for the kinds of its values, which all graphs of a file must share."""
    record, kinds = piece.value, {}
    for key in "node_features", "edges":
        if not (isinstance(record, dict) and isinstance(record.get(key), list)):
            raise ValueError(f'there is no "{key}" array. {_SHAPE}')
    nodes, kinds["node features"] = _rows(record, "node_features")
    x: tuple[Any, ...] = nodes, (edges := _edges(record["edges"], len(nodes)))
    kinds["edge features"] = "absent" if len(edges) else ""
    if record.get("edge_features") is not None:
        rows, kinds["edge features"] = _rows(record, "edge_features")
        if len(rows) != len(edges):
            problem = f'"edge_features" has {len(rows)}, for {count(len(edges), "edge")}'
            raise ValueError(f"{problem}. Give one for each edge")
        x = *x, rows
    labels = None
    if label_key is not None:
        if label_key not in record:
            raise ValueError(f'there is no "{label_key}". Add it, or give --label-column')
        labels = without_marker(label_array(record, label_key, len(nodes), "node"), unlabelled)
        if len(types := set(map(type, labels)) - {type(None)}) > 1:
            raise ValueError("the labels mix strings and integers. Use one of the two")
        kinds["labels"] = "".join("strings" if each is str else "integers" for each in types)
    return GraphRecord(piece.line, piece.text, x, labels), {k: v for k, v in kinds.items() if v}


def _rows(record: dict[str, Any], key: str) -> tuple[Any, str]:
    if not isinstance(values := record[key], list):
        raise ValueError(f'"{key}" must be an array')
    if not values:
        return [], ""
    try:
        return tokens_from_json([[v] if type(v) in (int, float) else v for v in values], None)
    except ValueError as error:
        raise ValueError(f'in "{key}", {error}'.replace("the tokens", "the items")) from None


def _is_whole(value: Any) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def _edges(values: list[Any], n_nodes: int) -> Any:
    for k, edge in enumerate(values):
        if not (type(edge) is list and len(edge) == 2 and all(map(_is_whole, edge))):
            raise ValueError(f"edge {k} is {edge!r:.40}, and not a pair of node numbers")
        if min(edge) < 0 or max(edge) >= n_nodes:
            known = f"the graph has {count(n_nodes, 'node')}, numbered from 0"
            raise ValueError(f"edge {k} is {edge}, but {known}")
    return np.array(values, np.int64).reshape(-1, 2)
