"""Infers the tag scheme of training data, and turns a scheme into constraints on a chain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticework.arrays import Bools, Ints
from latticework.data.corpora.joined import label_cells
from latticework.metrics.schemes import SCHEMES, TaggedSpans, scheme_named, schemes_for
from latticework.metrics.tags import TagSet


class AllowedTags(NamedTuple):
    first: Bools  # (L,)
    pairs: Bools  # (L, L), indexed [previous, current]
    last: Bools  # (L,)


def allowed_tags(labels: Sequence[object], scheme: str) -> AllowedTags:
    """The labels that may start a sequence, follow each other, and end it.

    A label that the scheme lacks stays available: one that is no tag is treated as O.
    """
    _, before, after = scheme_named(scheme)
    tags = TagSet(labels)
    ids = np.arange(len(labels))
    same_type = tags.share_type(ids[:, None], ids)
    bad_current = before.unmet(tags, ids, tags.continues, same_type)
    bad_previous = after.unmet(tags, ids[:, None], tags.continues, same_type)
    alone = np.zeros(len(labels), np.bool_)
    return AllowedTags(
        first=~before.unmet(tags, ids, alone, alone),
        pairs=~(bad_current | bad_previous),
        last=~after.unmet(tags, ids, alone, alone),
    )


def infer_scheme(labels: Sequence[object], label_ids: Ints, offsets: Ints) -> str | None:
    """The scheme that the sequences follow, or None if it is not safe to impose one.

    `label_ids` are flat positions in `labels`, with -1 for an unlabelled token.
    """
    # In a joined label such as I-NP+NN, what looks like the type changes within a span.
    if all(len(label_cells(str(label))) > 1 for label in labels):
        return None
    tags = TagSet(labels)
    if not tags.is_span_tagging or not tags.type_names:
        return None
    tagging = TaggedSpans(tags, label_ids, offsets)
    name = _clear_winner(tagging)
    if name is None or _forbids_a_type(tagging, name) or not _fills_any_length(labels, name):
        return None
    return name


def _clear_winner(tagging: TaggedSpans) -> str | None:
    fits = {name: tagging.fit(scheme) for name, scheme in schemes_for(tagging.tags).items()}
    faults = {name: fit.faults for name, fit in fits.items() if not fit.ruled_out}
    if not faults:
        return None
    best = min(faults, key=faults.__getitem__)
    if faults.get("IO") == faults[best]:
        return "IO"  # it forbids nothing
    rivals = [count for name, count in faults.items() if _demands(name) != _demands(best)]
    # With rivals left, the ends of the sequences have to decide, and they must be clear.
    is_clear = faults[best] <= tagging.tolerance and faults[best] not in rivals
    return best if not rivals or not faults[best] or is_clear else None


def _demands(name: str) -> object:
    """IOBES, BILOU and BMES differ in spelling alone, so they are not rivals."""
    return SCHEMES[name].before, SCHEMES[name].after


def _forbids_a_type(tagging: TaggedSpans, name: str) -> bool:
    """Whether a rare type is always written another way, so that it could never be predicted."""
    ill_formed = tagging.ill_formed(SCHEMES[name])
    counts = np.bincount(tagging.type_ids[ill_formed & tagging.is_whole])
    suspects = np.flatnonzero(counts > 2)  # one stray tag can break a span in two
    return not np.isin(suspects, tagging.type_ids[~ill_formed]).all()


def _fills_any_length(labels: Sequence[object], name: str) -> bool:
    """Whether a label such as O can repeat alone, so that every sequence has a valid path."""
    first, pairs, last = allowed_tags(labels, name)
    return bool(np.any(first & pairs.diagonal() & last))
