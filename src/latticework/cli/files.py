"""The files of a command: how an input is to be read, and whether an output is safe."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from latticework.data.io.output import StrPath, check_writable, first_bytes
from latticework.data.io.text import STANDARD_STREAM, source_name
from latticework.errors import InputError

# How CRFsuite's models and ours begin. A model that was cut short may be replaced too.
_MODEL = re.compile(
    rb'lCRF.{4}FOMC|PK.{28}header\.json{"format":"latticework-model"'
    rb'(?P<checkpoint>,"version":\d+,"kind":"checkpoint")?',
    re.DOTALL,
)


class Source(NamedTuple):
    """A file, and the flags that say how to read it."""

    path: str
    format: str | None = None
    encoding: str = "utf-8"
    label_column: str | None = None
    unlabelled: str | None = None
    labels: str | None = None
    header: bool | None = None
    categorical: str | None = None
    ignore: str | None = None
    first_index: int | None = None
    decimal: str | None = None
    symbols: str | None = None
    offsets: str | None = None
    label_names: str | None = None

    @classmethod
    def of(cls, path: str, values: dict[str, Any]) -> Self:
        """From the values of a command's flags."""
        return cls(path, **{k: v for k, v in values.items() if k in cls._fields and v is not None})

    @property
    def name(self) -> str:
        return source_name(self.path)

    def like(self, path: str) -> "Source":
        """Another file of this sort. The model or the training data says which column is what."""
        kept = {name: getattr(self, name) for name in ("header", "offsets", "decimal")}
        return Source(path, self.format, self.encoding, **kept)

    def allow_only(self, flags: Collection[str], subject: str) -> None:
        """A flag that would have no effect is a mistake."""
        for flag, default in self._field_defaults.items():
            if flag not in flags and getattr(self, flag) != default:
                raise ValueError(f"--{flag.replace('_', '-')} does not apply to {subject}")


def check_output(output: StrPath, *inputs: StrPath | None) -> None:
    """Fail before any work if a result cannot be written, or would replace an input or a model."""
    _check_apart(output, inputs)
    if _MODEL.match(first_bytes(output)):
        raise InputError("the output would replace a model. Give it another name", output)


def check_model_output(output: StrPath, *inputs: StrPath | None) -> None:
    """Fail before any work if a model cannot be written, or would replace anything but a model.

    In `-o *.conll`, the shell makes the first corpus the output.
    """
    _check_apart(output, inputs)
    found = _MODEL.match(first_bytes(output))
    if found is None or found["checkpoint"]:
        refuse_to_replace(output, "a model")


def refuse_to_replace(output: StrPath, wanted: str) -> None:
    """For an output that is not `wanted`. A new or empty file has nothing to lose."""
    if first_bytes(output):
        problem = f"the output would replace this file, which is not {wanted}"
        raise InputError(f"{problem}. Give another name, or delete the file", output)


def refuse_wildcard(output: str, file: str, typed: Sequence[str]) -> None:
    """The shell turns `-o *.conll` into an output and then an input, if two files match.

    Predictions can look just like a corpus, so only the command line tells this from a second run.
    """
    are_adjacent = (output, file) in pairwise(typed)
    if are_adjacent and first_bytes(output) and _could_be_expanded([output, file]):
        raise InputError(
            f"the output would replace this file, and it and {file} may have come from a "
            "wildcard. If it is to be replaced, put -o after the input file",
            output,
        )


def _could_be_expanded(names: list[str]) -> bool:
    """Whether they are in a shell's order, and all that a pattern such as part*.conll matches."""
    by_letters = sorted(names, key=lambda name: re.sub(r"[\W_]", "", name.casefold()))
    shared = re.match(r"(.*).*?([\W_].*|)\0\1.*\2\Z", "\0".join(names), re.DOTALL)  # start and end
    pattern = "*".join(map(glob.escape, shared.groups())) if shared else "*"
    found = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207, since it may be absolute
    return names in (sorted(names), by_letters) and found == sorted(map(Path, names))


def is_same_file(first: StrPath, second: StrPath) -> bool:
    """Under any of its names, and also if it is yet to be written. A device is no file."""
    if Path(first).exists() and Path(second).exists():
        return Path(first).is_file() and Path(first).samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def _check_apart(output: StrPath, inputs: Collection[StrPath | None]) -> None:
    for source in inputs:
        if source is not None and source != STANDARD_STREAM and is_same_file(output, source):
            raise InputError("the output is also an input. Give it another name", output)
    check_writable(output)
