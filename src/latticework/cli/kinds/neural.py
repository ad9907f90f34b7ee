"""The models that need PyTorch."""

from typing import Any

from latticework.cli import flags, options
from latticework.cli.flags import flag, switch
from latticework.cli.kind import Kind, Task
from latticework.cli.kinds.structured import task_of
from latticework.cli.options import Flags
from latticework.cli.tasks.parsing import Parsing
from latticework.cli.tasks.tabular import MultiLabel
from latticework.cli.tasks.transducing import Transducing

_LOOP: Flags = {
    **flags.MAX_PASSES,
    "batch_size": flag(int, "N", "The examples in a step."),
    "learning_rate": flag(float, "X", "AdamW's peak rate."),
    "weight_decay": flag(float, "X", "AdamW's decay."),
    "patience": flag(int, "N", "Stop after this many passes without a better held-out score."),
    **flags.CHECKPOINT,
    "device": flag(str, "NAME", "Where to compute, such as cpu or cuda."),
    **flags.SEED,
}
_HELD_OUT: Flags = {
    "validation_fraction": flag(float, "X", "The share to hold out when there is no --dev.")
}
_LAYERS: Flags = {
    "hidden_size": flag(int, "N", "The width of the hidden layers."),
    "dropout": flag(float, "X", "The share of the hidden units that training drops."),
}


def _tagger_task(model: Any) -> Task:
    """Whether a parser needs tags depends on its encoder, and on the file it was trained on."""
    from latticework.nn.tagger.columns import reads_tags
    from latticework.nn.tagger.heads.choice import head_type
    from latticework.structures.names import as_structure

    head_type(structure := as_structure(model.structure))  # refuses one before any file is read
    if structure.task != "trees":
        return task_of(structure)
    if hasattr(model, "_model"):
        return Parsing(limits_length=True, needs_tags=reads_tags(model._model.spec))
    return Parsing(limits_length=True, needs_tags=None if model.encoder == "bilstm" else False)


def _energy_task(model: Any) -> Task:
    if model.output != "set":
        raise ValueError(f"no command can run an energy network on a {model.output}. Use Python")
    return MultiLabel()


NEURAL = Kind(
    "neural",
    "A network for tags, spans or trees. Needs the neural extra.",
    options.CORPUS,
    {
        "encoder": flag(str, "NAME", "bilstm, or the hub name or folder of a transformer."),
        "structure": flag(str, "NAME", "chain, segments, nested, projective or spanning-tree."),
        "loss": flag(str, "NAME", "likelihood or margin."),
        "fine_tune": switch("Train the transformer too, not only a BiLSTM on its vectors."),
        "mixed_precision": switch("Run the transformer in bfloat16."),
        "tag_constraints": flags.FEATURES["tag_constraints"],
        **flags.RULES,
        **_LAYERS,
        **_LOOP,
        **_HELD_OUT,
    },
    task=_tagger_task,
)
ENERGY = Kind(
    "energy",
    "An energy network that predicts sets of labels. Needs the neural extra.",
    {**options.TABLE, "labels": options.Labels},
    {
        "training": flag(str, "NAME", "end-to-end or margin."),
        "energy_size": flag(int, "N", "The units of the global energy. 0 leaves it out."),
        "n_steps": flag(int, "N", "The steps of the descent."),
        **_LAYERS,
        "input_dropout": flag(float, "X", "The share of the features that training drops."),
        **_LOOP,
        **_HELD_OUT,
    },
    task=_energy_task,
)
SEQ2SEQ = Kind(
    "seq2seq",
    "A recurrent transducer, on pairs with a tab between. Needs the neural extra.",
    {**options.TEXT, "symbols": options.Symbols},
    {
        "training": flag(str, "NAME", "mle (teacher forcing) or searnn."),
        "cell": flag(str, "NAME", "lstm, gru or rnn."),
        "attention": switch("Attend to the input, in place of one fixed context vector."),
        "same_length": switch("Write one symbol for each of the input's."),
        **_LAYERS,
        "embedding_size": flag(int, "N", "The width of a symbol's vector."),
        "encoder_layers": flag(int, "N", "The depth of the encoder."),
        "bidirectional": switch("Read the input in both directions."),
        "normalize": flag(str, "FORM", "The inputs' Unicode form: NFD, NFC, NFKD, NFKC or none."),
        "label_smoothing": flag(float, "X", "The share of each target that is spread evenly."),
        "beam_size": flag(int, "N", "The hypotheses kept in prediction. 1 is greedy."),
        "length_penalty": flag(float, "X", "Rank by log-probability over length to this power."),
        "max_length": flag(int, "N", "The most symbols in an output."),
        "roll_in": flag(str, "POLICY", "SEARNN's: reference, learned or mixed."),
        "roll_out": flag(str, "POLICY", "SEARNN's: reference, learned or mixed."),
        "loss": flag(str, "NAME", "SEARNN's: kl, ll or cost-augmented."),
        "cost": flag(str, "NAME", "edit or hamming."),
        "cost_scale": flag(float, "X", "SEARNN's factor on the costs."),
        "state_fraction": flag(float, "X", "The share of the steps at which SEARNN rolls out."),
        "max_actions": flag(int, "N", "The symbols that SEARNN tries at a step."),
        "action_sampling": flag(str, "NAME", "How it picks them: policy, top or uniform."),
        **flags.WARM_START,
        **_LOOP,
    },
    task=lambda model: Transducing(),
)
