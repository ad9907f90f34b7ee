"""A stand-in for sklearn-crfsuite: `from latticework.compat import sklearn_crfsuite`.

docs/migration.md lists the deliberate differences.
"""

from latticework.compat.sklearn_crfsuite import metrics, scorers, utils
from latticework.compat.sklearn_crfsuite.estimator import CRF

__all__ = ["CRF", "metrics", "scorers", "utils"]
