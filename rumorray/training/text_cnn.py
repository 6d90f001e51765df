"""Convolution over words, ReLU and the maximum over time (Kim 2014), without the work that cannot matter.

It equals `nn.Conv1d` on texts padded on the left with zero vectors, and saves in two ways:

- Each distinct vector is multiplied by the filters once, and a window's response is a sum of those products.
- The maximum passes gradient to one window a filter, so on a CPU the backward pass is two sparse products.

A tap is the part of one width's filters that meets one word of the window: widths 3, 4 and 5 have 12 in all.
"""

import math
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Ints, Ragged, offsets_of
from rumorray.training.products import linear
from rumorray.training.sparse import SparseRows

WIDTHS = (3, 4, 5)
_WIDEST, _TAPS = max(WIDTHS), sum(WIDTHS)
_FIRST_TAPS = tuple(accumulate(WIDTHS[:-1], initial=0))  # of each width
_TEXTS_AT_ONCE = 64  # on a CPU, where their responses should stay in its cache


def left_padded(texts: Ragged) -> Tensor:
    """Texts of row numbers as `TextCnn` takes them: counted from 1, after at least a window of zeros."""
    length = texts.lengths.max(initial=0) + _WIDEST
    padded = np.zeros((len(texts), length), dtype=np.int32)
    padded[np.arange(length) >= length - texts.lengths[:, None]] = texts.values + 1
    return torch.from_numpy(padded)


def distinct_words(texts: Ragged) -> tuple[Ints, Tensor]:
    """The words whose vectors `TextCnn` needs, and the texts in terms of those."""
    words, places = np.unique(texts.values, return_inverse=True)
    return words, left_padded(Ragged(places, texts.offsets))


class TextCnn(nn.Module):
    def __init__(self, vector_size: int, filters: int) -> None:
        super().__init__()
        self.outputs = len(WIDTHS) * filters
        # As `nn.Conv1d` starts.
        bounds = torch.tensor([1 / math.sqrt(width * vector_size) for width in WIDTHS])
        taps = torch.empty(_TAPS, filters, vector_size).uniform_(-1, 1)
        self.taps = nn.Parameter(taps * bounds.repeat_interleave(torch.tensor(WIDTHS))[:, None, None])
        self.bias = nn.Parameter(torch.empty(self.outputs).uniform_(-1, 1) * bounds.repeat_interleave(filters))

    def forward(self, vectors: Tensor, texts: Tensor) -> Tensor:
        """One row for each of the `left_padded` texts, whose numbers are rows of `vectors`."""
        if not len(texts):
            return vectors.new_zeros(0, self.outputs)
        vectors = F.pad(vectors, (0, 0, 1, 0))
        if vectors.is_cpu:
            return F.relu(_SparsePeaks.apply(vectors, self.taps, texts) + self.bias)  # type: ignore[no-untyped-call]
        return F.relu(_peaks(_products(vectors, self.taps), texts)[0] + self.bias)


def _products(vectors: Tensor, taps: Tensor) -> Tensor:
    """A row for each vector and tap, and a column for each filter."""
    return linear(vectors, taps.flatten(0, 1)).view(-1, taps.shape[1])


def _peaks(products: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
    """Each filter's highest response in each text, and the place where the first window that gives it starts."""
    windows = texts.unfold(1, _WIDEST, 1)
    rows = torch.cat([windows[..., -width:] for width in WIDTHS], dim=2) * _TAPS
    rows += torch.arange(_TAPS, dtype=rows.dtype, device=rows.device)
    starts = [torch.arange(first, rows.numel(), _TAPS, dtype=rows.dtype, device=rows.device) for first in _FIRST_TAPS]
    responses = F.embedding_bag(rows.flatten(), products, torch.stack(starts, dim=1).flatten(), mode="sum")
    # Channels last is the one layout in which torch finds the position of a maximum with vector code.
    by_text = responses.view(*windows.shape[:2], 1, -1).permute(0, 3, 1, 2)
    peaks, winners = F.adaptive_max_pool2d(by_text, (1, 1), return_indices=True)
    return peaks.flatten(1), winners.flatten(1)


def _peaks_in_groups(products: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
    """Texts of like length go together, and shed the padding that all of them have."""
    if len(texts) <= _TEXTS_AT_ONCE:
        return _peaks(products, texts)
    paddings = np.count_nonzero(texts.numpy() == 0, axis=1)
    peaks = products.new_empty(len(texts), len(WIDTHS) * products.shape[1])
    winners = torch.empty_like(peaks, dtype=torch.int64)
    for group in torch.from_numpy(paddings.argsort()).split(_TEXTS_AT_ONCE):
        shed = int(paddings[group[0]]) - _WIDEST
        highest, places = _peaks(products, texts[group, shed:])
        peaks.index_copy_(0, group, highest)
        winners.index_copy_(0, group, places + shed)
    return peaks, winners


class _SparsePeaks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, taps: Tensor, texts: Tensor) -> Tensor:
        peaks, winners = _peaks_in_groups(_products(vectors, taps), texts)
        ctx.save_for_backward(vectors, taps, texts, winners)
        return peaks

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        vectors, taps, texts, winners = (each.detach() for each in ctx.saved_tensors)
        of_products = _gradient_of_products(gradient, texts, winners)
        of_vectors = of_products.transposed(len(vectors)).times(taps.flatten(0, 1))
        return of_vectors, of_products.times(vectors).view_as(taps), None


def _gradient_of_products(gradient: Tensor, texts: Tensor, winners: Tensor) -> SparseRows:
    """A row for each tap and filter, and a column for each vector. ReLU and dropout leave much of `gradient` zero."""
    places = (winners + texts.shape[1] * torch.arange(len(texts))[:, None]).T.reshape(len(WIDTHS), -1).numpy()
    slopes, words = gradient.T.reshape(len(WIDTHS), -1).numpy(), texts.numpy().ravel()
    values, columns, lengths = [], [], []
    for width, place, slope in zip(WIDTHS, places, slopes, strict=True):
        live = np.flatnonzero(slope != 0)
        starts = place.take(live)
        values += [slope.take(live)] * width
        columns += [words[word:].take(starts) for word in range(_WIDEST - width, _WIDEST)]
        lengths += [np.diff(live.searchsorted(np.arange(0, len(slope) + 1, len(texts))))] * width
    return SparseRows.at(Ragged(np.concatenate(columns), offsets_of(np.concatenate(lengths))), np.concatenate(values))
