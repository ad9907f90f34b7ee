"""The conjugate and the proximal operator of a convex function that is known by its tangents.

Both are minima in one dimension, found for many examples at once by cutting planes (Kelley 1960).
Only the two tangents that enclose a minimum matter, and they find a kink in one step.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from latticework.arrays import Floats

# From scores and their targets, of any one shape, to the values and the derivatives.
Function: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]

_MOST_STEPS = 100
_FIRST_STEP, _GROWTH = 1e-6, 8.0  # of the search for a tangent on the minimum's other side
_ROUNDING = 1e-14
_NOISE = 1e-5  # relative, and wide enough for a function that computes in float32


class _Tangents(NamedTuple):
    at: Floats
    value: Floats
    slope: Floats

    def height(self, at: Floats) -> Floats:
        return self.value + self.slope * (at - self.at)


def _tangents(function: Function, at: Floats, targets: Floats) -> Floats:
    """(3, examples): the fields of `_Tangents`."""
    return np.stack([at, *function(at, targets)])


def _crossing(low: _Tangents, high: _Tangents) -> Floats:
    """Where two tangents meet, which is between their points."""
    at = low.at + (low.value - high.height(low.at)) / (high.slope - low.slope)
    return np.asarray(np.fmin(np.fmax(at, low.at), high.at))


@np.errstate(all="ignore")
def conjugate(
    function: Function, slopes: Floats, targets: Floats, near: Floats, accuracy: float
) -> Floats:
    """An upper bound on the largest slope * z - function(z), or infinity if none is found.

    It is a mixture of two tangents, and so holds however early the search ends. That starts at
    `near`, and leaves an excess of about `accuracy` of what it has gained.
    """
    low = high = _tangents(function, near, targets)
    found, left = np.full(len(near), np.inf), np.arange(len(near))
    first, step = slopes * near - low[1], _FIRST_STEP
    for _ in range(_MOST_STEPS):
        a, b, wanted = _Tangents(*low), _Tangents(*high), slopes[left]
        side = np.where(b.slope < wanted, 1.0, np.where(a.slope > wanted, -1.0, 0.0))
        outer = np.where(side > 0, b.at, a.at) + side * step * (1 + np.abs(near[left]))
        at = np.where(side == 0, _crossing(a, b), outer)
        share = np.where(b.slope > a.slope, (wanted - a.slope) / (b.slope - a.slope), 0.0)
        bound = wanted * at - (1 - share) * a.height(at) - share * b.height(at)
        is_bound = (side == 0) & np.isfinite(bound)
        found[left[is_bound]] = bound[is_bound]
        new = _tangents(function, at, targets[left])
        reached = wanted * at - new[1]
        enough = accuracy * (reached - first[left]) + _ROUNDING * (abs(new[1]) + abs(wanted * at))
        going = ~(is_bound & (bound - reached <= enough)) & np.isfinite(new).all(axis=0)
        if not going.any():
            break
        low, high = np.where(side > 0, high, low), np.where(side < 0, low, high)
        is_high = np.where(side == 0, new[2] > wanted, side > 0)
        low, high = np.where(is_high, low, new)[:, going], np.where(is_high, new, high)[:, going]
        left, step = left[going], step * _GROWTH
    return found


@np.errstate(all="ignore")
def proximal_slopes(
    function: Function, points: Floats, targets: Floats, width: float
) -> tuple[Floats, Floats]:
    """The slope d that the function has at z = point - width * d, and its value there."""
    low = high = _tangents(function, points, targets)
    slopes, values, left = low[2].copy(), low[1].copy(), np.arange(len(points))
    for _ in range(_MOST_STEPS):
        a, b, point = _Tangents(*low), _Tangents(*high), points[left]
        slope = np.clip((point - _crossing(a, b)) / width, a.slope, b.slope)
        new = _tangents(function, at := point - width * slope, targets[left])
        slopes[left], values[left] = slope, new[1]
        excess = new[1] - np.maximum(a.height(at), b.height(at))
        going = excess > _ROUNDING * (abs(a.value) + abs(b.value) + abs(slope * at))
        if not going.any():
            break
        is_high = new[2] > slope
        low, high = np.where(is_high, low, new)[:, going], np.where(is_high, new, high)[:, going]
        left = left[going]
    return slopes, values


@np.errstate(all="ignore")
def dip(function: Function, targets: Floats) -> tuple[float, float] | None:
    """A score and a target near which the function falls below a tangent, if a probe finds any."""
    known = np.unique(targets)
    some = known[np.unique(np.linspace(0, len(known) - 1, 16).astype(int))][:, None]
    distances = np.geomspace(1e-4, 1e3, 60) * (float(known.std()) or 1.0)
    around = np.r_[-distances, distances, np.linspace(-10, 10, 41)]
    scores = np.sort(np.hstack([some + around, 0 * some + around]))
    probes = _tangents(function, scores, some + 0 * scores)
    noise = _NOISE * 1e-3 * np.abs(function(0 * some, some)[0]).max()
    before, after = _Tangents(*probes[..., :-1]), _Tangents(*probes[..., 1:])
    for a, b in (before, after), (after, before):
        dips = a.height(b.at) - b.value > noise + _NOISE * (abs(a.value) + abs(b.value))
        for i, j in np.argwhere(dips & np.isfinite(a.slope))[:1]:
            return float(a.at[i, j]), float(some[i, 0])
    return None
