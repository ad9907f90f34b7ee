"""A tagger whose encoder and structure are trained together (Do and Artières 2010)."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from torch import nn

from latticework.data.corpora.matching import for_model
from latticework.data.io.output import StrPath
from latticework.data.modelfile.container import StoredModel
from latticework.models.fitted.prediction import Probabilities
from latticework.models.tagger import TaggerEstimator
from latticework.nn.own_modules import HostEstimator
from latticework.nn.tagger.columns import as_read, column_spec, given_form
from latticework.nn.tagger.examples import Examples
from latticework.nn.tagger.heads.choice import head_type
from latticework.nn.tagger.inputs import TokenSequences, read_tokens, words_or_arrays
from latticework.nn.tagger.network import TaggerNetwork, finite
from latticework.nn.tagger.setup import (
    batch_loss,
    defaults_for,
    encoder_kind,
    encoder_spec,
    rates,
)
from latticework.nn.training.checkpoint import resumes_with_scores
from latticework.nn.training.config import TrainingConfig, check_fraction
from latticework.nn.training.loop import TrainingTask
from latticework.optim.driver import Record
from latticework.settings import check_choice, check_count, check_switch, is_changed, refuse_idle
from latticework.structures.base import Structure
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.labels import Label, sample_weights
from latticework.structures.names import as_structure, name_of
from latticework.structures.parts import Inputs
from latticework.structures.rules import SETTINGS as RULES
from latticework.structures.rules import Transition

# A corpus of fewer sequences cannot spare any, and a score on a few of them is mostly noise.
_SMALL_CORPUS = 5000


@dataclass(eq=False, repr=False)
class NeuralTagger(HostEstimator[TaggerNetwork], TaggerEstimator[TaggerNetwork], Probabilities):
    """A network that scores the parts of a chain of labels, of spans or of a dependency tree.

    It predicts as `CRF` does, but only the likelihood loss calibrates the probabilities.
    Where an argument is None, the encoder decides; docs/neural.md lists the values.

    Args:
        encoder: "bilstm" for words or vectors, "mlp" for vectors, "cnn" for images, the hub name or
            folder of a pretrained transformer, or a torch module, of which a copy is trained.
        structure: "chain", "segments", "nested", "projective" or "spanning-tree", by name or as an
            object. It takes y as it does in `CRF`. A tree's tokens may be words without tags.
        loss: "likelihood", or "margin" for the structured hinge with Hamming cost.
        fine_tune: Train a pretrained transformer too. Otherwise a BiLSTM reads its frozen vectors.
        mixed_precision: Run a pretrained transformer in bfloat16.
        hidden_size, dropout: The width of the encoder's layers, and the share that is dropped.
        tag_constraints: Predict only labellings that fit the training data's tag scheme.
        at_most_once, forbidden_transitions: Rules that a prediction of tags or spans keeps, as in
            `CRF`. They can be set on a fitted model.
        label_names: A name for each integer label, from which the labels get a scheme and spans.
        max_passes: The passes over which the learning rate rises and falls.
        batch_size: Sequences in a step.
        learning_rate, weight_decay: AdamW's peak rate, and its decay.
        patience: Stop after this many passes without a better held-out score.
        validation_fraction: The share of the training data to hold out, if `fit` gets no `dev`.
            Fewer than 5,000 sequences are all trained on, unless this or `patience` is changed.
        checkpoint: A file that is written after each pass. A fit that finds it goes on from there.
        device: Where to compute, such as "cuda".
        random_state: The seed for the weights, the batches, dropout and the held-out share.
        verbose: Show progress on standard error.

    Attributes:
        best_pass_, objective_: The pass whose weights were kept, and its loss for each token.
        n_passes_, seconds_, history_: What the fit took, and a dict for each pass.
        converged_: False if Ctrl-C or a loss that is not finite stopped the fit. `gap_` is None.
        modules_: The trained copy of a module of your own, under "encoder".
        metadata_: A dict of JSON values that is saved with the model.

    Examples:
        >>> import latticework as lw
        >>> X, y = [["Ada", "left"]], [[(2, "nsubj"), (0, "root")]]
        >>> parser = lw.nn.NeuralTagger(structure="projective", hidden_size=8, max_passes=20)
        >>> parser.fit(X, y).predict(X)
        [[(2, 'nsubj'), (0, 'root')]]
    """

    _model_type = TaggerNetwork
    _added_settings = ("structure", "label_names", *RULES)
    constrain_ends = True

    encoder: StrPath | nn.Module = "bilstm"
    _: KW_ONLY
    structure: str | Structure = "chain"
    loss: str = "likelihood"
    fine_tune: bool = False
    mixed_precision: bool = False
    hidden_size: int | None = None
    dropout: float | None = None
    tag_constraints: bool = True
    at_most_once: Collection[Label] | None = None
    forbidden_transitions: Collection[Transition] | None = None
    label_names: Sequence[str] | Mapping[int, str] | None = None
    max_passes: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float = 0.05
    patience: int = 10
    validation_fraction: float = 0.05
    checkpoint: StrPath | None = None
    device: str = "cpu"
    random_state: int | None = 0
    verbose: bool = False

    @property
    def classes_(self) -> list[Label]:
        """The labels of the training data, sorted: its tags, types of nested spans or relations."""
        return list(self._with_numbers([self._fitted.classes])[0])

    @property
    def tag_scheme_(self) -> str | None:
        """The tag scheme that the training data follows, if any."""
        return self._fitted.spec["scheme"]  # type: ignore[no-any-return]

    @property
    def n_columns_(self) -> int | None:
        """The columns of a token, if tokens are words or tuples."""
        return given_form(self._fitted.spec).get("columns")

    def fit(
        self,
        X: TokenSequences,
        y: Iterable[Any] | None = None,
        sample_weight: ArrayLike | None = None,
        dev: Iterable[Any] | None = None,
    ) -> Self:
        """Learn from sequences and their outputs.

        Args:
            X: Sequences of words or of tuples of strings, or arrays with a row for each token.
                Or strings, or data with its own labels such as a `Corpus`, as for `CRF`.
            y: An output for each, as the structure takes it. In a chain, None is an unknown label.
            sample_weight: A factor on each sequence's loss.
            dev: A pair (X, y), or data with its own labels. Its score chooses the pass to keep.

        Returns:
            This estimator.

        Raises:
            ValueError: If a setting is wrong, or the data does not suit the encoder or structure.
        """
        structure, spec = self._checked()
        defaults = defaults_for(spec["encoder"], structure)
        config = TrainingConfig.of(self, **defaults._asdict(), max_grad_norm=1.0)
        refuse_idle(self, dev is not None)
        X, y, sample_weight, dev = self._training_data(X, y, sample_weight, dev, structure.task)
        spec |= column_spec(spec["encoder"], given := read_tokens(X))
        train = Examples.labelled(structure, as_read(given, spec, "X"), y, "y")
        spec |= head_type(structure).learn(structure, given.inputs, train.outputs)
        train = train.weighing(weights := sample_weights(sample_weight, len(train.outputs)))
        if dev is not None:
            held = Examples.of_dev(structure, dev, spec)
        elif self._holds_out(config, len(train.chosen)):
            train, held = (train._replace(chosen=at) for at in self._split(config, train.chosen))
        else:
            held = train._replace(chosen=train.chosen[:0])
        config = config if self.batch_size else config.for_few_examples(len(train.chosen))
        if self.max_passes is None:
            config = config.with_steps(defaults.fewest_steps, len(train.chosen))
        with config.seeded():
            spec |= encoder_spec(spec["encoder"], self.encoder, train, structure)
            network = TaggerNetwork(spec).to(config.device)
        network.head.decoder().check(self._rules())  # A misspelt name should not wait for the fit.
        data = *train.for_checkpoint(structure), weights, *held.for_checkpoint(structure)
        self._train(self._task(network, train, weights, held, config.batch_size), config, data)
        return self

    def _checked(self) -> tuple[Structure, dict[str, Any]]:
        """The structure, and what the settings decide of the network's spec."""
        kind = encoder_kind(self.encoder, check_switch("fine_tune", self.fine_tune))
        head_type(structure := as_structure(self.structure))
        check_choice("loss", self.loss, ("likelihood", "margin"))
        self._rules()
        defaults = defaults_for(kind, structure)
        size = defaults.hidden_size if self.hidden_size is None else self.hidden_size
        dropout = defaults.dropout if self.dropout is None else self.dropout
        return structure, {
            "encoder": kind,
            "structure": name_of(structure),
            "hidden_size": check_count("hidden_size", size),
            "depth": defaults.depth,
            "dropout": check_fraction("dropout", dropout),
            "mixed_precision": check_switch("mixed_precision", self.mixed_precision),
        }

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        (structure, spec), idle = self._checked(), super()._idle_settings(has_dev)
        if (kind := spec["encoder"]) not in ("frozen", "tuned"):
            idle["mixed_precision"] = "without a pretrained transformer. Give one as the encoder"
        if kind == "tuned":
            idle["hidden_size"] = "on a transformer that is fine-tuned. Turn fine_tune off"
        if kind == "own":
            idle["hidden_size"] = "on a module of your own. Use a built-in encoder"
        if spec["structure"] != "chain":
            idle["tag_constraints"] = 'without a sequence of tags. Set structure to "chain"'
        if structure.task == "trees":
            idle |= dict.fromkeys(RULES, idle["tag_constraints"])
        return idle

    def _trait(self, name: str) -> Any:
        """Of the structure, as the convex learners tell it to folds and audits."""
        return getattr(as_structure(self.structure), name)

    def _as_sequences(self, X: Any) -> list[Any]:
        return words_or_arrays(X)

    def _holds_out(self, config: TrainingConfig, n_sequences: int) -> bool:
        is_asked = is_changed(self, "validation_fraction") or is_changed(self, "patience")
        return is_asked or n_sequences >= _SMALL_CORPUS or resumes_with_scores(config)

    def _task(
        self, network: TaggerNetwork, train: Examples, weights: Any, held: Examples, batch_size: int
    ) -> TrainingTask:
        """The encoder reads the data just once, which is all that a frozen transformer does."""
        tokens, kept = train.tokens, train.chosen
        losses = network.head.losses(tokens.inputs, train.outputs, self.loss == "margin")
        data = network.encoder.read(tokens)
        network.encoder.calibrate(data)
        held_data = data if held.tokens is tokens else network.encoder.read(held.tokens)
        # The scale is the same for every batch, so a token counts alike in short and long ones.
        scale = min(batch_size, len(kept)) * np.mean(weights[kept] * train.lengths)
        summed = batch_loss(network, losses, data, tokens.offsets, weights / scale)
        score = self._scorer(network, held_data, held) if len(held.chosen) else None
        return TrainingTask(
            network, train.lengths, lambda at, _: summed(kept[at]), score, rates(network)
        )

    def _scorer(self, network: TaggerNetwork, data: Any, held: Examples) -> Callable[[], Record]:
        head, inputs = network.head, held.tokens.inputs
        gold, chosen = [held.outputs[i] for i in held.chosen], inputs.take(held.chosen)

        def score() -> Record:
            scored = network.scored(data, inputs, held.chosen)
            predicted = self._answer(head.decoder(), scored, chosen, None, "outputs")
            return {f"dev_{name}": value for name, value in head.evaluate(gold, predicted).items()}

        return score

    def _score(self, X: Any) -> tuple[Decoder, Iterable[Scored], Inputs]:
        with self._predicting() as network:
            tokens = as_read(read_tokens(for_model(X, self)), network.spec, "X")
            network.head.admit(inputs := tokens.inputs)
            data = network.encoder.read(tokens) if inputs.offsets[-1] else None
        scored = network.scored(data, inputs, np.arange(len(inputs.items)))
        return network.head.decoder(), finite(scored), inputs

    def _settings(self) -> dict[str, Any]:
        named = {} if self.modules_ else {"encoder": str(self.encoder)}
        return super()._settings() | named | self._rules().saved()

    def _restored_model(self, stored: StoredModel) -> Any:
        if stored.header["model"]["encoder"] == "own":
            return super()._restored_model(stored)
        return TaggerNetwork.from_state(stored.header["model"], stored.arrays)
