"""Products of a constant sparse matrix with a dense one, which cost only what the nonzeros do."""

import math
from typing import Any

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F


def sparse_matmul(matrix: sparse.csr_array, dense: Tensor) -> Tensor:
    """`matrix @ dense`, differentiable in `dense`."""
    product: Tensor = _SparseMatmul.apply(matrix, dense)  # type: ignore[no-untyped-call]
    return product


def weighted_rows(matrix: sparse.csr_array | sparse.csc_array, dense: Tensor) -> Tensor:
    """`matrix @ dense` for a CSR matrix and `matrix.T @ dense` for a CSC one, without a gradient."""
    return F.embedding_bag(
        torch.from_numpy(matrix.indices).to(dense.device),
        dense.detach().contiguous(),  # torch keeps records for a backward pass otherwise
        torch.from_numpy(matrix.indptr).to(dense.device),
        mode="sum",
        per_sample_weights=torch.from_numpy(matrix.data).to(dense.device, dense.dtype),
        include_last_offset=True,
    )


class SparseLinear(nn.Module):
    """`nn.Linear` for sparse inputs, with the same start. Its weight is stored transposed."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(max(inputs, 1))
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, inputs: sparse.csr_array) -> Tensor:
        return sparse_matmul(inputs, self.weight) + self.bias


class _SparseMatmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: sparse.csr_array, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return weighted_rows(matrix, dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, weighted_rows(ctx.matrix.tocsc(), gradient)
