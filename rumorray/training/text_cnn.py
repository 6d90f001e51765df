"""Convolution over words, ReLU and the maximum over time (Kim 2014), without the work that cannot matter.

It equals `nn.Conv1d` on texts padded on the left with zero vectors, and saves in three ways:

- Texts lie end to end. Every window of padding alone gives the bias, so none is computed.
- Winograd's minimal filtering gives four neighbouring windows from 8 products a filter, where widths
  3, 4 and 5 take 16 on average.
- The maximum passes gradient to one window a filter, so the backward pass is two sparse products.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Floats, Ints, offsets_of, ranges
from rumorray.training.sparse import weighted_rows

WIDTHS = (3, 4, 5)

_REACH = max(WIDTHS) - 1  # how far a window extends before its last word
_TILE = 4  # windows computed together
_POINTS = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5)  # with infinity, the eight of least rounding error
_SPAN = _TILE + _REACH

# A tap is one word's worth of one width's filters: which width it belongs to, and how far back it looks.
_TAP_WIDTH = np.repeat(np.arange(len(WIDTHS)), WIDTHS)
_TAP_LAG = np.concatenate([np.arange(width)[::-1] for width in WIDTHS])


class TextCnn(nn.Module):
    def __init__(self, vector_size: int, filters: int) -> None:
        super().__init__()
        self.outputs = len(WIDTHS) * filters
        # As `nn.Conv1d` starts.
        bounds = torch.tensor([1 / math.sqrt(width * vector_size) for width in WIDTHS])
        taps = torch.empty(len(_TAP_LAG), filters, vector_size).uniform_(-1, 1)
        self.taps = nn.Parameter(taps * bounds[torch.from_numpy(_TAP_WIDTH), None, None])
        self.bias = nn.Parameter(torch.empty(self.outputs).uniform_(-1, 1) * bounds.repeat_interleave(filters))

    def forward(self, words: Tensor, lengths: Ints) -> Tensor:
        """One row for each text. `words` has a vector a position, the first text's first."""
        if not len(lengths):
            return words.new_zeros(0, self.outputs)
        peaks: Tensor = _Peaks.apply(words, self.taps, lengths)  # type: ignore[no-untyped-call]
        return F.relu(peaks + self.bias)


class _Peaks(torch.autograd.Function):
    """Each filter's highest response in each text, which padding alone keeps from falling below zero."""

    @staticmethod
    def forward(ctx: Any, words: Tensor, taps: Tensor, lengths: Ints) -> Tensor:
        layout = _Layout.of(lengths)
        padded = F.pad(words, (0, 0, 0, 1))
        responses = _responses(padded, taps, layout)
        windows = responses.index_select(0, torch.from_numpy(layout.windows.ravel()).to(words.device))
        # Channels last is the one layout in which torch finds the position of a maximum with vector code.
        by_text = windows.view(len(lengths), -1, 1, responses.shape[1]).permute(0, 3, 1, 2)
        peaks, places = F.adaptive_max_pool2d(by_text, (1, 1), return_indices=True)
        ctx.save_for_backward(words, taps, places.flatten(1))
        ctx.starts = layout.starts
        return peaks.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        words, taps, places = ctx.saved_tensors
        by_tap = (len(WIDTHS), taps.shape[1], len(places))
        # Place 0 is the window of padding, and place p the one that ends on word p - 1.
        last_word = places.T.cpu().numpy().astype(np.int32, order="C").reshape(by_tap) - 1
        position = last_word[_TAP_WIDTH] - _TAP_LAG.astype(np.int32)[:, None, None]
        weight = np.ascontiguousarray(gradient.T.cpu().numpy()).reshape(by_tap)[_TAP_WIDTH]
        weight *= position >= 0
        position += ctx.starts.astype(np.int32)
        row_starts = np.arange(0, position.size + 1, len(places), dtype=np.int32)
        touched = sparse.csr_array(
            (weight.ravel(), position.ravel(), row_starts), shape=(len(row_starts) - 1, len(words))
        )
        touched.eliminate_zeros()
        return (
            weighted_rows(touched.tocsc(), taps.flatten(0, 1)),
            weighted_rows(touched, words).view_as(taps),
            None,
        )


@dataclass(frozen=True)
class _Layout:
    """Index arrays that cut texts into tiles, and gather the tiles' windows back into texts."""

    starts: Ints  # each text's first word
    tiles: Ints  # [span, tiles]: words; the one after the last is padding
    windows: Ints  # [texts, longest + 1]: rows of the responses; the one after the last is padding's

    @staticmethod
    def of(lengths: Ints) -> "_Layout":
        offsets = offsets_of(lengths)
        tile_counts = -(-lengths // _TILE)
        first_tiles = offsets_of(tile_counts)
        text = np.repeat(np.arange(len(lengths)), tile_counts)
        position = ranges(np.zeros_like(lengths), tile_counts) * _TILE + np.arange(-_REACH, _TILE)[:, None]
        tiles = np.where((position >= 0) & (position < lengths[text]), offsets[text] + position, offsets[-1])
        last_word = np.arange(-1, lengths.max())
        rows = last_word % _TILE * len(text) + first_tiles[:-1, None] + last_word // _TILE
        windows = np.where((last_word >= 0) & (last_word < lengths[:, None]), rows, _TILE * len(text))
        return _Layout(offsets[:-1], tiles, windows)


def _responses(words: Tensor, taps: Tensor, layout: _Layout) -> Tensor:
    """Every filter's response to every window of every tile, then a row of zeros."""
    into_taps, into_words, back = _transforms(words.device, words.dtype)
    tiles, size, filters = layout.tiles.shape[1], words.shape[1], len(WIDTHS) * taps.shape[1]
    tiled = words.index_select(0, torch.from_numpy(layout.tiles.ravel()).to(words.device))
    spread_words = (into_words @ tiled.view(_SPAN, tiles * size)).view(_SPAN, tiles, size)
    spread_taps = weighted_rows(into_taps, taps.flatten(1)).view(_SPAN, filters, size)
    products = torch.bmm(spread_words, spread_taps.transpose(1, 2))
    responses = words.new_empty(_TILE * tiles + 1, filters)
    torch.mm(back, products.view(_SPAN, tiles * filters), out=responses[:-1].view(_TILE, tiles * filters))
    responses[-1] = 0
    return responses


@cache
def _transforms(device: torch.device, dtype: torch.dtype) -> tuple[sparse.csr_array, Tensor, Tensor]:
    """The Toom-Cook matrices G, B' and A' of `windows = A' (G kernel * B' tile)`, with G spread over the taps."""

    def powers(count: int) -> Floats:
        return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])

    into_taps = np.zeros((_SPAN, len(WIDTHS), len(_TAP_LAG)), dtype=np.float32)
    into_taps[:, _TAP_WIDTH, np.arange(len(_TAP_LAG))] = powers(_REACH + 1)[:, _REACH - _TAP_LAG]
    into_words, back = np.linalg.inv(powers(_SPAN)).T, powers(_TILE).T
    return (
        sparse.csr_array(into_taps.reshape(-1, len(_TAP_LAG))),
        torch.tensor(into_words, dtype=dtype, device=device),
        torch.tensor(back, dtype=dtype, device=device),
    )
