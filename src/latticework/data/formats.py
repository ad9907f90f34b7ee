"""The corpus formats, and which one a file name implies."""

from pathlib import Path

from latticework.data.blocks import Format
from latticework.data.conll import Conll
from latticework.data.conllu import Conllu
from latticework.data.jsonl import JsonLines
from latticework.data.output import StrPath
from latticework.data.text import source_name
from latticework.errors import InputError

FORMATS: dict[str, type[Format]] = {"conll": Conll, "conllu": Conllu, "jsonl": JsonLines}

_BY_SUFFIX = {".conllu": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_SPREADSHEETS = (".csv", ".ods", ".xls", ".xlsx")


def format_of(path: StrPath, given: str | None = None) -> str:
    """The name of a file's format: the one given, or else by the suffix before any .gz."""
    if given is not None:
        if given not in FORMATS:
            raise ValueError(f"the format is one of {', '.join(FORMATS)}, not {given!r}")
        return given
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix in _SPREADSHEETS:
        raise InputError(
            "spreadsheets cannot be read. Save it as tab-separated text with a token on each row "
            "and a blank line after each sentence, or give --format if it is not a spreadsheet",
            source_name(path),
        )
    return _BY_SUFFIX.get(suffix, "conll")
