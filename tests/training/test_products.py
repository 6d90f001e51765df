import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from rumorray.training.products import linear


@given(rows=st.sampled_from([(0,), (1,), (7, 41), (256,), (257,), (1100,)]), biased=st.booleans(), turned=st.booleans())
def test_outputs_and_gradients_equal_torchs(rows, biased, turned):
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(*rows, 130), torch.randn(130, 170).T, torch.randn(170)
    given_ = [inputs, weight if turned else weight.contiguous(), bias][: 2 + biased]
    upstream = torch.randn(*rows, 170)

    def with_gradients(function):
        leaves = [each.detach().requires_grad_() for each in given_]
        outputs = function(*leaves).mul_(2)
        return outputs, *torch.autograd.grad(outputs, leaves, upstream)

    torch.testing.assert_close(with_gradients(linear), with_gradients(F.linear), atol=1e-3, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="torch has no MKL to replace")
def test_only_large_products_in_float32_go_to_onednn():
    inputs, weight = torch.randn(300, 300), torch.randn(300, 300, requires_grad=True)
    assert linear(inputs, weight).grad_fn.name() == "_LinearBackward"
    assert linear(inputs[:2], weight).grad_fn.name() == "MmBackward0"
    with torch.autocast("cpu", torch.bfloat16):
        assert linear(inputs, weight).dtype == torch.bfloat16
