"""The `demo` command."""

from importlib import resources
from itertools import cycle
from typing import TYPE_CHECKING, Any

from latticework.cli.importing import import_scikit_learn
from latticework.data.corpora.container import Corpus, describe_corpus
from latticework.data.corpora.corpus import read_corpus
from latticework.progress.compiling import announce_compiling
from latticework.report.fit_record import summary

if TYPE_CHECKING:
    from rich.table import Table

_HOLD_OUT_EVERY = 5
_N_EXAMPLES = 6
_COLOURS = ("yellow", "green", "cyan", "magenta")
_NEXT = (
    "latticework train crf train.conll -o model.lw\n"
    "latticework evaluate model.lw test.conll\n"
    "latticework predict model.lw new.conll"
)


def command() -> None:
    """Train a tagger on a small built-in corpus of recipe lines, and show what it learnt."""
    from rich.console import Console
    from rich.padding import Padding

    from latticework.metrics import evaluate

    import_scikit_learn()
    from latticework.models.learners.crf import CRF

    console = Console(markup=False, highlight=False, emoji=False)

    def section(title: str, body: Any) -> None:
        console.print(title, style="bold")
        console.print(Padding(body, (0, 0, 1, 2), expand=False))

    training, held_out = _split(_read_recipes())
    section(
        "Corpus: recipe ingredient lines, model-labelled",
        f"training: {describe_corpus(training)}\nheld out: {describe_corpus(held_out)}",
    )
    with announce_compiling():
        crf = CRF().fit(training.tokens, training.labels)
        section("A linear-chain CRF on the default word features", summary(crf))
        scores = evaluate(held_out.labels, crf.predict(held_out.tokens)).as_dict()
        colours = dict(zip(scores["types"], cycle(_COLOURS)))
        section("Scores on the held-out lines", _score_table(scores, colours))
        lines = held_out.tokens[:_N_EXAMPLES]
        examples = _examples(lines, crf.predict_spans(lines), colours)
    section("Held-out lines as tagged, with the probability of each span", examples)
    section("Next, on your own files", _NEXT)


def _read_recipes() -> Corpus:
    with resources.as_file(resources.files("latticework.cli") / "recipes.conll") as path:
        return read_corpus(path)


def _split(corpus: Corpus) -> tuple[Corpus, Corpus]:
    held_out = slice(_HOLD_OUT_EVERY - 1, None, _HOLD_OUT_EVERY)
    training = Corpus(corpus.tokens.copy(), corpus.labels.copy())
    del training.tokens[held_out], training.labels[held_out]
    return training, Corpus(corpus.tokens[held_out], corpus.labels[held_out])


def _score_table(scores: dict[str, Any], colours: dict[str, str]) -> "Table":
    from rich import box
    from rich.table import Column, Table

    figures = (Column(name, justify="right") for name in ("precision", "recall", "F1", "spans"))
    table = Table("", *figures, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.caption = f"token accuracy {scores['accuracy']:.1%}"
    table.caption_justify = "left"
    for name, row in [*scores["types"].items(), ("all", scores)]:
        percentages = (f"{row[key]:.1%}" for key in ("precision", "recall", "f1"))
        table.add_row(name, *percentages, str(row["gold"]), style=colours.get(name, "bold"))
    return table


def _examples(lines: list[list[str]], spans: list[list[Any]], colours: dict[str, str]) -> "Table":
    from rich.table import Table

    examples = Table.grid()
    for words, found in zip(lines, spans, strict=True):
        if examples.row_count:
            examples.add_row()
        examples.add_row(_tagged_line(words, found, colours))
    return examples


def _tagged_line(words: list[str], spans: list[Any], colours: dict[str, str]) -> "Table":
    """The words, with each span's label and probability under it."""
    from rich.table import Table
    from rich.text import Text

    cells = {position: Text(word) for position, word in enumerate(words)}
    for label, start, stop, probability in spans:
        text = (" ".join(words[start:stop]), "bold underline")
        style = colours.get(label, "")
        cells[start] = Text.assemble(text, f"\n{label} {probability:.2f}", style=style)
        for position in range(start + 1, stop):
            del cells[position]
    line = Table.grid(padding=(0, 2, 0, 0))
    line.add_row(*cells.values())
    return line
