"""What the features know of tags. They learn it from the trees, so any tag set will do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from latticework.arrays import Floats, Ints

Usage = Counter[tuple[str, str, int]]  # of (tag, its head's tag, the side of the head: -1, 0 or 1)

_ONE_SIDED = 0.65  # of a modifier's heads


class TagRoles(NamedTuple):
    """The tags of the training data, commonest first.

    A modifier has fewer dependents than words, and most of its heads on one side.
    """

    names: list[str]
    leans: list[int]  # 1 for a modifier whose head follows it, -1 if that precedes it, and else 0
    hosts: list[int]  # the commonest tag of its head

    @classmethod
    def of(cls, usage: Usage) -> Self:
        names = sorted({tag for tag, _, _ in usage})
        ids = {name: i for i, name in enumerate(names)}
        sides, dependents = np.zeros((len(names), 3)), np.zeros(len(names))
        by_host: list[Counter[str]] = [Counter() for _ in names]
        for (tag, host, side), n in sorted(usage.items()):
            sides[ids[tag], side] += n
            dependents[ids[host]] += n * abs(side)
            by_host[ids[tag]][host] += n
        sizes = sides.sum(axis=1)
        is_after, is_before = (sides[:, side] > _ONE_SIDED * sizes for side in (1, -1))
        leans = (1 * is_after - is_before) * (dependents < sizes)
        order = np.argsort(-sizes, kind="stable")
        hosts = [ids[by_host[i].most_common(1)[0][0]] for i in order]
        return cls(
            [names[i] for i in order], leans[order].tolist(), order.argsort()[hosts].tolist()
        )

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        names, leans, hosts = (list(stored[field]) for field in cls._fields)
        if not (
            len(names) == len(leans) == len(hosts)
            and all(type(name) is str for name in names)
            and all(type(lean) is int and abs(lean) <= 1 for lean in leans)
            and all(type(host) is int and 0 <= host < len(names) for host in hosts)
        ):
            raise ValueError("the tags are malformed")
        return cls(names, leans, hosts)

    def ids(self, sentences: Sequence[Any]) -> Ints:
        """Of all words. An unknown tag comes after the known ones."""
        known, unknown = {tag: i for i, tag in enumerate(self.names)}, len(self.names)
        return np.array([known.get(tag, unknown) for x in sentences for _, tag in x], np.int64)


def tag_usage(codes: Ints, tags: list[str], steps: Ints, weights: Floats) -> Usage:
    """`steps` lead from each word to its head, and are 0 for a root."""
    names, usage = np.array(tags, object)[codes], Usage()
    keys = zip(names, names[np.arange(len(steps)) + steps], np.sign(steps).tolist(), strict=True)
    for key, weight in zip(keys, weights.tolist(), strict=True):
        usage[key] += weight
    return +usage
