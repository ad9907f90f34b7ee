"""What the four structured learners share: the way from their arguments to a fitted model."""

import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils import ClassifierTags

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.errors import InputError
from latticework.features.knowledge import (
    UNSAVED_SETTINGS,
    ClustersSetting,
    Knowledge,
    LexiconsSetting,
    settings_of,
)
from latticework.features.matrix import TokenMatrix
from latticework.models.base import USER_CODE
from latticework.models.fitted.migrations import upgraded
from latticework.models.fitted.model import StructuredModel
from latticework.models.fitted.prediction import Examples, StructuredPredictor
from latticework.models.fitting import Fit
from latticework.models.inputs.column_names import as_in_training, by_name, check_width, names_array
from latticework.models.inputs.rows import as_rows
from latticework.models.learners.preparation import Recipe, Setup, local_setup, read_shard
from latticework.models.tagger import TaggerEstimator
from latticework.optim import Constraint, Penalty
from latticework.optim.driver import Record, Result, Solver
from latticework.scoring.pairs import PairChoice
from latticework.settings import check_switch, dev_pair, refuse_given, refuse_idle
from latticework.structures.base import Structure
from latticework.structures.labels import Label
from latticework.structures.names import as_structure, name_of
from latticework.structures.parts import Inputs, Options
from latticework.structures.rules import SETTINGS, Transition

Scorer = Callable[[Floats], Record]  # of weights, on the development data


