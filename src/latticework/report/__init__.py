"""Comparing solvers, and plotting the result."""

from latticework.report.comparison import Comparison
from latticework.report.race import compare

__all__ = ["Comparison", "compare"]
