"""The features of a span as a whole. Each token has a row for each length that ends with it."""

from collections.abc import Sequence

import numpy as np

from latticework.features.anchored import AnchoredRows, anchored_recipe
from latticework.structures.parts import Inputs

# `each.` joins a view of all the span's tokens. Positions count from its first or its last token.
WORD_FEATURES = """
    each.lower each.pattern first.shape[-1]/each.shape/last.shape[1]
    first.lower[-1]/last.lower[1] first.lower[-1]/last.lower[0]
    first.lower[-2] first.prefix5[-1] last.prefix5[1] last.lower[2]
"""

# These are repeated for each column after the word.
COLUMN_FEATURES = """
    each.column first.column[-1]/each.column each.column/last.column[1] each.column/last.lower[0]
    first.column[-1]/first.column[0]/last.column[0]/last.column[1]
"""


def span_recipe(columns: Sequence[int], max_length: int) -> str:
    """The first of these columns is the word. With none, only the length is known."""
    word, *others = columns or [0]
    features = ["length", *(WORD_FEATURES.split() if columns else ())]
    features += [f.replace("column", f"column{j}") for j in others for f in COLUMN_FEATURES.split()]
    anchors = ["first", *(f"t{k}" for k in range(1, max_length))]

    def spelt_out(term: str) -> str:
        if not term.startswith("each."):
            return term.replace("last.", f"{anchors[-1]}.")
        return "/".join([*(f"{anchor}{term[4:]}[0]" for anchor in anchors), "length"])

    lines = []
    for name in features:
        terms = "/".join(map(spelt_out, name.split("/")))
        lines.append(anchored_recipe(terms, anchors, ["length"], word).replace(terms, name, 1))
    return "\n".join(lines)


def span_rows(inputs: Inputs, max_length: int) -> AnchoredRows:
    """The anchors are the span's tokens, with the last repeated. No path uses a row that is cut."""
    lasts, before = np.arange(inputs.offsets[-1]), np.arange(max_length)
    starts = np.repeat(inputs.offsets[:-1], np.diff(inputs.offsets))
    firsts = np.maximum(lasts[:, None] - before, starts[:, None]).astype(np.int32)
    anchors = np.minimum(firsts + before[:, None, None], lasts[:, None], dtype=np.int32)
    lengths = np.tile(before.astype(np.int32), len(lasts)), [str(n + 1) for n in before]
    offsets = inputs.offsets * max_length
    return AnchoredRows(list(inputs.items), offsets, anchors.reshape(max_length, -1), [lengths])
