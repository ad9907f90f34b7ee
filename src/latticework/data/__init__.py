"""Corpus files, tables and the model file."""

from latticework.data.corpus import Corpus, read_corpus
from latticework.data.schema import Table
from latticework.data.table import read_table

__all__ = ["Corpus", "Table", "read_corpus", "read_table"]
