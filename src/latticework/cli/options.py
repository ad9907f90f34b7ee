"""Arguments and options that several commands share."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from latticework.cli.parameters import Argument, Option

Command: TypeAlias = Callable[..., None]
Flags: TypeAlias = Mapping[str, Any]  # For each parameter, its type annotated with an Option.


def with_flags(flags: Flags) -> Callable[[Command], Command]:
    """Give a command these options in place of its **values. One left out is None."""
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in flags.items()
    ]

    def decorate(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        command.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate


def _data(type: Any, metavar: str | None, help: str) -> Any:
    """An option on how to read a file. It is named after its key in a table of flags."""
    return Annotated[type | None, Option(metavar=metavar, help=help, section="Data")]


# File names stay strings: as a Path, `./-` would turn into `-`.
File = Annotated[
    str, Argument(metavar="FILE", help="A data file, perhaps compressed, or - for standard input.")
]
Files = Annotated[
    list[str],
    Argument(metavar="FILE...", help="Data files, perhaps compressed, or - for standard input."),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model that `train` wrote.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="MODEL", help="Where to write the model.")
]
Report = Annotated[
    Path | None, Option("--report", metavar="PAGE", help="Also write a report, as one HTML page.")
]
Threads = Annotated[
    int | None, Option("--threads", metavar="N", help="Threads to use. -1 is one for each core.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
Dev = Annotated[
    str | None,
    Option(metavar="FILE", help="A labelled file to score during training.", section="Data"),
]

Labels = _data(
    str,
    "LABELS",
    "The columns of a multi-label file: a MULAN XML file, names such as a,b,c, "
    "or a number N for the last N columns (-N for the first).",
)
Scheduler = _data(
    str, "ADDRESS", "A Dask scheduler whose workers read the files, or local to start one here."
)
Symbols = _data(
    str,
    "SIDE",
    "Where spaces separate symbols: input, output, both or none. Elsewhere each character "
    "is a symbol. By default the training file decides.",
)

TEXT: Flags = {
    "format": _data(
        str,
        "NAME",
        "conll, conllu, jsonl, csv, crfsuite or text for sequences; "
        "svmlight, csv or arff for rows; tsv or lexicon for pairs. "
        "By default from the file name, or else the usual one for the model.",
    ),
    "encoding": _data(str, "NAME", "The text encoding. By default utf-8."),
}
CORPUS: Flags = {
    **TEXT,
    "label_column": _data(
        str,
        "COLUMN",
        "A number from 0 in CoNLL, a name or MISC:key in CoNLL-U, a key in JSON Lines, "
        "a name or a number in CSV and ARFF. In a corpus, + joins several, as in UPOS+FEATS. "
        "In CoNLL, 1,2 names layers of nested spans. "
        "By default the model's, or else the format's.",
    ),
    "label_names": _data(
        str, "NAMES", "Names such as O,B-PER,I-PER, which the integer labels 0, 1, 2 are read as."
    ),
    "unlabelled": _data(str, "MARK", "The label of an unlabelled token."),
    "ignore": _data(str, "COLUMNS", "Columns a,b to leave out, by name or by number from 0."),
    "offsets": _data(
        str,
        "UNIT",
        "What the offsets of spans count: characters or utf-16. By default the file decides.",
    ),
}
_COLUMNS: Flags = {
    "header": _data(bool, None, "Whether a CSV file's first row names its columns."),
    "ignore": CORPUS["ignore"],
    "first_index": _data(int, "N", "0 or 1: svmlight's index of the first feature."),
    "decimal": _data(
        str, "MARK", "point or comma: a CSV table's decimal mark. By default its numbers decide."
    ),
}
TABLE: Flags = {
    **TEXT,
    "label_column": CORPUS["label_column"],
    **_COLUMNS,
    "categorical": _data(str, "COLUMNS", "Columns a,b that get a feature for each value."),
}
FOR_ANY_MODEL: Flags = {**CORPUS, "labels": Labels, **_COLUMNS}
