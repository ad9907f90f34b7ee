"""A Click command from a function whose parameters are annotated with `Option` or `Argument`.

Typer does this too, but with Pydantic, which takes longer to import than a tagger takes to load.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

import click


class Argument(NamedTuple):
    metavar: str
    help: str


class Option:
    """It is named after its parameter unless `names` are given. A bool then has a --no- form.

    With `collect` it may be given several times, each with `n_values`, and that function makes the
    parameter's value from them all.
    """

    def __init__(
        self,
        *names: str,
        help: str,
        metavar: str | None = None,
        min: int | None = None,
        section: str = "Options",
        collect: Callable[[Any], Any] | None = None,
        n_values: int = 1,
    ) -> None:
        self.names, self.help, self.metavar = names, help, metavar
        self.min, self.section = min, section
        self.collect, self.n_values = collect, n_values


class FunctionCommand(click.Command):
    def __init__(self, name: str, function: Callable[..., None], help: str | None = None) -> None:
        parameters = inspect.signature(function).parameters.values()
        self._notes = {p.name: get_args(p.annotation)[1] for p in parameters}
        params = list(map(_for_click, parameters))
        super().__init__(name, callback=function, params=params, help=help or function.__doc__)

    def get_short_help_str(self, limit: int = 45) -> str:
        """A list of commands wraps their help, where Click would cut it short."""
        return self.help or ""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[Any]] = defaultdict(list)
        for param in self.get_params(ctx):
            if isinstance(note := self._notes.get(str(param.name)), Argument):
                sections["Arguments"].append(note)
            else:
                sections[note.section if note else "Options"].append(param.get_help_record(ctx))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def _for_click(parameter: inspect.Parameter) -> click.Parameter:
    name, (type, note) = parameter.name, get_args(parameter.annotation)
    if isinstance(type, UnionType):  # with None
        type = get_args(type)[0]
    if isinstance(note, Argument):
        is_list = get_origin(type) is list
        type, nargs = (get_args(type)[0], -1) if is_list else (type, 1)
        default = {} if parameter.default is parameter.empty else {"default": parameter.default}
        form = {"type": type, "nargs": nargs, "metavar": note.metavar, **default}
        return click.Argument([name], required=not default, **form)
    flag = name.replace("_", "-")
    names = note.names or [f"--{flag}/--no-{flag}" if type is bool else f"--{flag}"]
    settings: dict[str, Any] = {"help": note.help, "metavar": note.metavar}
    if parameter.default is parameter.empty:
        settings |= {"required": True}
    else:
        settings |= {"default": parameter.default, "show_default": type is not bool}
    if note.collect:
        settings |= {"multiple": True, "nargs": note.n_values}
        settings["callback"] = lambda _, __, values: note.collect(values) if values else None
    if type is bool:
        return click.Option([*names, name], is_flag=True, **settings)
    type = type if note.min is None else click.IntRange(note.min)
    return click.Option([*names, name], type=type, **settings)
