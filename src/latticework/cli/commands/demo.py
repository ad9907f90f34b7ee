"""The `demo` command."""

from pkgutil import resolve_name
from typing import Annotated

from latticework.cli.importing import import_scikit_learn
from latticework.cli.parameters import Argument
from latticework.progress.compiling import announce_compiling

_DEMOS = {
    "fields": "raw strings become fields",
    "nested": "spans inside spans",
    "tree": "dependency trees",
    "grid": "labels for the pixels of an image",
    "search": "learning to search",
    "race": "a race of solvers",
}
_ON_YOUR_FILES = """\
latticework train crf labelled.jsonl -o model.lw
latticework predict model.lw lines.txt --format text"""


def command(
    name: Annotated[
        str, Argument("[NAME]", f"{', '.join(_DEMOS)}. By default the first.")
    ] = "fields",
) -> None:
    """Train a model on built-in data, and show what it learnt."""
    if name not in _DEMOS:
        raise ValueError(f"there is no demo {name!r}. Choose from {', '.join(_DEMOS)}")
    from rich.console import Console
    from rich.padding import Padding

    import_scikit_learn()
    console = Console(markup=False, highlight=False, emoji=False)

    def show(title: str, body: object) -> None:
        console.print(title, style="bold")
        console.print(Padding(body, (0, 0, 1, 2), expand=False))  # type: ignore[arg-type]

    with announce_compiling():
        for section in resolve_name(f"latticework.cli.demos.{name}:sections")():
            show(*section)
    if name == "fields":
        others = (f"latticework demo {other:8}{_DEMOS[other]}" for other in _DEMOS if other != name)
        show("Next, on your own files", _ON_YOUR_FILES)
        show("The other demos", "\n".join(others))
