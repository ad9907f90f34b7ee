"""A recurrent transducer from one sequence to another."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import nn

from latticework.arrays import Floats
from latticework.limits import N_BEST
from latticework.metrics.edits import edit_scores
from latticework.nn.own_modules import HostEstimator
from latticework.nn.seq2seq.decoding import Hypothesis, beam_search, log_probabilities
from latticework.nn.seq2seq.fitting import (
    SequencePairs,
    encoded,
    length_limits,
    network_spec,
    training_task,
)
from latticework.nn.seq2seq.network import Transducer
from latticework.nn.seq2seq.own import probed_sizes
from latticework.nn.seq2seq.symbols import (
    Inputs,
    Outputs,
    Ragged,
    Symbols,
    as_list,
    encode_inputs,
    spell,
)
from latticework.nn.seq2seq.warm_start import continued_spec, copy_weights
from latticework.nn.training.config import TrainingConfig
from latticework.settings import check_count, check_number, check_switch, dev_pair, refuse_idle

_OF_SEARNN = (
    "roll_in",
    "roll_out",
    "loss",
    "cost_scale",
    "state_fraction",
    "max_actions",
    "action_sampling",
)


@dataclass(eq=False, repr=False, kw_only=True)
class Seq2Seq(HostEstimator[Transducer]):
    """An encoder and a decoder, which write one sequence for another.

    An input is a string, a list of symbols, or an array with a row for each step. An output is a
    string or a list of symbols.

    Args:
        training: "mle" is teacher forcing. "searnn" trains on the costs of whole outputs.
        cell: "lstm", "gru" or "rnn", for the built-in encoder and decoder.
        encoder: Your own torch module, from (batch, steps, embedding_size) to (batch, steps, any
            width). Arrays reach it as they are. It is given `mask` if its `forward` takes one, and
            otherwise sees no padding. A copy is trained, and `load` must be handed the module.
        decoder_cell: Your own module, called as torch's `GRUCell` and `LSTMCell` are. From (rows,
            embedding_size) and a state it gives the next state: a tensor (rows, size), or a tuple
            of them that starts with the output. One trial call has the state None.
        attention: Attend to the input at each step, in place of one fixed context vector.
        same_length: Write one symbol for each step of the input, as in tagging.
        hidden_size, embedding_size, encoder_layers, bidirectional: The shape of the network.
        normalize: The Unicode form of the inputs, or "none". "NFD" takes accented letters and
            Hangul syllables apart.
        dropout, label_smoothing: The share of units dropped, and of each target spread evenly.
        beam_size: The hypotheses kept in prediction. 1 is greedy.
        length_penalty: Outputs are ranked by log-probability / (length + 1) ** length_penalty.
        max_length: The most symbols in an output. By default twice the longest in training, and
            more in proportion for an input that is longer than any there.
        roll_in, roll_out: SEARNN's policies: "reference", "learned" or "mixed".
        loss: SEARNN's loss: "kl", "ll" or "cost-augmented".
        cost: "edit", "hamming", or a function of the gold and the predicted output. None is
            "hamming" with `same_length`, and else "edit". It also scores `dev`.
        cost_scale: The factor on the costs in the losses "kl" and "cost-augmented".
        state_fraction: The share of an output's steps at which SEARNN rolls out.
        max_actions, action_sampling: The symbols tried at such a step (None is all), and how they
            are picked: "policy", "top" or "uniform".
        max_passes: The passes over which the learning rate rises and falls.
        batch_size, learning_rate, weight_decay: The pairs in a step, and AdamW's settings.
        patience: Stop after this many passes without a lower cost on `dev`. None never does.
        warm_start: Start from the last fit's weights, as when SEARNN fine-tunes a teacher-forced
            model. The data may bring new symbols, but the network must keep its shape.
        checkpoint: A file that is written after each pass. A fit that finds it goes on from there.
        device: Where to compute, such as "cuda".
        random_state: The seed for the weights, the batches, dropout and sampling.
        verbose: Show progress on standard error.

    Attributes:
        modules_: The trained copies of your own modules, by the names of their arguments.
        best_pass_, objective_: The pass whose weights were kept, and its mean loss.
        n_passes_, seconds_, history_: What the fit took, and a dict for each pass.
        converged_: False if Ctrl-C or a loss that is not finite stopped the fit. `gap_` is None.
        metadata_: A dict of JSON values that is saved with the model.

    Examples:
        >>> import latticework as lw
        >>> X, y = ["ab", "ba", "b"], ["AB", "BA", "B"]
        >>> model = lw.nn.Seq2Seq(hidden_size=32, learning_rate=0.02).fit(X, y)
        >>> model.set_params(training="searnn", warm_start=True, max_passes=2).fit(X, y).predict(X)
        ['AB', 'BA', 'B']
    """

    _model_type = Transducer
    _added_settings = ("encoder", "decoder_cell", "warm_start")

    training: str = "mle"
    cell: str = "lstm"
    encoder: nn.Module | None = None
    decoder_cell: nn.Module | None = None
    attention: bool = True
    same_length: bool = False
    hidden_size: int = 256
    embedding_size: int = 64
    encoder_layers: int = 1
    bidirectional: bool = True
    normalize: str = "NFD"
    dropout: float = 0.3
    label_smoothing: float = 0.1
    beam_size: int = 5
    length_penalty: float = 0.0
    max_length: int | None = None
    roll_in: str = "learned"
    roll_out: str = "mixed"
    loss: str = "kl"
    cost: str | Callable[[Any, Any], float] | None = None
    cost_scale: float = 5.0
    state_fraction: float = 1.0
    max_actions: int | None = 5
    action_sampling: str = "policy"
    max_passes: int = 40
    batch_size: int = 32
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    patience: int | None = None
    warm_start: bool = False
    checkpoint: str | os.PathLike[str] | None = None
    device: str = "cpu"
    random_state: int | None = 0
    verbose: bool = False

    def fit(self, X: Inputs, y: Outputs, dev: tuple[Inputs, Outputs] | None = None) -> Self:
        """Learn to write each output for its input.

        Args:
            X: The inputs: strings, lists of symbols, or arrays with a row for each step.
            y: The outputs: strings or lists of symbols.
            dev: A pair (X, y). The pass with the least cost on it is kept, and else the last.

        Returns:
            The estimator.

        Raises:
            ValueError: For bad data or settings, or a module that does not fit its place.
        """
        settings, config = (
            self.get_params(deep=False),
            TrainingConfig.of(self, patience=self.max_passes),
        )
        self._check_decoding()
        refuse_idle(self, dev is not None)
        is_warm = check_switch("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        X, y, modules = as_list(X, "X"), as_list(y, "y"), self._copied_modules()
        spec = network_spec(settings, X, y)
        if is_warm:
            spec = continued_spec(self._fitted, spec, modules)
        pairs = SequencePairs.of(X, y, spec)
        if self.same_length:
            pairs.check_same_length()
        held_out = None if dev is None else _dev_pairs(dev, spec)
        with config.seeded():
            longest = pairs.inputs.sequence(int(pairs.inputs.lengths.argmax()))
            spec |= probed_sizes(modules, spec, longest)
            network = Transducer(spec | {"modules": modules})
        if is_warm:
            copy_weights(self._fitted, network)
        # A checkpoint belongs to these weights too, since they do not follow from the seed.
        given = list(self._fitted.state_dict().values()) if is_warm else network.frozen_weights()
        task = training_task(settings, network, pairs, held_out)
        self._train(task, config, data=(spec, pairs, held_out, *given))
        return self

    def predict(self, X: Inputs) -> list[Symbols]:
        """The best output that beam search finds.

        Args:
            X: Inputs like those of `fit`.

        Returns:
            An output for each: a string if those in training were, else a list of symbols.
        """
        return [best.output for (best,) in self.predict_kbest(X, 1)]

    def predict_kbest(self, X: Inputs, k: int = 5) -> list[list[Hypothesis]]:
        """Several different outputs for each input.

        Args:
            X: Inputs like those of `fit`.
            k: The most outputs for one input. A beam narrower than this is widened.

        Returns:
            A list for each input, best first, of named tuples of `output`, `score`,
            `log_probability` and `finished`.
        """
        beam_size, penalty = self._check_decoding()
        width = max(beam_size, check_count("k", k))
        N_BEST.check(k, "k is {}", "Ask for fewer")
        with self._predicting() as network:
            inputs = encode_inputs(as_list(X, "X"), network.spec, "X")
            lengths = inputs.lengths
            results: list[list[Hypothesis]] = [[] for _ in lengths]
            for batch, memory in encoded(network, inputs, width):
                limits = length_limits(network, lengths[batch], self.max_length)
                lists = beam_search(network, memory, limits, width, k, penalty)
                for i, found in zip(batch, lists, strict=True):
                    results[i] = [h._replace(output=spell(h.output, network.spec)) for h in found]
        return results

    def log_probability(self, X: Inputs, y: Outputs) -> Floats:
        """How likely each output is, given its input.

        Args:
            X, y: Pairs like those of `fit`.

        Returns:
            A natural logarithm for each, which is minus infinity if the model cannot write it.
        """
        with self._predicting() as network:
            inputs, outputs = self._numbered(X, y)
            result = np.empty(len(inputs.lengths))
            for batch, memory in encoded(network, inputs):
                symbols, lengths = outputs.padded(batch, network.end, network.device)
                totals = log_probabilities(network, memory, symbols, lengths)
                totals[((symbols != network.end).sum(1) < lengths).cpu()] = -np.inf
                result[batch] = totals.numpy()
        if network.same_length:
            result[inputs.lengths != outputs.lengths] = -np.inf
        return result

    def attention_weights(self, X: Inputs, y: Outputs) -> list[Floats]:
        """Where the decoder looks while it writes the given outputs.

        Args:
            X, y: Pairs like those of `fit`.

        Returns:
            For each pair, a row per output symbol and a column per step of the normalised input. A
            last column is for the input's end, and unless `same_length` a last row for the
            output's.

        Raises:
            ValueError: If the model has no attention.
        """
        with self._predicting() as network:
            if network.attention is None:
                raise ValueError("this model was trained without attention")
            inputs, outputs = self._numbered(X, y)
            n_rows, n_columns = outputs.lengths + (not network.same_length), inputs.lengths + 1
            result: list[Any] = [None] * len(n_rows)
            for batch, memory in encoded(network, inputs):
                symbols = outputs.padded(batch, network.end, network.device)[0]
                weights = network.follow(memory, symbols)[1].numpy(force=True)
                for i, matrix in zip(batch, weights, strict=True):
                    result[i] = matrix[: n_rows[i], : n_columns[i]].copy()
        return result

    def score(self, X: Inputs, y: Outputs) -> float:
        """The accuracy of whole outputs.

        Args:
            X, y: Pairs like those of `fit`. An input may be listed with several outputs.

        Returns:
            The fraction of distinct inputs whose output is one of those that `y` lists for it.
        """
        X = as_list(X, "X")
        return 1 - float(edit_scores(as_list(y, "y"), self.predict(X), inputs=X)["wer"])

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        idle = super()._idle_settings(has_dev)
        if self.same_length:
            idle["max_length"] = "where the input fixes the length. Turn same_length off"
        if self.encoder is not None:
            advice = "on an encoder of your own. Set encoder to None"
            idle |= dict.fromkeys(("encoder_layers", "bidirectional"), advice)
            if self.decoder_cell is not None:
                idle["cell"] = "beside your own encoder and decoder_cell. Set one of them to None"
        if self.training == "mle":
            advice = 'under teacher forcing. Set training to "searnn"'
            return idle | dict.fromkeys(_OF_SEARNN if has_dev else (*_OF_SEARNN, "cost"), advice)
        if self.loss == "ll":
            idle["cost_scale"] = 'on the loss "ll". Set loss to "kl"'
        if self.max_actions is None:
            idle["action_sampling"] = "where every symbol is tried. Set max_actions"
        return idle

    def _numbered(self, X: Inputs, y: Outputs) -> tuple[Ragged, Ragged]:
        inputs, outputs = SequencePairs.of(X, y, self._fitted.spec)
        return inputs, Ragged.numbered(outputs, self._fitted.spec["outputs"])

    def _check_decoding(self) -> tuple[int, float]:
        if self.max_length is not None:
            check_count("max_length", self.max_length)
        penalty = check_number("length_penalty", self.length_penalty)
        return check_count("beam_size", self.beam_size), penalty


def _dev_pairs(dev: Any, spec: dict[str, Any]) -> SequencePairs:
    pairs = SequencePairs.of(*dev_pair(dev), spec, "dev ")
    if not pairs.outputs:
        raise ValueError("dev has no sequences")
    if spec["same_length"]:
        pairs.check_same_length("dev ")
    return pairs
