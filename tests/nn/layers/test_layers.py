import pytest

torch = pytest.importorskip("torch")

from latticework.nn.layers.elementwise import Dropout, Standardise  # noqa: E402
from latticework.nn.tagger.encoders import BiLSTM  # noqa: E402


def test_the_bilstm_equals_torchs_on_each_row_alone():
    torch.manual_seed(0)
    ours, theirs = BiLSTM(3, 4), torch.nn.LSTM(3, 4, bidirectional=True)
    reverse = {f"{name}_reverse": value for name, value in ours.back.state_dict().items()}
    theirs.load_state_dict(ours.ahead.state_dict() | reverse)
    tokens, lengths = torch.randn(8, 3), [2, 5, 1]
    mask = torch.arange(5) < torch.tensor(lengths)[:, None]
    expected = torch.cat([theirs(row)[0] for row in tokens.split(lengths)])
    torch.testing.assert_close(ours(tokens, mask), expected)


@pytest.mark.parametrize("rate", [0.1, 0.8])
def test_dropout_drops_its_share_everywhere_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    ones = torch.ones(50_001, 4)
    dropped = Dropout(rate)(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.02)
    assert torch.equal(Dropout(rate).eval()(ones), ones)


def test_standardising_undoes_units_and_spares_constant_and_rare_columns():
    values = torch.tensor([[1000.0, 7, 0], [3000, 7, 0]]).repeat(500, 1)
    values[0, 2] = 1
    layer = Standardise(3)
    layer.calibrate(values)
    assert layer(values)[0].tolist() == pytest.approx([-1, 0, 8], abs=0.01)
