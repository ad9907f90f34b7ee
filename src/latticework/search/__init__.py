"""Learning to search. Describe a prediction as a `SearchTask`, and give it to `SearchLearner`."""

from latticework.search.task import SearchTask

__all__ = ["SearchTask"]
