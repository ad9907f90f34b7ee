"""Sizes past which an input is refused at once. An environment variable raises each."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from latticework.errors import InputError


class Limit(NamedTuple):
    variable: str
    default: int
    highest: int | None = None  # what the code itself can hold

    @property
    def value(self) -> int:
        if (text := os.environ.get(self.variable)) is None:
            return self.default
        try:
            value = int(float(text))
        except (ValueError, OverflowError):
            value = 0
        if not 0 < value <= (self.highest or value):
            most = f" and at most {self.highest}" if self.highest else ""
            raise ValueError(f"{self.variable} must be a number above 0{most}, not {text!r}")
        return value

    def check(
        self, amount: int, problem: str, remedy: str, source: object = None, line: int | None = None
    ) -> None:
        """`problem` has {} for the amount."""
        if amount > (value := self.value):
            raise InputError(
                f"{problem.replace('{}', f'{amount:,}', 1)}, and the limit is {value:,}. "
                f"{remedy}, or raise the limit with the environment variable {self.variable}",
                source,
                line,
            )


def _usable_megabytes(root: Path = Path("/")) -> int:
    if not hasattr(os, "sysconf"):  # Windows
        return 64_000
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *_cgroup_limits(root)]) // 10**6


def _cgroup_limits(root: Path) -> Iterator[int]:
    """The bytes that this process's control groups allow, as containers and job queues set them.

    Every group above it binds too. A container may see its own group as the top one.
    """
    try:
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())


LINE_LENGTH = Limit("LATTICEWORK_MAX_LINE_LENGTH", 100_000_000)
# A chain's time and memory grow with the square. The kernels count labels in 16 bits.
LABELS = Limit("LATTICEWORK_MAX_LABELS", 5000, highest=2**15 - 1)
NESTING = Limit("LATTICEWORK_MAX_NESTING", 32, highest=200)
# Segments and nested spans visit each edge of their lattice once for each token.
SPAN_EDGES = Limit("LATTICEWORK_MAX_SPAN_STEPS", 200_000)
SPAN_DEPTH = Limit("LATTICEWORK_MAX_SPAN_DEPTH", 32, highest=200)
# The features of whole spans take time and memory in proportion to the square of this.
SPAN_LENGTH = Limit("LATTICEWORK_MAX_SPAN_LENGTH", 64)
MEMORY_MB = Limit("LATTICEWORK_MAX_MEMORY_MB", _usable_megabytes())
MODEL_MB = Limit("LATTICEWORK_MAX_MODEL_MB", 8000)
# Attention takes time and memory in proportion to the input's length times the output's.
SEQ2SEQ_STEPS = Limit("LATTICEWORK_MAX_SEQ2SEQ_STEPS", 2000)
# A tree's arcs take memory with the square of the length, and time with the cube.
TREE_WORDS = Limit("LATTICEWORK_MAX_TREE_WORDS", 500, highest=20_000)
# The beam is as wide as the list is long.
N_BEST = Limit("LATTICEWORK_MAX_N_BEST", 1000)
# Each of a graph's k best labellings takes an inference for each node.
RANKED_NODES = Limit("LATTICEWORK_MAX_RANKED_NODES", 2000)
# Under at_most_once, a sequence has a score for each token, node and subset of the tracked types.
ONCE_SCORES = Limit("LATTICEWORK_MAX_ONCE_SCORES", 50_000_000)


def check_memory(n_bytes: int, subject: str, remedy: str) -> None:
    """Refuse before allocating: a system that overcommits would kill the process much later."""
    MEMORY_MB.check(int(n_bytes) // 10**6, f"{subject} would take about {{}} MB", remedy)


def check_labels(n_labels: int, noun: str = "distinct labels", source: object = None) -> None:
    remedy = "Check that the labels come from the right column"
    LABELS.check(n_labels, f"there are {{}} {noun}", remedy, source)


def check_nesting(depth: int) -> None:
    NESTING.check(depth, "features are nested {} deep", "Flatten them")


def check_tree_length(
    n_words: int, subject: str, source: object = None, line: int | None = None
) -> None:
    remedy = "Split it, use the transition parser of `train parser`"
    TREE_WORDS.check(n_words, f"{subject} has {{}} words", remedy, source, line)
