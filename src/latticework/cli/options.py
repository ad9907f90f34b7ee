"""Arguments and options that several commands share.

An estimator's option defaults to None, which leaves the value to the estimator.
"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _data(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Data")


def setting(*names: str, help: str, metavar: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False, rich_help_panel="Model")


# File names stay strings: as a Path, `./-` would turn into `-`.
File = Annotated[
    str, Argument(metavar="FILE", help="A corpus, perhaps gzipped, or - for standard input.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model that `train` wrote.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]

Format = Annotated[
    str | None,
    _data(
        "--format",
        metavar="NAME",
        help="conll, conllu or jsonl. By default from the file name, or else conll.",
    ),
]
Encoding = Annotated[str, _data("--encoding", metavar="NAME", help="The text encoding.")]
LabelColumn = Annotated[
    str | None,
    _data(
        "--label-column",
        metavar="COLUMN",
        help="A number from 0 in CoNLL, a name in CoNLL-U, a key in JSON Lines. "
        "By default the model's, or else the last column, UPOS or labels.",
    ),
]
Unlabelled = Annotated[
    str | None, _data("--unlabelled", metavar="MARK", help="The label of an unlabelled token.")
]

ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="MODEL", help="Where to write the model.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
Dev = Annotated[
    str | None, _data("--dev", metavar="FILE", help="A labelled file to score during training.")
]
WarmStart = Annotated[
    Path | None, setting(metavar="MODEL", help="Start from this model's weights and settings.")
]
L1 = Annotated[float | None, setting("--l1", metavar="X", help="The factor of sum |w|.")]
L2 = Annotated[float | None, setting("--l2", metavar="X", help="The factor of sum w^2.")]
Tol = Annotated[
    float | None, setting(metavar="X", help="Stop when the gap is this share of the objective.")
]
MaxPasses = Annotated[int | None, setting(metavar="N", help="The most passes over the data.")]
Seed = Annotated[int | None, setting(metavar="N", help="The seed of the solver's random choices.")]
ClassWeight = Annotated[
    str | None,
    setting(metavar="WEIGHTS", help='balanced, or a JSON object such as `{"B-PER": 2}`.'),
]

Template = Annotated[
    Path | None, setting(metavar="FILE", help="A CRF++ template, in place of default features.")
]
MinCount = Annotated[
    int | None, setting(metavar="N", help="Keep the features that occur at least this often.")
]
AllPairs = Annotated[
    bool | None,
    setting(
        "--all-pairs/--no-all-pairs",
        help="Give each attribute a weight for every label, not only those it was seen with.",
    ),
]
TagConstraints = Annotated[
    bool | None,
    setting(
        "--tag-constraints/--no-tag-constraints",
        help="Predict only what the training data's tag scheme allows.",
    ),
]
ConstrainEnds = Annotated[
    bool | None,
    setting(
        "--constrain-ends/--no-constrain-ends",
        help="Apply the tag scheme to the first and last tag too.",
    ),
]
