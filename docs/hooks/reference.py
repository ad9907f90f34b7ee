"""A hook for MkDocs that generates the reference: a page for each module, and the commands."""

import inspect

import click
from mkdocs.structure.files import File

import latticework as lw
from latticework.cli.app import app_for
from latticework.optim.driver import Solver

MODULES = lw, lw.structures, lw.optim, lw.nn, lw.search, lw.metrics, lw.datasets

# Of a structure, a penalty or a solver, the public methods are those that a user writes or calls.
PARTS = lw.structures.Structure, lw.optim.Penalty, Solver, lw.optim.Subproblem
METHODS_OF_PARTS = {
    "Structure": "features parts argmax marginals costs most_parts all_outputs compiled output",
    "Graph": "best_labelling",
    "Penalty": "value prox dual_norm",
    "Constraint": "project linear_oracle",
    "Method": "start",
    "Subproblem": "value_and_gradient example prox",
}
# Other packages of ours, or torch, call these.
INTERNAL = {
    "checked_matrix",
    "checked_settings",
    "extra_repr",
    "training_problem",
    "training_targets",
}


def public_names(module):
    """Its classes and functions."""
    values = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in values.items() if callable(value) and _is_ours(value)}


def public_methods(value):
    if not inspect.isclass(value):
        return []
    if issubclass(value, PARTS):
        return METHODS_OF_PARTS.get(value.__name__, "").split()
    members = inspect.getmembers(value, inspect.isroutine)
    return [
        name for name, each in members if name[0] != "_" and _is_ours(each) and name not in INTERNAL
    ]


def on_files(files, config):
    pages = {f"api/{module.__name__}.md": _module_page(module) for module in MODULES}
    pages["api/commands.md"] = "\n".join(["# Every command and flag\n", *_helps(app_for([]))])
    for path, content in pages.items():
        files.append(File.generated(config, path, content=content))


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("latticework")


def _module_page(module):
    lines = [f"# `{module.__name__}`\n", inspect.getdoc(module), ""]
    for name, value in sorted(public_names(module).items(), key=lambda item: item[0].lower()):
        fitted = [each for each in dir(value) if each[0] != "_" and each[-1] == "_"]
        members = public_methods(value) + [
            n for n in fitted if isinstance(getattr(value, n), property)
        ]
        # The source is only read, and does not show where a lazy import of a structure leads.
        path = getattr(module, "_HOMES", {}).get(name, name).replace(":", ".")
        lines += [f"::: {module.__name__}.{path}", "    options:", f"      members: {members}", ""]
    return "\n".join(lines)


def _helps(command, name="latticework", parent=None):
    context = click.Context(command, parent, name, terminal_width=96)
    if parent is not None:
        yield f"## {context.command_path.partition(' ')[2]}\n\n```text\n{context.get_help()}\n```\n"
    for own_name, each in getattr(command, "commands", {}).items():
        yield from _helps(each, own_name, context)
