"""The names that pickles hold.

Pickle finds a class or a function by its module and its name. Inner modules move, so:

- A new pickle holds only public names. Each gets its public module as its `__module__`.
- A fitted model is pickled as the content of its model file, which `types.fitted_model` reads.
- The inner names in the pickles of earlier releases are looked up in `OLD_NAMES`.

An import hook applies the first and the last, so that no module is loaded before it is needed.
In these tables, a module is relative to the package, and spaces separate names.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each public module: where its names are defined. "*" is that module's `__all__`.
PUBLIC_NAMES = {
    ".": {
        ".data.corpora.container": "Corpus",
        ".data.corpora.corpus": "read_corpus",
        ".data.corpora.tokenising": "tokenize",
        ".data.tables.reading": "read_table",
        ".data.tables.schema": "Table",
        ".errors": "InputError",
        ".linear.classifier": "LinearClassifier",
        ".linear.loss": "LinearLoss",
        ".linear.path": "regularisation_path",
        ".linear.regressor": "LinearRegressor",
        ".models.learners.crf": "CRF",
        ".models.learners.latent_svm": "LatentSVM",
        ".models.loading": "load load_predictor",
        ".models.learners.perceptron": "StructuredPerceptron",
        ".models.learners.svm": "StructuredSVM",
        ".report.comparison": "Comparison",
        ".report.race": "compare",
        ".review.auditing": "audit",
        ".review.picks": "Pick Selection",
        ".review.selecting": "least_sure",
        ".review.suspects": "Audit Suspect",
        ".review.tuning": "Trial Tuning tune",
        ".review.validation": "CrossValidation cross_validate",
        ".search.learner": "SearchLearner",
        ".search.parsing.estimator": "DependencyParser",
        ".search.tagging.estimator": "SearchTagger",
    },
    ".compat.pycrfsuite": {".compat.pycrfsuite": "*"},
    ".compat.sklearn_crfsuite": {".compat.sklearn_crfsuite": "CRF"},
    ".metrics": {
        ".metrics.attachment": "attachment_scores",
        ".metrics.edits": "edit_scores",
        ".metrics.multilabel": "multilabel_scores",
        ".metrics.nested": "nested_scores",
        ".metrics.report": "Report",
        ".metrics.scorers": "accuracy_scorer cross_val_predict span_f1_scorer",
        ".metrics.scores": "evaluate span_f1 span_precision span_recall",
        ".metrics.tokens": "accuracy confusion_matrix",
    },
    ".nn": {
        ".nn.energy.estimator": "EnergyNetwork",
        ".nn.layers.chain.crf": "ChainCRF",
        ".nn.layers.structured.layer": "StructuredLayer",
        ".nn.seq2seq.estimator": "Seq2Seq",
        ".nn.tagger.estimator": "NeuralTagger",
        ".nn.tagger.vectors": "token_vectors",
    },
    ".optim": {".optim": "*"},
    ".search": {".search.task": "SearchTask"},
    ".types": {
        ".compat.pycrfsuite.log": "LabelScore TrainingLog",
        ".compat.pycrfsuite.tagger": "ClosedError ModelInfo",
        ".compat.sklearn_crfsuite.predictions": "Predictions",
        ".data.corpora.marked": "CharacterSpan MarkedText MarkedTexts",
        ".data.corpora.matching": "FileTokens",
        ".data.corpora.tokenising": "Token",
        ".data.tables.schema": "Schema",
        ".extras": "MissingExtra",
        ".linear.path": "RegularisationPath",
        ".metrics.report": "Counts SpanCounts",
        ".metrics.tokens": "ConfusionMatrix",
        ".models.fitted.prediction": "CRFPredictor StructuredPredictor",
        ".nn.seq2seq.decoding": "Hypothesis",
        ".report.comparison": "SolverRun",
        ".search.tagging.predictor": "SearchPredictor",
        ".structures.chain.decoder": "Span",
        ".structures.decoder": "Labelling",
    },
}

# The class of each kind of fitted model. A pickle holds the kind, so a kind is never renamed.
FITTED_MODELS = {
    "structured": ".models.fitted.model:StructuredModel",
    "conventions": ".models.fitted.conventions:Conventions",
    "joint": ".models.learners.joint:JointModel",
    "linear": ".linear.model:LinearModel",
    "search": ".search.tagging.predictor:TaggerModel",
    "search-task": ".search.learner:TaskModel",
    "parser": ".search.parsing.estimator:ParserModel",
    "neural": ".nn.tagger.network:TaggerNetwork",
    "energy": ".nn.energy.network:Energy",
    "seq2seq": ".nn.seq2seq.network:Transducer",
}

# For each module of an earlier release: its names, and their module today, or "module:name".
# A target must take the old object's attributes as its state. Where it has been rewritten, point
# at a class whose `__setstate__` converts them. New pickles hold no inner name, so add no row.
OLD_NAMES = {
    ".compat.pycrfsuite.dataset": {"Dataset Instance": ".compat.pycrfsuite.dataset"},
    ".compat.pycrfsuite.items": {"ItemSequence": ".compat.pycrfsuite"},
    ".compat.pycrfsuite.log": {"LabelScore TrainingLog": ".types"},
    ".compat.pycrfsuite.tagger": {
        "Tagger": ".compat.pycrfsuite",
        "ClosedError ModelInfo": ".types",
    },
    ".compat.pycrfsuite.trainer": {"BaseTrainer CRFSuiteError Trainer": ".compat.pycrfsuite"},
    ".compat.sklearn_crfsuite.estimator": {"CRF": ".compat.sklearn_crfsuite"},
    ".compat.sklearn_crfsuite.predictions": {"Predictions": ".types"},
    ".data.corpus": {"Corpus read_corpus": "."},
    ".data.matching": {"FileTokens": ".types"},
    ".data.schema": {"Table": ".", "Schema": ".types"},
    ".data.table": {"read_table": "."},
    ".errors": {"InputError": "."},
    ".extras": {"MissingExtra": ".types"},
    ".features.encoder": {"FeatureEncoder": ".features.encoder"},
    ".features.table": {"_from_arrays": ".features.vocabulary"},
    ".features.template": {"Line Macro Template": ".features.template"},
    ".kernels.search_policy": {"Tables": ".search.engine.policy"},
    ".metrics.attachment": {"attachment_scores": ".metrics"},
    ".metrics.edits": {"edit_scores": ".metrics"},
    ".metrics.multilabel": {"multilabel_scores": ".metrics"},
    ".metrics.report": {"Report": ".metrics", "Counts SpanCounts": ".types"},
    ".metrics.scorers": {"accuracy_scorer cross_val_predict span_f1_scorer": ".metrics"},
    ".metrics.scores": {"evaluate span_f1 span_precision span_recall": ".metrics"},
    ".metrics.tokens": {"accuracy confusion_matrix": ".metrics", "ConfusionMatrix": ".types"},
    ".models.crf": {"CRF": ".", "Labelling Span": ".types"},
    ".models.latent_svm": {"LatentSVM": "."},
    ".models.linear_base": {"LinearModel": ".linear.model"},
    ".models.linear_chain": {"LinearChain": ".models.fitted.migrations:CHAIN"},
    ".models.linear_classifier": {"LinearClassifier": "."},
    ".models.linear_regressor": {"LinearRegressor": "."},
    ".models.loading": {"load load_predictor": "."},
    ".models.own_model": {"OwnModel": ".models.learners.joint:JointModel"},
    ".models.parser": {"DependencyParser": ".", "ParserModel": ".search.parsing.estimator"},
    ".models.path": {"regularisation_path": ".", "RegularisationPath": ".types"},
    ".models.perceptron": {"StructuredPerceptron": "."},
    ".models.prediction": {
        "CRFPredictor Labelling Span": ".types",
        "ChainPredictor": ".types:StructuredPredictor",
    },
    ".models.row_models": {
        "Multiclass": ".models.fitted.migrations:CLASSES",
        "MultiLabel": ".models.fitted.migrations:LABEL_SET",
    },
    ".models.search_learner": {"SearchLearner": ".", "TaskModel": ".search.learner"},
    ".models.search_prediction": {
        "SearchPredictor": ".types",
        "TaggerModel": ".search.tagging.predictor",
    },
    ".models.search_tagger": {"SearchTagger": ".", "TaggerModel": ".search.tagging.predictor"},
    ".models.svm": {"StructuredSVM": "."},
    ".nn.chain_crf": {"ChainCRF": ".nn"},
    ".nn.encoders": {"ImageEncoder OwnEncoder VectorEncoder": ".nn.tagger.encoders"},
    ".nn.energy": {"EnergyNetwork": ".nn"},
    ".nn.energy_network": {"Energy GlobalEnergy": ".nn.energy.network"},
    ".nn.layers": {
        "BiLSTM": ".nn.tagger.encoders",
        "Dropout Standardise": ".nn.layers.elementwise",
    },
    ".nn.pretrained": {"Pretrained": ".nn.tagger.pretrained"},
    ".nn.row_layer": {"RowLayer": ".nn.energy.row_layer"},
    ".nn.seq2seq.estimator": {"Seq2Seq": ".nn", "Hypothesis": ".types"},
    ".nn.seq2seq.network": {
        "Attention SequenceDropout Transducer": ".nn.seq2seq.network",
        "Encoder": ".nn.seq2seq.network:RecurrentEncoder",
    },
    ".nn.tagger": {"NeuralTagger": ".nn"},
    ".nn.tagger_network": {"TaggerNetwork": ".nn.tagger.network"},
    ".nn.transformer_encoders": {"FrozenEncoder TunedEncoder": ".nn.tagger.pretrained"},
    ".nn.vectors": {"token_vectors": ".nn"},
    ".nn.word_encoder": {"WordEncoder": ".nn.tagger.word_encoder"},
    ".optim.bcfw": {"BCFW": ".optim"},
    ".optim.catalyst": {"Catalyst ProximalPoint": ".optim"},
    ".optim.cccp": {"cccp": ".optim"},
    ".optim.constraints": {"Box Constraint L1Ball L2Ball Simplex": ".optim"},
    ".optim.coordinate": {"CoordinateDescent": ".optim"},
    ".optim.driver": {"Result": ".optim"},
    ".optim.frank_wolfe": {"AwayFrankWolfe FrankWolfe": ".optim"},
    ".optim.lbfgs": {"LBFGS": ".optim"},
    ".optim.method": {"Method Subproblem": ".optim"},
    ".optim.minimize": {"minimize": ".optim"},
    ".optim.newton": {"Newton": ".optim"},
    ".optim.penalties": {"ElasticNet GroupLasso L0 L1 L2Norm Penalty SquaredL2": ".optim"},
    ".optim.proximal": {"FISTA ISTA": ".optim"},
    ".optim.sdca": {"SDCA": ".optim"},
    ".optim.subgradient": {"SGD Subgradient": ".optim"},
    ".optim.variance_reduced": {"SAGA SVRG": ".optim"},
    ".report.comparison": {"Comparison": ".", "Run": ".types:SolverRun"},
    ".report.race": {"compare": "."},
    ".search.regressors": {"CostModel Regressors": ".search.engine.regressors"},
    ".search.task": {"SearchTask": ".search"},
    ".structures.schemes": {"AllowedTags": ".structures.chain.schemes"},
}

_PACKAGE = "latticework"
_HOOKED = {*OLD_NAMES, ".kernels"}.union(*PUBLIC_NAMES.values())


def resolve(target: str, name: str = "") -> Any:
    """The object at "module:name", or the one called `name` in "module"."""
    module, _, new_name = target.partition(":")
    return getattr(import_module(module, _PACKAGE), new_name or name)


def pickled_model(model: Any, state: Any = None, **objects: Any) -> tuple[Any, ...]:
    """A fitted model's `__reduce__`: what its file holds, and none of the tables derived from it.

    `state` replaces `model.state()`. The user's `objects`, which no file can hold, go back in
    through the model's `with_objects`.
    """
    home = f"{type(model).__module__.removeprefix(_PACKAGE)}:{type(model).__name__}"
    kind = {target: kind for kind, target in FITTED_MODELS.items()}[home]
    return resolve(".types:fitted_model"), (kind, *(state or model.state()), objects)


class _Finder:
    """Finds the modules of the tables. One that is gone is made up, empty."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(_PACKAGE) or name.removeprefix(_PACKAGE) not in _HOOKED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target)
            if spec is not None and spec.loader is not None:  # else a leftover, empty folder
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return ModuleSpec(name, _Loader(None), is_package=True)  # type: ignore[arg-type]


