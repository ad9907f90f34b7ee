"""From a `Seq2Seq`'s settings and pairs to the task of the training loop."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from rapidfuzz.distance import Hamming
from torch import Tensor

from latticework.arrays import Ints
from latticework.metrics.alignment import UNLABELLED
from latticework.metrics.edits import edit_scores, one_for_each_input
from latticework.nn.seq2seq.costs import Cost, check_measure, checked_cost
from latticework.nn.seq2seq.decoding import greedy
from latticework.nn.seq2seq.losses import (
    LOSSES,
    MAX_SEARNN_STEPS,
    SAMPLINGS,
    Searnn,
    teacher_forcing,
)
from latticework.nn.seq2seq.network import CELLS, Memory, Transducer
from latticework.nn.seq2seq.symbols import (
    FORMS,
    Ragged,
    alphabet_of,
    as_list,
    encode_inputs,
    has_rows,
    read_inputs,
    read_rows,
    read_symbols,
    spell,
)
from latticework.nn.training.batches import sorted_batches
from latticework.nn.training.config import check_fraction
from latticework.nn.training.loop import TrainingTask
from latticework.nn.training.network import check_depth
from latticework.search.engine.algorithms import POLICIES
from latticework.settings import check_choice, check_count, check_number, check_switch

_DECODED_TOGETHER = 512


class SequencePairs(NamedTuple):
    inputs: Ragged
    outputs: list[list[Any]]

    @classmethod
    def of(cls, X: Any, y: Any, spec: Mapping[str, Any], prefix: str = "") -> Self:
        inputs = encode_inputs(as_list(X, f"{prefix}X"), spec, f"{prefix}X")
        outputs = read_symbols(as_list(y, f"{prefix}y"), f"{prefix}y")
        if (count := len(inputs.lengths)) != len(outputs):
            raise ValueError(f"{prefix}X has {count} sequences, but {prefix}y has {len(outputs)}")
        return cls(inputs, outputs)

    def check_same_length(self, prefix: str = "") -> None:
        for i, (steps, output) in enumerate(zip(self.inputs.lengths, self.outputs, strict=True)):
            if steps != len(output):
                raise ValueError(
                    f"same_length is set, but {prefix}X[{i}] has {steps} steps and "
                    f"{prefix}y[{i}] has {len(output)}"
                )


def network_spec(settings: Mapping[str, Any], X: list[Any], y: list[Any]) -> dict[str, Any]:
    """All that the model file needs to build the network, and to read and write for it."""
    spec: dict[str, Any] = {
        "cell": check_choice("cell", settings["cell"], CELLS),
        "normalize": check_choice("normalize", settings["normalize"], FORMS),
        "dropout": check_fraction("dropout", settings["dropout"]),
        "hidden_size": check_count("hidden_size", settings["hidden_size"], 2),
        "embedding_size": check_count("embedding_size", settings["embedding_size"]),
        "encoder_layers": check_depth("encoder_layers", settings["encoder_layers"]),
    }
    for name in ("attention", "same_length", "bidirectional"):
        spec[name] = check_switch(name, settings[name])
    outputs = read_symbols(y, "y")
    for i in [i for i, output in enumerate(outputs) if UNLABELLED in output][:1]:
        raise ValueError(
            f"y[{i}] holds {UNLABELLED}, which marks a missing label, and a decoder reads every "
            "symbol. Remove it where it is padding, or use NeuralTagger for partly labelled tags"
        )
    if has_rows(X):
        if spec["normalize"] not in ("NFD", "none"):
            raise ValueError("normalize has no effect on arrays. Leave it out")
        rows = read_rows(X, "X")
        spec |= {"inputs": [], "row_size": math.prod(rows.values.shape[1:])}
        if settings["encoder"] is not None:
            spec["row_shape"] = list(rows.values.shape[1:])
        lengths = rows.lengths.tolist()
    else:
        inputs = read_inputs(X, spec, "X")
        spec |= {"inputs": alphabet_of(inputs), "row_size": None}
        lengths = list(map(len, inputs))
    for name, is_filled in ("X", any(lengths)), ("y", any(outputs)):
        if not is_filled:
            raise ValueError(
                f"{name} has no sequence that is not empty, so there is nothing to learn"
            )
    return spec | {
        "outputs": alphabet_of(outputs),
        "writes_text": all(isinstance(output, str) for output in y),
        "longest_input": max(lengths),
        "longest_output": max(map(len, outputs)),
    }


def batch_loss(
    settings: Mapping[str, Any], network: Transducer, longest: int
) -> Callable[[Memory, Tensor, float], Tensor]:
    """`longest` is the length of the longest output to train on."""
    smoothing = check_fraction("label_smoothing", settings["label_smoothing"])
    fraction = check_number("state_fraction", settings["state_fraction"], positive=True)
    if fraction > 1:
        raise ValueError(f"state_fraction must be at most 1, not {fraction!r}")
    actions = settings["max_actions"]
    searnn = Searnn(
        network,
        Cost(check_measure(settings["cost"], network.same_length), network.spec),
        check_choice("roll_in", settings["roll_in"], POLICIES),
        check_choice("roll_out", settings["roll_out"], POLICIES),
        check_choice("loss", settings["loss"], LOSSES),
        check_number("cost_scale", settings["cost_scale"], positive=True),
        fraction,
        None if actions is None else check_count("max_actions", actions, 2),
        check_choice("action_sampling", settings["action_sampling"], SAMPLINGS),
        smoothing,
    )
    if check_choice("training", settings["training"], ("mle", "searnn")) == "mle":
        return lambda memory, gold, done: teacher_forcing(network, memory, gold, smoothing)
    if longest > MAX_SEARNN_STEPS:
        raise ValueError(
            f"an output has {longest:,} symbols, and SEARNN's limit is {MAX_SEARNN_STEPS}. "
            'Split the pair, or set training to "mle"'
        )
    return searnn


def training_task(
    settings: Mapping[str, Any],
    network: Transducer,
    pairs: SequencePairs,
    dev: SequencePairs | None,
) -> TrainingTask:
    loss_of, spec = batch_loss(settings, network, max(map(len, pairs.outputs))), network.spec
    outputs, unseen = Ragged.numbered(pairs.outputs, spec["outputs"]), len(spec["inputs"])
    is_rare = None
    if spec["row_size"] is None:
        is_rare = torch.from_numpy(np.bincount(pairs.inputs.values, minlength=unseen + 1) == 1)

    def loss(batch: Ints, done: float) -> Tensor:
        inputs, lengths = pairs.inputs.padded(batch, 0, network.device)
        if is_rare is not None:  # Half the time, replace a symbol seen once by the unknown one.
            coins = torch.rand(inputs.shape, device=inputs.device) < 0.5
            inputs = inputs.masked_fill(is_rare.to(inputs.device)[inputs] & coins, unseen)
        gold = outputs.padded(batch, network.end, network.device)[0]
        return loss_of(network.encode(inputs, lengths), gold, done)

    lengths = np.maximum(pairs.inputs.lengths, outputs.lengths)
    score = None if dev is None else lambda: _dev_scores(settings, network, dev)
    return TrainingTask(network, lengths, loss, score)


def encoded(network: Transducer, inputs: Ragged, width: int = 1) -> Iterator[tuple[Ints, Memory]]:
    """Batches for decoding with a beam of `width`."""
    for batch in sorted_batches(inputs.lengths, max(_DECODED_TOGETHER // width, 1)):
        yield batch, network.encode(*inputs.padded(batch, 0, network.device))


def length_limits(network: Transducer, lengths: Ints, max_length: int | None) -> Tensor:
    """The most symbols that the outputs may have, for inputs of these lengths."""
    spec = network.spec
    if network.same_length:
        limits = lengths
    elif max_length is not None:
        limits = np.full_like(lengths, check_count("max_length", max_length))
    else:
        growth = np.maximum(lengths / spec["longest_input"], 1)
        limits = np.ceil(2 * spec["longest_output"] * growth).astype(np.int64)
    return torch.from_numpy(limits).to(network.device)


def _dev_scores(
    settings: Mapping[str, Any], network: Transducer, dev: SequencePairs
) -> dict[str, float]:
    """Of greedy decoding. `dev_score` is minus the mean cost."""
    spec, inputs, gold, predicted = network.spec, [], [], []
    for batch, memory in encoded(network, dev.inputs):
        room = length_limits(network, dev.inputs.lengths[batch], settings["max_length"])[:, None]
        start = torch.full_like(room, network.end)
        for i, row in zip(
            batch,
            greedy(network, memory, network.start(memory), start, room)[:, 0].tolist(),
            strict=True,
        ):
            inputs.append(dev.inputs.sequence(i).tobytes())
            predicted.append(spell([number for number in row if number != network.end], spec))
            gold.append(
                "".join(map(str, dev.outputs[i])) if spec["writes_text"] else dev.outputs[i]
            )
    gold, predicted = one_for_each_input(inputs, gold, predicted)
    scores = edit_scores(gold, predicted)
    measure = check_measure(settings["cost"], network.same_length)
    if measure == "edit":
        total = round(scores["per"] * max(scores["symbols"], 1))
    else:
        function = Hamming.distance if measure == "hamming" else measure
        total = math.fsum(
            checked_cost(function, *pair) for pair in zip(gold, predicted, strict=True)
        )
    return {
        "dev_score": -total / len(gold),
        "dev_accuracy": 1 - scores["wer"],
        "dev_per": scores["per"],
    }
