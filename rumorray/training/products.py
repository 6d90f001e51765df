"""Matrix products in float32 through oneDNN, which on AMD processors with AVX-512 is twice as fast as torch's MKL."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_HAS_BOTH_LIBRARIES = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
_LEAST_MULTIPLICATIONS = 4_000_000  # with fewer, the call costs more than it saves


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, with its gradients."""
    large = inputs.ndim > 1 and inputs.numel() * weight.shape[0] >= _LEAST_MULTIPLICATIONS
    in_float32_on_cpu = inputs.is_cpu and inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (_HAS_BOTH_LIBRARIES and in_float32_on_cpu and large):
        return F.linear(inputs, weight, bias)
    outputs: Tensor = _Linear.apply(inputs, weight, bias)  # type: ignore[no-untyped-call]
    return outputs


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padded = _with_round_rows(inputs.flatten(0, -2))
        ctx.save_for_backward(padded, weight)
        return _product(padded, weight, bias).resize_(*inputs.shape[:-1], len(weight))  # no view, so it may change

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        (inputs, weight), rows = ctx.saved_tensors, gradient.flatten(0, -2)
        padded = _with_round_rows(rows)
        of_inputs, of_weight, of_bias = ctx.needs_input_grad
        return (
            _product(padded, weight.T)[: len(rows)].view(*gradient.shape[:-1], -1) if of_inputs else None,
            _product(padded.T, inputs.T) if of_weight else None,
            rows.sum(dim=0) if of_bias else None,
        )


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return outputs


def round_count(rows: int) -> int:
    """oneDNN compiles and keeps a kernel for each shape, so the counts of rows are few: 16 for each doubling."""
    return rows + -rows % max(16, int(2 ** rows.bit_length()) // 32)


def _with_round_rows(values: Tensor) -> Tensor:
    added = round_count(len(values)) - len(values)
    return torch.cat([values, values.new_zeros(added, values.shape[1])]) if added else values
