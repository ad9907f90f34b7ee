"""A tagger whose encoder and chain are trained together (Do and Artières 2010)."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from torch import nn

from latticework import metrics
from latticework.arrays import Ints, locate, ranges
from latticework.data.corpora.matching import for_model
from latticework.data.io.output import StrPath
from latticework.data.modelfile.container import StoredModel
from latticework.errors import InputError
from latticework.metrics.alignment import Sequences
from latticework.models.base import USER_CODE
from latticework.models.fitted.prediction import Probabilities
from latticework.nn.tagger.inputs import InputTokens, TokenSequences, read_tokens
from latticework.nn.tagger.network import TaggerNetwork
from latticework.nn.tagger.setup import (
    ENCODER_DEFAULTS,
    batch_loss,
    encoder_kind,
    encoder_spec,
    rates,
)
from latticework.nn.training.config import TrainingConfig, check_fraction
from latticework.nn.training.estimator import NeuralEstimator
from latticework.nn.training.loop import TrainingTask
from latticework.optim.driver import Record
from latticework.settings import check_choice, check_count, check_switch, dev_pair, refuse_idle
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.labels import (
    Label,
    distinct_labels,
    flat_labels,
    label_ids,
    sample_weights,
)
from latticework.structures.parts import Inputs


@dataclass(eq=False, repr=False)
class NeuralTagger(NeuralEstimator[TaggerNetwork], Probabilities):
    """A network that scores each token's labels, under a linear chain.

    It predicts as `CRF` does, but only the likelihood loss calibrates the probabilities.
    Where an argument is None, the encoder decides; docs/neural.md lists the values.

    Args:
        encoder: "bilstm" for words or vectors, "mlp" for vectors, "cnn" for images, the hub name or
            folder of a pretrained transformer, or a torch module, of which a copy is trained.
        loss: "likelihood", or "margin" for the structured hinge with Hamming cost.
        fine_tune: Train a pretrained transformer too. Otherwise a BiLSTM reads its frozen vectors.
        mixed_precision: Run a pretrained transformer in bfloat16.
        hidden_size, dropout: The width of the encoder's layers, and the share that is dropped.
        tag_constraints: Predict only labellings that fit the training data's tag scheme.
        max_passes: The passes over which the learning rate rises and falls.
        batch_size: Sequences in a step.
        learning_rate, weight_decay: AdamW's peak rate, and its decay.
        patience: Stop after this many passes without a better held-out score.
        validation_fraction: The share of the training data to hold out, if `fit` gets no `dev`.
        checkpoint: A file that is written after each pass. A fit that finds it goes on from there.
        device: Where to compute, such as "cuda".
        random_state: The seed for the weights, the batches, dropout and the held-out share.
        verbose: Show progress on standard error.

    Attributes:
        best_pass_, objective_: The pass whose weights were kept, and its loss for each token.
        n_passes_, seconds_, history_: What the fit took, and a dict for each pass.
        converged_: False if Ctrl-C or a loss that is not finite stopped the fit. `gap_` is None.
        metadata_: A dict of JSON values that is saved with the model.
    """

    _model_type = TaggerNetwork
    constrain_ends = True

    encoder: StrPath | nn.Module = "bilstm"
    _: KW_ONLY
    loss: str = "likelihood"
    fine_tune: bool = False
    mixed_precision: bool = False
    hidden_size: int | None = None
    dropout: float | None = None
    tag_constraints: bool = True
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
        """The labels of the training data, sorted."""
        return list(self._fitted.classes)

    @property
    def tag_scheme_(self) -> str | None:
        """The tag scheme that the training data follows, if any."""
        return self._fitted.spec["scheme"]  # type: ignore[no-any-return]

    @property
    def n_columns_(self) -> int | None:
        """The columns of a token, if tokens are words or tuples."""
        return self._fitted.form.get("columns")

    def fit(
        self,
        X: TokenSequences,
        y: Sequences,
        sample_weight: ArrayLike | None = None,
        dev: tuple[TokenSequences, Sequences] | None = None,
    ) -> Self:
        """Learn from sequences and their labels. A label of None is unknown.

        `dev` is a pair (X, y), whose score chooses the pass to keep.
        """
        kind, spec = self._checked()
        config = TrainingConfig.of(self, **ENCODER_DEFAULTS[kind]._asdict(), max_grad_norm=1.0)
        refuse_idle(self, dev is not None)
        dev = self._note_columns(X, y, dev)
        given = read_tokens(X)
        used = None if kind == "own" else given.informative()
        tokens = given.select(used)
        offsets, lengths = tokens.offsets, tokens.lengths
        labels = flat_labels(y, offsets, "y")
        classes, weights = distinct_labels(labels), sample_weights(sample_weight, len(lengths))
        ids = label_ids(labels, classes, offsets, "y")
        kept = np.flatnonzero((weights > 0) & (np.diff(np.r_[0, (ids >= 0).cumsum()][offsets]) > 0))
        if not len(kept):
            raise ValueError("there is nothing to learn from: every labelled token has weight 0")
        if dev is None:
            kept, held = self._split(config, kept)
            dev_tokens, gold = tokens, labels
        else:
            dev_tokens, gold = _read_dev(dev, given)
            dev_tokens = dev_tokens.select(used)
            held = np.flatnonzero(dev_tokens.lengths)
        config = config if self.batch_size else config.for_few_examples(len(kept))

        spec |= {"classes": classes, "scheme": infer_scheme(classes, ids, offsets)}
        spec |= {} if used is None else {"given": given.form, "used": used}
        with config.seeded():
            spec |= encoder_spec(kind, self.encoder, tokens, ranges(offsets[kept], lengths[kept]))
            network = TaggerNetwork(spec).to(config.device)
        data = network.encoder.read(tokens)
        network.encoder.calibrate(data)
        dev_data = data if dev is None else network.encoder.read(dev_tokens)
        # The scale is the same for every batch, so a token counts alike in short and long ones.
        scale = min(config.batch_size, len(kept)) * np.mean(weights[kept] * lengths[kept])
        summed = batch_loss(network, self.loss, data, offsets, ids, weights / scale)
        score = self._scorer(network, dev_data, dev_tokens.offsets, held, gold)
        task = TrainingTask(
            network, lengths[kept], lambda at, _: summed(kept[at]), score, rates(network)
        )
        self._train(task, config, (tokens, labels, weights, dev_tokens, gold))
        return self

    def score(self, X: TokenSequences, y: Sequences) -> float:
        """Token accuracy."""
        return metrics.accuracy(y, self.predict(X))

    def _checked(self) -> tuple[str, dict[str, Any]]:
        kind = encoder_kind(self.encoder, check_switch("fine_tune", self.fine_tune))
        check_choice("loss", self.loss, ("likelihood", "margin"))
        check_switch("tag_constraints", self.tag_constraints)
        size = ENCODER_DEFAULTS[kind].hidden_size if self.hidden_size is None else self.hidden_size
        dropout = ENCODER_DEFAULTS[kind].dropout if self.dropout is None else self.dropout
        return kind, {
            "hidden_size": check_count("hidden_size", size),
            "dropout": check_fraction("dropout", dropout),
            "mixed_precision": check_switch("mixed_precision", self.mixed_precision),
        }

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        kind, idle = self._checked()[0], super()._idle_settings(has_dev)
        if kind not in ("frozen", "tuned"):
            idle["mixed_precision"] = "without a pretrained transformer. Give one as the encoder"
        if kind == "tuned":
            idle["hidden_size"] = "on a transformer that is fine-tuned. Turn fine_tune off"
        if kind == "own":
            idle["hidden_size"] = "on a module of your own. Use a built-in encoder"
        return idle

    def _score(self, X: Any) -> tuple[Decoder, list[Scored], Inputs]:
        with self._predicting() as network:
            tokens = read_tokens(for_model(X, self))
            tokens.check_form(network.form, "X")
            tokens = tokens.select(network.spec.get("used"))
            offsets = tokens.offsets
            data = network.encoder.read(tokens) if offsets[-1] else None
            scored = network.scored(data, offsets, np.arange(len(offsets) - 1))
        is_finite = np.isfinite(scored.scores[:, : len(network.classes)]).all(axis=1)
        for row in np.flatnonzero(~is_finite)[:1]:
            raise ValueError(f"{locate(offsets, row)}: the network's scores are not finite")
        return network.decoder(), [scored], scored.inputs

    def _scorer(
        self, network: TaggerNetwork, data: Any, offsets: Ints, held: Ints, labels: list[Any]
    ) -> Callable[[], Record] | None:
        gold = [labels[offsets[i] : offsets[i + 1]] for i in held]

        def score() -> Record:
            scored = network.scored(data, offsets, held)
            predicted = self._answer(network.decoder(), [scored], scored.inputs, None, "outputs")
            scores = metrics.evaluate(gold, predicted).as_dict()
            return {f"dev_{name}": scores[name] for name in ("f1", "accuracy") if name in scores}

        return score if gold else None

    def _settings(self) -> dict[str, Any]:
        is_own = self._fitted.spec["encoder"] == "own"
        return super()._settings() | {"encoder": USER_CODE if is_own else str(self.encoder)}

    @classmethod
    def _restore(cls, stored: StoredModel, code: dict[str, Any]) -> Self:
        if "encoder" not in code:
            return super()._restore(stored, code)
        if not isinstance(code["encoder"], nn.Module):
            raise InputError("load's encoder must be the torch module that was used", stored.name)
        stored.header["model"]["module"] = copy.deepcopy(code["encoder"])
        try:
            return super()._restore(stored, code)
        except InputError:
            raise
        except ValueError as error:
            problem = f"the encoder is not built like the one that was trained ({error})"
            raise InputError(problem, stored.name) from error


def _read_dev(dev: Any, training: InputTokens) -> tuple[InputTokens, list[Any]]:
    X, y = dev_pair(dev)
    tokens = read_tokens(X)
    tokens.check_form(training.form, "dev")
    gold = flat_labels(y, tokens.offsets, "dev's y")
    if all(label is None for label in gold):
        raise ValueError("dev has no labelled token")
    return tokens, gold
