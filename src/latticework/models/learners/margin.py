"""What the max-margin learners add: costs, and structures that are given by joint features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from numpy.typing import ArrayLike

from latticework.arrays import Floats
from latticework.losses.hinge import HingeLoss
from latticework.models.base import USER_CODE, Estimator
from latticework.models.fitted.prediction import Examples
from latticework.models.fitting import Fit
from latticework.models.learners.estimator import Scorer, StructuredEstimator
from latticework.models.learners.joint import JointModel, joint_setup
from latticework.models.learners.preparation import Setup
from latticework.optim.driver import Result
from latticework.structures.base import Structure
from latticework.structures.labels import Label
from latticework.structures.parts import Options

Cost = str | Mapping[tuple[Label, Label], float] | ArrayLike | None


class JointFeatures(Protocol):
    """A structure whose costs do not split over parts. It also has the oracles of the manual."""

    joint_features: Any
    cost: Any


@dataclass(eq=False, repr=False, kw_only=True)
class MarginEstimator(StructuredEstimator):
    structure: str | Structure | JointFeatures = "chain"  # type: ignore[assignment]
    cost: Cost = "hamming"

    _loss_type = HingeLoss
    _is_latent = False

    def _options(self) -> Options:
        return Options(self.cost, self.class_weight)

    @property
    def _joint(self) -> JointModel | None:
        model: Any = self._fitted
        return model if isinstance(model, JointModel) else None

    @property
    def _is_joint(self) -> bool:
        return not isinstance(self.structure, str | Structure | type)

    @property
    def weights_(self) -> Floats:
        """The weights of your own structure's joint features."""
        if not self._joint:
            raise AttributeError("a structure of parts has state_features_ in place of weights_")
        return self._joint.weights

    def score(self, X: Examples, y: Examples | None = None) -> float:
        if joint := self._joint:
            return 0 - joint.evaluate(joint.encode(X), y)["cost"]
        return super().score(X, y)

    def _ask(self, X: Any, pinned: Any, *question: Any) -> Any:
        if not (joint := self._joint):
            return super()._ask(X, pinned, *question)
        if pinned is not None:
            raise ValueError("pinned applies to chains only")
        return joint.decode(joint.encode(X))

    def _set_up(self, fit: Fit, X: Any, y: Any, sample_weight: Any) -> Setup:
        if not self._is_joint:
            return super()._set_up(fit, X, y, sample_weight)
        self._standardises(fit)
        setup = joint_setup(self, X, y, sample_weight, self._is_latent)
        if fit.checkpoint:
            fit.checkpoint.check_signature(setup.model.signature)
        return setup

    def _dev_scorer(self, setup: Setup, X: Any, y: Any) -> Scorer:
        if not self._is_joint:
            return super()._dev_scorer(setup, X, y)
        encoded = setup.model.encode(X)
        return lambda weights: {
            f"dev_{name}": value
            for name, value in setup.model_at(weights).evaluate(encoded, y).items()
        }

    def _keep(self, setup: Setup, result: Result) -> None:
        if not setup.is_exact():
            setup = setup._replace(model=replace(setup.model, is_exact=False))
            result = replace(result, gap=None)
        super()._keep(setup, result)

    def _settings(self) -> dict[str, Any]:
        if self._joint:
            return Estimator._settings(self) | {"structure": USER_CODE}
        return super()._settings()

    def _restored_model(self, stored: Any) -> Any:
        if "features" in stored.header["model"]:
            return super()._restored_model(stored)
        return JointModel.from_state(
            stored.header["model"] | {"structure": self.structure}, stored.arrays
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"standardise": False} | state)  # as the first release trained
