"""The features of arcs, after McDonald, Crammer and Pereira (2005) and Bohnet (2010).

A row stands for two words, left <= right, and its labels say which is the head. That takes half
the rows and half the time of a row for each arc. A word that is paired with itself is the root.
Saved models refer to anchors and facts by position, so none changes its meaning: add new ones.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from latticework.arrays import Bools, Ints, offsets_from_lengths, ranges
from latticework.features.anchored import AnchoredRows, anchored_recipe
from latticework.structures.trees.tag_roles import TagRoles

# An arc cannot see other arcs, so two of a word's dependents are guessed from the tags. Its opener
# starts the run of modifiers before it, as "in" does in "in the old house". Its marker is the
# rarest modifier that has it for the nearest host, as "if" has the next verb.
_ANCHORS = ["left", "right", "left_opener", "right_opener", "left_marker", "right_marker"]
_FACTS = [
    "distance",
    "reach",  # the distance, more coarsely
    "phrases",  # the words between that are no modifiers
    "like_left",  # the words between that have the left one's tag
    "like_right",
    "earlier",  # the words before the left one that have its tag
    "later",
    "left_modifiers",  # the tags of all that could be its marker
    "right_modifiers",
]
_COUNTED_TAGS = 14  # the commonest. Each is a further fact: how often it lies between the words

# As for `anchored_recipe`, but [0] goes without saying. `tags` is left.tag/right.tag.
_FEATURES = """
    distance tags tags/distance tags/phrases left.tag/distance right.tag/distance
    tags/like_left/like_right tags/earlier/like_left tags/later/like_right
    left.tag/phrases/like_left right.tag/phrases/like_right

    left.lower/right.tag left.tag/right.lower left.lower/right.lower
    left.lower/reach right.lower/reach left.lower/phrases/like_left right.lower/phrases/like_right
    left.prefix4/right.tag left.tag/right.prefix4 tags/left.shape/right.shape/reach
    tags/left.suffix3 tags/right.suffix3 tags/left.suffix2/reach tags/right.suffix2/reach
    tags/left.suffix1/right.suffix1 tags/left.suffix2/right.suffix2
    tags/left.suffix2/earlier/like_left tags/right.suffix2/like_right

    tags/left.tag[-1] tags/left.tag[1] tags/right.tag[-1] tags/right.tag[1]
    tags/left.tag[1]/right.tag[-1] tags/left.tag[-1]/right.tag[1]
    left.tag/left.tag[-1]/reach left.tag/left.tag[1]/reach
    right.tag/right.tag[-1]/reach right.tag/right.tag[1]/reach

    tags/left_opener.lower tags/right_opener.lower tags/right_opener.lower/phrases
    tags/left_opener.tag/right_opener.tag tags/left_opener.lower/right_opener.lower
    tags/left_opener.tag/left_opener.tag[-1] tags/right_opener.tag/right_opener.tag[-1]/phrases
    tags/left_opener.tag/left.suffix2 tags/right_opener.tag/right.suffix2
    tags/right_opener.tag/like_left tags/left.suffix2/right_opener.lower
    left.lower/right_opener.lower/right.tag left.tag/left_opener.lower/right.lower
    left.tag/right_opener.lower left_opener.lower/right.tag
    left.tag/right_opener.tag/phrases left_opener.tag/right.tag/phrases

    tags/left_marker.lower tags/right_marker.lower tags/left_marker.tag/right_marker.tag/like_left
    tags/left_modifiers/earlier tags/right_modifiers/like_right tags/left_modifiers/right_modifiers
"""

Fact = tuple[Ints, list[str]]


def pair_recipe(roles: TagRoles) -> str:
    counted = [f"between{k + 1}" for k in range(min(len(roles.names), _COUNTED_TAGS))]
    features = " ".join([_FEATURES, *(f"tags/{fact}" for fact in counted)])
    features = re.sub(r"(\.\w+)(?=[/\s])", r"\1[0]", features.replace("tags", "left.tag/right.tag"))
    recipe = anchored_recipe(features.replace(".tag", ".column1"), _ANCHORS, _FACTS + counted, 0)
    return recipe.replace(".column1", ".tag").replace("[0]", "")  # in the attributes' names


def n_pairs(offsets: Ints) -> Ints:
    lengths = np.diff(offsets)
    return np.asarray(lengths * (lengths + 1) // 2)


def pairs(offsets: Ints) -> tuple[Ints, Ints]:
    """Each row's left and right word, counted through all sentences, as `pair_row` orders them."""
    words, firsts = np.arange(offsets[-1]), np.repeat(offsets[:-1], np.diff(offsets))
    return ranges(firsts, words - firsts + 1), np.repeat(words, words - firsts + 1)


