"""Racing solvers on one problem."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from latticework.report.comparison import Comparison, SolverRun
from latticework.settings import check_count, refuse_checkpoint

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.base import BaseEstimator

    from latticework.optim.driver import Solver

_WARM_UP_PASSES = 3
# The reference fit asks for a gap this much smaller, and gets this many times the passes.
_REFERENCE_TOL, _REFERENCE_PASSES = 1e-3, 5


def compare(
    estimator: "BaseEstimator",
    X: object,
    y: object,
    solvers: "Iterable[str | Solver] | Mapping[str, str | Solver]",
    *,
    seeds: int = 3,
    sample_weight: "ArrayLike | None" = None,
    verbose: bool = False,
) -> Comparison:
    """Fit copies of the estimator with each solver and seed, one at a time.

    Each fit stops by the estimator's own `tol` and `max_passes`. No time that is spent on
    compiling or loading kernels counts.

    Args:
        estimator: One with a `solver` argument. It is not changed.
        X, y, sample_weight: As for its `fit`.
        solvers: Names or objects from `latticework.optim`, or a dict of them by the name to show.
        seeds: The runs of each solver. Their seeds count up from the estimator's `random_state`.
        verbose: Print a line on standard error after each fit.

    Returns:
        The runs, as a table to print, a plot or a CSV file.

    Raises:
        ValueError: Before the race, if a solver does not suit the problem.
    """
    if "solver" not in estimator.get_params(deep=False):
        raise ValueError(f"a {type(estimator).__name__} has no solver to compare")
    refuse_checkpoint(estimator, "a race")
    entrants = _named(solvers)
    first = estimator.random_state if isinstance(estimator.random_state, int) else 0
    all_seeds = range(first, first + check_count("seeds", seeds))
    fit = partial(_fit_copy, estimator, (X, y, sample_weight))
    for solver in entrants.values():  # which also refuses a solver before the race, not during it
        fit(solver=solver, max_passes=_WARM_UP_PASSES)
    # Solvers take turns, so that a busy spell of the machine falls on all of them.
    runs = []
    for seed, (name, solver) in product(all_seeds, entrants.items()):
        runs.append(run := SolverRun.of(fit(solver=solver, random_state=seed), name, seed))
        if verbose:
            outcome = "converged" if run.converged else "stopped short"
            line = f"{name}, seed {seed}: {outcome} after {run.passes} passes, {run.seconds:.3g} s"
            print(line, file=sys.stderr, flush=True)
    # A reference fit with the fastest certified solver locates the optimum more closely.
    finished = [run for run in runs if run.converged and run.gap is not None]
    fastest = min(finished or runs, key=lambda run: run.seconds)
    reference = fit(
        solver=entrants[fastest.solver] if finished else "auto",
        random_state=all_seeds.stop,
        tol=estimator.tol * _REFERENCE_TOL,
        max_passes=_REFERENCE_PASSES * max(fastest.passes, 10),
    )
    return Comparison(runs, SolverRun.of(reference, "reference", all_seeds.stop))


def _fit_copy(estimator: Any, data: tuple[Any, Any, Any], **settings: Any) -> Any:
    from sklearn.base import clone
    from sklearn.exceptions import ConvergenceWarning

    model = clone(estimator).set_params(**settings, verbose=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The table says it.
        return model.fit(*data)


def _named(solvers: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    from latticework.optim.solvers.choice import named_solver

    if isinstance(solvers, str) or not isinstance(solvers, Iterable):
        raise ValueError(f'solvers must be a list such as ["saga", "svrg"], not {solvers!r}')
    if isinstance(solvers, Mapping):
        entrants = {str(name): solver for name, solver in solvers.items()}
    else:
        entrants, seen = {}, Counter[str]()
        for solver in solvers:
            seen[name := named_solver(solver).name] += 1
            entrants[name if seen[name] == 1 else f"{name} ({seen[name]})"] = solver
    if not entrants:
        raise ValueError("solvers is empty. Name at least one")
    return entrants
