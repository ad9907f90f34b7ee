"""Reading a whole corpus."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any, Protocol

from latticework.data.corpora.blocks import CorpusReader, Layout
from latticework.data.corpora.container import Corpus, collect, distinct_labels, has_spans
from latticework.data.corpora.in_memory import converted
from latticework.data.corpora.matching import (
    FileTokens,
    layout_for,
    layout_like,
    origin_of,
    read_matched,
    remembered,
)
from latticework.data.corpora.nesting import NAME_THE_STRUCTURE
from latticework.data.corpora.offset_units import UNITS
from latticework.data.formats import CORPUS_FORMATS, LAYERS, FileFormat, format_of
from latticework.data.io.output import StrPath
from latticework.data.io.text import OpenFile, source_name
from latticework.errors import InputError
from latticework.metrics.label_names import checked_names


class HasColumns(Protocol):
    """An estimator or a predictor, as far as reading a file for it goes."""

    @property
    def n_columns_(self) -> int | None: ...


def read_corpus(
    path: StrPath | IO[Any] | Iterable[Any],
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    label_column: int | str | None = None,
    has_labels: bool | None = None,
    unlabelled: str | int | None = None,
    offsets: str | None = None,
    ignore: Sequence[int | str] | int | str = (),
    like: Corpus | HasColumns | None = None,
    nested: bool = False,
    label_names: Sequence[str] | Mapping[int, str] | None = None,
) -> Corpus:
    """Read a file of sequences. A fault in it is an InputError with the line and the remedy.

    Args:
        path: The file, unpacked if it ends in .gz, .bz2 or .xz, or "-" for standard input. It
            may also be an open file, a pandas frame, a Hugging Face data set, or a list of spaCy's
            Docs or of dicts such as JSON Lines has.
        format: "conll", "conllu", "jsonl", "csv", "crfsuite" or "text". By default from the file
            name, or else "conll".
        encoding: The text encoding.
        label_column: In CoNLL a number from 0, by default the last column. In CoNLL-U a name, by
            default "UPOS", or a key such as "MISC:name"; "HEAD" gives (FORM, UPOS) tokens and
            (head, relation) labels. In JSON Lines a key, by default "labels". In CSV a heading.
            Several that are joined by +, as in "UPOS+FEATS", give labels that are joined likewise.
        has_labels: False reads no labels, so that every CoNLL column is input. True refuses a file
            with no labelled token. By default, labels are read if the first row has room for one.
        unlabelled: A label, such as "?", that marks an unlabelled token. Among integers, -100 does.
        offsets: What the offsets of spans count: "characters" or "utf-16". By default the file
            decides.
        ignore: Columns to leave out: numbers from 0, or in CSV also headings.
        like: The training corpus, or a fitted tagger. The tokens then have its columns, and the
            labels are found as they were there.
        nested: Give each sequence a list of (start, stop, label) in tokens, for the structure
            "nested". Several CoNLL columns, as in `label_column="1,2"`, imply it, and so does a
            `like` that has such spans.
        label_names: Read each integer label as its name in this list or dict. A data set's own
            names are the default.

    Returns:
        The sequences and their labels, and for a file of texts also the texts and the offsets.

    Raises:
        InputError: If the file has a fault.

    Examples:
        >>> import io
        >>> import latticework as lw
        >>> corpus = lw.read_corpus(io.StringIO("Ada B-PER\\nleft O\\n"))
        >>> corpus.tokens, corpus.labels
        ([['Ada', 'left']], [['B-PER', 'O']])
    """
    if hasattr(path, "read"):
        path = OpenFile.of(path)
    elif not isinstance(path, str | os.PathLike):
        nested = nested or layout_for(like, Layout(), "").nested if _is_model(like) else nested
        path, format, label_column, own_names = converted(path, label_column, nested)
        label_names = own_names if label_names is None else label_names
    marker = None if unlabelled is None else str(unlabelled)
    ignored = [ignore] if isinstance(ignore, int | str) else ignore
    layout = Layout(label_column, has_labels, marker, None, list(map(str, ignored)), offsets)
    format, names = (
        format_of(path, format),
        None if label_names is None else checked_names(label_names),
    )
    layout = layout._replace(nested=nested or _names_layers(layout, format), label_names=names)
    if isinstance(like, Corpus):
        layout = layout._replace(nested=layout.nested or has_spans(like))
        labels = distinct_labels(like)
        metadata = remembered(getattr(like.tokens, "origin", {}), like.tokens, labels)
        layout = layout_like(metadata, labels, layout, format)
    elif _is_model(like):
        layout = layout_for(like, layout, format)
    elif like is not None:
        raise ValueError(f"like is a Corpus or a fitted tagger, not {like!r:.60}")
    reader = open_reader(path, format, encoding, layout)
    corpus = collect(read_matched(reader, layout, source_name(path)))
    if has_labels:
        (require_spans if layout.nested else require_labels)(corpus.labels, path)
    if not any(map(len, corpus.tokens)):
        return corpus
    origin = origin_of(reader, format, layout, corpus.texts is not None)
    return replace(corpus, tokens=FileTokens.of(corpus.tokens, source_name(path), origin))


def _is_model(like: Any) -> bool:
    return hasattr(like, "n_columns_")


def open_reader(path: StrPath, format: str | None, encoding: str, layout: Layout) -> CorpusReader:
    found = CORPUS_FORMATS[name := format_of(path, format)]
    if layout.nested:
        found = _format_of_spans(name, layout)
    elif _names_layers(layout, name):
        problem = f"the columns {layout.label_column} are layers of nested spans"
        raise ValueError(f"{problem}. Give one column, or {NAME_THE_STRUCTURE.partition('.')[0]}")
    if layout.offsets not in (None, *UNITS):
        raise ValueError(f"offsets count {' or '.join(UNITS)}, not {layout.offsets!r}")
    if layout.offsets is not None and "offsets" not in found.options:
        raise ValueError(f"the format {name} has no offsets. Leave --offsets out")
    if layout.ignore and "ignore" not in found.options:
        problem = f"the format {name} has no input columns to choose from"
        raise ValueError(f"{problem}. Leave --ignore out")
    reader: CorpusReader = found.reader_type()(path, encoding, layout)
    return reader


def _names_layers(layout: Layout, format: str) -> bool:
    return format == "conll" and "," in str(layout.label_column)


def _format_of_spans(name: str, layout: Layout) -> FileFormat:
    if layout.unlabelled is not None:
        raise ValueError("nested spans have no unlabelled tokens. Leave --unlabelled out")
    if name not in ("conll", "jsonl", "text"):
        raise ValueError(f"nested spans come in CoNLL columns or JSON Lines, not in {name}")
    return LAYERS if name == "conll" else CORPUS_FORMATS[name]


def require_labels(labels: list[list[Any]], path: StrPath) -> None:
    if not any(labels):
        raise InputError("there are no tokens in it. Give a labelled corpus", source_name(path))
    if all(label is None for sequence in labels for label in sequence):
        problem = "no token has a label. Give a labelled corpus, or choose another --label-column"
        raise InputError(problem, source_name(path))


def require_spans(spans: list[list[Any]], path: StrPath) -> None:
    if not any(spans):
        problem = (
            "there are no spans in it. Give a labelled corpus, or choose another --label-column"
        )
        raise InputError(problem, source_name(path))
