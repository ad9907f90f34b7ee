"""The files of a command: how a corpus is read for a model, and whether an output is safe."""

from pathlib import Path
from typing import Any, NamedTuple

from latticework.data.blocks import Format, Layout
from latticework.data.corpus import Corpus, collect, require_labels
from latticework.data.formats import FORMATS, format_of
from latticework.data.output import StrPath, check_writable
from latticework.data.text import STANDARD_STREAM
from latticework.errors import InputError


class CorpusFile(NamedTuple):
    """A file, and the flags that say how to read it."""

    path: str
    format: str | None
    encoding: str
    label_column: str | None = None
    unlabelled: str | None = None

    def metadata(self) -> dict[str, Any]:
        """What a model remembers of its training file."""
        return {
            "format": format_of(self.path, self.format),
            "label_column": self.label_column,
            "unlabelled": self.unlabelled,
        }

    def like(self, metadata: dict[str, Any]) -> "CorpusFile":
        """Fill in the flags that were not given, from the `metadata` of a file of this format."""
        if metadata.get("format") != format_of(self.path, self.format):
            return self
        missing = [key for key in ("label_column", "unlabelled") if getattr(self, key) is None]
        remembered: dict[str, Any] = {key: metadata.get(key) for key in missing}
        return self._replace(**remembered)

    def open(self, has_labels: bool, n_columns: int | None = None) -> Format:
        layout = Layout(self.label_column, has_labels, self.unlabelled, n_columns)
        return FORMATS[format_of(self.path, self.format)](self.path, self.encoding, layout)

    def read_labelled(self, n_columns: int | None = None) -> Corpus:
        corpus = collect(self.open(True, n_columns).read())
        require_labels(corpus.labels, self.path)
        return corpus


def check_output(output: StrPath, *inputs: StrPath | None) -> None:
    """Fail before any work if the output cannot be written, or would replace an input."""
    for source in inputs:
        if source is not None and source != STANDARD_STREAM and _is_same_file(output, source):
            raise InputError("the output is also an input. Give -o another name", output)
    check_writable(output)


def _is_same_file(first: StrPath, second: StrPath) -> bool:
    return Path(first).is_file() and Path(second).exists() and Path(first).samefile(second)
