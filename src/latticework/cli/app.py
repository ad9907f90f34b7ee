"""The table of commands."""

from typing import Annotated

import typer

from latticework import __version__
from latticework.cli.demo import demo
from latticework.cli.evaluate import evaluate
from latticework.cli.predict import predict
from latticework.cli.score import score
from latticework.cli.train_crf import train_crf

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)

train = typer.Typer(help="Train a model on a labelled file.", no_args_is_help=True)
train.command("crf")(train_crf)

app.command()(demo)
app.add_typer(train, name="train")
app.command()(predict)
app.command()(evaluate)
app.command()(score)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"latticework {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Fast structured prediction, with a certificate for each convex fit."""
