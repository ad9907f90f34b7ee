"""The files of a command: how an input is to be read, and whether an output is safe."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple, Self

from latticework.data.output import StrPath, check_writable
from latticework.data.text import STANDARD_STREAM, source_name
from latticework.errors import InputError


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
    symbols: str | None = None

    @classmethod
    def of(cls, path: str, values: dict[str, Any]) -> Self:
        """From the values of a command's flags."""
        return cls(path, **{k: v for k, v in values.items() if k in cls._fields and v is not None})

    @property
    def name(self) -> str:
        return source_name(self.path)

    def like(self, path: str) -> "Source":
        """Another file of this sort. The model or the training data says which column is what."""
        return Source(path, self.format, self.encoding, header=self.header)

    def allow_only(self, flags: Collection[str], subject: str) -> None:
        """A flag that would have no effect is a mistake."""
        for flag, default in self._field_defaults.items():
            if flag not in flags and getattr(self, flag) != default:
                raise ValueError(f"--{flag.replace('_', '-')} does not apply to {subject}")


def check_output(output: StrPath, *inputs: StrPath | None) -> None:
    """Fail before any work if the output cannot be written, or would replace an input."""
    for source in inputs:
        if source is not None and source != STANDARD_STREAM and _is_same_file(output, source):
            raise InputError("the output is also an input. Give it another name", output)
    check_writable(output)


def _is_same_file(first: StrPath, second: StrPath) -> bool:
    return Path(first).is_file() and Path(second).exists() and Path(first).samefile(second)
