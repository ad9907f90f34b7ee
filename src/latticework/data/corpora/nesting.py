"""Spans of tokens that may lie inside each other, as (start, stop, label)."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

Triple: TypeAlias = tuple[int, int, Any]

NAME_THE_STRUCTURE = (
    'train with --structure nested. In Python, read with nested=True and fit structure="nested"'
)


def in_order(spans: Iterable[Triple]) -> list[Triple]:
    """Each once, from left to right and outer before inner. Equal extents keep their order."""
    return sorted(dict.fromkeys(spans), key=lambda span: (span[0], -span[1]))


def depths(spans: Sequence[Triple], words: Sequence[Any] = ()) -> list[int]:
    """For spans that are `in_order`, how many lie around each. Two that cross are a ValueError."""
    around: list[Triple] = []
    found = []
    for span in spans:
        while around and around[-1][1] <= span[0]:
            around.pop()
        if around and around[-1][1] < span[1]:
            first, second = (_shown(each, words) for each in (around[-1], span))
            raise ValueError(
                f"the spans {first} and {second} cross. "
                "Delete one, or move an edge so that one lies inside the other. "
                "They may cross only in test data, which `read_corpus` takes with like="
            )
        found.append(len(around))
        around.append(span)
    return found


def checked_spans(spans: Any, n_tokens: int, may_cross: bool) -> list[Triple]:
    """A user's spans as plain tuples, `in_order`. A fault is a ValueError."""
    if isinstance(spans, str | dict) or not isinstance(spans, Iterable):
        raise ValueError(f"it needs a list of (start, stop, label), not {spans!r:.60}")
    found = in_order([_checked(span, n_tokens) for span in spans])
    if not may_cross:
        depths(found)
    return found


def _checked(span: Any, n_tokens: int) -> Triple:
    match span.tolist() if hasattr(span, "tolist") else span:
        case [Integral() as start, Integral() as stop, str() | Integral() as label]:
            if not 0 <= int(start) < int(stop) <= n_tokens:
                problem = f"the span {span!r:.60} needs 0 <= start < stop <= {n_tokens}"
                raise ValueError(f"{problem}. Count tokens, and leave the stop out of the span")
            return int(start), int(stop), str(label) if isinstance(label, str) else int(label)
    raise ValueError(f"a span is (start, stop, label), counted in tokens, not {span!r:.60}")


def _shown(span: Triple, words: Sequence[Any]) -> str:
    if not len(words):
        return repr(span)
    text = " ".join(word if isinstance(word, str) else word[0] for word in words[span[0] : span[1]])
    return f"{text!r:.60} ({span[2]})"
