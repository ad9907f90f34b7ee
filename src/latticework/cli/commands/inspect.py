"""The `inspect` command."""

import json
from typing import Annotated

from latticework.cli import options
from latticework.cli.messages import show
from latticework.cli.parameters import Option

_Top = Annotated[
    int,
    Option(metavar="N", min=1, help="The features of each label, and transitions of each sign."),
]


def command(model: options.Model, top: _Top = 5, as_json: options.Json = False) -> None:
    """Show a model's kind, settings, size, labels, transitions and strongest features."""
    from latticework.report.overview import Overview

    overview = Overview.of_file(model)
    show(json.dumps(overview.as_dict(top)) if as_json else overview.as_text(top))
