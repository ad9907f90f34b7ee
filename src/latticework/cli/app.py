"""The list of commands. Only the one that is asked for is imported and built."""

from collections.abc import Collection, Sequence
from pkgutil import resolve_name
from typing import Any

import click

from latticework import __version__
from latticework.cli.kinds import KINDS, kind_named
from latticework.cli.messages import INTERRUPTED
from latticework.cli.parameters import FunctionCommand

# Each command is a module in `commands`, with a function named `command`.
_NAMES = (
    *("demo", "train", "predict", "evaluate", "score"),
    *("audit", "inspect", "compare", "convert", "compile"),
)
# These have a subcommand for each kind of model, which `command(kind)` builds. Each has its help
# here, and a flag that the kind must have.
_GROUPS = {
    "train": ("Train a model on a labelled file.", None),
    "compare": ("Race solvers on a labelled file.", "solver"),
}


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of our list, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)  # Click's own status would be that of an error.


def app_for(arguments: Sequence[str]) -> click.Group:
    """An app with the command that the arguments name, or else with all, for help and hints."""
    app = _Group(
        commands=[_command(name, arguments[1:]) for name in _chosen(_NAMES, arguments)],
        help="Fast structured prediction, with a certificate for each convex fit.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    return click.version_option(__version__, message="latticework %(version)s")(app)


def _command(name: str, arguments: Sequence[str]) -> click.Command:
    function = resolve_name(f"{__package__}.commands.{name}:command")
    if name not in _GROUPS:
        return FunctionCommand(name, function)
    help, needed = _GROUPS[name]
    kinds = map(kind_named, KINDS if needed else _chosen(KINDS, arguments))
    commands = [
        FunctionCommand(kind.name, function(kind), kind.help)
        for kind in kinds
        if needed is None or needed in kind.model_flags
    ]
    return _Group(name, commands, help=help)


def _chosen(names: Collection[str], arguments: Sequence[str]) -> Collection[str]:
    return arguments[:1] if arguments and arguments[0] in names else names
