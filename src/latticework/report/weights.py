"""A model's weights by name: its transitions, and each label's features."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_diag, csc_array, csr_array, vstack

from latticework.arrays import Floats
from latticework.data.modelfile.container import StoredModel
from latticework.data.tables.schema import Schema, Table
from latticework.linear.model import LinearModel
from latticework.models.fitted.block import BlockWeights
from latticework.models.fitted.model import StructuredModel
from latticework.structures.base import Structure

_COLUMN = re.compile(r"x\[(\d+)\]")  # an encoder's name for a column of a matrix


class Transitions(NamedTuple):
    labels: list[str]
    weights: Floats  # [previous, current]. NaN for a pair that is forbidden, or has no weight
    of_sets: bool = False  # whether a pair is two labels of one set, not neighbours in a sequence

    def strongest(self, n: int) -> list[tuple[str, str, float]]:
        """The n highest above zero, and then the n lowest below it."""
        flat = np.nan_to_num(self.weights).ravel()
        order = np.argsort(-flat, kind="stable")
        places = [i for i in order[:n] if flat[i] > 0] + [i for i in order[-n:] if flat[i] < 0]
        size = len(self.labels)
        return [(self.labels[i // size], self.labels[i % size], float(flat[i])) for i in places]


class Features(NamedTuple):
    labels: list[str]
    names: Sequence[str]
    weights: Any  # a matrix (features, labels), sparse or dense

    def strongest(self, n: int) -> dict[str, list[tuple[str, float]]]:
        """For each label, the n weights furthest from zero, in falling order."""
        matrix, found = csc_array(self.weights), {}
        matrix.eliminate_zeros()
        for j, label in enumerate(self.labels):
            part = slice(*matrix.indptr[j : j + 2])
            rows, values = matrix.indices[part], matrix.data[part]
            best = sorted(np.argsort(-abs(values), kind="stable")[:n], key=lambda i: -values[i])
            found[label] = [(self.names[rows[i]], float(values[i])) for i in best]
        return found


class Weights(NamedTuple):
    transitions: Transitions | None = None
    features: Features | None = None
    count: Any = 0  # of those that are not zero


def label_names(stored: StoredModel) -> list[str]:
    model, schema = stored.header["model"], _schema(stored.header["metadata"])
    if schema is not None and schema.multilabel:
        return list(schema.outputs)
    if "classes" in stored.arrays:
        return list(map(str, stored.arrays["classes"].tolist()))
    listed = [model[key] for key in ("classes", "relations", "actions") if key in model]
    return list(map(str, listed[0] if listed else range(model.get("n_labels", 0))))


def stored_weights(stored: StoredModel, labels: list[str]) -> Weights:
    """What the arrays alone tell, which needs neither torch nor a user's own code."""
    arrays = stored.arrays
    floats = [a for name, a in arrays.items() if a.dtype.kind == "f" and "_bounds" not in name]
    count, transitions = sum(int(np.count_nonzero(array)) for array in floats), None
    if "chain.transitions" in arrays:
        weights = arrays["chain.transitions"].reshape(len(labels), len(labels))
        transitions = Transitions(labels, _where_allowed(weights, stored, labels))
    return Weights(transitions, None, count)


def structured_weights(stored: StoredModel, estimator: Any, labels: list[str]) -> Weights:
    """`estimator` is None for a user's own structure, whose code is not needed here."""
    header, arrays = stored.header["model"], stored.arrays
    if estimator is None:
        header = header | {"structure": (blank := Structure())}
        blank.n_labels, blank.n_shared = len(labels), arrays["transitions"].size
    model = estimator._fitted if estimator else StructuredModel.from_state(header, arrays)
    structure = model.structure
    has_own_names = structure.label_names != structure.classes
    if has_own_names:
        labels = list(map(str, structure.label_names))
    states, transitions = _state_names(structure, labels), None
    if (pairs := structure.label_pairs(model.shared)) and has_own_names:
        transitions = Transitions(*pairs)
    elif pairs:
        scores = _where_allowed(pairs[1], stored, labels)
        names = labels if len(scores) == len(labels) else states
        transitions = Transitions(names, scores, of_sets=structure.task == "sets")
    features = _model_features(model, stored, states)
    return Weights(transitions, features, np.count_nonzero(model.all_weights))


