"""Files of pairs, for a model that writes one sequence for another."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import LabelledData, Scores, Task, Wanted, Watcher
from latticework.cli.tasks.scores import Figures, pooled
from latticework.cli.tasks.tagged import located
from latticework.data.corpora.blocks import chunks
from latticework.data.corpora.string_pairs import StringPair, are_spaced_symbols, read_pairs
from latticework.data.io.text import count
from latticework.errors import InputError
from latticework.limits import SEQ2SEQ_STEPS

_CHUNK_CHARACTERS = 50_000
_SPLIT = {"none": (), "input": ("input",), "output": ("output",), "both": ("input", "output")}


class Transducing(Task):
    """A model's metadata lists, under "split", the sides on which spaces separate symbols."""

    def read(self, source: Source, start: Any = None) -> LabelledData:
        if source.symbols not in (None, *_SPLIT):
            raise ValueError(f"--symbols is one of {', '.join(_SPLIT)}, not {source.symbols!r}")
        if source.symbols is not None:
            return _examples(source, _SPLIT[source.symbols])
        return _examples(source, None if start is None else _split_for(start))

    def read_dev(self, path: str, source: Source, training: LabelledData) -> LabelledData:
        return _examples(source._replace(path=path), training.metadata["split"])

    def predict(self, model: Any, source: Source, wanted: Wanted) -> Iterator[str]:
        """A row for each output: the line, the output, and perhaps its probability."""
        is_rated = wanted.confidences or wanted.n_best is not None
        rows = _rows(source, False, may_be_lexicon=not _reads_spaces(model))
        for chunk in chunks(rows, _CHUNK_CHARACTERS, lambda row: len(row.text)):
            pairs = [row for row in chunk if row.input is not None]
            lists, lines = iter(_decoded(model, source, pairs, wanted.n_best or 1)), []
            for row in chunk:
                content = row.text.rstrip("\r\n")
                if row.input is None:
                    lines.append(row.text)
                    continue
                for found in next(lists):
                    cells = [content, _joined(found.output)]
                    cells += [f"{math.exp(found.log_probability):.4g}"] * is_rated
                    lines.append("\t".join(cells) + (row.text[len(content) :] or "\n"))
            yield "".join(lines)

    def evaluate(self, model: Any, source: Source, watcher: Watcher) -> Scores:
        """An input that is listed several times counts once, and any of its outputs is right."""
        words: dict[str, list[StringPair]] = {}
        for row in _rows(source, True):
            if row.input is not None:
                words.setdefault(row.input, []).append(row)
        parts = chunks(words.values(), _CHUNK_CHARACTERS, lambda variants: len(variants[0].text))
        measured = (_measure(model, source, part, watcher) for part in parts)
        if not (scores := pooled(measured, wer="sequences", per="symbols")):
            raise _empty(source)
        lines = [
            f"word error rate: {scores['wer']:.2%} of {count(scores['sequences'], 'word')}",
            f"symbol error rate: {scores['per']:.2%} of {count(scores['symbols'], 'symbol')}",
        ]
        return Scores(scores, "\n".join(lines))


def _rows(source: Source, needs_outputs: bool, may_be_lexicon: bool = True) -> Iterator[StringPair]:
    source.allow_only((*options.TEXT, "symbols"), "pairs")
    if source.format not in (None, "tsv", "lexicon"):
        raise ValueError(f"a seq2seq model's format is tsv or lexicon, not {source.format!r}")
    is_lexicon = None if source.format is None and may_be_lexicon else source.format == "lexicon"
    return read_pairs(source.path, source.encoding, needs_outputs, is_lexicon)


def _examples(source: Source, split: Any) -> LabelledData:
    pairs = [row for row in _rows(source, True) if row.input is not None]
    if not pairs:
        raise _empty(source)
    if split is None and pairs[0].is_entry:
        split = _SPLIT["output"]
    elif split is None:
        split = [s for s in _SPLIT["both"] if are_spaced_symbols([getattr(p, s) for p in pairs])]
    X, y = (_side(pairs, side, split, source) for side in _SPLIT["both"])
    n_words = len({pair.input for pair in pairs})
    size = count(len(pairs), "pair") + f" of {count(n_words, 'word')}" * (n_words < len(pairs))
    size += "".join(f", {side}s split at spaces" for side in split)
    return LabelledData(X, y, size, (), {"format": "tsv", "split": list(split)})


def _side(pairs: list[StringPair], side: str, split: Any, source: Source) -> list[Any]:
    items = [
        getattr(pair, side).split() if side in split else getattr(pair, side) for pair in pairs
    ]
    if items:
        length, line = max(zip(map(len, items), (pair.line for pair in pairs), strict=True))
        SEQ2SEQ_STEPS.check(length, f"the {side} has {{}} symbols", "Split it", source.name, line)
    return items


def _split_for(model: Any) -> Any:
    """A model from Python has only its symbols to go by."""
    spec = model._fitted.spec
    sides = {
        "input": any(len(str(s)) > 1 for s in spec["inputs"]),
        "output": not spec["writes_text"],
    }
    return model.metadata_.get("split", [side for side, is_split in sides.items() if is_split])


def _reads_spaces(model: Any) -> bool:
    """If so, a row without a tab is one input, however much it looks like a lexicon's entry."""
    return "input" in _split_for(model) or " " in model._fitted.spec["inputs"]


def _decoded(model: Any, source: Source, pairs: list[StringPair], k: int) -> list[Any]:
    X = _side(pairs, "input", _split_for(model), source)
    with located(source, pairs):
        lists = model.predict_kbest(X, k) if pairs else []
    if cut := [pair for pair, found in zip(pairs, lists, strict=True) if not found[0].finished]:
        message = f"{source.name}, line {cut[0].line}: the output did not end, and was cut short"
        warnings.warn(message, stacklevel=1)
    return lists


def _measure(
    model: Any, source: Source, words: list[list[StringPair]], watcher: Watcher
) -> Figures:
    from latticework.metrics.edits import closest, edit_scores

    split, gold, predicted = _split_for(model), [], []
    decoded = _decoded(model, source, [variants[0] for variants in words], 1)
    for variants, (best,) in zip(words, decoded, strict=True):
        guess = best.output if isinstance(best.output, str) else list(map(str, best.output))
        pair, truth = variants[0], closest(_side(variants, "output", split, source), guess)
        watcher.outputs(pair.line, pair.input or "", truth, guess, math.exp(best.log_probability))
        gold.append(truth)
        predicted.append(guess)
    return edit_scores(gold, predicted)


def _joined(output: Any) -> str:
    return output if isinstance(output, str) else " ".join(map(str, output))


def _empty(source: Source) -> InputError:
    return InputError("there are no pairs in it. Give an input, a tab and an output", source.name)
