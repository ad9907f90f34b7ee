"""From a learner's settings and data to a blank model and its loss.

The data is a list of shards. An ordinary fit has one, in this process.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import InProcess
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.features.vocabulary import AttributeTable
from latticework.losses.problem import TrainingSet
from latticework.models.fitted.model import StructuredModel, shape_of
from latticework.models.inputs.array_checks import example_weights
from latticework.models.inputs.column_names import column_names
from latticework.models.inputs.encoding import learn_features
from latticework.models.learners.standardising import Units, standardised, with_ones
from latticework.scoring.layout import Shape
from latticework.scoring.pairs import PairChoice, Sightings, joined_sightings
from latticework.structures.base import Structure
from latticework.structures.labels import sample_weights
from latticework.structures.parts import Inputs, Options

_LARGE_VALUE = 1e3


class Recipe(NamedTuple):
    """The settings that decide the model's weights and the loss's terms."""

    structure: Structure
    options: Options = Options()
    pairs: PairChoice = PairChoice(False, 1)
    template: Any = None
    keep_names: bool = False
    standardise: bool = False


@dataclass
class Shard:
    """Encoded data, with its own numbers for attributes and labels."""

    structure: Structure
    encoder: FeatureEncoder
    matrix: TokenMatrix
    inputs: Inputs
    truth: Any
    weights: Floats
    names: list[str] | None = None
    head: Any = None  # X and y of the first sequences, by which shards agree on their columns

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.matrix)  # which tells Dask not to move it


class Prepared(NamedTuple):
    model: StructuredModel  # of zeros
    sets: list[Any]  # a `TrainingSet` for each shard, on the cluster
    attributes: list[Ints]  # for each, the numbers in the model of its attributes
    units: Units | None  # of the loss's weights, if they are not the model's


class Setup(NamedTuple):
    """What a learner works with, whatever the structure and wherever the data."""

    model: Any
    new_loss: Callable[[], Any]
    hint: Callable[[], str] = str  # for a fit that stops short
    units: Units | None = None
    is_exact: Callable[[], bool] = lambda: True  # whether joint features' oracles have been, so far

    @property
    def start(self) -> Any:
        """The model's weights, as the loss takes them."""
        return self.model.weights if self.units is None else self.units.standard(self.model.weights)

    def model_at(self, weights: Floats) -> Any:
        weights = weights if self.units is None else self.units.given(weights)
        return replace(self.model, weights=weights)


def local_setup(recipe: Recipe, shard: Shard, loss_type: Any, n_threads: int) -> Setup:
    model, (data,), _, units = prepare(recipe, [shard], InProcess())
    hint = str if units else partial(scaling_hint, shard.matrix, model.encoder)
    return Setup(model, partial(loss_type, data, model.layout, n_threads), hint, units)


def read_shard(
    recipe: Recipe, X: Any, y: Any, sample_weight: Any, used: list[int] | None = None
) -> Shard:
    """`used` are the columns for default features to read, if other shards have a say in that."""
    structure = recipe.structure.suited_to(y)
    encoder, matrix, inputs = learn_features(structure, X, recipe.template, used, recipe.keep_names)
    truth, is_table = structure.read(inputs, y), structure.takes == "row"
    weights = (example_weights if is_table else sample_weights)(sample_weight, len(inputs.items))
    names = column_names(X) if is_table else None
    return Shard(structure, encoder, matrix, inputs, truth, weights, names)


def prepare(recipe: Recipe, shards: Sequence[Any], cluster: Any) -> Prepared:
    options = recipe.options._replace(n_shards=len(shards))
    found = cluster.gather(cluster.map(_summary, shards, options))
    structures, encoders, names, summaries = zip(*found, strict=True)
    encoder, attributes = _joined_encoder(encoders, names)
    options = options._replace(has_pairs=encoder.has_transitions)
    structure = structures[0].fitted(summaries, options)
    shape = shape_of(structure, encoder, recipe.standardise or structure.needs_intercept)

    view = cluster.hold((structure, options, recipe.pairs, shape))
    labelled = cluster.map(_labelled, shards, view)
    seen = cluster.gather(cluster.map(_item, labelled, 1))
    seen = seen[0] if len(seen) == 1 else joined_sightings(seen, attributes, encoder.n_attributes)
    layout = recipe.pairs.layout(seen, shape, encoder.n_attributes, structure.n_states)
    sets, units = cluster.map(_item, labelled, 0), None
    if recipe.standardise:
        sets, units = standardised(cluster, sets, attributes, layout)
        attributes = [np.arange(encoder.n_attributes)] * len(sets)
    if shape.has_intercept:
        sets = cluster.map(with_ones, sets)
    model = StructuredModel(structure, encoder, layout, np.zeros(layout.n_weights), names[0])
    return Prepared(model, sets, attributes, units)


def _summary(shard: Shard, options: Options) -> tuple[Any, ...]:
    summary = shard.structure.summarise(shard.inputs, shard.truth, shard.weights, options)
    return shard.structure, shard.encoder, shard.names, summary


def _joined_encoder(
    encoders: Sequence[FeatureEncoder], names: Sequence[Any]
) -> tuple[FeatureEncoder, list[Ints]]:
    """One encoder for all, and the number in it of each shard's attributes."""
    if len(encoders) == 1:
        return encoders[0], [np.arange(encoders[0].n_attributes)]
    forms = [
        (e.kind, e.width, [*e.vector_sizes.items()], n)
        for e, n in zip(encoders, names, strict=True)
    ]
    for i in [i for i, form in enumerate(forms) if form != forms[0]][:1]:
        raise ValueError(f"the tokens of shard {i} differ from shard 0's in their kind or columns")
    table = AttributeTable()
    attributes = [table.ids_of(each.table.names) for each in encoders]
    table.freeze()
    if encoders[0].is_rare is None:
        return replace(encoders[0], table=table), attributes
    n_sequences = np.zeros(table.size, np.int64)  # as far as it matters: 1, or more
    for each, ids in zip(encoders, attributes, strict=True):
        n_sequences[ids] += 1 + each.is_named
    return replace(encoders[0], table=table, is_rare=n_sequences < 2), attributes


def _labelled(
    shard: Shard, view: tuple[Structure, Options, PairChoice, Shape]
) -> tuple[TrainingSet, Sightings]:
    structure, options, pairs, shape = view
    targets = structure.targets(shard.inputs, shard.truth, shard.weights, options)
    if not len(targets.weights):
        subject = "a shard has" if options.n_shards > 1 else "there is"
        unit = "labelled token" if structure.takes == "tokens" else "example"
        raise ValueError(f"{subject} nothing to learn from: every {unit} has weight 0")
    n_attributes = shard.encoder.n_attributes
    seen = pairs.sightings(shard.matrix, shard.weights, targets.sightings, shape, n_attributes)
    return TrainingSet.of(structure, shard.matrix, shard.inputs, targets), seen


def _item(pair: Sequence[Any], position: int) -> Any:
    return pair[position]


def scaling_hint(matrix: TokenMatrix, encoder: FeatureEncoder) -> str:
    """Names the feature with the largest values, if they are large enough to slow a solver."""
    sparse, dense = np.abs(matrix.values), np.abs(matrix.dense).max(axis=0, initial=0)
    largest = max(sparse.max(initial=0), dense.max(initial=0))
    if largest < _LARGE_VALUE:
        return ""
    if largest in dense:
        name = encoder.dense_names[dense.argmax()]
    else:
        name = encoder.attribute_names()[matrix.indices[sparse.argmax()]]
    return f" The feature {name!r} reaches {largest:.3g}; scaling it to about 1 will help."
