"""The `compare` command."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from latticework.cli import options
from latticework.cli.files import Source, check_output, is_same_file, refuse_to_replace
from latticework.cli.kind import Kind
from latticework.cli.messages import show
from latticework.cli.parameters import Option
from latticework.cli.preparing import input_files, prepare
from latticework.cli.values import solver_from
from latticework.data.io.output import first_bytes
from latticework.data.io.text import STANDARD_STREAM, read_lines
from latticework.errors import InputError
from latticework.progress.compiling import announce_compiling

_OF_ONE_FIT = "solver", "warm_start", "checkpoint"
_Solvers = Annotated[
    str,
    Option(metavar="A,B,C", help="Names as for `train --solver`, each perhaps with settings."),
]
_Seeds = Annotated[int, Option(metavar="N", help="Run each solver with this many seeds.")]
_Plot = Annotated[
    Path | None, Option(metavar="OUT", help="Plot the convergence, as .png, .pdf or .svg.")
]
_Csv = Annotated[Path | None, Option("--csv", metavar="OUT", help="Write every run's history.")]


def command(kind: Kind) -> Callable[..., None]:
    def compare(
        file: options.File,
        solvers: _Solvers,
        seeds: _Seeds = 3,
        plot: _Plot = None,
        csv: _Csv = None,
        as_json: options.Json = False,
        quiet: options.Quiet = False,
        **values: Any,
    ) -> None:
        source = Source.of(file, values)
        _check_outputs(plot, csv, input_files(source, values))
        from latticework.report import race

        names = [name.strip() for name in solvers.split(",")]
        entrants = {name: solver_from(name) for name in names}
        with announce_compiling():
            model, examples = prepare(kind, [source], values, quiet)
            if examples.weights is not None:
                raise ValueError(
                    "`compare` takes no weights for sequences. Delete the @weight rows"
                )
            result = race.compare(
                model, examples.X, examples.y, entrants, seeds=seeds, verbose=not quiet
            )
        show(json.dumps(result.as_dict()) if as_json else str(result))
        if csv is not None:
            result.to_csv(csv)
        if plot is not None:
            result.plot(plot)

    flags = {k: v for k, v in kind.model_flags.items() if k not in _OF_ONE_FIT}
    return options.with_flags({**kind.data_flags, **flags})(compare)


def _check_outputs(plot: Path | None, csv: Path | None, inputs: list[Any]) -> None:
    """A race is long, so whatever could lose its result fails first."""
    from latticework.report.plotting import image_format

    if plot is not None and csv is not None and is_same_file(plot, csv):
        raise ValueError("--plot and --csv name the same file. Give each its own")
    for output in filter(None, (plot, csv)):
        if str(output) == STANDARD_STREAM:
            raise ValueError("standard output is for the table. Give --plot and --csv file names")
        check_output(output, *inputs)
    if csv is not None and not _is_history(csv):
        refuse_to_replace(csv, "the history of a race")
    if plot is not None:
        image_format(plot)


def _is_history(path: Path) -> bool:
    if not first_bytes(path):
        return False
    try:
        return next(read_lines(path, "utf-8"), "").startswith("solver,seed,")
    except InputError:
        return False
