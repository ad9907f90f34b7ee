"""From a learner's settings and data to a blank model and its loss.

The data is a list of shards. An ordinary fit has one, in this process.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import InProcess
from latticework.distributed.disk import Waiting
from latticework.features.anchored import pair_recipe
from latticework.features.encoder import FeatureEncoder
from latticework.features.knowledge import Knowledge
from latticework.features.matrix import TokenMatrix
from latticework.features.vocabulary import AttributeTable
from latticework.losses.problem import TrainingSet
from latticework.models.fitted.block import BlockWeights
from latticework.models.fitted.model import StructuredModel
from latticework.models.inputs.array_checks import example_weights
from latticework.models.inputs.column_names import column_names
from latticework.models.inputs.encoding import encode_block, learn_block, learn_features
from latticework.models.learners.standardising import Units, standardised, with_ones
from latticework.scoring.layout import Shape, WeightLayout
from latticework.scoring.pairs import PairChoice, Sightings, joined_sightings
from latticework.structures.base import Structure
from latticework.structures.labels import sample_weights
from latticework.structures.parts import Inputs, Options, Targets

_LARGE_VALUE = 1e3


class Recipe(NamedTuple):
    """The settings that decide the model's weights and the loss's terms."""

    structure: Structure
    options: Options = Options()
    pairs: PairChoice = PairChoice(False, 1)
    template: Any = None
    keep_names: bool = False
    standardise: bool = False
    knowledge: Knowledge | None = None
    vector_sizes: Mapping[str, int] = {}  # of the vectors in dicts, as other shards have them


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
        weights = self.model.all_weights
        return weights if self.units is None else self.units.standard(weights)

    def model_at(self, weights: Floats) -> Any:
        weights = weights if self.units is None else self.units.given(weights)
        model = self.model.with_weights(weights)
        is_waiting = isinstance(getattr(model, "encoder", None), Waiting)
        return replace(model, encoder=model.encoder.load()) if is_waiting else model


def local_setup(recipe: Recipe, shard: Shard, loss_type: Any, n_threads: int) -> Setup:
    model, (data,), _, units = prepare(recipe, [shard], InProcess())
    hint = str if units else partial(scaling_hint, shard.matrix, model.encoder)
    return Setup(model, partial(loss_type, data, model.layouts, n_threads), hint, units)


def read_shard(
    recipe: Recipe, X: Any, y: Any, sample_weight: Any, used: list[int] | None = None
) -> Shard:
    """`used` are the columns for default features to read, if other shards have a say in that."""
    structure = recipe.structure.suited_to(y)
    encoder, matrix, inputs = learn_features(
        structure,
        X,
        recipe.template,
        used,
        recipe.keep_names,
        recipe.knowledge,
        recipe.vector_sizes,
    )
    truth, is_table = structure.read(inputs, y), structure.takes == "row"
    weights = (example_weights if is_table else sample_weights)(sample_weight, len(inputs.items))
    names = column_names(X) if is_table else None
    return Shard(structure, encoder, matrix, inputs, truth, weights, names)


def prepare(recipe: Recipe, shards: Sequence[Any], cluster: Any) -> Prepared:
    options = recipe.options._replace(n_shards=len(shards), all_pairs=recipe.pairs.all_pairs)
    found = cluster.gather(cluster.map(_summary, shards, options))
    structures, names, summaries = zip(*found, strict=True)
    for i in [i for i, each in enumerate(names) if each != names[0]][:1]:
        raise ValueError(f"the columns of shard {i} differ from shard 0's in their names")
    encoder, attributes = _joined_encoder(cluster.gather(cluster.map(_encoder_of, shards)))
    if encoder.knowledge:
        encoder.knowledge.warn_if_idle(encoder.table)
    options = _with_features(options, structures[0], encoder)
    structure = structures[0].fitted(summaries, options)
    if structure.word_features and encoder.kind == "columns" and encoder.template_text is None:
        choice = list(options.columns), recipe.keep_names, structure.word_features
        shards = cluster.map(_encoded_again, shards, cluster.hold(choice))
        encoder, attributes = _joined_encoder(cluster.gather(cluster.map(_encoder_of, shards)))

    encoder = cluster.put_aside(encoder, "n_attributes", "n_dense")
    targeted = cluster.map(_targeted, shards, cluster.hold((structure, options, recipe.keep_names)))
    own_encoders = cluster.gather(cluster.map(_item, targeted, 1))
    further = [_joined_encoder(each)[0] for each in zip(*own_encoders, strict=True)]
    shapes = _shapes(
        structure, [encoder, *further], recipe.standardise or structure.needs_intercept
    )
    labelled = cluster.map(
        _labelled, targeted, cluster.hold((structure, recipe.pairs, further, shapes))
    )
    sightings = (cluster.gather(cluster.map(_seen, labelled, k)) for k in range(len(shapes)))

    blocks: list[tuple[FeatureEncoder, WeightLayout, Floats]] = []
    for own, shape, seen in zip([encoder, *further], shapes, sightings, strict=True):
        # Each shard has its own numbers for the first block's attributes only.
        ids = [np.arange(own.n_attributes)] * len(seen) if blocks else attributes
        joined = seen[0] if len(seen) == 1 else joined_sightings(seen, ids, own.n_attributes)
        layout = recipe.pairs.layout(
            joined, shape, own.n_attributes, 1 if blocks else structure.n_states
        )
        blocks.append((own, layout, np.zeros(layout.n_weights)))
    model = StructuredModel(
        *blocks[0], structure, names[0], tuple(starmap(BlockWeights, blocks[1:]))
    )

    sets, units = cluster.map(_item, labelled, 0), None
    if recipe.standardise:
        sets, units = standardised(cluster, sets, attributes, model.layout)
        attributes = [np.arange(encoder.n_attributes)] * len(sets)
    if model.layout.shape.has_intercept:
        sets = cluster.map(with_ones, sets)
    return Prepared(model, sets, attributes, units)


def _shapes(
    structure: Structure, encoders: list[FeatureEncoder], has_intercept: bool
) -> list[Shape]:
    n_labels, n_dense = structure.n_labels * structure.n_states, encoders[0].n_dense + has_intercept
    pairs = zip(structure.blocks, encoders[1:], strict=True)
    further = (Shape(len(block.labels), (0, 0), encoder.n_dense) for block, encoder in pairs)
    return [Shape(n_labels, structure.shared_shape, n_dense, has_intercept), *further]


def _with_features(options: Options, structure: Structure, encoder: FeatureEncoder) -> Options:
    options = options._replace(has_pairs=encoder.has_transitions, columns=encoder.used_columns)
    if encoder.template is None:
        return options
    if not structure.takes_pair_features:
        encoder.template.refuse_pair_lines()
    return options._replace(pair_recipe=pair_recipe(encoder.template))


def _summary(shard: Shard, options: Options) -> tuple[Any, ...]:
    options = _with_features(options, shard.structure, shard.encoder)
    summary = shard.structure.summarise(shard.inputs, shard.truth, shard.weights, options)
    return shard.structure, shard.names, summary


def _encoded_again(shard: Shard, choice: tuple[list[int], bool, str]) -> Shard:
    encoder, matrix = FeatureEncoder.fit(shard.inputs.items, None, *choice, shard.encoder.knowledge)
    return replace(shard, encoder=encoder, matrix=matrix)


def _encoder_of(shard: Shard) -> FeatureEncoder:
    return shard.encoder


def _joined_encoder(encoders: Sequence[FeatureEncoder]) -> tuple[FeatureEncoder, list[Ints]]:
    """One encoder for all, and the number in it of each shard's attributes."""
    if len(encoders) == 1:
        return encoders[0], [np.arange(encoders[0].n_attributes)]
    forms = [(e.kind, e.width, e.has_extras, [*e.vector_sizes.items()]) for e in encoders]
    for i in [i for i, form in enumerate(forms) if form != forms[0]][:1]:
        raise ValueError(f"the tokens of shard {i} differ from shard 0's in their kind or columns")
    table = AttributeTable()
    attributes = [table.ids_of(each.table.names) for each in encoders]
    table.freeze()
    if encoders[0].is_rare is None:
        return replace(encoders[0], table=table), attributes
    n_sequences = np.zeros(table.size, np.int32)  # as far as it matters: 1, or more
    for each, ids in zip(encoders, attributes, strict=True):
        n_sequences[ids] += 1 + each.is_named
    return replace(encoders[0], table=table, is_rare=n_sequences < 2), attributes


