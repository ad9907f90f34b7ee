"""A recurrent transducer from one sequence to another."""

from latticework.nn.seq2seq.estimator import Seq2Seq

__all__ = ["Seq2Seq"]
