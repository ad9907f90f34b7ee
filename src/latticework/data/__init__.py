"""Corpus files and the model file."""

from latticework.data.corpus import Corpus, read_corpus

__all__ = ["Corpus", "read_corpus"]
