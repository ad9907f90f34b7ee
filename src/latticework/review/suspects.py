"""What an audit finds, as objects, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from latticework.data.corpora.nesting import Triple
from latticework.data.io.text import count
from latticework.progress.terminal import printable
from latticework.review.words import Context

PRINTED = 20


class Suspect(NamedTuple):
    """A label that may be wrong.

    Attributes:
        example: The position in X of its sequence, graph or row.
        start, stop: The tokens in question, or for strings the characters.
        given, proposed: The label in the data, and the model's, in words.
        given_probability, probability: What the model gives each of the two.
        context: The text before, the text in question, and the text after. None without words.
        given_spans, proposed_spans: Each side's (start, stop, label), counted as `start` is.
        file, line: Where it stands, if the data is a `Corpus` that was read from a file.
    """

    example: int
    start: int
    stop: int
    given: str
    proposed: str
    given_probability: float
    probability: float
    context: Context | None
    given_spans: list[Triple]
    proposed_spans: list[Triple]
    file: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        """As editors read it, if there is a file and a line."""
        if self.line is None:
            return f"{self.file + ', ' if self.file else ''}example {self.example} (from 0)"
        return f"{self.file}:{self.line}" if self.file else f"line {self.line}"

    def __str__(self) -> str:
        given = f"{self.given} ({self.given_probability:.2g})"
        lines = [f"{self.place}: {given} -> {self.proposed} ({self.probability:.2f})"]
        if self.context:
            lines.append("    {}[[{}]]{}".format(*self.context))
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, repr=False)
class Audit(Sequence[Suspect]):
    """What `audit` found: a sequence of `Suspect`, the likeliest error first. Print it for the top.

    Attributes:
        suspects: Every place where the models and the labels disagree.
        n_examples: The examples that were checked.
    """

    suspects: list[Suspect]
    n_examples: int

    def __len__(self) -> int:
        return len(self.suspects)

    @overload
    def __getitem__(self, which: int) -> Suspect: ...
    @overload
    def __getitem__(self, which: slice) -> list[Suspect]: ...
    def __getitem__(self, which: Any) -> Any:
        return self.suspects[which]

    def _of_file(self, name: str) -> "Audit":
        return Audit([suspect._replace(file=name) for suspect in self.suspects], self.n_examples)

    def as_dict(self, top: int | None = None) -> dict[str, Any]:
        """Ready for JSON.

        Args:
            top: The most suspects to list. None is all.

        Returns:
            The numbers of "examples" and of "disagreements", and the fields of the "suspects".
        """
        listed = [suspect._asdict() for suspect in self.suspects[:top]]
        return {"examples": self.n_examples, "disagreements": len(self), "suspects": listed}

    def as_text(self, top: int | None = PRINTED) -> str:
        """Two lines for each suspect, and then their number.

        Args:
            top: The most suspects to list. None is all.

        Returns:
            Text in which control characters are escaped.
        """
        shown = self.suspects[:top]
        found = f"{count(len(self), 'disagreement')} in {count(self.n_examples, 'example')}"
        if len(shown) < len(self):
            found = f"the likeliest {len(shown):,} of {found}"
        return "\n".join([*map(str, shown), found])

    __str__ = as_text

    def __repr__(self) -> str:
        return f"<Audit of {count(self.n_examples, 'example')}: {count(len(self), 'suspect')}>"
