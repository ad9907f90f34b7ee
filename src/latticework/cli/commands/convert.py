"""The `convert` command."""

from typing import Annotated

from latticework.cli import options
from latticework.cli.files import check_model_output
from latticework.cli.messages import show
from latticework.cli.parameters import Option
from latticework.data.io.output import atomic_output
from latticework.data.io.text import check_encoding

_Encoding = Annotated[
    str, Option(metavar="NAME", help="The encoding of the names in the .crfsuite file.")
]


def command(
    model: options.Model, output: options.ModelOutput, encoding: _Encoding = "utf-8"
) -> None:
    """Convert a model from CRFsuite's format, or to it if the output's name ends in .crfsuite."""
    from latticework.data.modelfile.container import read_content
    from latticework.data.modelfile.crfsuite.layout import MAGIC
    from latticework.models.fitted.crfsuite import export_crfsuite
    from latticework.models.loading import load, load_crfsuite

    check_encoding(encoding)
    check_model_output(output, model)
    content, name = read_content(model)
    is_foreign = content.startswith(MAGIC)
    estimator = load_crfsuite(content, name, encoding) if is_foreign else load(model)
    if output.suffix.lower() == ".crfsuite":
        converted = export_crfsuite(estimator, encoding)
        with atomic_output(output) as file:
            file.write(converted)
    elif is_foreign:
        estimator.save(output)
    else:
        raise ValueError(f"{name} is a latticework model already. End -o in .crfsuite to export it")
    show(f"wrote {output}")
