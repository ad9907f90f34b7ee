"""What every learner of a linear chain shares, beside the methods of prediction."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from latticework import metrics
from latticework.arrays import Floats, split
from latticework.models.base import Estimator
from latticework.models.linear_chain import LinearChain
from latticework.models.prediction import ChainPredictor
from latticework.optim.driver import Record
from latticework.settings import dev_pair
from latticework.structures.labels import flat_labels


class ChainTagger(Estimator[LinearChain], ChainPredictor):
    keep_names: bool = False  # for a pickle that lacks it
    _model_type = LinearChain

    def score(self, X: Any, y: Any) -> float:
        """Token accuracy."""
        return metrics.accuracy(y, self.predict(X))

    def _dev_scorer(self, model: LinearChain, dev: Any) -> Callable[[Floats], Record]:
        if dev is None:
            return lambda weights: {}
        X, y = dev_pair(dev)
        matrix = model.encoder.transform(X)
        gold = split(flat_labels(y, matrix.offsets, "dev's y"), matrix.offsets)

        def score(weights: Floats) -> Record:
            predicted = self._decode(replace(model, weights=weights), matrix)
            scores = metrics.evaluate(gold, predicted).as_dict()
            return {f"dev_{name}": scores[name] for name in ("accuracy", "f1") if name in scores}

        return score

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"template": self._fitted.encoder.template_text}
