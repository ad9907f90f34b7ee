"""What a model remembers of its training file, and how a later file is read to match it."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Self

from latticework.data.corpora.blocks import Block, CorpusReader, Headed, Layout, first_few
from latticework.data.corpora.columns import (
    SAMPLE_TOKENS,
    InputColumns,
    Profile,
    informative_columns,
    profiles_of,
    token_from,
    width_of,
)
from latticework.data.corpora.joined import label_columns
from latticework.data.corpora.tokenising import token_offsets
from latticework.errors import InputError, faults_in
from latticework.metrics.label_names import named, names_in

_MOST_COLUMNS = 100_000  # Only a damaged model claims more, and it then refuses the tokens itself.


class FileTokens(list[Any]):
    """The sequences of a file. They tell a tagger where they come from, as a DataFrame does."""

    source: str
    origin: Mapping[str, Any]  # from `origin_of`

    @classmethod
    def of(cls, sequences: Iterable[Any], source: str, origin: Mapping[str, Any]) -> Self:
        tokens = cls(sequences)
        tokens.source, tokens.origin = source, origin
        return tokens

    def like(self, sequences: Iterable[Any]) -> Self:
        """Other sequences of the same file."""
        return self.of(sequences, self.source, self.origin)

    def __getitem__(self, which: Any) -> Any:
        found = super().__getitem__(which)
        return self.like(found) if isinstance(which, slice) and has_origin(self) else found


def has_origin(X: Any) -> bool:
    """Libraries that copy a list by its type lose the attributes."""
    return isinstance(X, FileTokens) and hasattr(X, "origin")


def origin_of(reader: CorpusReader, format: str, layout: Layout, is_text: bool) -> dict[str, Any]:
    """The format and the columns with which a file was read. It must have had a token."""
    label = None if layout.label_column is None else str(layout.label_column)
    names, ignored = None, list(layout.ignore)
    if isinstance(reader, Headed):
        names, label, ignored = reader.headings()
    origin = {
        "format": format,
        "label_column": None if layout.label_column is None else label,
        "unlabelled": layout.unlabelled,
        "columns": {"names": names, "label": label, "ignored": ignored},
    }
    if layout.label_names:
        origin["label_names"] = {str(number): name for number, name in layout.label_names.items()}
    # A text was cut in the default way, unless a model cut it in its own.
    return origin | {"is_text": True} if is_text and layout.cut is token_offsets else origin


def remembered(
    origin: Mapping[str, Any], tokens: Sequence[Any], labels: Collection[Any]
) -> dict[str, Any]:
    """JSON values for the `metadata_` of a model that is trained on these tokens."""
    width = width_of(next((sequence[0] for sequence in tokens if len(sequence)), None))
    metadata = {**origin, "n_columns": width}
    columns = metadata.pop("columns", {"names": None, "label": None, "ignored": []})
    if width is None:
        return metadata
    profiles = [profile._asdict() for profile in profiles_of(tokens, set(map(str, labels)))]
    return metadata | {
        "columns": columns | {"used": informative_columns(tokens), "profiles": profiles}
    }


def layout_for(model: Any, layout: Layout, format: str) -> Layout:
    """A file's layout for a fitted model. A template or a user's encoder may read any column."""
    is_own_encoder = callable(getattr(model, "encoder", None))
    reads_all = is_own_encoder or getattr(model, "template", None) is not None
    metadata = model.metadata_ | {"n_columns": model.n_columns_}
    structure: Any = getattr(getattr(model, "_model", None), "structure", None)
    if getattr(structure, "task", None) == "spans":
        layout = layout._replace(nested=True, depth=structure.grammar.depth)
    if (conventions := getattr(model, "_conventions", None)) and not conventions.is_from_text:
        layout = layout._replace(cut=lambda text: conventions.tokeniser.cut([text])[0])
    return layout_like(metadata, model.classes_, layout, format, reads_all)


def layout_like(
    metadata: Mapping[str, Any],
    labels: Iterable[Any],
    layout: Layout,
    format: str,
    reads_all: bool = True,
) -> Layout:
    """Completes a layout from a training file's metadata. The label column is copied only
    between files of one format."""
    if format == "conllu":
        _check_joined(metadata, layout.label_column)
    if layout.label_names is None:
        layout = layout._replace(label_names=names_in(metadata))
    like = known_columns(metadata, labels)
    if like and reads_all:
        like = like._replace(used=range(like.width))
    if metadata.get("format") != format:
        return layout._replace(like=like and like._replace(label=None, ignored=()))
    # The CoNLL reader finds the label from `like`, also where columns before it are absent.
    if layout.label_column is None and not (format == "conll" and like and like.profiles):
        layout = layout._replace(label_column=metadata.get("label_column"))
    if layout.unlabelled is None:
        layout = layout._replace(unlabelled=metadata.get("unlabelled"))
    return layout._replace(like=like)


def _check_joined(metadata: Mapping[str, Any], given: int | str | None) -> None:
    """CoNLL-U is written in place, so the parts of a joined label must go to their own columns."""
    trained, is_alike = metadata.get("label_column"), metadata.get("format") == "conllu"
    if len(wanted := label_columns(trained)) == 1 or (is_alike and given is None):
        return
    found = label_columns(given)
    is_same = [str(each).upper() for each in found] == [str(each).upper() for each in wanted]
    if not (is_same if is_alike else len(found) == len(wanted)):
        remedy = "Leave --label-column out" if is_alike else "Give --label-column one for each"
        raise ValueError(f"the model's labels join the columns {trained}. {remedy}")


def known_columns(metadata: Mapping[str, Any], labels: Iterable[Any]) -> InputColumns | None:
    """None for ready-made features. The metadata is also the user's, and may hold anything."""
    if not isinstance(width := metadata.get("n_columns"), int) or width > _MOST_COLUMNS:
        return None
    plain = InputColumns(width, range(width), labels=frozenset(map(str, labels)))
    try:
        saved = metadata["columns"]
        profiles = [Profile.checked(**profile) for profile in saved["profiles"]]
        used = [j for j in range(len(profiles)) if j in saved["used"]]
        names = saved["names"] and list(map(str, saved["names"]))
        label, ignored = saved["label"] and str(saved["label"]), list(map(str, saved["ignored"]))
    except (KeyError, TypeError, ValueError):
        return plain
    if not (used and width == len(profiles) == len(names or profiles)):
        return plain
    return InputColumns(width, used, names, profiles, label, ignored, plain.labels)


