from . import metrics as metrics
from . import nn as nn
from . import optim as optim
from . import search as search
from . import structures as structures
from . import types as types
from .data.corpora.corpus import Corpus as Corpus
from .data.corpora.corpus import read_corpus as read_corpus
from .data.tables.reading import read_table as read_table
from .data.tables.schema import Table as Table
from .errors import InputError as InputError
from .linear.classifier import LinearClassifier as LinearClassifier
from .linear.loss import LinearLoss as LinearLoss
from .linear.path import regularisation_path as regularisation_path
from .linear.regressor import LinearRegressor as LinearRegressor
from .models.learners.crf import CRF as CRF
from .models.learners.latent_svm import LatentSVM as LatentSVM
from .models.learners.perceptron import StructuredPerceptron as StructuredPerceptron
from .models.learners.svm import StructuredSVM as StructuredSVM
from .models.loading import load as load
from .models.loading import load_predictor as load_predictor
from .report.comparison import Comparison as Comparison
from .report.race import compare as compare
from .search.learner import SearchLearner as SearchLearner
from .search.parsing.estimator import DependencyParser as DependencyParser
from .search.tagging.estimator import SearchTagger as SearchTagger

__version__: str