def pair_rows(sentences: list[Any], offsets: Ints, roles: TagRoles) -> AnchoredRows:
    tags, words, (left, right) = roles.ids(sentences), np.arange(offsets[-1]), pairs(offsets)
    firsts, stops = (np.repeat(each, np.diff(offsets)) for each in (offsets[:-1], offsets[1:]))
    leans, count_like = np.array([*roles.leans, 0])[tags], _like_counter(tags)
    markers, (modifiers, modifier_names) = _markers(tags, firsts, roles)
    # What lies between a root and itself is all that precedes it.
    start = np.where(left == right, firsts[left], left + 1)

    def between(is_counted: Bools) -> Ints:
        totals = offsets_from_lengths(is_counted.astype(np.int64))
        return np.asarray(totals[right] - totals[start])

    facts = [
        _binned(right - left, [0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 26]),
        _binned(right - left, [0, 1, 2, 3, 6]),
        _binned(between(leans == 0), [0, 1, 2, 3, 4, 6]),
        _binned(count_like(left, start, right), [0, 1, 2, 3]),
        _binned(count_like(right, start, right), [0, 1, 2, 3]),
        _binned(count_like(words, firsts, words)[left], [0, 1, 2]),
        _binned(count_like(words, words + 1, stops)[right], [0, 1, 2]),
        (modifiers[left], modifier_names),
        (modifiers[right], modifier_names),
    ]
    for k, tag in enumerate(roles.names[:_COUNTED_TAGS]):
        facts.append(_binned(between(tags == k), [0, 1, 2], f"{tag}:"))
    guesses = words, _openers(tags, leans, firsts), markers
    anchors = np.array([each[side] for each in guesses for side in (left, right)])
    return AnchoredRows(sentences, offsets_from_lengths(n_pairs(offsets)), anchors, facts)


def _openers(tags: Ints, leans: Ints, firsts: Ints) -> Ints:
    """Words of one tag stay together too, as the nouns of a compound do."""
    words = np.arange(len(tags))
    goes_on = (words > firsts) & ((np.roll(leans, 1) > 0) | (np.roll(tags, 1) == tags))
    return np.maximum.accumulate(np.where(goes_on, 0, words))


def _markers(tags: Ints, firsts: Ints, roles: TagRoles) -> tuple[Ints, Fact]:
    """Each word's marker, or else the word itself, and the tags of all its candidates."""
    markers, found = np.arange(len(tags)), np.full(len(tags), "", object)
    for tag in np.intersect1d(np.flatnonzero(roles.leans), tags).tolist():
        hosts, lean = np.flatnonzero(tags == roles.hosts[tag]), roles.leans[tag]
        modifiers = np.flatnonzero(tags == tag)[::lean]
        # The position -1 is for those that have no host on their side.
        nearest = np.append(hosts, -1)[np.searchsorted(hosts, modifiers + (lean > 0)) - (lean < 0)]
        is_inside = (nearest >= 0) & (firsts[nearest] == firsts[modifiers])
        marked, furthest = np.unique(nearest[is_inside], return_index=True)
        markers[marked] = modifiers[is_inside][furthest]
        found[marked] += f"+{roles.names[tag]}"
    names, codes = np.unique(found, return_inverse=True)
    return markers, (codes.astype(np.int32), names.tolist())


def _like_counter(tags: Ints) -> Callable[[Ints, Ints, Ints], Ints]:
    keys = np.sort(tags * (len(tags) + 1) + np.arange(len(tags)))

    def count(words: Ints, starts: Ints, stops: Ints) -> Ints:
        """How many words from start to stop have the tag of each word."""
        own = tags[words] * (len(tags) + 1)
        return np.asarray(np.searchsorted(keys, own + stops) - np.searchsorted(keys, own + starts))

    return count


def _binned(counts: Ints, least: list[int], prefix: str = "") -> Fact:
    """`least` has the first count of each bin."""
    bins = np.searchsorted(least, np.arange(least[-1] + 1), "right").astype(np.int8) - 1
    names = [f"{prefix}{n}{'+' * (n + 1 not in least)}" for n in least]
    return bins.take(counts, mode="clip"), names