class _Loader:
    """Runs a module with its real loader, if it has one, and then applies the tables to it.

    It does not derive from `importlib.abc.Loader`, which is slow to import.
    """

    def __init__(self, real: Any) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:  # such as `get_source`, for tools that only look
        return getattr(self.real, name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        if self.real is not None:
            module.__loader__ = module.__spec__.loader = self.real
            self.real.exec_module(module)
        relative = module.__name__.removeprefix(_PACKAGE)
        for public, homes in PUBLIC_NAMES.items():
            names = homes.get(relative, "")
            for name in module.__all__ if names == "*" else names.split():
                if callable(value := getattr(module, name, None)):
                    value.__module__ = _PACKAGE + public.rstrip(".")
        if relative in OLD_NAMES:
            _add_old_names(module, OLD_NAMES[relative])


def _add_old_names(module: ModuleType, row: dict[str, str]) -> None:
    """As a last resort, after the module's own names and its own `__getattr__`."""
    targets = {name: target for names, target in row.items() for name in names.split()}
    own_getattr = vars(module).get("__getattr__")
    parent, _, child = module.__name__.rpartition(".")
    siblings = vars(sys.modules[parent])
    shadowed = siblings.get(child)

    def find(name: str) -> Any:
        if name in targets:
            if shadowed is not None:  # The module `optim.cccp` has just hidden the function.
                siblings[child] = shadowed
            return resolve(targets[name], name)
        if own_getattr is not None:
            return own_getattr(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


sys.meta_path.insert(0, _Finder())
