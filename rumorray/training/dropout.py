"""Faster dropout. On a CPU torch takes 10 ns a number, which is a tenth of a step for some networks."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Mask


class Dropout(nn.Dropout):
    """Draws what `nn.Dropout` does, in a third of the time."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        return input * torch.rand_like(input, dtype=torch.float64).lt_(1 - self.p).to(input.dtype).div_(1 - self.p)


def kept(count: int, rate: float, bits: np.random.BitGenerator) -> Mask:
    """Each is true unless it is dropped, by 16 of numpy's random bits."""
    return bits.random_raw(count // 4 + 1).view(np.uint16)[:count] >= round(rate * 2**16)


def factors(count: int, rate: float, bits: np.random.BitGenerator) -> Tensor:
    """What dropout multiplies that many numbers by."""
    return torch.from_numpy(np.multiply(kept(count, rate, bits), np.float32(1 / (1 - rate)), dtype=np.float32))


def dropped(values: Tensor, layer: nn.Dropout) -> Tensor:
    """In place of `layer(values)`, for millions of numbers. Its draws are other ones, and follow torch's seed."""
    if not (layer.training and layer.p and values.is_cpu):
        return F.dropout(values, layer.p, layer.training)
    bits = np.random.SFC64(int(torch.randint(2**62, ())))
    return values * factors(values.numel(), layer.p, bits).view_as(values)
