"""What each tag scheme demands of a tag's neighbours, and how well tagged data meets that."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Bools, Ints
from latticework.metrics.notations import GROBID
from latticework.metrics.tags import TagSet, at_boundaries

# A scheme still fits with one annotation error, or with errors in this fraction of the spans.
_NOISE = 0.05


class Demand(NamedTuple):
    """The prefixes that need their neighbour on one side to be of their span, or of their type."""

    same_span: str = ""
    same_type: str = ""

    def unmet(self, tags: TagSet, label_ids: Ints, same_span: Bools, same_type: Bools) -> Bools:
        lacks_span = tags.has_prefix(self.same_span)[label_ids] & ~same_span
        return lacks_span | (tags.has_prefix(self.same_type)[label_ids] & ~same_type)


class Scheme(NamedTuple):
    prefixes: str
    before: Demand = Demand()
    after: Demand = Demand()


_BOTH_ENDS = Demand(same_span="IMEL"), Demand(same_span="BIM")

# Among schemes that fit equally well, the earlier is taken.
SCHEMES = {
    "IOB2": Scheme("BI", before=Demand(same_span="I")),
    "IO": Scheme("I"),
    "IOB1": Scheme("BI", before=Demand(same_type="B")),
    "IOE2": Scheme("IE", after=Demand(same_span="I")),
    "IOE1": Scheme("IE", after=Demand(same_type="E")),
    "IOBES": Scheme("BIES", *_BOTH_ENDS),
    "BILOU": Scheme("BILU", *_BOTH_ENDS),
    "BMES": Scheme("BMES", *_BOTH_ENDS),
    "GROBID": Scheme("BI", before=Demand(same_span="I")),
}


def scheme_named(name: str) -> Scheme:
    if not isinstance(name, str) or name not in SCHEMES:
        raise ValueError(f"unknown tag scheme {name!r}; use one of {', '.join(sorted(SCHEMES))}")
    return SCHEMES[name]


def schemes_for(tags: TagSet) -> dict[str, Scheme]:
    """GROBID's notation has its one scheme. The others serve for any of the rest."""
    is_grobid = tags.notation is GROBID
    return {name: scheme for name, scheme in SCHEMES.items() if (name == "GROBID") == is_grobid}


class SchemeFit(NamedTuple):
    """The fewest tags that account for every breach of a scheme. Better fits sort first."""

    ruled_out: bool  # by breaches inside sequences, which a document window cannot cause
    faults: int  # those at the ends of sequences included


class TaggedSpans:
    """Tagged sequences and their spans, which can be checked against any scheme.

    An unlabelled neighbour, the id -1, meets every demand.
    """

    def __init__(self, tags: TagSet, label_ids: Ints, offsets: Ints) -> None:
        self.tags = tags
        self.label_ids = label_ids
        self.starts, self.stops = tags.spans(label_ids, offsets)
        self.type_ids = tags.type_ids[label_ids[self.starts]]
        previous, current = label_ids[:-1], label_ids[1:]
        unknown = (previous < 0) | (current < 0)
        self._same_span = at_boundaries(tags.join(previous, current) | unknown, offsets, False)
        self._same_type = at_boundaries(
            tags.share_type(previous, current) | unknown, offsets, False
        )
        self._inner = at_boundaries(~unknown, offsets, False)
        # A span at the end of a sequence, or by an unlabelled token, may be part of a longer one.
        seen_starts, seen_stops = self._inner[self.starts], self._inner[self.stops]
        self.is_whole = seen_starts & seen_stops
        self.tolerance = max(1, int(_NOISE * (seen_starts.sum() + seen_stops.sum()) / 2))

    def ill_formed(self, scheme: Scheme) -> Bools:
        """Which spans the scheme would have written otherwise: (spans,)."""
        foreign, before, after = self._breaches(scheme)
        spans = np.zeros(len(self.starts), np.bool_)
        spans[self.span_at(np.flatnonzero(foreign | before | after))] = True
        return spans

    def span_at(self, positions: Ints) -> Ints:
        """The span that holds each of these tokens, which must lie in spans."""
        return np.searchsorted(self.starts, positions, side="right") - 1

    def fit(self, scheme: Scheme) -> SchemeFit:
        foreign, before, after = self._breaches(scheme)
        broken = np.append(before, False) | np.append(False, after)
        # A foreign tag is a fault already, and accounts for the boundaries on both its sides.
        broken[:-1] &= ~foreign
        broken[1:] &= ~foreign
        n_foreign = int(np.count_nonzero(foreign))
        inner_faults = n_foreign + _tags_to_blame(broken & self._inner)
        return SchemeFit(inner_faults > self.tolerance, n_foreign + _tags_to_blame(broken))

    def _breaches(self, scheme: Scheme) -> tuple[Bools, Bools, Bools]:
        """The tokens with a prefix that the scheme lacks, and with a wrong neighbour each side."""
        tags, ids = self.tags, self.label_ids
        foreign = (tags.type_ids >= 0) & ~tags.has_prefix(scheme.prefixes)
        before = scheme.before.unmet(tags, ids, self._same_span[:-1], self._same_type[:-1])
        after = scheme.after.unmet(tags, ids, self._same_span[1:], self._same_type[1:])
        return foreign[ids], before, after


def closest_scheme(gold: TaggedSpans, predicted: TaggedSpans) -> str:
    """The scheme that fits the gold tags best. The predictions only break ties."""
    fits = {name: gold.fit(scheme) for name, scheme in schemes_for(gold.tags).items()}
    best, *tied = (name for name, fit in fits.items() if fit == min(fits.values()))
    if not tied:
        return best
    return min(best, *tied, key=lambda name: predicted.fit(SCHEMES[name]).faults)


def _tags_to_blame(broken: Bools) -> int:
    """One wrong tag can break the boundaries on both its sides: a run of n takes ceil(n / 2)."""
    changes = np.flatnonzero(np.diff(broken, prepend=False, append=False))
    return int(((changes[1::2] - changes[::2] + 1) // 2).sum())
