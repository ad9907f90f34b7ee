"""Cost-sensitive learning with a scikit-learn regressor: one copy predicts each action's cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags

from latticework.arrays import Floats, Ints
from latticework.search.engine.policy import CostExamples


class CostModel(NamedTuple):
    columns: Ints  # the keys seen in training, sorted
    regressors: dict[int, Any]
    is_sparse: bool

    def matrix(self, starts: Ints, keys: Ints, values: Floats) -> Any:
        """A column for each known key, and a constant one, so that there always is a column."""
        places = np.searchsorted(self.columns, keys)
        is_known = np.append(self.columns, -1)[places] == keys
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        cells = rows[is_known].astype(np.int32), places[is_known].astype(np.int32)
        shape = len(starts) - 1, len(self.columns) + 1
        matrix = sparse.csr_matrix((values[is_known].astype(np.float64), cells), shape)
        return matrix if self.is_sparse else matrix.toarray()

    def costs(self, matrix: Any, n_actions: int) -> Floats:
        """(states, actions). An action that was never tried is the last resort."""
        costs = np.full((matrix.shape[0], n_actions), 1e30)
        for action, regressor in self.regressors.items():
            costs[:, action] = np.ravel(regressor.predict(matrix))
        return costs


class Regressors(NamedTuple):
    """A mixture of policies, with the interface of `Tables`."""

    models: list[CostModel]
    bounds: Floats

    def score(
        self, which: int, keys: Ints, values: Floats, n: int, width: int, out: Floats
    ) -> None:
        model = self.models[which]
        out[:width] = -model.costs(model.matrix(np.array([0, n]), keys[:n], values[:n]), width)[0]


def fit_regressors(
    batches: Sequence[CostExamples], regressor: Any, n_actions: int, rng: np.random.Generator
) -> tuple[Regressors, float]:
    """As `fit_linear`, for batches that have no spare room."""
    keys = np.concatenate([batch.keys for batch in batches])
    model = CostModel(np.unique(keys), {}, get_tags(regressor).input_tags.sparse)
    parts = [model.matrix(batch.starts, batch.keys, batch.values) for batch in batches]
    matrix = sparse.vstack(parts, "csr") if model.is_sparse else np.vstack(parts)
    tables = [_cost_table(batch, n_actions) for batch in batches]
    costs, weights = np.vstack(tables), np.concatenate([batch.weights for batch in batches])
    for action in range(n_actions):
        if len(rows := np.flatnonzero(np.isfinite(costs[:, action]))):
            extra = {"sample_weight": weights[rows]} if (weights != 1).any() else {}
            copy = _seeded(regressor, rng)
            model.regressors[action] = copy.fit(matrix[rows], costs[rows, action], **extra)
    return Regressors([model], np.ones(1)), _cost(model, parts[-1], tables[-1], batches[-1].weights)


def _cost_table(batch: CostExamples, n_actions: int) -> Floats:
    """(states, actions), infinite where the action was not tried."""
    table = np.full((len(batch.weights), n_actions), np.inf)
    table[np.repeat(np.arange(len(table)), np.diff(batch.action_starts)), batch.actions] = (
        batch.costs
    )
    return table


def _cost(model: CostModel, matrix: Any, table: Floats, weights: Floats) -> float:
    if not len(table):
        return 0.0
    chosen = np.where(np.isfinite(table), model.costs(matrix, table.shape[1]), np.inf).argmin(1)
    return float(weights @ table[np.arange(len(table)), chosen])


def _seeded(regressor: Any, rng: np.random.Generator) -> Any:
    copy = clone(regressor)
    unset = [k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None]
    return copy.set_params(**{name: int(rng.integers(2**31)) for name in unset})
