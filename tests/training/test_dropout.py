import pytest
import torch
from torch import nn

from rumorray.training.dropout import Dropout, dropped


@pytest.mark.parametrize("rate", [0, 0.1, 0.5, 0.9])
def test_numpys_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = dropped(torch.ones(999, 1001), nn.Dropout(rate))
    assert (values == 0).float().mean() == pytest.approx(rate, abs=0.002)
    assert values.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("rate", [0, 0.1, 0.5])
def test_the_faster_layer_draws_what_torchs_does(rate, training):
    def twice(kind):
        torch.manual_seed(0)
        layer, values = kind(rate).train(training), torch.randn(30, 7, 5)
        return layer(values), layer(values.mT)

    torch.testing.assert_close(twice(Dropout), twice(nn.Dropout), rtol=0, atol=0)
