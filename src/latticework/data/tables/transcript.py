"""The lines of a table file, kept just until their predictions are written."""

from collections.abc import Iterator

from latticework.data.io.output import StrPath
from latticework.data.io.text import read_lines


class Transcript:
    """An iterator of (number, line). A kept line can be read and replaced by its number."""

    def __init__(self, path: StrPath, encoding: str, keep: bool) -> None:
        self._lines = enumerate(read_lines(path, encoding), 1)
        self._keep = keep
        self.kept: dict[int, str] = {}

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self

    def __next__(self) -> tuple[int, str]:
        number, line = next(self._lines)
        if self._keep:
            self.kept[number] = line
        return number, line

    def take(self, last: int | None) -> str:
        """The text up to this line, or all that has been read."""
        numbers = [number for number in self.kept if last is None or number <= last]
        return "".join(map(self.kept.pop, numbers))
