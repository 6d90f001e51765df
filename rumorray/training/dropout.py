"""Dropout from 16 random bits a number. On a CPU, numpy's generators are many times faster than torch's."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Mask


def kept(count: int, rate: float, bits: np.random.BitGenerator) -> Mask:
    """Each is true unless it is dropped."""
    return bits.random_raw(count // 4 + 1).view(np.uint16)[:count] >= round(rate * 2**16)


def dropout(values: Tensor, rate: float, bits: np.random.BitGenerator | None = None) -> Tensor:
    """Without `bits`, torch's seed decides."""
    if not values.is_cpu:
        return F.dropout(values, rate)
    mask = kept(values.numel(), rate, bits or np.random.SFC64(int(torch.randint(2**62, ()))))
    return values * torch.from_numpy(np.multiply(mask, np.float32(1 / (1 - rate)), dtype=np.float32)).view(values.shape)


def dropped(values: Tensor, layer: nn.Dropout) -> Tensor:
    """In place of `layer(values)`."""
    return dropout(values, layer.p) if layer.training and layer.p else values
