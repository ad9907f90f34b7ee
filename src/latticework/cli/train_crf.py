"""The `train crf` command."""

from typing import Annotated

from latticework.cli import options
from latticework.cli.files import CorpusFile
from latticework.cli.training import Job, train


def train_crf(
    file: options.File,
    output: options.ModelOutput,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    dev: options.Dev = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
    label_column: options.LabelColumn = None,
    unlabelled: options.Unlabelled = None,
    template: options.Template = None,
    l1: options.L1 = None,
    l2: options.L2 = None,
    all_pairs: options.AllPairs = None,
    min_count: options.MinCount = None,
    tag_constraints: options.TagConstraints = None,
    constrain_ends: options.ConstrainEnds = None,
    class_weight: options.ClassWeight = None,
    solver: Annotated[
        str | None, options.setting(metavar="NAME", help="auto, lbfgs or sdca.")
    ] = None,
    tol: options.Tol = None,
    max_passes: options.MaxPasses = None,
    seed: options.Seed = None,
    warm_start: options.WarmStart = None,
) -> None:
    """Train a linear-chain conditional random field."""
    settings = {
        "template": template,
        "l1": l1,
        "l2": l2,
        "all_pairs": all_pairs,
        "min_count": min_count,
        "tag_constraints": tag_constraints,
        "constrain_ends": constrain_ends,
        "class_weight": class_weight,
        "solver": solver,
        "tol": tol,
        "max_passes": max_passes,
        "random_state": seed,
    }
    source = CorpusFile(file, format, encoding, label_column, unlabelled)
    train("CRF", settings, Job(source, dev, output, warm_start, quiet, as_json))
