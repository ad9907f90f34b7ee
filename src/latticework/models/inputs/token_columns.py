"""What a tagger keeps of the columns that it is fitted on."""

from collections.abc import Mapping
from typing import Any

from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.matching import has_origin, layout_like, remembered, tokens_like
from latticework.data.io.spool import Spool


def column_metadata(X: Any, y: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Of a file's several columns, or else of its label names. `given` is what a command knows."""
    origin = X.origin if has_origin(X) else given
    if "columns" not in origin or not isinstance(y, list | Spool):
        return {}
    try:
        metadata = remembered(origin, X, {label for labels in y for label in labels})
    except (TypeError, AttributeError, ValueError, LookupError):
        return {}  # The fit says what is wrong with the data.
    has_columns = (metadata["n_columns"] or 0) > 1 or origin["columns"]["ignored"]
    return metadata if has_columns or "label_names" in origin else {}


def dev_like(dev: Any, metadata: Mapping[str, Any], y: Any) -> Any:
    if not (metadata and isinstance(dev, tuple | list) and len(dev) == 2):
        return dev
    labels = {label for labels in y for label in labels}
    return tokens_like(dev[0], layout_like(metadata, labels, Layout(), "").like), dev[1]
