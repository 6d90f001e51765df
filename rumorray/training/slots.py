"""Rows of unequal length as a rectangle, for attention over a few neighbours each."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from rumorray.data.arrays import Ragged


@dataclass(frozen=True)
class Slots:
    positions: Tensor  # [rows, longest]: into the values laid end to end
    filled: Tensor

    @classmethod
    def of(cls, rows: Ragged, device: torch.device) -> Self:
        slots = torch.from_numpy(rows.slots()).to(device)
        return cls(slots + 1, slots >= 0)

    def spread(self, values: Tensor) -> Tensor:
        """From [values, size] to [rows, longest, size], with zeros in the empty slots."""
        spread = F.pad(values, (0, 0, 1, 0)).index_select(0, self.positions.flatten())
        return spread.view(*self.positions.shape, values.shape[1])


def masked_softmax(logits: Tensor, filled: Tensor) -> Tensor:
    """Over the filled slots of [rows, slots, heads]. A row with none gets zeros."""
    mask = filled[:, :, None]
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(dim=1) * mask
