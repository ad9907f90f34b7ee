"""The estimators, in the style of scikit-learn."""

from latticework.models.crf import CRF
from latticework.models.loading import load

__all__ = ["CRF", "load"]
