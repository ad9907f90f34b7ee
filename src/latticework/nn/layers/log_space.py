"""Sums of scores in which minus infinity means forbidden."""

import math

from torch import Tensor


def peak_of(scores: Tensor, dim: int) -> Tensor:
    """A constant to subtract before exp: the maximum, or 0 where everything is forbidden."""
    return scores.detach().amax(dim, keepdim=True).nan_to_num(math.nan, math.inf, 0.0)


def log_sum_exp(scores: Tensor, dim: int) -> Tensor:
    """Unlike torch's, its derivatives are 0, not NaN, where everything is forbidden."""
    peak = peak_of(scores, dim)
    total = (scores - peak).exp().sum(dim)
    none = total == 0
    return (total.masked_fill(none, 1).log() + peak.squeeze(dim)).masked_fill(none, -math.inf)
