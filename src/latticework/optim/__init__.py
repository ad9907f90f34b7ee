"""Penalties, constraints and solvers. Nothing here knows of tokens or files."""

from latticework.optim.bcfw import BCFW
from latticework.optim.catalyst import Catalyst, ProximalPoint
from latticework.optim.cccp import cccp
from latticework.optim.constraints import Box, Constraint, L1Ball, L2Ball, Simplex
from latticework.optim.coordinate import CoordinateDescent
from latticework.optim.driver import Result
from latticework.optim.frank_wolfe import AwayFrankWolfe, FrankWolfe
from latticework.optim.lbfgs import LBFGS
from latticework.optim.method import Method, Subproblem
from latticework.optim.minimize import minimize
from latticework.optim.newton import Newton
from latticework.optim.penalties import L0, L1, ElasticNet, GroupLasso, L2Norm, Penalty, SquaredL2
from latticework.optim.proximal import FISTA, ISTA
from latticework.optim.sdca import SDCA
from latticework.optim.subgradient import SGD, Subgradient
from latticework.optim.variance_reduced import SAGA, SVRG

__all__ = [
    "BCFW",
    "FISTA",
    "ISTA",
    "L0",
    "L1",
    "LBFGS",
    "SAGA",
    "SDCA",
    "SGD",
    "SVRG",
    "AwayFrankWolfe",
    "Box",
    "Catalyst",
    "Constraint",
    "CoordinateDescent",
    "ElasticNet",
    "FrankWolfe",
    "GroupLasso",
    "L1Ball",
    "L2Ball",
    "L2Norm",
    "Method",
    "Newton",
    "Penalty",
    "ProximalPoint",
    "Result",
    "Simplex",
    "SquaredL2",
    "Subgradient",
    "Subproblem",
    "cccp",
    "minimize",
]
