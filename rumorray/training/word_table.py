"""Trainable word vectors."""

import numpy as np
import torch
from torch import Tensor, nn

from rumorray.data.text import Vocabulary
from rumorray.data.vectors import look_up
from rumorray.training.context import Context
from rumorray.training.sparse import SparseRows, sparse_matmul


class WordTable(nn.Module):
    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.empty(words, size).uniform_(-0.25, 0.25))

    @torch.no_grad()
    def start_from_pretrained(self, vocabulary: Vocabulary, context: Context) -> None:
        """Take the vectors that the settings name, for the words that they cover."""
        if digest := context.inputs.get("vectors"):
            covered, vectors = look_up(vocabulary, digest, context.home)
            self.vectors[torch.from_numpy(np.flatnonzero(covered))] = torch.from_numpy(vectors)

    def forward(self, weights: SparseRows) -> Tensor:
        """A weighted sum of word vectors for each row."""
        return sparse_matmul(weights, self.vectors)
