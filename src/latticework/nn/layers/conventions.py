"""What the structured layers agree on: padding, and the arguments and values of a loss."""

import math

from torch import Tensor

from latticework.settings import check_choice, check_number

MASKED = -100  # the label of a masked token in every result
REDUCTIONS = ("sum", "mean", "token_mean", "none")


def reduced(losses: Tensor, tokens: Tensor, reduction: str) -> Tensor:
    """`tokens` sums to the number of live tokens, as a mask or the lengths do."""
    if check_choice("reduction", reduction, REDUCTIONS) == "none":
        return losses
    if reduction == "token_mean":
        return losses.sum() / tokens.sum().clamp(min=1)
    return losses.sum() / max(losses.shape[0], 1) if reduction == "mean" else losses.sum()


def checked_cost(cost: float) -> float:
    """A plain float goes round `check_number`, which would break a compiled graph."""
    return cost if isinstance(cost, float) and 0 <= cost < math.inf else check_number("cost", cost)


def at_least_zero(losses: Tensor) -> Tensor:
    """Lift a loss that rounding took below 0, and keep its derivatives."""
    return losses - losses.detach().clamp(max=0).nan_to_num(0, 0, 0)
