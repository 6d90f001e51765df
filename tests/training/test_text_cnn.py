import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.arrays import Ragged, offsets_of
from rumorray.training.stand_in import DEVICE, stand_in
from rumorray.training.text_cnn import TextCnn, distinct_words
from tests.oracles.layers import convolved


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@given(
    lengths=st.lists(st.integers(0, 23), min_size=1, max_size=9),
    copies=st.sampled_from([1, 30]),
    seed=st.integers(0, 99),
)
def test_outputs_and_gradients_equal_a_dense_convolution(device, lengths, copies, seed):
    torch.manual_seed(seed)
    offsets = offsets_of(np.tile(lengths, copies))
    words, texts = distinct_words(Ragged(np.random.default_rng(seed).integers(40, size=offsets[-1]), offsets))
    cnn = TextCnn(vector_size=20, filters=7).double()
    vectors = torch.randn(len(words), 20, dtype=torch.float64, requires_grad=True)
    upstream = torch.randn(len(texts), cnn.outputs, dtype=torch.float64).relu()

    def with_gradients(outputs):
        gradients = torch.autograd.grad(outputs, [vectors, cnn.taps, cnn.bias], upstream.to(outputs.device))
        return [each.cpu() for each in (outputs, *gradients)]

    slow = with_gradients(convolved(cnn, vectors, texts))
    with stand_in():
        fast = with_gradients(cnn.to(device)(vectors.to(device), texts.to(device)))
    torch.testing.assert_close(fast, slow)


def test_texts_are_padded_on_the_left_and_numbered_by_their_distinct_words():
    words, texts = distinct_words(Ragged(np.array([9, 4, 9]), np.array([0, 2, 2, 3])))
    assert words.tolist() == [4, 9]
    assert texts.tolist() == [[0, 0, 0, 0, 0, 2, 1], [0] * 7, [0, 0, 0, 0, 0, 0, 2]]
