"""What every corpus format has in common: a file is a stream of blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from latticework.data.corpora.columns import InputColumns
from latticework.data.corpora.joined import label_columns
from latticework.data.corpora.tokenising import Offsets, token_offsets
from latticework.data.io.output import StrPath
from latticework.data.io.text import count, source_name

T = TypeVar("T")
Label: TypeAlias = str | int | None


class Block(NamedTuple):
    """A stretch of a file with at most one sequence. The blocks' texts add up to the file."""

    line: int  # The number of its first line.
    text: str
    rows: Sequence[int]  # Which of its lines hold the sequence. Empty if there is no sequence.
    tokens: Any
    labels: list[Any]  # One for each token; None where the file gives none.
    offsets: Sequence[tuple[int, int]] | None = None  # Of each token, if it was cut from a text.
    weight: float = 1.0
    # Set if gold spans split some tokens: the same text as the tokeniser alone would cut it.
    uncut: "Block | None" = None
    string: str | None = None  # The text that the offsets count in.


class Layout(NamedTuple):
    """The options for reading a corpus. None leaves one to the format's default or to a guess."""

    label_column: int | str | None = None
    has_labels: bool | None = None
    unlabelled: str | None = None  # The label that stands for no label.
    like: InputColumns | None = None  # The input columns of the training file.
    ignore: Sequence[str] = ()  # Columns to leave out, by name or by number.
    offsets: str | None = None  # The unit of the offsets of spans.
    nested: bool = False  # Whether a block's labels are its spans, as (start, stop, label).
    depth: int = 1  # The most layers that predicted spans can have.
    cut: Callable[[str], Offsets] = token_offsets  # How a text becomes tokens.
    label_names: Mapping[int, str] | None = None  # What integer labels are read as.

    @property
    def may_cross(self) -> bool:
        """Spans that are read for a model are only scored, and it misses one of two that cross."""
        return self.like is not None


class Arrangement(NamedTuple):
    """The numbers of a row's columns, by their role."""

    label: int | None
    inputs: list[int]
    joined: Sequence[int] = ()  # the further columns of a label such as 1+2


class CorpusReader(ABC):
    """Reads one file as blocks, and writes them again with predictions. A subclass is a format."""

    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        self._path, self._encoding, self._layout = path, encoding, layout
        self._name = source_name(path)

    @abstractmethod
    def read(self) -> Iterator[Block]: ...

    @abstractmethod
    def annotate(
        self, block: Block, predicted: Sequence[Any], confidences: Sequence[float] | None = None
    ) -> str:
        """The block's text with predictions added: labels, or spans if the block has offsets."""

    @abstractmethod
    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        """The gold and the predicted labels of each sequence of an annotated file."""


@runtime_checkable
class Headed(Protocol):
    """A reader whose columns have names."""

    def headings(self) -> tuple[list[str], str | None, list[str]]: ...


def chunks(
    blocks: Iterable[T], n_tokens: int, length: Callable[[Any], int] = lambda b: len(b.tokens)
) -> Iterator[list[T]]:
    """Consecutive blocks in groups of about `n_tokens`, so that memory stays flat."""
    chunk: list[T] = []
    size = 0
    for block in blocks:
        chunk.append(block)
        size += max(length(block), 1)
        if size >= n_tokens:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def first_few(items: Iterator[T], n_tokens: int, length: Callable[[T], int]) -> list[T]:
    """Takes the first items, up to about `n_tokens`."""
    return next(chunks(items, n_tokens, length), [])


def column_number(column: int | str, width: int) -> int:
    """From 0, or if negative from the end. A fault is a ValueError."""
    try:
        return range(width)[int(column)]
    except IndexError:
        problem = f"the row has {count(width, 'column')}, and none is number {column}"
        raise ValueError(f"{problem}. Give a column from 0 to {width - 1}") from None
    except ValueError:
        problem = f"its columns have no names, so a column is a number from 0, not {column!r}"
        raise ValueError(problem) from None


def split_columns(
    width: int, ignore: Sequence[str], has_labels: bool = False, label: int | str | None = None
) -> Arrangement:
    """The label is by default the last column that is not ignored. A fault is a ValueError."""
    ignored = {column_number(column, width) for column in ignore}
    kept, found = [j for j in range(width) if j not in ignored], []
    for column in label_columns(label) if has_labels and kept else ():
        found.append(at := kept[-1] if column is None else column_number(column, width))
        if at in ignored:
            raise ValueError(f"column {at} holds the labels. Take it out of --ignore")
        if at not in kept:
            raise ValueError(f"the label column {label!r} names column {at} twice. Give each once")
        kept.remove(at)
    if not kept:
        raise ValueError("no input column is left. Ignore fewer")
    return Arrangement(found[0] if found else None, kept, found[1:])


def without_marker(labels: list[Any], marker: str | None) -> list[Any]:
    """None in place of the marker, and of -100 among integers, as PyTorch's losses read it."""
    if marker is not None:
        labels = [None if str(label) == marker else label for label in labels]
    if "-100" in labels and all(map(_is_integer, filter(None, labels))):
        return [None if label == "-100" else label for label in labels]
    return [None if label == -100 else label for label in labels] if -100 in labels else labels


def _is_integer(label: Label) -> bool:
    return str(label).removeprefix("-").isdecimal()
