"""Data of other libraries, as a file that one of our readers takes.

Each is known by what it offers, so none of those libraries is imported.
"""

import io
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from latticework.data.io.text import OpenFile

_USUAL_LABELS = ("labels", "ner_tags", "tags", "ner", "label")


class Converted(NamedTuple):
    file: OpenFile
    format: str
    label_column: Any = None
    label_names: list[str] | None = None  # if the data names its integer labels


def is_dataset(data: Any) -> bool:
    """Of Hugging Face's `datasets`, or the splits of one."""
    return type(data).__module__.partition(".")[0] == "datasets" and hasattr(data, "column_names")


def is_frame(data: Any) -> bool:
    return hasattr(data, "convert_dtypes") and hasattr(data, "columns")


def is_doc(data: Any) -> bool:
    return hasattr(data, "ents") and hasattr(data, "vocab")


def holds_its_labels(data: Any) -> bool:
    """Whether the data is one of those that `converted` takes whole."""
    has_docs = isinstance(data, list | tuple) and len(data) > 0 and is_doc(data[0])
    return has_docs or (type(data) is not list and (is_dataset(data) or is_frame(data)))


def converted(data: Any, label_column: Any, nested: bool) -> Converted:
    """From a data set, a frame, or an iterable of Docs or of records as JSON Lines has them."""
    if is_frame(data):
        return _frame(data, label_column)
    if is_dataset(data):
        return _dataset(data, label_column)
    items = list(data) if isinstance(data, Iterable) and not isinstance(data, Mapping) else [None]
    if all(isinstance(item, Mapping) for item in items):
        column = label_column or _label_column(items[0] if items else (), [])
        return Converted(_json_lines(items, "the records"), "jsonl", column)
    if all(map(is_doc, items)):
        records = (_doc_record(doc, label_column, nested) for doc in items)
        return Converted(_json_lines(records, "the Docs"), "jsonl")
    raise ValueError(
        "a corpus is read from a path, an open file, a data set, a data frame, or a list of Docs "
        f"or of dicts, not from {data!r:.60}"
    )


def _dataset(data: Any, label_column: Any) -> Converted:
    if isinstance(data, Mapping):
        raise ValueError(f"the data set has the splits {', '.join(data)}. Give one of them")
    features = data.features or {}
    named = {
        key: getattr(getattr(f, "feature", None), "names", None) for key, f in features.items()
    }
    column = label_column or _label_column(features, [key for key in named if named[key]])
    return Converted(_json_lines(data, "the data set"), "jsonl", column, named.get(column))


def _frame(frame: Any, label_column: Any) -> Converted:
    """A row is a token, unless a cell holds a list: of tokens, or of a text's spans."""
    first = frame.iloc[0] if len(frame) else ()
    has_lists = any(isinstance(cell, Iterable) and not isinstance(cell, str) for cell in first)
    if has_lists or not len(frame):
        file = _json_lines(frame.to_dict("records"), "the frame")
        return Converted(file, "jsonl", label_column or _label_column(frame.columns, []))
    # An integer column with a missing value holds floats.
    text = frame.convert_dtypes().to_csv(index=False, sep="\t", lineterminator="\n")
    return Converted(OpenFile(io.StringIO(text), "the frame as CSV"), "csv", label_column)


def _label_column(keys: Any, with_names: list[str]) -> str | None:
    """Of records with tokens. A text's reader finds its spans by itself."""
    if "tokens" not in keys and "words" not in keys:
        return None
    usual = [key for key in _USUAL_LABELS if key in keys]
    return next(iter(usual or (with_names if len(with_names) == 1 else [])), None)


def _doc_record(doc: Any, label_column: Any, nested: bool) -> dict[str, Any]:
    """`label_column` is an attribute of the tokens, or for nested spans a span group."""
    record = {"tokens": [token.text for token in doc]}
    if nested:
        group = label_column or (next(iter(doc.spans)) if len(doc.spans) == 1 else None)
        spans = doc.ents if group is None else doc.spans.get(group, ())
        return record | {"spans": [(span.start, span.end, span.label_) for span in spans]}
    if label_column is None:
        return record | {"labels": list(map(_entity_tag, doc))}
    name = f"{str(label_column).lower().rstrip('_')}_"
    if len(doc) and not hasattr(doc[0], name):
        raise ValueError(f"a Doc's tokens have no {name}. Give a label_column such as tag or pos")
    return record | {"labels": [getattr(token, name) or None for token in doc]}


def _entity_tag(token: Any) -> str | None:
    """spaCy leaves the prefix empty where it is unknown. A token that it blocks has B, no type."""
    if not token.ent_iob_:
        return None
    return f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O"


def _json_lines(records: Iterable[Any], name: str) -> OpenFile:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else None

    lines = (json.dumps(record, default=plain) + "\n" for record in records)
    return OpenFile(io.StringIO("".join(lines)), f"{name} as JSON Lines")
