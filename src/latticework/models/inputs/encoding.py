"""From X to rows of features, in the way that a structure takes its inputs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.errors import InputError
from latticework.features.encoder import FeatureEncoder
from latticework.features.knowledge import Knowledge
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import as_sequences, show
from latticework.structures.base import Structure
from latticework.structures.labels import items_of
from latticework.structures.own_code import naming_example
from latticework.structures.parts import Block, Inputs


def learn_features(
    structure: Structure,
    X: Any,
    template: Any,
    used: list[int] | None,
    keep_names: bool,
    knowledge: Knowledge | None = None,
    vector_sizes: Mapping[str, int] | None = None,
) -> tuple[FeatureEncoder, TokenMatrix, Inputs]:
    if structure.takes == "row":
        from latticework.models.inputs.rows import fit_encoder  # which imports scikit-learn

        encoder, matrix = fit_encoder(X)
        return encoder, matrix, Inputs(range(len(matrix.dense)), matrix.offsets)
    items, sequences = _sequences(structure, X)
    with _in_words_of(structure):
        encoder, matrix = FeatureEncoder.fit(
            sequences, template, used, keep_names, None, knowledge, vector_sizes
        )
    return encoder, matrix, Inputs(items, matrix.offsets)


def encode(structure: Structure, encoder: FeatureEncoder, X: Any) -> tuple[TokenMatrix, Inputs]:
    if structure.takes == "row":
        from latticework.models.inputs.rows import encode_rows

        matrix = encode_rows(encoder, X)
        return matrix, Inputs(range(len(matrix.dense)), matrix.offsets)
    items, sequences = _sequences(structure, X)
    with _in_words_of(structure):
        matrix = encoder.transform(sequences)
    return matrix, Inputs(items, matrix.offsets)


def learn_block(block: Block, rows: Any, gold_rows: Ints, keep_names: bool) -> FeatureEncoder:
    """`rows` is an item of `Structure.block_rows`."""
    if block.recipe is not None:
        return FeatureEncoder.fit_anchored(
            rows.take(np.unique(gold_rows)), block.recipe, keep_names
        )
    with _in_words_of_rows(f"the {block.name}' features: "):
        return FeatureEncoder.fit(rows, keep_names=keep_names)[0]


def encode_block(block: Block, encoder: FeatureEncoder, rows: Any) -> TokenMatrix:
    if encoder.kind == "anchored":
        return encoder.transform_anchored(rows)
    with _in_words_of_rows(f"the {block.name}' features: "):
        return encoder.transform(rows)


def _in_words_of(structure: Structure) -> AbstractContextManager[None]:
    return nullcontext() if structure.takes == "tokens" else _in_words_of_rows()


@contextmanager
def _in_words_of_rows(prefix: str = "") -> Iterator[None]:
    """The encoder speaks of sequences and tokens, which only some structures have."""
    try:
        yield
    except ValueError as error:
        if isinstance(error, InputError):
            raise
        text = re.sub(r"\bsequence(?= \d)", "example", str(error)).replace(
            ", without the label", ""
        )
        raise ValueError(prefix + re.sub(r"\btoken(?= \d|s )", "row", text)) from None


def _sequences(structure: Structure, X: Any) -> tuple[list[Any], list[Any]]:
    """The inputs, and the rows of each."""
    if structure.takes == "tokens":
        return (items := as_sequences(X)), items
    items = items_of(X, "X")
    return items, [_features(structure, x, i) for i, x in enumerate(items)]


def _features(structure: Structure, x: Any, i: int) -> Any:
    with naming_example("features", i):
        rows = structure.features(x)
    if not (isinstance(rows, list) or getattr(rows, "ndim", None) == 2):
        raise ValueError(
            f"example {i}: the structure's features gave {show(rows)}. Define that method to "
            "return a 2-D array, a sparse matrix, or a list with a dict for each row"
        )
    return rows
