"""Array types, and rows of unequal length."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


def offsets_of(lengths: Ints) -> Ints:
    """Where each of some consecutive runs starts, and then where the last ends."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, joined."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def positions_in(values: pa.Array, known: pa.Array) -> Ints:
    """Each value's first position in `known`, or -1 if it is missing or not there."""
    positions: Ints = pc.index_in(values, value_set=known, skip_nulls=True).fill_null(-1).to_numpy()
    return positions.astype(np.int64)


def group_codes(values: pa.Array) -> Ints:
    """Number equal values alike, from 0 in order of appearance. Each missing value is a group of its own."""
    known = values.drop_null().unique()
    codes = positions_in(values, known)
    missing = codes < 0
    codes[missing] = len(known) + np.arange(missing.sum())
    return codes


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of integers, laid end to end: row `i` is `values[offsets[i] : offsets[i + 1]]`."""

    values: Ints
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def from_rows(cls, values: Ints, row_of: Ints, rows: int) -> Self:
        """From values that are already in the order of their rows."""
        return cls(values, offsets_of(np.bincount(row_of, minlength=rows)))

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def row_of(self) -> Ints:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: Ints) -> "Ragged":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return Ragged(self.values[ranges(starts, lengths)], offsets_of(lengths))

    def head(self, limit: int) -> "Ragged":
        """The first `limit` values of each row."""
        lengths = np.minimum(self.lengths, limit)
        return Ragged(self.values[ranges(self.offsets[:-1], lengths)], offsets_of(lengths))

    def tail(self, limit: int) -> "Ragged":
        """The last `limit` values of each row."""
        lengths = np.minimum(self.lengths, limit)
        return Ragged(self.values[ranges(self.offsets[1:] - lengths, lengths)], offsets_of(lengths))

    def followed_by(self, other: "Ragged") -> "Ragged":
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.values)])
        return Ragged(np.concatenate([self.values, other.values]), offsets)
