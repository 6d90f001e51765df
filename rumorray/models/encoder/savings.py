"""What a training step on a CPU spends beside its matrix products, made cheap."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LEVELS = 2**16
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_HEAP_BLOCK = 32 * 2**20  # glibc's limit, to which it also raises the threshold by itself


def dropped(states: Tensor, dropout: nn.Dropout) -> Tensor:
    """`dropout(states)`, from 16 random bits a number. Torch's seed decides them."""
    if not dropout.training or not dropout.p:
        return states
    if not states.is_cpu:
        return F.dropout(states, dropout.p)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-states.numel() // 4))
    kept = bits.view(np.uint16)[: states.numel()] >= round(dropout.p * _LEVELS)
    factors = np.multiply(kept, np.float32(1 / (1 - dropout.p)), dtype=np.float32)
    return states * torch.from_numpy(factors).view(states.shape)


class SeenRows(nn.Module):
    """A word table of which only some rows train. Adam leaves a row that never has a gradient where it is."""

    slots: Tensor
    seen: Tensor

    def __init__(self, table: nn.Embedding, seen: Tensor) -> None:
        super().__init__()
        self.table = table.requires_grad_(False)
        self.rows = nn.Parameter(table.weight[seen])
        slots = torch.full((table.num_embeddings,), -1).index_copy(0, seen, torch.arange(len(seen)))
        self.register_buffer("slots", slots, persistent=False)
        self.register_buffer("seen", seen, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        slots = self.slots[tokens]
        return torch.where(slots[:, None] >= 0, F.embedding(slots.clamp(min=0), self.rows), self.table(tokens))

    def whole_table(self) -> nn.Embedding:
        self.table.weight[self.seen] = self.rows.detach()
        return self.table.requires_grad_()


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Each step frees a gigabyte, which glibc would return to the system and fault in again, page by page."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_HEAP_BLOCK)
        libc.malloc_trim(0)
