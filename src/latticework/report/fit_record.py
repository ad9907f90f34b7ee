"""How a fit ended, as figures and in words."""

import math
from collections.abc import Mapping
from typing import Any


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def fit_figures(record: Mapping[str, Any]) -> dict[str, Any]:
    """From an estimator's fitted attributes, named without their final underscore."""
    return {
        "objective": float(record["objective"]),
        "gap": finite(record["gap"]),
        "passes": int(record["n_passes"]),
        "converged": bool(record["converged"]),
        "seconds": float(record["seconds"]),
    }


def fit_summary(figures: Mapping[str, Any], has_optimum: bool) -> str:
    """Two lines. A learner without an optimum to reach just makes its passes."""
    objective, gap, n = figures["objective"], figures["gap"], figures["passes"]
    work = f"{n} pass{'' if n == 1 else 'es'}, in {figures['seconds']:.2f} s"
    if not has_optimum:
        return f"made {work}\ntraining loss {objective:.7g}"
    outcome = "converged" if figures["converged"] else "stopped short of the tolerance"
    certificate = "with no certified gap"
    if gap is not None:
        share = f" ({gap / abs(objective):.1e} of it)" if objective else ""
        certificate = f"certified gap to the optimum {gap:.3g}{share}"
    return f"{outcome} after {work}\nobjective {objective:.7g}, {certificate}"


def figures_of(estimator: Any) -> dict[str, Any]:
    names = "objective", "gap", "n_passes", "converged", "seconds"
    return fit_figures({name: getattr(estimator, f"{name}_") for name in names})


def summary(estimator: Any) -> str:
    text = fit_summary(figures_of(estimator), has_optimum=hasattr(estimator, "tol"))
    if not (hasattr(estimator, "solver") and hasattr(estimator, "solver_")):
        return text
    reason = estimator.solver_reason_ and f", since {estimator.solver_reason_}"
    return f"{text}\nsolver {estimator.solver_}{reason}"
