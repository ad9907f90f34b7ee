"""The conditional random field."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils.metaestimators import available_if

from latticework.arrays import Floats
from latticework.data.io.spool import Spool
from latticework.losses.log import LogLoss
from latticework.models.fitted.prediction import Examples, Probabilities
from latticework.models.fitting import Fit
from latticework.models.learners.estimator import PenalisedEstimator
from latticework.models.learners.preparation import Recipe, Setup
from latticework.models.learners.spilling import disk_setup, spooled
from latticework.models.tagger import TaggingData
from latticework.structures.parts import Options

_DEFAULT_L2 = 0.3


@dataclass(eq=False, repr=False, kw_only=True)
class CRF(PenalisedEstimator, Probabilities):
    """A conditional random field: a model of the probability of each output.

    It minimises `sum(weight * -log p(y | x)) + l1 * sum|w| + l2 * sum(w^2)`.

    Args:
        structure: What y holds: "chain", "segments", "nested", "projective", "spanning-tree",
            "graph", "multiclass" or "multilabel", or an object from `latticework.structures`,
            which may be of your own class.
        l1, l2: The penalties, equal to CRFsuite's c1 and c2. An l2 of None is 0.3, or 0 when
            `penalty` or `constraint` is given. On trees it is 1.5.
        penalty: An object from `latticework.optim`, or a sum of them. It adds to l1 and l2.
        constraint: An object from `latticework.optim`, such as `L2Ball(radius)`.
        template: A CRF++ template, as a path or as text. Words get default features without one.
        lexicons: Word lists by name, as in {"city": ["New York"]}, whose matches become further
            features. A list, or the whole dict, may be a path. The model keeps their entries.
        clusters: Each word's Brown cluster, as in {"dog": "0110"}, or the path of a `paths` file
            or of JSON. They become further features, and the model keeps them.
        all_pairs: Give an attribute a weight for every label, not only those it was seen with.
        min_count: Keep the attributes that occur at least this many times.
        keep_names: Save the name of every attribute. Otherwise, with words for tokens, those that
            only one training sequence had are saved by a key, so that the file does not quote it.
        standardise: Train on rows that are centred and on one scale, with an intercept. The fitted
            weights are in the units of X. None is True for a table, unless a constraint or a
            group penalty speaks of the weights.
        tag_constraints: Predict only labellings that fit the training data's tag scheme.
        constrain_ends: Let the scheme limit the first and last tag too. Turn it off for windows
            that may begin or end inside a span.
        at_most_once: Span types of which a prediction holds at most one span. If the labels are
            no span tags, labels that form at most one run. It leaves probabilities as they are.
        forbidden_transitions: Pairs (previous, next) of labels or span types that a prediction
            never has as neighbours. None stands for the start or the end of the sequence.
        solver: A name such as "auto", "sdca" or "lbfgs", or an object from `latticework.optim`.
        tol: Stop when `gap_ <= tol * objective_`.
        max_passes: The most passes over the data.
        class_weight: A weight for each label, as a dict, or "balanced".
        label_names: A name for each integer label, as a list or a dict, from which the labels get
            a tag scheme and spans. `predict` still gives the integers.
        warm_start: Start from the current weights. The data may bring new labels and attributes.
        random_state: The seed for the order of the examples.
        n_jobs: Threads for whole passes and for prediction. None is one, and -1 is all cores.
        checkpoint: A model file that follows the fit. A fit that finds it goes on from there.
        verbose: Show progress on standard error.

    Attributes:
        objective_: The value reached.
        gap_: An upper bound on `objective_` minus the optimum. None with unlabelled tokens, or
            with no penalty.
        converged_, n_passes_, seconds_: Whether the solver met `tol`, and what that took.
        solver_, solver_reason_: The name of the solver that ended the fit, and why "auto" chose it.
        history_: A dict for each time that the objective was measured.
        metadata_: A dict of JSON values that is saved with the model.

    Examples:
        >>> import latticework as lw
        >>> X = [["Ada", "left", "Rome"], ["Rome", "met", "Ada"]]
        >>> y = [["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]]
        >>> lw.CRF().fit(X, y).predict([["Ada", "met", "Rome"]])
        [['B-PER', 'O', 'B-LOC']]
    """

    _loss_type = LogLoss

    tol: float = 2e-4
    max_passes: int = 5000

    @available_if(lambda self: self._takes_rows)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Examples) -> Floats:
        """On a table: `predict_marginals`, under scikit-learn's name.

        Args:
            X: The rows.

        Returns:
            A matrix (rows, labels), in the order of `classes_`.
        """
        probabilities: Floats = self.predict_marginals(X)
        return probabilities

    def _checked_fit(self) -> Fit:
        return Fit.of(self, default_l2=_DEFAULT_L2 * self._l2_factor)

    def _set_up_from(self, fit: Fit, recipe: Recipe, X: Any, y: Any, sample_weight: Any) -> Setup:
        on_disk = disk_setup(recipe, X, y, sample_weight, fit.solver, fit.n_threads)
        return on_disk or super()._set_up_from(fit, recipe, X, y, sample_weight)

    def _as_sequences(self, X: Any) -> Any:
        return X if isinstance(X, Spool) else super()._as_sequences(X)

    def _training_data(self, X: Any, y: Any, *others: Any, **named: Any) -> TaggingData:
        return super()._training_data(*spooled(X, y), *others, **named)

    def _options(self) -> Options:
        return Options(class_weight=self.class_weight, sums_unknown=True)