def read_matched(reader: CorpusReader, layout: Layout, name: str) -> Iterator[Block]:
    """The file's blocks with the model's columns, once its first tokens are seen to fit them."""
    blocks, like = reader.read(), layout.like
    if names := layout.label_names:
        blocks = (_with_names(block, names, name) for block in blocks)
    if like is None:
        return blocks
    if not (like.names and isinstance(reader, Headed)):
        sample = first_few(blocks, SAMPLE_TOKENS, lambda block: len(block.tokens))
        # The words of a text are never anything else.
        if rows := [block for block in sample if block.rows and block.offsets is None]:
            check_columns(like, [block.tokens for block in rows], name, rows[0].line)
        blocks = chain(sample, blocks)
    return blocks if len(like.used) == like.width else (_filled(block, like) for block in blocks)


def tokens_like(X: Any, like: InputColumns | None) -> Any:
    """The tokens of a file with the model's columns. Any other X is left to the model."""
    if like is None or not has_origin(X):
        return X
    width = width_of(next((tokens[0] for tokens in X if len(tokens)), None))
    names = X.origin["columns"]["names"] or ()
    if like.names and len(names) == width:
        with faults_in(X.source):
            places = like.places_in(names)
        if places != list(range(width)):
            X = [[token_from(token, places) for token in tokens] for tokens in X]
    elif width in like.widths:
        check_columns(like, first_few(iter(X), SAMPLE_TOKENS, len), X.source)
    else:
        return X
    return list(X if len(like.used) == like.width else map(like.filled, X))


def for_model(X: Any, model: Any) -> Any:
    return tokens_like(X, columns_read_by(model)) if has_origin(X) else X


def columns_read_by(model: Any) -> InputColumns | None:
    return layout_for(model, Layout(), "").like


def check_columns(
    like: InputColumns, sequences: Sequence[Any], name: str, line: int | None = None
) -> None:
    if (problem := like.mismatch(sequences)) is None:
        return
    if like.profiles is None:  # The column may have held labels in training too.
        warnings.warn(f"{name}: it seems that {problem}", stacklevel=1)
    else:
        raise InputError(problem, name, line)


def _with_names(block: Block, names: Mapping[int, str], source: str) -> Block:
    with faults_in(source, block.line):
        return block._replace(labels=[named(label, names) for label in block.labels])


def _filled(block: Block, like: InputColumns) -> Block:
    uncut = block.uncut and _filled(block.uncut, like)
    return block._replace(tokens=like.filled(block.tokens), uncut=uncut)
