"""Penalties, solvers, and the driver that runs them. Nothing here knows of tokens or files."""

from latticework.optim.lbfgs import LBFGS
from latticework.optim.sdca import SDCA

__all__ = ["LBFGS", "SDCA"]
