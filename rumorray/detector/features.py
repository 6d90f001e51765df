"""Features that a model was trained with, and posts that lack them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.corpus import Corpus
from rumorray.data.schema import FEATURE_PREFIX, SOURCE, STRING, FeatureType, with_columns

FEATURE_TYPES = {"number": pa.float64(), "category": STRING}


@dataclass
class Coverage:
    """How many source posts have a value for each feature."""

    sources: int = 0
    known: Counter[str] = field(default_factory=Counter)

    def add(self, posts: pa.Table) -> None:
        if names := _feature_columns(posts):
            sources = posts.select(names).filter(pc.equal(posts["kind"], SOURCE))
            self.sources += len(sources)
            self.known.update({name: len(sources) - sources[name].null_count for name in names})

    @property
    def usual(self) -> set[str]:
        """The columns that at least half of them have."""
        return {name for name, count in self.known.items() if 2 * count >= self.sources}


def usual_features(corpus: Corpus) -> set[str]:
    coverage = Coverage()
    coverage.add(corpus.posts)
    return coverage.usual


def with_features(posts: pa.Table, features: Mapping[str, FeatureType]) -> pa.Table:
    """With a blank column for each of those that it lacks."""
    lacking = {name: kind for name, kind in features.items() if FEATURE_PREFIX + name not in posts.column_names}
    blanks = {FEATURE_PREFIX + name: pa.nulls(len(posts), FEATURE_TYPES[kind]) for name, kind in lacking.items()}
    return with_columns(posts, **blanks)


def zero_filled(posts: pa.Table) -> pa.Table:
    for name in _feature_columns(posts):
        zero = pa.scalar(0).cast(posts[name].type)
        posts = posts.set_column(posts.column_names.index(name), name, posts[name].fill_null(zero))
    return posts


def _feature_columns(posts: pa.Table) -> list[str]:
    return [name for name in posts.column_names if name.startswith(FEATURE_PREFIX)]
