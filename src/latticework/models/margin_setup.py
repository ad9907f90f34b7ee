"""From a learner's settings and data to a blank model and its hinge loss, for each structure."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats
from latticework.limits import LABELS
from latticework.losses.hidden_states import clustered_states
from latticework.losses.joint.hinge import PythonHinge
from latticework.losses.joint.oracles import Oracles, Output
from latticework.losses.kernels.margin import Outputs
from latticework.losses.margin import MarginLoss
from latticework.losses.table_hinge import TableHinge, chain_outputs, tree_outputs
from latticework.models.costs import cost_matrix
from latticework.models.linear_chain import LinearChain
from latticework.models.own_model import OwnModel, true_outputs
from latticework.models.row_input import is_one_column
from latticework.models.row_models import Multiclass, MultiLabel
from latticework.models.standardising import Units, standardised
from latticework.models.training_data import PairChoice, prepare_training, scaling_hint
from latticework.scoring.examples import ChainExamples, labelled_runs
from latticework.structures.label_set import tree_of
from latticework.structures.labels import sample_weights
from latticework.threads import thread_count


class Setup(NamedTuple):
    model: Any
    new_loss: Callable[[np.random.Generator], MarginLoss]  # each with a new guess at hidden parts
    hint: Callable[[], str] = str  # for a fit that stops short
    is_exact: Callable[[], bool] = lambda: True  # whether the oracles have been, so far
    units: Units | None = None  # of the loss's weights, if they are not the model's

    @property
    def start(self) -> Any:
        """The model's weights, as the loss takes them."""
        if self.units is None:
            return self.model.weights
        return self.units.standard(self.model.coefficients)

    def model_at(self, weights: Floats) -> Any:
        if self.units is None:
            unlearned = {"intercepts": None} if isinstance(self.model, Multiclass) else {}
            return replace(self.model, weights=weights, **unlearned)
        return self.model.with_coefficients(self.units.given(weights))


def set_up(
    model_type: type,
    settings: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    n_states: int | None,
    standardise: bool,
) -> Setup:
    if model_type is LinearChain:
        names = ("template", "all_pairs", "min_count", "class_weight", "keep_names")
        chosen = {name: getattr(settings, name) for name in names}
        return _chain(*prepare_training(X, y, sample_weight, **chosen), settings, n_states or 1)
    _refuse(settings, "template", None, "chains")
    _refuse(settings, "keep_names", False, "chains")
    if model_type is MultiLabel and n_states is not None:
        raise ValueError("the multilabel structure has no hidden states; use StructuredSVM")
    pairs = PairChoice.checked(settings.all_pairs, settings.min_count)
    # As in scikit-learn, a multi-label learner takes one column of labels for classes.
    if model_type is Multiclass or (model_type is MultiLabel and is_one_column(y)):
        prepared = Multiclass.prepare(X, y, sample_weight, settings.class_weight, pairs)
        return _chain(*prepared, settings, n_states or 1, standardise)
    _refuse(settings, "class_weight", None, "chains and to multiclass")
    if model_type is OwnModel:
        return _own(
            settings, Oracles(settings.structure, X, n_states is not None), y, sample_weight
        )
    costs = cost_matrix(settings.cost, [0, 1])
    model, examples, truth = MultiLabel.prepare(X, y, sample_weight, pairs)
    outputs = tree_outputs(tree_of(model.parents), model.layout, costs, truth)
    return _compiled(model, examples, lambda *_: outputs, settings, standardise)


def _refuse(settings: Any, name: str, default: object, structures: str) -> None:
    if getattr(settings, name) != default:
        raise ValueError(f"{name} applies only to {structures}")


def _chain(
    model: LinearChain,
    examples: ChainExamples,
    settings: Any,
    n_states: int,
    standardise: bool = False,
) -> Setup:
    costs, examples = cost_matrix(settings.cost, model.classes), labelled_runs(examples)
    LABELS.check(len(costs) * n_states, "there are {} states", "Lower n_states")
    if n_states > 1:
        layout = model.layout.with_states(n_states)
        model = replace(model, layout=layout, weights=np.zeros(layout.n_weights))

    def outputs(examples: ChainExamples, rng: np.random.Generator) -> Outputs:
        truth = clustered_states(examples, n_states, rng)
        return chain_outputs(examples, model.layout, costs, truth)

    return _compiled(model, examples, outputs, settings, standardise)


def _compiled(
    model: LinearChain,
    examples: ChainExamples,
    outputs: Callable[[ChainExamples, np.random.Generator], Outputs],
    settings: Any,
    standardise: bool,
) -> Setup:
    layout, units, n_threads = model.layout, None, thread_count(settings.n_jobs)
    if standardise:
        examples, layout, units = standardised(examples, layout)

    def new_loss(rng: np.random.Generator) -> MarginLoss:
        return TableHinge(examples, layout, outputs(examples, rng), n_threads)

    if standardise:
        return Setup(model, new_loss, units=units)
    return Setup(model, new_loss, partial(scaling_hint, examples.matrix, model.encoder))


def _own(settings: Any, oracles: Oracles, y: Any, sample_weight: Any) -> Setup:
    for name, default in (("all_pairs", False), ("min_count", 1)):
        _refuse(settings, name, default, "the built-in structures")
    if not (
        settings.cost is None or (isinstance(settings.cost, str) and settings.cost == "hamming")
    ):
        raise ValueError("your own structure has its own cost method, so leave cost out")
    labels = true_outputs(oracles, y)
    weights = sample_weights(sample_weight, len(labels))
    if not weights.any():
        raise ValueError("there is nothing to learn from: no example has a weight above 0")
    for i, label in enumerate(labels):
        if oracles.cost(i, label, label):
            raise ValueError(f"example {i}: the cost of the true output must be 0")

    def truth(i: int, rng: np.random.Generator) -> Output:
        if not oracles.is_latent:
            return Output(labels[i])
        hidden = oracles.call("initial_hidden", i, oracles.inputs[i], labels[i], rng)
        return Output(labels[i], (hidden,))

    def new_loss(rng: np.random.Generator) -> MarginLoss:
        truths = [truth(i, rng) for i in range(len(labels))]
        return PythonHinge(oracles, truths, weights, settings.cost is not None)

    signature, rng = 0.0, np.random.default_rng(0)
    for i, weight in enumerate(weights.tolist()):
        places, values = oracles.features(i, truth(i, rng))  # which also tells their number
        signature += weight * float(np.abs(values) @ np.sqrt(places + 1))
    blank = np.zeros(oracles.n_features or 0)
    model = OwnModel(oracles.structure, oracles.is_latent, blank, signature=signature)
    return Setup(model, new_loss, is_exact=lambda: oracles.is_exact)
