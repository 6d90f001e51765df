"""Scoring on a CPU with weights laid out as oneDNN multiplies them, which it would otherwise do for every batch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


def supports(dtype: torch.dtype) -> bool:
    """On x86, where torch has MKL. Elsewhere its own choice of library stands."""
    has_both = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return has_both and (dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported()))


class PrepackedWeights(TorchFunctionMode):
    """Within the block every linear layer, of any architecture, multiplies in `dtype`. Weights must not change."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.packed = dtype, dict[Tensor, Tensor]()

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not F.linear or len(args) != 3 or not isinstance(args[1], nn.Parameter):
            return function(*args, **kwargs or {})
        inputs, weight, bias = args
        if weight not in self.packed:
            self.packed[weight] = torch.ops.mkldnn._reorder_linear_weight(weight.to(self.dtype), len(inputs))
        bias = None if bias is None else bias.to(self.dtype)
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.dtype), self.packed[weight], bias, "none", [], "")