def _state_names(structure: Structure, labels: list[str]) -> list[str]:
    if structure.n_labels != len(labels):  # Its rows score the labels' components.
        return list(map(str, structure.states))
    if structure.n_states == 1:
        return labels
    return [f"{label} #{k}" for label in labels for k in range(structure.n_states)]


def _model_features(model: StructuredModel, stored: StoredModel, states: list[str]) -> Features:
    blocks = [_block_features(block, stored) for block, _ in model.blocks]
    names = [name for own, _ in blocks for name in own]
    further = [
        f"{block.name}: {_label_text(label)}"
        for block in model.structure.blocks
        for label in block.labels
    ]
    return Features([*states, *further], names, block_diag([matrix for _, matrix in blocks]))


def _label_text(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _block_features(block: BlockWeights, stored: StoredModel) -> tuple[list[str], Any]:
    layout, encoder = block.layout, block.encoder
    shape = encoder.n_attributes, layout.n_labels
    matrix = vstack(
        [csr_array((block.pairs, layout.labels, layout.indptr), shape), csr_array(block.dense)]
    )
    names = _with_column_names([*encoder.attribute_names(), *encoder.dense_names], stored)
    names, rows = _named(encoder, names, csr_array(matrix))
    if layout.shape.has_intercept:
        return [*names, "(intercept)"], vstack([rows, csr_array(block.intercepts[None])])
    return names, rows


def linear_weights(stored: StoredModel, estimator: Any, labels: list[str]) -> Weights:
    model = LinearModel.from_state(stored.header["model"], stored.arrays)
    names = [model.names[j] if model.names else f"x[{j}]" for j in model.columns.numbers.tolist()]
    names = [*_with_column_names(names, stored), "(intercept)"]
    table = np.r_[model.coef.T, model.intercept[None]]
    outputs = [f"{labels[1]}, against {labels[0]}"] if len(labels) == 2 else labels or ["target"]
    return Weights(None, Features(outputs, names, table), np.count_nonzero(table))


def policy_weights(stored: StoredModel, estimator: Any, labels: list[str]) -> Weights:
    """A search tagger has a row for each feature, and then one for each previous label."""
    model, n = estimator._fitted, len(labels)
    shape, policy = model.shape, model.policy
    count = stored_weights(stored, labels).count
    if shape.n_keys > shape.mask + 1:  # Features share rows, so a weight has no one name.
        return Weights(count=count)
    # SEARN's mixture of policies is shown by its mean.
    mean = np.diff(policy.bounds, prepend=0).astype(np.float32) @ policy.weights.reshape(
        len(policy.bounds), -1
    )
    table = mean[: shape.n_keys * n].reshape(-1, n)
    names = [*model.encoder.attribute_names(), *model.encoder.dense_names]
    previous = _where_allowed(table[len(names) + 1 :][:n], stored, labels)
    transitions = Transitions(labels, previous) if model.encoder.has_transitions else None
    return Weights(transitions, Features(labels, *_named(model.encoder, names, table)), count)


def _named(encoder: Any, names: list[str], rows: Any) -> tuple[list[str], Any]:
    """Without the attributes that are saved by their keys alone."""
    shown = np.flatnonzero(np.append(encoder.is_named, np.ones(encoder.n_dense, bool)))
    return [names[i] for i in shown], rows[shown]


def _where_allowed(weights: Floats, stored: StoredModel, labels: list[str]) -> Floats:
    scheme = stored.header["model"].get("scheme")
    if scheme is None or not stored.header["settings"].get("tag_constraints"):
        return weights.astype(np.float64)
    from latticework.structures.chain.schemes import allowed_tags

    of_state = np.arange(len(weights)) // (len(weights) // len(labels))
    allowed = allowed_tags(labels, scheme).pairs[np.ix_(of_state, of_state)]
    return np.where(allowed, weights.astype(np.float64), np.nan)


def _schema(metadata: dict[str, Any]) -> Schema | None:
    return Schema(**metadata["table"]) if "table" in metadata else None


def _with_column_names(names: list[str], stored: StoredModel) -> list[str]:
    """The columns of a matrix, as the training file knew them."""
    if (schema := _schema(stored.header["metadata"])) is None:
        return names
    known, first = Table(None, None, _schema=schema).feature_names, schema.first_index or 0

    def renamed(name: str) -> str:
        if not (found := _COLUMN.fullmatch(name)):
            return name
        return f"feature {int(found[1]) + first}" if known is None else known[int(found[1])]

    return list(map(renamed, names))