def _targeted(
    shard: Shard, view: tuple[Structure, Options, bool]
) -> tuple[Any, list[FeatureEncoder]]:
    """The shard with its targets and its further blocks' rows, and an encoder for each of those."""
    structure, options, keep_names = view
    targets = structure.targets(shard.inputs, shard.truth, shard.weights, options)
    if not len(targets.weights):
        subject = "a shard has" if options.n_shards > 1 else "there is"
        unit = "labelled token" if structure.takes == "tokens" else "example"
        raise ValueError(f"{subject} nothing to learn from: every {unit} has weight 0")
    rows = structure.block_rows(shard.inputs)
    encoders = [
        learn_block(block, own, gold[0], keep_names)
        for block, own, gold in zip(structure.blocks, rows, targets.sightings[1:], strict=True)
    ]
    return (shard, targets, rows), encoders


def _labelled(
    targeted: tuple[tuple[Shard, Targets, Sequence[Any]], Any],
    view: tuple[Structure, PairChoice, list[FeatureEncoder], list[Shape]],
) -> tuple[TrainingSet, list[Sightings]]:
    (shard, targets, rows), (structure, pairs, further, shapes) = targeted[0], view
    blocks = [shard.matrix, *map(encode_block, structure.blocks, further, rows)]
    each = zip(blocks, targets.sightings, shapes, [shard.encoder, *further], strict=True)
    seen = [
        pairs.sightings(m, shard.weights, gold, shape, e.n_attributes) for m, gold, shape, e in each
    ]
    return TrainingSet.of(structure, blocks, shard.inputs, targets), seen


def _seen(labelled: tuple[Any, list[Sightings]], block: int) -> Sightings:
    return labelled[1][block]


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
