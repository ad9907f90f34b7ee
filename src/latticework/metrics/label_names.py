"""Integer labels and their names, as in Hugging Face's data sets."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any


def checked_names(names: Any) -> dict[int, str]:
    """From a list, or from a dict such as a transformer's `id2label`."""
    is_list = isinstance(names, Iterable) and not isinstance(names, str | bytes | set | Mapping)
    pairs = list(
        enumerate(names) if is_list else names.items() if isinstance(names, Mapping) else ()
    )
    if not (pairs and all(str(k).isdecimal() and isinstance(v, str) and v for k, v in pairs)):
        raise ValueError(
            "label_names is a list of strings, or a dict from each integer label to its name, "
            f"not {names!r:.60}"
        )
    if len({name for _, name in pairs}) < len(pairs):
        raise ValueError("label_names has a name twice. Give each label its own")
    return {int(number): str(name) for number, name in pairs}


def names_in(metadata: Mapping[str, Any]) -> dict[int, str] | None:
    """Those with which a model's training file was read. The metadata may hold anything."""
    with suppress(KeyError, ValueError):
        return checked_names(metadata["label_names"])
    return None


def named(label: Any, names: Mapping[int, str]) -> Any:
    """A label, a span or an arc that ends in one, or a set of them. A name stays as it is."""
    if isinstance(label, tuple | list) and len(label):
        return *label[:-1], named(label[-1], names)
    if isinstance(label, set | frozenset):
        return {named(each, names) for each in label}
    is_written = isinstance(label, str) and label.isdecimal() and label not in names.values()
    if not (isinstance(label, Integral) or is_written):
        return label
    if (number := int(label)) == -100:  # as PyTorch's losses mark an unlabelled token
        return None
    if number not in names:
        raise ValueError(f"label_names has no name for the label {number}. Name each, from 0")
    return names[number]


def all_named(y: Iterable[Iterable[Any]], names: Mapping[int, str]) -> list[list[Any]]:
    return [[named(label, names) for label in labels] for labels in y]


def numbered(label: Any, numbers: Mapping[str, int]) -> Any:
    """The inverse of `named`."""
    if isinstance(label, tuple):
        return *label[:-1], numbered(label[-1], numbers)
    return numbers.get(label, label)


def named_type(label: str, names: Mapping[int, str] | None) -> str:
    """The label of a span of characters, which its reader has made a string."""
    return label if names is None else str(named(label, names))
