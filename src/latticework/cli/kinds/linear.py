"""The linear classifier and regressor."""

from latticework.cli import flags, options
from latticework.cli.flags import flag, switch
from latticework.cli.kind import Kind
from latticework.cli.tasks.tabular import Classification, Regression

_SOLVERS = (
    "auto, cd, newton, sdca, lbfgs, saga, svrg, ista, fista, sgd, subgradient, proximal-point, "
    "fw, afw, or catalyst- before ista, saga, svrg, sdca or afw"
)
_LINEAR = {
    "fit_intercept": switch("Add an intercept, which no penalty touches."),
    "l0": flag(float, "X", "The factor of the number of non-zero weights.", "--l0"),
    **flags.solving(_SOLVERS),
}

CLASSIFIER = Kind(
    "classifier",
    "A linear classifier, on svmlight, CSV or ARFF.",
    options.TABLE,
    {
        "loss": flag(str, "NAME", "logistic, hinge, squared-hinge or perceptron."),
        **flags.CLASS_WEIGHT,
        **_LINEAR,
    },
    task=lambda model: Classification(),
    takes_shards=True,
)
REGRESSOR = Kind(
    "regressor",
    "A linear regressor, on svmlight, CSV or ARFF.",
    options.TABLE,
    {
        "loss": flag(str, "NAME", "squared or huber."),
        "huber_delta": flag(float, "X", "The error beyond which Huber's loss is linear."),
        **_LINEAR,
    },
    task=lambda model: Regression(),
)
