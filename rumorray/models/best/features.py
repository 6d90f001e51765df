"""A user's feature columns as numbers, where a missing value is neither high nor low."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rumorray.data.arrays import Floats, Mask
from rumorray.data.corpus import Corpus
from rumorray.models.state import Array
from rumorray.models.tabular.features import FeatureColumns, has_feature


@dataclass(frozen=True, eq=False)
class Features:
    columns: FeatureColumns
    usual: Array  # of each number

    @classmethod
    def learn(cls, train: Corpus) -> Self | None:
        """None if no training post has a feature."""
        if not any(has_feature(train, name).any() for name in train.feature_columns):
            return None
        columns = FeatureColumns.learn(train, "all")
        values, known = _read(columns, train)
        return cls(columns, np.average(values, axis=0, weights=known))

    def read(self, threads: Corpus) -> tuple[Floats, Mask]:
        """The numbers, and which threads have any feature."""
        values, known = _read(self.columns, threads)
        return np.where(known, values, self.usual).astype(np.float32), np.asarray(known.any(axis=1))


def _read(columns: FeatureColumns, threads: Corpus) -> tuple[Floats, Mask]:
    widths = dict.fromkeys(columns.scales, 1) | {name: len(each) + 1 for name, each in columns.categories.items()}
    known = np.column_stack([has_feature(threads, name) for name in widths]).repeat(list(widths.values()), axis=1)
    return np.hstack([columns.numbers(threads), columns.flags(threads)]), known
