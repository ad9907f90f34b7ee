"""Reading a file that has a row of features for each example."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from latticework.data.formats import TABLE_FORMATS, table_format_of
from latticework.data.io.output import StrPath
from latticework.data.io.text import read_lines, source_name
from latticework.data.tables.schema import Request, Schema, Table, TableReader, schema_of
from latticework.errors import InputError

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_NOT_FOR_EVERY_FORMAT = "label_column", "first_index", "header", "categorical", "ignore", "decimal"


def read_table(
    path: StrPath,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    like: "Table | BaseEstimator | None" = None,
    label_column: int | str | None = None,
    labels: StrPath | int | Sequence[str] | None = None,
    has_labels: bool | None = None,
    header: bool | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    first_index: int | None = None,
    decimal: str | None = None,
) -> Table:
    """Read svmlight, CSV or ARFF. A fault in the file is an InputError with the line.

    Args:
        path: The file, compressed if it ends in .gz, .bz2 or .xz, or "-" for standard input.
        format: "svmlight", "csv" or "arff". By default from the file name, or else "svmlight".
        encoding: The text encoding.
        like: The training table, or a fitted model. The result then has the same features and
            labels, in its order.
        label_column: A name, or a number from 0. By default the column named label or target, or
            else the last.
        labels: The columns of a multi-label file: a MULAN XML file, a list of names, or a number
            N for the last N columns (-N for the first N).
        has_labels: False reads no labels, and True refuses a file without them.
        header: Whether a CSV file's first row names its columns. By default the rows decide.
        categorical: Columns that get a feature for each value, as columns of words always do.
            A label column among them is read as text.
        ignore: Columns to leave out.
        first_index: 0 or 1, svmlight's index of the first feature. By default `like`'s, or else
            0 only if that index occurs.
        decimal: "point" or "comma", a CSV file's decimal mark. By default its numbers decide.

    Returns:
        The rows as `X` and their labels as `y`, with the names of the columns.

    Raises:
        InputError: If the file has a fault. It gives the line and the remedy.
    """
    request = Request(
        label_column,
        labels,
        has_labels,
        header,
        [categorical] if isinstance(categorical, str) else list(categorical),
        [ignore] if isinstance(ignore, str) else list(ignore),
        first_index,
        None if like is None else _schema_like(like),
        decimal=decimal,
    )
    table = open_table(path, format, encoding, request).read()
    return require_rows(table, path) if has_labels else table


def _schema_like(like: object) -> Schema:
    if (schema := like._schema if isinstance(like, Table) else schema_of(like)) is None:
        raise ValueError(f"like must be a table, or a model fitted on one, not {like!r:.60}")
    return schema


def open_table(path: StrPath, format: str | None, encoding: str, request: Request) -> TableReader:
    found = TABLE_FORMATS[name := table_format_of(path, format)]
    for option in _NOT_FOR_EVERY_FORMAT:
        if option not in found.options and getattr(request, option) not in (None, (), []):
            problem = f"--{option.replace('_', '-')} does not apply to {name}"
            raise InputError(f"{problem}. Leave it out, or give --format", source_name(path))
    reader: TableReader = found.reader_type()(path, encoding, request)
    return reader


def has_label_sets(path: StrPath, format: str | None, encoding: str) -> bool:
    """Whether a table says so itself. A stream cannot be read twice, and so says nothing."""
    reader: type[TableReader] = TABLE_FORMATS[table_format_of(path, format)].reader_type()
    return Path(path).is_file() and reader.declares_label_sets(read_lines(path, encoding))


def require_rows(table: Table, path: StrPath) -> Table:
    if not all(table.X.shape):
        lack = "features" if len(table) else "rows"
        raise InputError(f"there are no {lack} in it. Give labelled examples", source_name(path))
    return table