@dataclass(eq=False, repr=False, kw_only=True)
class StructuredEstimator(TaggerEstimator[StructuredModel], StructuredPredictor):
    """A learner supplies its loss, `_options` for the structure, and `_learn`."""

    structure: str | Structure = "chain"
    template: str | os.PathLike[str] | None = None
    lexicons: LexiconsSetting = None
    clusters: ClustersSetting = None
    all_pairs: bool = False
    min_count: int = 1
    keep_names: bool = False
    standardise: bool | None = None
    tag_constraints: bool = True
    constrain_ends: bool = True
    at_most_once: Collection[Label] | None = None
    forbidden_transitions: Collection[Transition] | None = None
    class_weight: Mapping[Label, float] | str | None = None
    label_names: Sequence[str] | Mapping[int, str] | None = None
    warm_start: bool = False
    random_state: int | None = 0
    n_jobs: int | None = None
    verbose: bool = False

    _loss_type: ClassVar[type]

    def _checked_fit(self) -> Fit:
        raise NotImplementedError

    def _options(self) -> Options:
        raise NotImplementedError

    def _learn(self, fit: Fit, setup: Setup, score_dev: Scorer) -> Result | None:
        """Solve, and `_keep` the result. Returns it too, if stopping short deserves a warning."""
        started = clock()
        return fit.solve(
            setup.new_loss(), setup.start, partial(self._keep, setup), started, score_dev
        )

    def fit(
        self,
        X: Examples,
        y: Examples | None = None,
        sample_weight: ArrayLike | None = None,
        dev: tuple[Examples, Examples] | Examples | None = None,
    ) -> Self:
        """Learn from inputs and their outputs, which are as the structure takes them.

        Args:
            X: The inputs. A tagger also takes strings, or data that brings its own labels: a
                `Corpus`, a pandas frame, a Hugging Face data set or a list of spaCy's Docs.
            y: The outputs. In a chain, a label of None is unknown. Each string has a list of
                (start, stop, label) in characters. For a frame or a data set, y may name the
                column of the labels.
            sample_weight: A weight for each example.
            dev: A pair (X, y), or data with its own labels. It is scored in `history_`, and has no
                effect on the fit.

        Returns:
            This estimator.

        Raises:
            ValueError: If the data is malformed, or the settings do not go together.
        """
        fit, earlier = self._begin()
        X, y, sample_weight, dev = self._training_data(
            X, y, sample_weight, dev, self._trait("task")
        )
        setup = self._set_up(fit, by_name(X, getattr(earlier, "names", None)), y, sample_weight)
        return self._run(fit, setup, earlier, dev)

    def fit_shards(
        self, client: Any, shards: Sequence[Any], dev: tuple[Examples, Examples] | None = None
    ) -> Self:
        """As `fit`, on data that the workers of a `distributed.Client` read and keep.

        A CRF can run "sdca" there. Other solvers must take whole passes.

        Args:
            client: A `distributed.Client`.
            shards: Each is a file's path, a tuple (X, y) or (X, y, sample_weight), or a function or
                a future that gives such a tuple.
            dev: As for `fit`. It is scored in this process.

        Returns:
            This estimator.
        """
        from latticework.distributed.cluster import Cluster
        from latticework.models.learners.sharding import sharded_setup

        if self.label_names is not None:
            raise ValueError("label_names does not apply to shards. Give it to read_corpus instead")
        (fit, earlier), cluster = self._begin(), Cluster(client)
        recipe = self._recipe(fit)
        setup, origin = sharded_setup(recipe, cluster, shards, self._loss_type, fit.n_threads)
        self._column_metadata, self._new_conventions = {}, None
        if recipe.structure.takes == "tokens":
            X, y, words = origin
            dev = self._note(X, y, dev, self._trait("task"), words)
            if columns := self._column_metadata.get("columns"):
                columns["used"] = setup.model.encoder.used_columns
        elif origin is not None:
            self._column_metadata = {"table": origin._asdict()}
        return self._run(fit, setup, earlier, dev)

    def predict_shards(self, client: Any, shards: Sequence[Any]) -> list[Any]:
        """Predict on a cluster, where the data lies.

        Args:
            client: A `distributed.Client`.
            shards: Each is a path, an X, or a function or a future that gives an X.

        Returns:
            A future of each shard's predictions.
        """
        from latticework.models.learners.sharding import read_tokens
        from latticework.models.shards import predict_shards, read_features

        return predict_shards(
            self, client, shards, read_features if self._takes_rows else read_tokens
        )

    @property
    def shared_weights_(self) -> Floats:
        """The weight of each shared part, in the order of their numbers."""
        return self._fitted.shared.flatten()

    @property
    def intercept_(self) -> Floats:
        """Of a model on rows: what each label's score starts from, in the order of `classes_`."""
        return self._on_rows("intercept_").intercepts

    @property
    def n_features_in_(self) -> int:
        if (encoder := self._on_rows("n_features_in_").encoder).kind == "attributes":
            raise AttributeError("n_features_in_ needs a fit on a matrix")
        return encoder.width

    @property
    def feature_names_in_(self) -> Any:
        return names_array(self._on_rows("feature_names_in_").names)

    def _on_rows(self, attribute: str) -> StructuredModel:
        if getattr(self._fitted.structure, "takes", None) != "row":
            raise AttributeError(f"{attribute} needs the multiclass or the multilabel structure")
        return self._fitted

    def _trait(self, name: str) -> Any:
        """Of the structure, or None if that is not a valid one."""
        with suppress(ValueError):
            return getattr(as_structure(self.structure), name)

    @property
    def _takes_rows(self) -> bool:
        return bool(self._trait("takes") == "row")

    def _begin(self) -> tuple[Fit, Any]:
        """The checked settings, and the model to start from if there is one."""
        fit = self._checked_fit()
        self._rules()
        refuse_idle(self)
        is_built_in = isinstance(self.structure, str) or name_of(self.structure)
        return fit, fit.earlier_model(self, structure=None if is_built_in else self.structure)

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        has_rules = self._trait("task") == "tags" and not self._trait("writes_own_tags")
        names: tuple[str, ...] = () if has_rules else ("tag_constraints", "constrain_ends")
        if self._trait("task") not in ("tags", "spans"):
            names += *SETTINGS, "lexicons", "clusters"
        return dict.fromkeys(names, 'without a sequence of tags. Set structure to "chain"')

    def _recipe(self, fit: Fit) -> Recipe:
        structure = as_structure(self.structure)
        if structure.takes == "row":
            refuse_given("template", self.template, "chains")
            refuse_given("keep_names", self.keep_names, "chains", False)
        pairs = PairChoice.checked(self.all_pairs, self.min_count)
        features = self.template, self.keep_names, self._standardises(fit)
        knowledge = Knowledge.read(self.lexicons, self.clusters)
        return Recipe(structure, self._options(), pairs, *features, knowledge)

    def _standardises(self, fit: Fit) -> bool:
        if self.standardise is None:
            return self._takes_rows and fit.regulariser.other is None
        if check_switch("standardise", self.standardise) and not self._takes_rows:
            raise ValueError("standardise applies only to multiclass and multilabel. Leave it out")
        return bool(self.standardise)

    def _set_up(self, fit: Fit, X: Any, y: Any, sample_weight: Any) -> Setup:
        return self._set_up_from(fit, self._recipe(fit), X, y, sample_weight)

    def _set_up_from(self, fit: Fit, recipe: Recipe, X: Any, y: Any, sample_weight: Any) -> Setup:
        shard = read_shard(recipe, X, y, sample_weight)
        return local_setup(recipe, shard, self._loss_type, fit.n_threads)

    def _run(self, fit: Fit, setup: Setup, earlier: Any, dev: Any) -> Self:
        if (rules := self._rules()).given:  # A misspelt name should not wait for the fit to end.
            setup.model.decoder.check(rules)
        if earlier is not None:
            setup = setup._replace(model=setup.model.with_weights_of(earlier))
        score_dev: Scorer = (
            (lambda _: {}) if dev is None else self._dev_scorer(setup, *dev_pair(dev))
        )
        if result := self._learn(fit, setup, score_dev):
            fit.warn_if_short(result, setup.hint, depth=1)
        return self

    def _dev_scorer(self, setup: Setup, X: Any, y: Any) -> Scorer:
        structure = setup.model.structure
        matrix, inputs = setup.model.encode(by_name(X, setup.model.names))
        structure.read(inputs, y, "dev's y")

        def score(weights: Floats) -> Record:
            predicted = self._decode(setup.model_at(weights), matrix, inputs)
            return {f"dev_{k}": v for k, v in structure.evaluate(X, y, predicted).items()}

        return score

    def _keep(self, setup: Setup, result: Result) -> None:
        if result.gap is None:  # An oracle that was caught out proved nothing before that either.
            result = replace(result, history=[record | {"gap": None} for record in result.history])
        self._finish(setup.model_at(result.weights).pruned(), result)

    def _encode(self, X: Any) -> tuple[TokenMatrix, Inputs]:
        if self._fitted.structure.takes == "row":
            X = as_rows(as_in_training(self, X), fitting=False)
            if not isinstance(X, list):
                check_width(self, X)
        return super()._encode(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._takes_rows:
            tags.estimator_type = "classifier"  # which makes cross-validation stratify
            tags.input_tags.sparse = tags.target_tags.required = True
            tags.classifier_tags = ClassifierTags(multi_label=self._trait("task") == "sets")
        return tags

    def _settings(self) -> dict[str, Any]:
        structure, template = self._fitted.structure, self._fitted.encoder.template_text
        own = {"structure": name_of(structure) or USER_CODE, "template": template}
        return super()._settings() | own | self._rules().saved() | UNSAVED_SETTINGS

    def _restored_model(self, stored: Any) -> Any:
        if "standardise" not in stored.header["settings"] and self._takes_rows:
            self.standardise = False  # The fit was made before that was the default.
        header = stored.header["model"] | {"structure": self.structure}
        if stored.header["settings"].get("structure") == USER_CODE:
            _check_own(self.structure, stored)
        model = StructuredModel.from_state(header, upgraded(stored.arrays))
        self.set_params(**settings_of(model.encoder.knowledge))
        return model


@dataclass(eq=False, repr=False, kw_only=True)
class PenalisedEstimator(StructuredEstimator):
    """A learner that minimises its loss plus a penalty."""

    l1: float = 0.0
    l2: float | None = None
    penalty: Penalty | None = None
    constraint: Constraint | None = None
    solver: str | Solver = "auto"
    checkpoint: str | os.PathLike[str] | None = None

    @property
    def _l2_factor(self) -> float:
        return float(self._trait("l2_factor") or 1)


def _check_own(given: Any, stored: Any) -> None:
    """So that the wrong structure is not taken for a damaged file."""
    header, arrays = stored.header["model"], stored.arrays
    saved = len(header["classes"]), arrays["transitions"].size
    try:
        structure = as_structure(given).restored(header, arrays)
    except ValueError as error:
        raise InputError(str(error), stored.name) from None
    if isinstance(given, str) or (structure.n_labels, math.prod(structure.shared_shape)) != saved:
        problem = "it was trained on another structure, with {} label(s) and {} shared part(s)"
        raise InputError(f"{problem.format(*saved)}. Give load that one", stored.name)
