"""Batch normalisation for graphs, where a batch may have one row or none, and a row may be 5,000 sparse counts."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.training.sparse import SparseRows


class BatchNorm(nn.BatchNorm1d):
    """Fewer than two rows have no variance, so they are normalised by the running statistics, as in scoring."""

    running_mean: Tensor
    running_var: Tensor

    def forward(self, input: Tensor) -> Tensor:
        from_batch = self.training and len(input) > 1
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias, from_batch)

    def scale_and_shift(self, counts: SparseRows, rows: int, copies: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Such that `forward` would give `counts * scale + shift`, which is dense and so better not computed.

        `copies` says for each nonzero how many of the rows hold it, where equal rows are given once.
        """
        mean, variance = self.running_mean, self.running_var
        if self.training and rows > 1:
            values = counts.values.to(mean)
            shares = values / rows if copies is None else values * copies / rows
            mean, square = (
                torch.zeros_like(mean).index_add_(0, counts.columns, each) for each in (shares, shares * values)
            )
            variance = (square - mean.square()).clamp_(min=0)
            self.running_mean.lerp_(mean, self.momentum or 0)
            self.running_var.lerp_(variance * (rows / (rows - 1)), self.momentum or 0)
        scale = self.weight * (variance + self.eps).rsqrt()
        return scale, self.bias - mean * scale
