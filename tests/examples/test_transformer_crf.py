"""The worked example, and the layer in a `PreTrainedModel`, on a tiny encoder built here."""

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from examples import transformer_crf  # noqa: E402
from latticework.nn import ChainCRF  # noqa: E402

PIECES = "[PAD] [UNK] [CLS] [SEP] [MASK] ann lee ##s ##a met in rome".split()  # noqa: SIM905
TAGGED = [
    "anna/B-PER lees/I-PER met/O ann/B-PER",
    "\u200b/O in/O rome/B-LOC",  # a word with no pieces
    "met/O met/O met/O met/O met/O annas/B-PER in/O romes/B-LOC",  # two rows, cut inside a word
]


@pytest.fixture
def encoder(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 8}
    config = transformers.BertConfig(
        vocab_size=len(PIECES), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    transformers.BertModel(config).save_pretrained(tmp_path)
    vocabulary = tmp_path / "vocab.txt"
    vocabulary.write_text("\n".join(PIECES))
    transformers.BertTokenizerFast(str(vocabulary), model_max_length=8).save_pretrained(tmp_path)
    return str(tmp_path)


def test_the_example_learns_every_word(encoder, tmp_path, capsys):
    path = tmp_path / "tagged.conll"
    text = "\n\n".join(line.replace(" ", "\n").replace("/", " ") for line in TAGGED)
    path.write_text(text, encoding="utf-8")
    transformer_crf.main([encoder, str(path), str(path), "--epochs", "40", "--rate", "5e-3"])
    assert capsys.readouterr().out.endswith("span F1 1.0000\n")


class Pretrained(transformers.BertPreTrainedModel):
    def __init__(self, config):
        super().__init__(config)
        self.bert = transformers.BertModel(config)
        self.crf = ChainCRF(2, start_end=True, labels=["I-X", "B-X"], scheme="IOB2")
        self.post_init()

    def _init_weights(self, module):
        super()._init_weights(module)
        if isinstance(module, ChainCRF):
            module.reset_parameters()


def test_b37_from_pretrained_starts_new_weights_and_keeps_saved_ones(encoder, tmp_path):
    model = Pretrained.from_pretrained(encoder)
    assert not any(weights.any() for weights in model.crf.parameters())
    model.crf.transitions.data[1, 1] = 3
    model.save_pretrained(tmp_path / "tuned")
    crf = Pretrained.from_pretrained(tmp_path / "tuned").crf
    assert crf.transitions.tolist() == [[0, 0], [0, 3]]
    assert crf.decode(torch.tensor([[[9.0, 0.0]]])).tolist() == [[1]]
