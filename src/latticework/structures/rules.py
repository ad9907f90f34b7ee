"""The settings of prediction that can change after a fit."""

from collections.abc import Collection, Iterable, Mapping, Set
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from latticework.settings import check_switch
from latticework.structures.labels import Label

# A label or a span type, and the one that may not follow it. None is the edge of the sequence.
Transition: TypeAlias = tuple[Label | None, Label | None]

SETTINGS = ("at_most_once", "forbidden_transitions")  # the rules that a user writes


class Rules(NamedTuple):
    tag_constraints: bool
    constrain_ends: bool
    at_most_once: tuple[Label, ...] = ()
    forbidden_transitions: tuple[Transition, ...] = ()

    @classmethod
    def of(cls, model: Any) -> Self:
        """From a model's attributes of the same names. Its decoder checks the labels in them."""
        once, forbidden = model.at_most_once, model.forbidden_transitions
        return cls(
            check_switch("tag_constraints", model.tag_constraints),
            check_switch("constrain_ends", model.constrain_ends),
            () if once is None else _checked_types(once),
            () if forbidden is None else _checked_transitions(forbidden),
        )

    @property
    def given(self) -> list[str]:
        """Those of SETTINGS that hold a rule."""
        return [name for name in SETTINGS if getattr(self, name)]

    def saved(self) -> dict[str, Any]:
        """SETTINGS for a model file, whatever collections the user gave."""
        return {name: list(getattr(self, name)) or None for name in SETTINGS}


def position_of(name: Label, among: Iterable[object]) -> int | None:
    """A command line writes an integer label as text, so that matches too."""
    labels = list(among)
    if name in labels:
        return labels.index(name)
    texts = list(map(str, labels))
    return texts.index(name) if name in texts else None


def unknown_name(setting: str, name: Label, noun: str, known: Collection[object]) -> ValueError:
    shown = ", ".join(map(str, list(known)[:30])) + ", ..." * (len(known) > 30)
    return ValueError(f"{setting} names {name!r}, which is no {noun} of the model. It has {shown}")


def no_output(sequence: int, rules: Rules, is_pinned: bool) -> ValueError:
    demands = " and ".join([*["its pinned labels"] * is_pinned, *rules.given])
    return ValueError(f"no labelling of sequence {sequence} keeps {demands}. Loosen the rules")


def _checked_types(value: Any) -> tuple[Label, ...]:
    names = [value] if isinstance(value, str) else _items(value)
    if names is None or not all(map(_is_label, names)):
        raise ValueError(
            f"at_most_once must be a list of span types, such as ['title'], not {value!r:.60}"
        )
    return tuple(dict.fromkeys(map(_plain, names)))


def _checked_transitions(value: Any) -> tuple[Transition, ...]:
    pairs = _items(value)
    for pair in [value] if pairs is None else pairs:
        names = None if isinstance(pair, Set) else _items(pair)
        named = [name for name in names or () if name is not None]
        if not (named and len(names or ()) == 2 and all(map(_is_label, named))):
            raise ValueError(
                "forbidden_transitions must be a list of pairs (previous, next), "
                f"such as [('title', 'author')], but it has {pair!r:.60}"
            )
    return tuple((_plain(previous), _plain(following)) for previous, following in pairs or ())


def _items(value: Any) -> list[Any] | None:
    """None for what is no collection. An iterator is none, as a second prediction would miss it."""
    if not isinstance(value, Collection) or isinstance(value, str | bytes | Mapping):
        return None
    return sorted(value, key=repr) if isinstance(value, Set) else list(value)


def _is_label(value: object) -> bool:
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label
