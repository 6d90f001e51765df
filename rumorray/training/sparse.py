"""Products of a constant sparse matrix with a dense one, which cost only what the nonzeros do."""

import math
from typing import Any, NamedTuple, Self

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.training.upload import upload


class SparseRows(NamedTuple):
    """A CSR matrix as tensors, which go to the GPU with the rest of a batch."""

    values: Tensor
    columns: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        return cls(*map(torch.from_numpy, (matrix.data, matrix.indices, matrix.indptr)))

    def transposed(self, columns: int) -> Self:
        """On the CPU."""
        arrays = tuple(part.numpy() for part in self)
        return self.of(sparse.csr_array(arrays, shape=(len(self.offsets) - 1, columns)).tocsc())

    def times(self, dense: Tensor) -> Tensor:
        bags = self.columns, dense.contiguous(), self.offsets
        return F.embedding_bag(*bags, mode="sum", per_sample_weights=self.values.to(dense), include_last_offset=True)


def sparse_matmul(matrix: SparseRows | sparse.csr_array, dense: Tensor) -> Tensor:
    """`matrix @ dense`, differentiable in `dense`."""
    rows = matrix if isinstance(matrix, SparseRows) else upload(SparseRows.of(matrix), dense.device)
    product: Tensor = _SparseMatmul.apply(rows, dense) if dense.is_cpu else rows.times(dense)  # type: ignore[no-untyped-call]
    return product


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
