"""From a learner's settings and data to a blank model and its hinge loss, for each structure."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from latticework.limits import LABELS
from latticework.models.costs import cost_matrix
from latticework.models.labels import sample_weights
from latticework.models.linear_chain import LinearChain
from latticework.models.own_model import OwnModel, true_outputs
from latticework.models.row_models import Multiclass, MultiLabel
from latticework.models.training_data import PairChoice, prepare_training, scaling_hint
from latticework.objectives.examples import ChainExamples, labelled_runs
from latticework.objectives.hidden_states import clustered_states
from latticework.objectives.margin import MarginLoss
from latticework.objectives.oracles import Oracles, Output
from latticework.objectives.python_hinge import PythonHinge
from latticework.objectives.table_hinge import TableHinge, chain_outputs, tree_outputs
from latticework.structures.multilabel import tree_of
from latticework.threads import thread_count


class Setup(NamedTuple):
    model: Any
    new_loss: Callable[[np.random.Generator], MarginLoss]  # each with a new guess at hidden parts
    hint: Callable[[], str] = str  # for a fit that stops short
    is_exact: Callable[[], bool] = lambda: True  # whether the oracles have been, so far


def set_up(
    model_type: type, settings: Any, X: Any, y: Any, sample_weight: Any, n_states: int | None
) -> Setup:
    if model_type is LinearChain:
        names = ("template", "all_pairs", "min_count", "class_weight")
        chosen = {name: getattr(settings, name) for name in names}
        return _chain(*prepare_training(X, y, sample_weight, **chosen), settings, n_states or 1)
    _refuse(settings, "template", None, "chains")
    pairs = PairChoice.checked(settings.all_pairs, settings.min_count)
    if model_type is Multiclass:
        prepared = Multiclass.prepare(X, y, sample_weight, settings.class_weight, pairs)
        return _chain(*prepared, settings, n_states or 1)
    _refuse(settings, "class_weight", None, "chains and to multiclass")
    if model_type is OwnModel:
        return _own(
            settings, Oracles(settings.structure, X, n_states is not None), y, sample_weight
        )
    if n_states is not None:
        raise ValueError("the multilabel structure has no hidden states; use StructuredSVM")
    costs = cost_matrix(settings.cost, [0, 1])
    model, examples, truth = MultiLabel.prepare(X, y, sample_weight, pairs)
    outputs = tree_outputs(tree_of(model.parents), model.layout, costs, truth)
    hint = partial(scaling_hint, examples.matrix, model.encoder)
    n_threads = thread_count(settings.n_jobs)
    return Setup(model, lambda rng: TableHinge(examples, model.layout, outputs, n_threads), hint)


def _refuse(settings: Any, name: str, default: object, structures: str) -> None:
    if getattr(settings, name) != default:
        raise ValueError(f"{name} applies only to {structures}")


def _chain(model: LinearChain, examples: ChainExamples, settings: Any, n_states: int) -> Setup:
    costs, examples = cost_matrix(settings.cost, model.classes), labelled_runs(examples)
    LABELS.check(len(costs) * n_states, "there are {} states", "Lower n_states")
    if n_states > 1:
        layout = model.layout.with_states(n_states)
        model = replace(model, layout=layout, weights=np.zeros(layout.n_weights))

    def new_loss(rng: np.random.Generator) -> MarginLoss:
        truth = clustered_states(examples, n_states, rng)
        outputs = chain_outputs(examples, model.layout, costs, truth)
        return TableHinge(examples, model.layout, outputs, thread_count(settings.n_jobs))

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

    oracles.features(0, truth(0, np.random.default_rng(0)))  # which tells their number
    model = OwnModel(oracles.structure, oracles.is_latent, np.zeros(oracles.n_features or 0))
    return Setup(model, new_loss, is_exact=lambda: oracles.is_exact)
