"""Training only the embedding rows of the tokens that the training texts have."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class TrainableRows(nn.Module):
    """A word table of which only some rows train. Adam leaves a row that never has a gradient where it is."""

    row_of: Tensor
    seen: Tensor

    def __init__(self, table: nn.Embedding, seen: Tensor) -> None:
        super().__init__()
        self.table = table.requires_grad_(False)
        self.rows = nn.Parameter(table.weight[seen])
        row_of = torch.full((table.num_embeddings,), -1).index_copy(0, seen, torch.arange(len(seen)))
        self.register_buffer("row_of", row_of, persistent=False)
        self.register_buffer("seen", seen, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        row_of = self.row_of[tokens]
        return torch.where(row_of[:, None] >= 0, F.embedding(row_of.clamp(min=0), self.rows), self.table(tokens))

    def whole_table(self) -> nn.Embedding:
        self.table.weight[self.seen] = self.rows.detach()
        return self.table.requires_grad_()
