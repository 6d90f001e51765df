"""PSA as a textbook would write it, with dense tensors and torch's own layers.

The tests hold the fast path equal to it, and the benchmark takes it as its baseline.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

WIDTHS = (3, 4, 5)


class DensePsa(nn.Module):
    def __init__(self, terms, words, classes, vector_size=300, filters=100, dropout=0.5):
        super().__init__()
        self.first, self.second = nn.Linear(terms, 128), nn.Linear(128, 64)
        self.embedding = nn.Embedding(words + 1, vector_size, padding_idx=0)
        self.convolutions = nn.ModuleList(nn.Conv1d(vector_size, filters, width) for width in WIDTHS)
        self.project = nn.Linear(len(WIDTHS) * filters, 64)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(64, classes)

    def forward(self, counts, posts, weights):
        """`posts` holds left-padded word numbers, and `weights` each one's part in each thread's record."""
        content = self.second(F.relu(self.first(counts)))
        records = torch.einsum("tp,plv->tvl", weights, self.embedding(posts))
        style = torch.cat([F.relu(convolve(records)).max(dim=2).values for convolve in self.convolutions], dim=1)
        return self.classify(self.dropout(content) + self.dropout(self.project(style)))


def padded_posts(texts, vocabulary, most_words=50, length=50):
    """Tokenized texts as word numbers from 1, padded on the left with 0."""
    numbers = {word: number for number, word in enumerate(vocabulary, start=1)}
    posts = torch.zeros(len(texts), length, dtype=torch.long)
    for row, words in enumerate(texts):
        known = [numbers[word] for word in words if word in numbers][:most_words]
        posts[row, length - len(known) :] = torch.tensor(known, dtype=torch.long)
    return posts


def batch_records(publishers, aggregate):
    """Threads by posts: each thread's record is all the posts of its publisher."""
    publishers = np.array(publishers)
    same = torch.tensor(publishers[:, None] == publishers[None, :]).float()
    return same / same.sum(dim=1, keepdim=True) if aggregate == "mean" else same


def dense_batch(counts, posts, records, rows):
    """Only the posts that the batch's records hold are embedded."""
    used = records[rows].any(dim=0)
    return counts[rows], posts[used], records[rows][:, used]
