"""Writing span tags in the scheme and the notation of some known ones."""

from latticework.metrics.notations import HYPHENS
from latticework.metrics.tags import TagSet

# For a token in the middle of a span, its first, its last, its only one, and the one that sets it
# off from a neighbour of its type, in the schemes that mark no other.
PREFIXES = {
    "IOB2": "IBIBI",
    "GROBID": "IBIBI",
    "IO": "IIIII",
    "IOB1": "IIIIB",
    "IOE2": "IIEEI",
    "IOE1": "IIIIE",
    "IOBES": "IBESI",
    "BILOU": "IBLUI",
    "BMES": "MBESM",
}


def spelt(tags: TagSet, prefix: str, name: object) -> str:
    """The tag with this prefix and type. A new one is modelled on another of its type."""
    own = [str(label) for label, kind in zip(tags.labels, tags.types, strict=True) if kind == name]
    candidates = list(own)
    for tag in own:
        first, last = (prefix.lower() if old.islower() else prefix for old in (tag[0], tag[-1]))
        candidates += [first + tag[1:], tag[:-1] + last, f"I-{tag}", tag[2:]]
    for tag in candidates:
        if (tags.notation or HYPHENS).read(tag) == (prefix, name):
            return tag
    raise ValueError(f"no tag of the type {name!r} can have the prefix {prefix}")
