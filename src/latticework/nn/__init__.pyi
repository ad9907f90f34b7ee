from .energy.estimator import EnergyNetwork as EnergyNetwork
from .layers.chain.crf import ChainCRF as ChainCRF
from .layers.structured.layer import StructuredLayer as StructuredLayer
from .seq2seq.estimator import Seq2Seq as Seq2Seq
from .tagger.estimator import NeuralTagger as NeuralTagger
from .tagger.vectors import token_vectors as token_vectors
