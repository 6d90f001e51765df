"""From a corpus's `feature.*` columns to numbers, by scales and categories that are learned from train."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from rumorray.data.arrays import Floats, Mask, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.schema import FEATURE_PREFIX, STRING
from rumorray.data.text import Vocabulary
from rumorray.errors import UserError
from rumorray.models.state import Array
from rumorray.models.tabular.spec import Groups

_QUANTILES = 1000
_MOST_CATEGORIES = 100


@dataclass(frozen=True, eq=False)
class Scale:
    """Gives a column's training values a standard normal distribution. Equal values share their middle rank."""

    values: Array
    scores: Array

    @classmethod
    def learn(cls, column: Floats) -> Self:
        ordered = np.sort(column)
        values = np.unique(np.quantile(ordered, np.linspace(0, 1, _QUANTILES), method="nearest"))
        ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
        return cls(values, ndtri(ranks / len(ordered)))

    def apply(self, column: Floats) -> Floats:
        return np.interp(column, self.values, self.scores)


@dataclass(frozen=True, eq=False)
class FeatureColumns:
    """A missing value counts as 0, as in the paper."""

    scales: dict[str, Scale]
    categories: dict[str, Vocabulary]
    expected: list[str]  # the columns that most training posts have a value in

    @classmethod
    def learn(cls, train: Corpus, groups: Groups) -> Self:
        present = [name for name in train.feature_columns if _known(train, name)]
        numeric = [name for name in present if _is_numeric(train, name) and groups in ("all", "numeric")]
        categorical = [name for name in present if not _is_numeric(train, name) and groups in ("all", "categorical")]
        if groups != "none" and not numeric + categorical:
            raise UserError(
                f"No training post has a value for `features: {groups}`. "
                "Fetch the features with `rumorray hydrate`, or use a text-only model (`features: none`)."
            )
        return cls(
            {name: Scale.learn(_numbers(train, name)) for name in numeric},
            {name: _frequent(_names(train, name)) for name in categorical},
            [name for name in numeric + categorical if 2 * _known(train, name) >= len(train)],
        )

    @property
    def flag_count(self) -> int:
        return sum(len(known) + 1 for known in self.categories.values())

    def numbers(self, threads: Corpus) -> Floats:
        columns = [scale.apply(_numbers(threads, name)) for name, scale in self.scales.items()]
        return np.column_stack([np.empty((len(threads), 0)), *columns]).astype(np.float32)

    def flags(self, threads: Corpus) -> Floats:
        """One-hot, with a last column in each feature for the categories that train did not show."""
        blocks = [
            np.eye(len(known) + 1, dtype=np.float32)[positions_in(_names(threads, name), known.array)]
            for name, known in self.categories.items()
        ]
        return np.column_stack([np.empty((len(threads), 0), np.float32), *blocks])

    def check_present(self, threads: Corpus, role: str) -> None:
        """Raise if most of the threads lack what the model relies on. A column that is rare in train may be rare."""
        counts = {name: len(threads) - _known(threads, name) for name in self.expected or self.scales | self.categories}
        if lacking := [name for name, count in counts.items() if 2 * count > len(threads)]:
            names = ", ".join(name.removeprefix(FEATURE_PREFIX) for name in lacking)
            raise UserError(
                f"Most of the posts {role} lack features that the model reads ({names}): "
                f"{counts[lacking[0]]:,} of {len(threads):,}. Fetch them with `rumorray hydrate`, "
                "use a text-only model (`features: none`), "
                "or ask for the paper's zero fill with the model's setting `missing_features: zero`."
            )


def _is_numeric(threads: Corpus, name: str) -> bool:
    return bool(pa.types.is_floating(threads.posts[name].type))


def has_feature(threads: Corpus, name: str) -> Mask:
    if name not in threads.feature_columns:
        return np.zeros(len(threads), dtype=bool)
    return ~np.asarray(threads.source_column(name).is_null(nan_is_null=True))


def _known(threads: Corpus, name: str) -> int:
    """How many threads have a value."""
    return int(has_feature(threads, name).sum())


def _values(threads: Corpus, name: str, kind: pa.DataType) -> pa.Array:
    if not _known(threads, name):
        return pa.nulls(len(threads), kind)
    if _is_numeric(threads, name) != pa.types.is_floating(kind):
        found, learned = ("numbers", "categories") if _is_numeric(threads, name) else ("categories", "numbers")
        raise UserError(f"{name} holds {found} here, and held {learned} in training. Import both with one type.")
    return threads.source_column(name).cast(kind)


def _numbers(threads: Corpus, name: str) -> Floats:
    column: Floats = _values(threads, name, pa.float64()).fill_null(0).to_numpy()
    return np.nan_to_num(column)


def _names(threads: Corpus, name: str) -> pa.Array:
    return _values(threads, name, STRING).fill_null("0")


def _frequent(names: pa.Array) -> Vocabulary:
    return Vocabulary.learn(pa.LargeListArray.from_arrays([0, len(names)], names), size=_MOST_CATEGORIES)
