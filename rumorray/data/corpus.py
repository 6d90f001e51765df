"""A set of threads, and the views of it that models and splits need."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats, Ints, Mask, group_codes, positions_in, ranges
from rumorray.data.schema import FEATURE_PREFIX, REPLY, REPOST, SOURCE, STRING, with_columns
from rumorray.data.trees import nearest_marked
from rumorray.errors import UserError

T = TypeVar("T")

NO_TIME = np.iinfo(np.int64).max
_CACHED_VALUES = 8


@dataclass(frozen=True, eq=False)
class Corpus:
    """Threads in the layout of `schema.POSTS`. Its length is the number of threads.

    Each thread's rows stand together: the source, then the rest by time, those without a time last.
    """

    posts: pa.Table
    labels: tuple[str, ...]
    related: tuple["Corpus", ...] = ()  # of training threads: those of the datasets in the model's `related_datasets`
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_posts(cls, posts: pa.Table, labels: Sequence[str] | None = None) -> Self:
        """Gather rows in any order into threads, which keep the order of their sources."""
        loose = cls(posts, ())
        ids = loose.column("id")
        repeated = positions_in(ids, ids) != np.arange(len(ids))
        if repeated.any():
            raise UserError(f"The id '{ids[repeated.argmax()]}' is missing or belongs to more than one post.")
        roots = nearest_marked(loose.parents, loose.is_kind(SOURCE))
        if (roots < 0).any():
            stray = ids[roots.argmin()]
            raise UserError(f"Post '{stray}' leads to no source post: a parent is missing, or replies form a cycle.")
        order = np.lexsort((loose.times, ~loose.is_kind(SOURCE), roots))
        if labels is None:
            labels = sorted(loose.source_column("label").drop_null().unique().to_pylist())
        return cls(posts.take(order), tuple(labels))

    def __len__(self) -> int:
        return len(self.starts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.posts, self.labels, self.related)  # without the caches

    def column(self, name: str) -> pa.Array:
        """One value a post."""
        column = self.posts[name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def source_column(self, name: str) -> pa.Array:
        """One value a thread, from its source."""
        return self.column(name).take(self.starts)

    def is_kind(self, kind: str) -> Mask:
        mask: Mask = pc.equal(self.posts["kind"], kind).to_numpy(zero_copy_only=False)
        return mask

    def has(self, name: str) -> Mask:
        """Which posts have a value in that column."""
        mask: Mask = self.posts[name].is_valid().to_numpy(zero_copy_only=False)
        return mask

    @cached_property
    def starts(self) -> Ints:
        """The row of each thread's source."""
        return np.flatnonzero(self.is_kind(SOURCE))

    @cached_property
    def sizes(self) -> Ints:
        """The number of posts in each thread."""
        return np.diff(self.starts, append=len(self.posts))

    @cached_property
    def thread_of(self) -> Ints:
        """The thread of each post."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def parents(self) -> Ints:
        """The row of each post's parent, or -1. A parent may stand after its child."""
        return positions_in(self.column("parent_id"), self.column("id"))

    @cached_property
    def times(self) -> Ints:
        """Each post's time in milliseconds, or NO_TIME."""
        times: Ints = self.column("time").cast(pa.int64()).fill_null(NO_TIME).to_numpy()
        return times

    @cached_property
    def minutes(self) -> Floats:
        """Each post's delay after its source, or NaN where either has no time."""
        known: Floats = np.where(self.times == NO_TIME, np.nan, self.times)
        return (known - known[self.starts][self.thread_of]) / 60_000

    @cached_property
    def targets(self) -> Ints:
        """Each thread's position in `labels`, or -1 if it has no label."""
        return positions_in(self.source_column("label"), pa.array(self.labels, STRING))

    @cached_property
    def events(self) -> Ints:
        """A number for each thread's event. A thread with none is an event of its own."""
        return group_codes(self.source_column("event"))

    @property
    def feature_columns(self) -> list[str]:
        return [name for name in self.posts.column_names if name.startswith(FEATURE_PREFIX)]

    @cached_property
    def conversation(self) -> "Corpus":
        """Sources and replies, without reposts."""
        return self.keep(~self.is_kind(REPOST))

    @cached_property
    def reply_counts(self) -> Ints:
        return np.bincount(self.thread_of[self.is_kind(REPLY)], minlength=len(self))

    def take(self, threads: Ints) -> "Corpus":
        return replace(self, posts=self.posts.take(ranges(self.starts[threads], self.sizes[threads])))

    def where(self, threads: Mask) -> "Corpus":
        return self.take(np.flatnonzero(threads))

    def keep(self, posts: Mask) -> "Corpus":
        """Those posts and all sources. A post that loses its parent hangs from its nearest kept ancestor."""
        kept = posts | self.is_kind(SOURCE)
        if kept.all():
            return replace(self)
        parents = self.parents[kept]
        adopted = self.column("id").take(pa.array(nearest_marked(self.parents, kept)[parents], mask=parents < 0))
        return replace(self, posts=with_columns(self.posts.filter(kept), parent_id=adopted))

    def joined(self, other: "Corpus") -> "Corpus":
        """These threads, then the other's. No id may be in both."""
        both = pa.concat_tables([self.posts, other.posts], promote_options="default")
        return replace(self, posts=both.combine_chunks())

    def unlabelled(self) -> "Corpus":
        """What a model may see of threads that it scores."""
        blank = pa.nulls(len(self.posts), STRING)
        return replace(self, posts=with_columns(self.posts, label=blank, split=blank, collection=blank))

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value derived from these threads, kept so that the next seed need not compute it again."""
        value: T = self._cache.pop(key) if key in self._cache else compute()
        self._cache[key] = value
        if len(self._cache) > _CACHED_VALUES:
            del self._cache[next(iter(self._cache))]
        return value
