"""Penalties, constraints and solvers. Nothing here knows of tokens or files."""

from latticework.optim.driver import Result
from latticework.optim.minimize import cccp, minimize
from latticework.optim.penalties.base import Penalty, Sum
from latticework.optim.penalties.concave import MCP
from latticework.optim.penalties.constraints import Box, Constraint, L1Ball, L2Ball, Simplex
from latticework.optim.penalties.fused import FusedLasso
from latticework.optim.penalties.norms import (
    L0,
    L1,
    ElasticNet,
    GroupLasso,
    L2Norm,
    SquaredL2,
)
from latticework.optim.penalties.nuclear import NuclearNorm
from latticework.optim.solvers.admm import ADMM
from latticework.optim.solvers.bcfw import BCFW
from latticework.optim.solvers.catalyst import Catalyst, ProximalPoint
from latticework.optim.solvers.coordinate import CoordinateDescent
from latticework.optim.solvers.frank_wolfe import AwayFrankWolfe, FrankWolfe
from latticework.optim.solvers.lbfgs import LBFGS
from latticework.optim.solvers.method import Method, Subproblem
from latticework.optim.solvers.newton import Newton
from latticework.optim.solvers.proximal import FISTA, ISTA
from latticework.optim.solvers.sdca import SDCA
from latticework.optim.solvers.subgradient import SGD, Subgradient
from latticework.optim.solvers.variance_reduced import SAGA, SVRG

__all__ = [
    "ADMM",
    "BCFW",
    "FISTA",
    "ISTA",
    "L0",
    "L1",
    "LBFGS",
    "MCP",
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
    "FusedLasso",
    "GroupLasso",
    "L1Ball",
    "L2Ball",
    "L2Norm",
    "Method",
    "Newton",
    "NuclearNorm",
    "Penalty",
    "ProximalPoint",
    "Result",
    "Simplex",
    "SquaredL2",
    "Subgradient",
    "Subproblem",
    "Sum",
    "cccp",
    "minimize",
]
