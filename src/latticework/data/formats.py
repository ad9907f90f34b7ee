"""The registry of file formats, and which one a file name implies."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from latticework.data.io.output import StrPath
from latticework.data.io.text import source_name, without_compression
from latticework.errors import InputError


class FileFormat(NamedTuple):
    reader: str  # under latticework.data. It is imported on first use, since some load SciPy
    suffixes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # those that it takes, of the ones that not every format does

    def reader_type(self) -> Any:
        return resolve_name(f"{__package__}.{self.reader}")


CORPUS_FORMATS = {
    "conll": FileFormat("corpora.conll.format:Conll", (".conll",), ("ignore",)),
    "conllu": FileFormat("corpora.conllu:Conllu", (".conllu",)),
    "jsonl": FileFormat(
        "corpora.jsonl.format:JsonLines", (".jsonl", ".ndjson", ".json"), ("ignore", "offsets")
    ),
    "csv": FileFormat("corpora.sheet:Sheet", (".csv",), ("ignore",)),
    "crfsuite": FileFormat("corpora.crfsuite:CrfsuiteText"),
    "text": FileFormat("corpora.offsets:PlainText", (), ("offsets",)),
}
LAYERS = FileFormat("corpora.conll.layers:Layers", (), ("ignore",))  # CoNLL, for nested spans
_BY_COLUMN = "label_column", "categorical", "ignore"
TABLE_FORMATS = {
    "svmlight": FileFormat(
        "tables.svmlight:Svmlight", (".svm", ".svmlight", ".libsvm"), ("first_index",)
    ),
    "csv": FileFormat("tables.delimited:Csv", (".csv",), (*_BY_COLUMN, "header", "decimal")),
    "arff": FileFormat("tables.arff.format:Arff", (".arff",), _BY_COLUMN),
}

_CORPUS_BY_SUFFIX, _TABLE_BY_SUFFIX = (
    {suffix: name for name, format in formats.items() for suffix in format.suffixes}
    for formats in (CORPUS_FORMATS, TABLE_FORMATS)
)
_WORKBOOKS = (".ods", ".xls", ".xlsx")


def format_of(path: StrPath, given: str | None = None, usual: str = "conll") -> str:
    """The name of a corpus's format: the one given, or else by its suffix once it is unpacked."""
    if given is not None:
        if given not in CORPUS_FORMATS:
            raise ValueError(f"the format is one of {', '.join(CORPUS_FORMATS)}, not {given!r}")
        return given
    suffix = _suffix(path)
    if suffix in _WORKBOOKS:
        problem = "a workbook cannot be read. Save it as CSV, with a token on each row"
        raise InputError(problem, source_name(path))
    if suffix in _TABLE_BY_SUFFIX and suffix not in _CORPUS_BY_SUFFIX:
        raise InputError(
            "it is named like a table, but sequences of tokens are needed here. "
            "Give CoNLL, CoNLL-U or JSON Lines, or give --format if it is one of them",
            source_name(path),
        )
    return _CORPUS_BY_SUFFIX.get(suffix, usual)


def table_format_of(path: StrPath, given: str | None = None, usual: str = "svmlight") -> str:
    """As `format_of`, for a table. A suffix, such as libsvm, may be given for its format."""
    if given is not None:
        if (name := _TABLE_BY_SUFFIX.get(f".{given}")) is None:
            known = ", ".join(TABLE_FORMATS)
            raise ValueError(f"a table's format is one of {known}, not {given!r}")
        return name
    suffix = _suffix(path)
    if suffix in (*_WORKBOOKS, *_CORPUS_BY_SUFFIX) and suffix not in _TABLE_BY_SUFFIX:
        problem = f"a {suffix} file is not read as a table. Save it as CSV, ARFF or svmlight"
        raise InputError(problem, source_name(path))
    return "csv" if suffix == ".tsv" else _TABLE_BY_SUFFIX.get(suffix, usual)


def names_a_table(path: StrPath, given: str | None = None) -> bool:
    """Whether the format given, or else the file's name, is one that a table has."""
    return (_suffix(path) if given is None else f".{given}") in _TABLE_BY_SUFFIX


def _suffix(path: StrPath) -> str:
    return without_compression(path).suffix.lower()
