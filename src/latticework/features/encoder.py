"""Turns sequences of any token type into a `TokenMatrix`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from latticework.arrays import Bools, Ints, narrowed, split
from latticework.data.corpora.columns import informative_columns
from latticework.errors import InputError
from latticework.features.anchored import AnchoredRows
from latticework.features.defaults import default_template, parse_recipe
from latticework.features.expansion import Expander
from latticework.features.knowledge import Knowledge, side_by_side
from latticework.features.matrix import TokenMatrix
from latticework.features.numeric import read_dense, read_sparse, shared_width
from latticework.features.ready_made import ReadyMadeReader
from latticework.features.sequences import DESCRIPTIONS, Kind, as_sequences, kind_of
from latticework.features.strings import Strings
from latticework.features.template import Template, parse_template, read_template
from latticework.features.token_cells import read_columns
from latticework.features.vocabulary import AttributeTable
from latticework.settings import check_switch


@dataclass(eq=False, repr=False)
class FeatureEncoder:
    """The attributes of a training set, and the way to find them in new data. Start from `fit`."""

    kind: Kind
    table: AttributeTable
    width: int = 0  # the columns of a token, for all but ready-made features
    template: Template | None = None  # for words: the user's, or the default features
    template_text: str | None = None  # the user's only
    vector_sizes: dict[str, int] = field(default_factory=dict)  # of the arrays in dict tokens
    is_rare: Bools | None = None  # for each attribute, whether its name is too rare to be saved
    knowledge: Knowledge | None = None  # of words, beside the template
    has_extras: bool = False  # whether tuples end in a dict of ready-made features

    @classmethod
    def fit(
        cls,
        X: Any,
        template: str | os.PathLike[str] | None = None,
        used: list[int] | None = None,
        keep_names: bool = False,
        word_features: str | None = None,
        knowledge: Knowledge | None = None,
        vector_sizes: Mapping[str, int] | None = None,
    ) -> tuple[Self, TokenMatrix]:
        """Learn the attributes of X, numbered in order of first appearance, and encode it.

        Default features read the columns `used`, or else those that are neither constant nor a
        running number. Unless `keep_names`, an attribute of just one sequence is saved by its hash
        alone, since such names would spell that sequence out.
        """
        parsed = None if template is None else read_template(template)
        sequences = as_sequences(X)
        kind = kind_of(sequences)
        if kind is None:
            raise ValueError("there is nothing to learn from: X has no tokens")
        if parsed and kind != "columns":
            raise InputError(
                f"a template applies to {DESCRIPTIONS['columns']}, but these tokens are "
                f"{DESCRIPTIONS[kind]}. Leave the template out, or give columns as tuples",
                parsed.source,
            )
        if knowledge and kind != "columns":
            raise ValueError(
                f"{' and '.join(knowledge.parts)} apply to {DESCRIPTIONS['columns']}, but these "
                f"tokens are {DESCRIPTIONS[kind]}. Give a token as (word, features)"
            )
        text = parsed.text if parsed else None
        encoder = cls(
            kind, AttributeTable(), 0, parsed, text, dict(vector_sizes or {}), knowledge=knowledge
        )
        if used and not parsed:
            encoder.template = default_template(used, word_features)
        matrix = encoder._encode(sequences)
        encoder.table.freeze()
        if not check_switch("keep_names", keep_names) and kind == "columns":
            encoder.is_rare = matrix.sequence_counts(encoder.n_attributes) < 2
        return encoder, matrix

    @classmethod
    def fit_anchored(cls, rows: AnchoredRows, recipe: str, keep_names: bool) -> Self:
        """Learn the attributes that a recipe from `anchored_recipe` gives these rows."""
        encoder = cls("anchored", AttributeTable(), 0, parse_recipe(recipe))
        matrix = encoder.transform_anchored(rows)
        encoder.table.freeze()
        if not keep_names:
            encoder.is_rare = matrix.sequence_counts(encoder.n_attributes) < 2
        return encoder

    def transform_anchored(self, rows: AnchoredRows) -> TokenMatrix:
        if not rows.anchors.shape[1]:
            return self.transform([[]] * (len(rows.offsets) - 1))
        sequences, last = rows.sequences, self._expander.last_column
        if last < 0:  # so that tokens of any kind will do
            sequences = [[""] * (len(x) if type(x) is list else x.shape[0]) for x in sequences]
        if (cells := read_columns(sequences)).width <= last:
            raise ValueError(f"the model reads column {last}, which these tokens lack")
        return self._expander.expand(cells, self.table, rows)

    def transform(self, X: Any) -> TokenMatrix:
        """Encode X. Attributes that training did not see are left out."""
        return self.transform_sequences(as_sequences(X))

    def transform_sequences(self, sequences: list[Any]) -> TokenMatrix:
        """For what `as_sequences` has checked already, which counts in a call on one sentence."""
        kind = kind_of(sequences)
        if kind is None:
            offsets, indptr = np.zeros(len(sequences) + 1, np.int64), np.zeros(1, np.int64)
            dense = np.empty((0, self.n_dense))
            return TokenMatrix(offsets, indptr, np.empty(0, np.int32), np.empty(0), dense)
        if kind != self.kind:
            raise ValueError(
                f"the model was trained on {DESCRIPTIONS[self.kind]}, "
                f"but these tokens are {DESCRIPTIONS[kind]}"
            )
        return self._encode(sequences)

    @property
    def n_attributes(self) -> int:
        return self.table.size

    @property
    def n_columns(self) -> int | None:
        return self.width if self.kind == "columns" else None

    @property
    def used_columns(self) -> list[int]:
        lines = self.template.all_lines if self.template else ()
        return sorted({macro.column for line in lines for macro in line.macros})

    @property
    def tokens_at_once(self) -> int:
        """A batch size. Small fits the CPU cache, but large repeats fewer views of one word."""
        has_views = self.template and self._expander.viewed_columns
        return 2**18 if has_views or self.knowledge else 2**12

    @property
    def n_dense(self) -> int:
        return self.width if self.kind == "dense" else sum(self.vector_sizes.values())

    @property
    def dense_names(self) -> list[str]:
        sizes = {"x": self.width} if self.kind == "dense" else self.vector_sizes
        return [f"{name}[{i}]" for name, size in sizes.items() for i in range(size)]

    @property
    def has_transitions(self) -> bool:
        return self.template is None or self.template.has_transitions

    @property
    def is_named(self) -> Bools:
        """Whether a saved model has each attribute's name."""
        return self._has_name(np.arange(self.n_attributes))

    def attribute_names(self) -> list[str]:
        """One that was saved by its key alone is called # and that key, in hexadecimal."""
        return self.table.names.unpack() + _key_names(self.table.bare_keys)

    def saved_names(self, ids: Ints) -> list[str]:
        """What a saved model calls these attributes."""
        names, has_name = np.empty(len(ids), object), self._has_name(ids)
        names[has_name] = self.table.names.take(ids[has_name].astype(np.int64)).unpack()
        names[~has_name] = _key_names(self.table.keys[ids[~has_name]])
        return names.tolist()

    def select(self, keep: Bools) -> Self:
        """An encoder with only the attributes that `keep` marks, in the same order."""
        if np.shape(keep) != (self.n_attributes,):
            raise ValueError(f"expected {self.n_attributes} flags, not shape {np.shape(keep)}")
        kept = np.flatnonzero(keep)
        table = self.table.take(*np.split(kept, [np.searchsorted(kept, self.table.names.size)]))
        return replace(
            self, table=table, is_rare=None if self.is_rare is None else self.is_rare[kept]
        )

    def anonymous(self) -> tuple[Self, Ints]:
        """The encoder to save, and the id here of each of its attributes.

        It lacks the rare names, and is sorted by hash, so that its order reveals none of the text.
        """
        order = np.argsort(self.table.keys)
        is_named = self.is_named[order]
        named, bare = order[is_named], order[~is_named]
        return replace(self, table=self.table.take(named, bare), is_rare=None), np.r_[named, bare]

    def ids_in(self, other: "FeatureEncoder") -> Ints:
        """The id of each of these attributes in another encoder, or -1."""
        return other.table.find(self.table.keys)

    def state(self) -> tuple[dict[str, Any], dict[str, Ints]]:
        """A header for JSON and arrays, from which `from_state` rebuilds the encoder."""
        header: dict[str, Any] = {
            "tokens": self.kind,
            "width": self.width,
            "template": self.template_text,
            "recipe": self.template.text if self.template and not self.template_text else None,
            "vectors": [[name, size] for name, size in self.vector_sizes.items()],
        }
        blob, offsets = self.table.names
        arrays = {"attribute_names": blob, "attribute_offsets": narrowed(offsets)}
        known, own = self.knowledge.state() if self.knowledge else ({}, {})
        header |= known | ({"extras": True} if self.has_extras else {})
        return header, arrays | {"attribute_keys": self.table.bare_keys} | own

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """Raises ValueError if the state is incomplete or inconsistent."""
        try:
            names = Strings.checked(arrays["attribute_names"], arrays["attribute_offsets"])
            keys = arrays.get("attribute_keys", np.empty(0, np.int64))  # format 1 has none
            kind, width, sizes = header["tokens"], header["width"], dict(header["vectors"])
            text, recipe = header["template"], header["recipe"]
            template = None if recipe is None else parse_recipe(recipe)
            template = template if text is None else parse_template(text)
            knowledge, has_extras = Knowledge.from_state(header, arrays), "extras" in header
            is_consistent = (
                kind in DESCRIPTIONS
                and (keys.dtype, keys.ndim) == (np.int64, 1)
                and all(type(n) is int and 0 <= n < 2**63 for n in [width, *sizes.values()])
                and all(type(name) is str for name in sizes)
                and (kind == "attributes" or has_extras or not sizes)
                and (kind == "columns" or not (knowledge or has_extras))
                and [text, recipe].count(None) == (1 if kind in ("columns", "anchored") else 2)
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"the description of the features is malformed: {error!r}") from None
        if not is_consistent:
            raise ValueError("the description of the features is inconsistent")
        if template and kind == "columns":
            template.check_columns(width)
        table = AttributeTable(names, keys)
        return cls(kind, table, width, template, text, sizes, None, knowledge, has_extras)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _has_name(self, ids: Ints) -> Bools:
        has_name = ids < self.table.names.size
        return has_name if self.is_rare is None else has_name & ~self.is_rare[ids]

    def _encode(self, sequences: list[Any]) -> TokenMatrix:
        if self.kind == "columns":
            return self._encode_words(sequences)
        if self.kind == "attributes":
            return self._encode_ready_made(sequences)
        self._match_width(shared_width(sequences))
        if self.kind == "dense":
            return read_dense(sequences)
        return TokenMatrix.tidied(*read_sparse(sequences, self.table))

    def _encode_words(self, sequences: list[Any]) -> TokenMatrix:
        cells = read_columns(sequences)
        self._match_width(cells.width)
        self._match_extras(cells.extras is not None)
        if self.table.learning:
            self.template = self.template or default_template(informative_columns(sequences))
            self.template.check_columns(self.width)
        matrix = self._expander.expand(cells, self.table)
        if self.knowledge:
            rows = self.knowledge.rows(cells, self._word_column)
            ids = self.knowledge.learn(rows, self.table) if self.table.learning else self._known_ids
            matrix = side_by_side(matrix, rows.tidied(*rows._replace(indices=ids[rows.indices])))
        if cells.extras:
            extras = self._encode_ready_made(split(cells.extras, cells.offsets))
            matrix = side_by_side(matrix, extras.nonzero())
        return matrix

    def _encode_ready_made(self, sequences: list[Any]) -> TokenMatrix:
        return TokenMatrix.tidied(*ReadyMadeReader(sequences, self.table, self.vector_sizes).read())

    @cached_property
    def _word_column(self) -> int:
        return min(self.used_columns, default=0)

    @cached_property
    def _known_ids(self) -> Ints:
        assert self.knowledge is not None
        return self.table.ids_of(self.knowledge.names)

    @cached_property
    def _expander(self) -> Expander:
        assert self.template is not None
        return Expander(self.template, self.kind == "anchored")

    def _match_width(self, width: int) -> None:
        if self.table.learning:
            self.width = width
        elif width != self.width:
            raise ValueError(
                f"the model was trained on tokens with {self.width} column(s), but these have "
                f"{width}. Give the same columns as in training, without the label"
            )

    def _match_extras(self, has_extras: bool) -> None:
        if self.table.learning:
            self.has_extras = has_extras
        elif has_extras != self.has_extras:
            own, remedy = ("with", "Add it") if self.has_extras else ("without", "Leave it out")
            raise ValueError(
                f"the model was trained on tokens {own} a dict of further features, as in "
                f"('word', {{'bold': True}}). {remedy}"
            )


def _key_names(keys: Ints) -> list[str]:
    return [f"#{key:016x}" for key in keys.tolist()]
