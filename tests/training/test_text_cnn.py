import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from rumorray.training.text_cnn import TextCnn


def dense(cnn, words, lengths):
    longest = max(lengths) + 5
    texts = torch.stack([F.pad(text.T, (longest - len(text), 0)) for text in words.split(lengths)])
    kernels = zip([taps.permute(1, 2, 0) for taps in cnn.taps.split([3, 4, 5])], cnn.bias.chunk(3), strict=True)
    return torch.cat([F.relu(F.conv1d(texts, kernel, bias)).max(dim=2).values for kernel, bias in kernels], dim=1)


@given(st.lists(st.integers(0, 23), min_size=1, max_size=9), st.integers(0, 99))
def test_outputs_and_gradients_equal_a_dense_convolution(lengths, seed):
    torch.manual_seed(seed)
    cnn = TextCnn(vector_size=20, filters=7)
    words = torch.randn(sum(lengths), 20, requires_grad=True)
    upstream = torch.randn(len(lengths), cnn.outputs)
    fast, slow = cnn(words, np.array(lengths)), dense(cnn, words, lengths)
    torch.testing.assert_close(fast, slow, atol=2e-5, rtol=0)
    gradients = (torch.autograd.grad(output, [words, cnn.taps, cnn.bias], upstream) for output in (fast, slow))
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=0)
