"""The neural tagger and the energy network."""

from pathlib import Path

from latticework.cli import flags, options
from latticework.cli.flags import flag, switch
from latticework.cli.kind import Kind
from latticework.cli.options import Flags
from latticework.cli.tabular import MultiLabel
from latticework.cli.tagging import Tagging

LOOP: Flags = {
    **flags.MAX_PASSES,
    "batch_size": flag(int, "N", "The examples in a step."),
    "learning_rate": flag(float, "X", "AdamW's peak rate."),
    "weight_decay": flag(float, "X", "AdamW's decay."),
    "patience": flag(int, "N", "Stop after this many passes without a better held-out score."),
    "validation_fraction": flag(float, "X", "The share to hold out when there is no --dev."),
    "checkpoint": flag(Path, "FILE", "Written after each pass. The same command resumes from it."),
    "device": flag(str, "NAME", "Where to compute, such as cpu or cuda."),
    **flags.SEED,
}
_LAYERS: Flags = {
    "hidden_size": flag(int, "N", "The width of the hidden layers."),
    "dropout": flag(float, "X", "The share of the hidden units that training drops."),
}

NEURAL = Kind(
    "neural",
    "nn.NeuralTagger",
    "A network under a linear chain. Needs the neural extra.",
    options.CORPUS,
    {
        "encoder": flag(str, "NAME", "bilstm, or the hub name or folder of a transformer."),
        "loss": flag(str, "NAME", "likelihood or margin."),
        "fine_tune": switch("Train the transformer too, not only a BiLSTM on its vectors."),
        "mixed_precision": switch("Run the transformer in bfloat16."),
        "tag_constraints": flags.FEATURES["tag_constraints"],
        **_LAYERS,
        **LOOP,
    },
    task=lambda model: Tagging(),
)
ENERGY = Kind(
    "energy",
    "nn.EnergyNetwork",
    "An energy network that predicts sets of labels. Needs the neural extra.",
    {**options.TABLE, "labels": options.Labels},
    {
        "training": flag(str, "NAME", "end-to-end or margin."),
        "energy_size": flag(int, "N", "The units of the global energy. 0 leaves it out."),
        "n_steps": flag(int, "N", "The steps of the descent."),
        **_LAYERS,
        "input_dropout": flag(float, "X", "The share of the features that training drops."),
        **LOOP,
    },
    task=lambda model: MultiLabel(),
)
