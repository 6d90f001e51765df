"""Rows of unequal length, padded to a rectangle, for attention over a few neighbours each."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from rumorray.data.arrays import Ragged


@dataclass(frozen=True)
class Padding:
    positions: Tensor  # [rows, longest]: into the values laid end to end
    mask: Tensor  # which positions are real

    @classmethod
    def of(cls, rows: Ragged, device: torch.device) -> Self:
        positions = torch.from_numpy(rows.padded_positions()).to(device)
        return cls(positions + 1, positions >= 0)

    def pad(self, values: Tensor) -> Tensor:
        """From [values, size] to [rows, longest, size], with zeros as padding."""
        padded = F.pad(values, (0, 0, 1, 0)).index_select(0, self.positions.flatten())
        return padded.view(*self.positions.shape, values.shape[1])


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Over the real positions of [rows, longest, heads]. A row with none gets zeros."""
    mask = mask[:, :, None]
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(dim=1) * mask
