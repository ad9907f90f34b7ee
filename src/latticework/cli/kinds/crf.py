"""The conditional random field."""

from latticework.cli import flags, options
from latticework.cli.kind import Kind
from latticework.cli.tasks.tagging import Tagging

_SOLVERS = (
    "auto, sdca, lbfgs, saga, svrg, ista, fista, sgd, subgradient, proximal-point, fw, afw, "
    "or catalyst- before ista, saga, svrg, sdca or afw"
)

CRF = Kind(
    "crf",
    "A linear-chain conditional random field.",
    options.CORPUS,
    {**flags.CHAIN, **flags.solving(_SOLVERS)},
    task=lambda model: Tagging(),
    takes_shards=True,
)
