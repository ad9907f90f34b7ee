"""The `latticework` command. A command imports models only when it runs, to start quickly."""

from collections.abc import Sequence

from latticework.cli.messages import run_plainly

__all__: list[str] = []


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""

    def run() -> None:
        from latticework.cli.app import app

        app(arguments, prog_name="latticework")

    return run_plainly(run)
