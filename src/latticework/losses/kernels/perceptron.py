"""The structured perceptron (Collins 2002): a pass that finds rivals, and the update on each."""

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints
from latticework.losses.kernels.margin import Margins, add_features, find_rival
from latticework.scoring.table import prefetch_sequence


@inner
def _update(
    data: Margins, i: int, rival: Ints, step: float, clock: int, table: Floats, lags: Floats
) -> bool:
    """Step from the rival's features toward the truth's. Returns whether the two differ."""
    is_mistake = add_features(data, i, rival, -step, table)
    if is_mistake and len(lags):
        add_features(data, i, rival, -step * clock, lags)
    return is_mistake


@kernel
def perceptron_pass(
    data: Margins, order: Ints, clock: int, table: Floats, lags: Floats
) -> tuple[float, int]:
    """Returns the loss met on the way, and the number of mistakes.

    Unless it is empty, `lags` sums each update times the visits before it, which start at `clock`.
    The average of the iterates is then table - lags / visits (Daume 2006).
    """
    total, mistakes = 0.0, 0
    for k, i in enumerate(order):
        prefetch_sequence(data.tokens, order[min(k + 1, len(order) - 1)])
        total += data.weights[i] * find_rival(data, i, table)
        mistakes += _update(data, i, data.path, data.weights[i], clock + k, table, lags)
    return total, mistakes
