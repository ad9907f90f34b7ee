"""A stand-in for python-crfsuite: `from latticework.compat import pycrfsuite`.

docs/migration.md lists the deliberate differences.
"""

from latticework.compat.pycrfsuite.items import ItemSequence
from latticework.compat.pycrfsuite.tagger import Tagger
from latticework.compat.pycrfsuite.trainer import BaseTrainer, CRFSuiteError, Trainer

CRFSUITE_VERSION = "0.12.2"  # the release whose behaviour and files these follow

__all__ = ["CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]
