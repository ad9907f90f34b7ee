"""The formats of corpora and of tables, and which one a file name implies."""

from pkgutil import resolve_name

from latticework.data.corpora.blocks import CorpusReader, Layout
from latticework.data.corpora.offset_units import UNITS
from latticework.data.io.output import StrPath
from latticework.data.io.text import source_name, without_compression
from latticework.errors import InputError

FORMATS = {  # A reader is imported on first use.
    "conll": "conll.format:Conll",
    "conllu": "conllu:Conllu",
    "jsonl": "jsonl.format:JsonLines",
    "csv": "sheet:Sheet",
    "crfsuite": "crfsuite:CrfsuiteText",
    "text": "offsets:PlainText",
}

_BY_SUFFIX = {
    ".conll": "conll",
    ".conllu": "conllu",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_WORKBOOKS = (".ods", ".xls", ".xlsx")

TABLE_FORMATS = ("svmlight", "csv", "arff")

_TABLE_BY_SUFFIX = {".csv": "csv", ".arff": "arff"} | dict.fromkeys(
    (".svm", ".svmlight", ".libsvm"), "svmlight"
)


def open_reader(path: StrPath, format: str | None, encoding: str, layout: Layout) -> CorpusReader:
    name = format_of(path, format)
    if layout.offsets not in (None, *UNITS):
        raise ValueError(f"offsets count {' or '.join(UNITS)}, not {layout.offsets!r}")
    if layout.offsets is not None and name not in ("jsonl", "text"):
        raise ValueError(f"the format {name} has no offsets. Leave --offsets out")
    if layout.ignore and name not in ("conll", "csv", "jsonl"):
        raise ValueError(
            f"the format {name} has no input columns to choose from. Leave --ignore out"
        )
    reader: type[CorpusReader] = resolve_name(f"{__package__}.corpora.{FORMATS[name]}")
    return reader(path, encoding, layout)


def format_of(path: StrPath, given: str | None = None, usual: str = "conll") -> str:
    """The name of a file's format: the one given, or else by its suffix once it is unpacked."""
    if given is not None:
        if given not in FORMATS:
            raise ValueError(f"the format is one of {', '.join(FORMATS)}, not {given!r}")
        return given
    suffix = _suffix(path)
    if suffix == ".csv":
        return "csv"
    if suffix in _WORKBOOKS:
        problem = "a workbook cannot be read. Save it as CSV, with a token on each row"
        raise InputError(problem, source_name(path))
    if suffix in _TABLE_BY_SUFFIX:
        raise InputError(
            "it is named like a table, but sequences of tokens are needed here. "
            "Give CoNLL, CoNLL-U or JSON Lines, or give --format if it is one of them",
            source_name(path),
        )
    return _BY_SUFFIX.get(suffix, usual)


def table_format_of(path: StrPath, given: str | None = None, usual: str = "svmlight") -> str:
    if given is not None:
        if (name := _TABLE_BY_SUFFIX.get(f".{given}")) is None:
            raise ValueError(
                f"a table's format is one of {', '.join(TABLE_FORMATS)}, not {given!r}"
            )
        return name
    suffix = _suffix(path)
    if suffix in (*_WORKBOOKS, *_BY_SUFFIX):
        problem = f"a {suffix} file is not read as a table. Save it as CSV, ARFF or svmlight"
        raise InputError(problem, source_name(path))
    return "csv" if suffix == ".tsv" else _TABLE_BY_SUFFIX.get(suffix, usual)


def names_a_table(path: StrPath, given: str | None = None) -> bool:
    """Whether the format given, or else the file's name, is one that only a table has."""
    return (_suffix(path) if given is None else f".{given}") in _TABLE_BY_SUFFIX


def _suffix(path: StrPath) -> str:
    return without_compression(path).suffix.lower()
