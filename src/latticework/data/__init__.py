"""Corpus files, tables and the model file. Each name is imported on first use."""

from typing import TYPE_CHECKING

from latticework.lazy import on_first_use

if TYPE_CHECKING:
    from latticework.data.corpora.corpus import Corpus, read_corpus
    from latticework.data.tables.reading import read_table
    from latticework.data.tables.schema import Table

__all__ = ["Corpus", "Table", "read_corpus", "read_table"]

__getattr__, __dir__ = on_first_use(
    __name__,
    **{
        "corpora.corpus": "Corpus read_corpus",
        "tables.schema": "Table",
        "tables.reading": "read_table",
    },
)
