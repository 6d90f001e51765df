"""Products of a constant sparse matrix with a dense one, which cost only what the nonzeros do."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from scipy.sparse._sparsetools import csr_tocsc
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Floats, Ints, Ragged, offsets_of, ranges
from rumorray.training.upload import upload


class SparseRows(NamedTuple):
    """A CSR matrix as tensors, which go to the GPU with the rest of a batch."""

    values: Tensor
    columns: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        return cls.at(Ragged(matrix.indices, matrix.indptr), matrix.data)

    @classmethod
    def at(cls, columns: Ragged, values: Floats) -> Self:
        places = (each.astype(np.int32, copy=False) for each in (columns.values, columns.offsets))
        return cls(*map(torch.from_numpy, (values, *places)))

    def take(self, rows: Ints) -> Self:
        """On the CPU."""
        starts, ends = self.offsets.numpy()[rows], self.offsets.numpy()[rows + 1]
        entries = ranges(starts, ends - starts)
        return self.at(Ragged(self.columns.numpy()[entries], offsets_of(ends - starts)), self.values.numpy()[entries])

    def transposed(self, columns: int) -> Self:
        """On the CPU, by the kernel of SciPy's `tocsc`. Making SciPy's matrices would take longer than that."""
        values, places, offsets = (part.numpy() for part in self)
        turned, turned_values = Ragged(np.empty_like(places), np.empty(columns + 1, np.int32)), np.empty_like(values)
        csr_tocsc(len(offsets) - 1, columns, offsets, places, values, turned.offsets, turned.values, turned_values)
        return self.at(turned, turned_values)

    def times(self, dense: Tensor) -> Tensor:
        bags = self.columns, dense.contiguous(), self.offsets
        return F.embedding_bag(*bags, mode="sum", per_sample_weights=self.values.to(dense), include_last_offset=True)


def sparse_matmul(matrix: SparseRows | sparse.csr_array, dense: Tensor) -> Tensor:
    """`matrix @ dense`, differentiable in `dense`."""
    rows = matrix if isinstance(matrix, SparseRows) else upload(SparseRows.of(matrix), dense.device)
    product: Tensor = _SparseMatmul.apply(rows, dense) if dense.is_cpu else rows.times(dense)  # type: ignore[no-untyped-call]
    return product


def table_rows(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`. On a CPU its gradient is sparse, which saves the loop a pass over a large table."""
    return F.embedding(rows, table, sparse=table.is_cpu)


class SparseLinear(nn.Module):
    """`nn.Linear` for sparse inputs, with the same start. Its weight is stored transposed."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(max(inputs, 1))
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, inputs: SparseRows | sparse.csr_array) -> Tensor:
        return sparse_matmul(inputs, self.weight) + self.bias


class _SparseMatmul(torch.autograd.Function):
    """On a CPU, `embedding_bag`'s forward pass is several times faster than its backward pass, so it serves as both."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseRows, dense: Tensor) -> Tensor:
        ctx.matrix, ctx.columns = matrix, len(dense)
        return matrix.times(dense.detach())  # torch keeps records for a backward pass otherwise

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.transposed(ctx.columns).times(gradient)
