"""Rows of unequal length, padded to a rectangle, for attention over a few neighbours each."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rumorray.data.arrays import Ints


class Padding(NamedTuple):
    mask: Tensor  # [rows, longest]: which places hold a value
    places: Tensor  # of each value, in the flattened rectangle
    row_of: Tensor  # each value

    @classmethod
    def of(cls, lengths: Ints) -> Self:
        mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
        places = np.flatnonzero(mask)
        return cls(*map(torch.from_numpy, (mask, places, places // mask.shape[1])))

    def pad(self, values: Tensor) -> Tensor:
        """From [values, size] to [rows, longest, size], with zeros as padding."""
        padded = values.new_zeros(self.mask.numel(), values.shape[1]).index_copy_(0, self.places, values)
        return padded.view(*self.mask.shape, values.shape[1])

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)

    def row_sums(self, values: Tensor) -> Tensor:
        """From [values, size] to [rows, size]."""
        return values.new_zeros(len(self.mask), values.shape[1]).index_add_(0, self.row_of, values)


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Over the real positions of [rows, longest, heads]. A row with none gets zeros."""
    mask = mask[:, :, None]
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(dim=1) * mask
