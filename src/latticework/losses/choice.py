"""What `auto` runs on the log loss, wherever its examples are, and the reason that it gives."""

from latticework.limits import MEMORY_MB
from latticework.optim.driver import Solver
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import Because, Fallback
from latticework.optim.solvers.lbfgs import LBFGS
from latticework.optim.solvers.sdca import SDCA

_FEWEST_EXAMPLES = 50  # for SDCA to beat L-BFGS
_FEWEST_STEPS = 2  # that L-BFGS remembers. With so few it is a last resort
_MOST_LOAD = 0.6  # the share of the memory limit that a solver's own state may take


def memory_load(n_bytes: float) -> float:
    """As a share of the memory limit of this process."""
    return n_bytes / (MEMORY_MB.value * 1e6)


def for_log_loss(
    loss: Problem, regulariser: Regulariser, load: float, where: str, has_shards: bool = False
) -> Solver | None:
    """`load` is the `memory_load` of the duals, and `where` ends the reason for choosing SDCA."""
    batch = _lbfgs_within_limit(loss.n_weights)
    if batch.refusal(loss, regulariser):
        return None
    if need := SDCA().refusal(loss, regulariser):
        return Because(batch, f"SDCA needs {need}")
    if loss.n_examples < _FEWEST_EXAMPLES:
        return Because(batch, f"SDCA is slower on fewer than {_FEWEST_EXAMPLES} examples")
    if load > _MOST_LOAD:
        return Because(batch, f"SDCA's duals would take {load:.0%} of {MEMORY_MB.variable}")
    # Near copies in different shards settle slowly, and L-BFGS soon closes the gap that they leave.
    # So it does where equal inputs have different labels, as one-token sequences do.
    is_able = batch.memory != _FEWEST_STEPS
    both = Fallback(SDCA(), batch, 8 if has_shards and is_able else 40, settles=is_able)
    return Because(both, f"it is the quickest for a CRF{where}")


def _lbfgs_within_limit(n_weights: int) -> LBFGS:
    """It keeps two vectors for each step that it remembers, and needs a dozen others."""
    n_steps = int(_MOST_LOAD / memory_load(8 * n_weights + 1) - 12) // 2
    return LBFGS(memory=None if n_steps >= 10 else max(n_steps, _FEWEST_STEPS))
