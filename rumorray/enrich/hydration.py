"""Filling the gaps in a table of posts from X: which ids to ask for, and what became of each."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import Wanted
from rumorray.data.arrays import Mask, positions_in
from rumorray.data.importing.cells import mask_of, matching, without
from rumorray.data.importing.layout import X_STATUS
from rumorray.data.readers.checkthat import FEATURES, FLAGS
from rumorray.data.schema import FEATURE_PREFIX, REPOST, SOURCE, STRING, with_columns
from rumorray.enrich.calls import Executor
from rumorray.enrich.x import BATCH, FOUND, Lookup

log = logging.getLogger(__name__)


# Beside the statuses that X gives.
COMPLETE, NO_ID, FAILED, NOT_REQUESTED = "complete", "no_id", "failed", "not_requested"

# A shorter number is more likely a row's than a tweet's from before November 2010, and would fetch a stranger's post.
_TWEET_ID = r"^(?:[1-9]\d{13,17}|[1-8]\d{18})$"
_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Hydration:
    """Sources need features, and sources and replies need text. No value that a post has is ever replaced."""

    posts: pa.Table
    lookup: Lookup
    wanted: Wanted = "all"

    @cached_property
    def ids(self) -> pa.Array:
        """Each post's tweet id, or null if it has none that X would know."""
        ids = self.posts["post_id"].combine_chunks()
        return without(ids, ~matching(ids, _TWEET_ID) | self._is(REPOST))

    @cached_property
    def lacking(self) -> Mask:
        lacking = np.zeros(len(self.posts), dtype=bool)
        if self.wanted != "features":
            lacking |= mask_of(self.posts["text"].is_null()) & ~self._is(REPOST)
        if self.wanted != "text":
            for name in self._features:
                lacking |= mask_of(self._column(name).is_null()) & self._is(SOURCE)
        return lacking

    def uncached(self, ids: list[str] | None = None) -> list[str]:
        """Of those ids, or of all that have a gap to fill: each once, with sources first."""
        if ids is None:
            groups = (self.ids.filter(self.lacking & kind) for kind in (self._is(SOURCE), ~self._is(SOURCE)))
            ids = pa.concat_arrays(list(groups)).drop_null().unique().to_pylist()
        keys = pa.array(ids, STRING)
        uncached: list[str] = keys.filter(self.lookup.cache.lookup(keys)["key"].combine_chunks().is_null()).to_pylist()
        return uncached

    def fetch(self, ids: list[str], executor: Executor, advance: Callable[[int], None]) -> set[str]:
        """Put the ids in the cache, and give the reasons for those that could not be."""
        reasons: set[str] = set()
        # A second round asks for ids that an answer left out, or that a crashed worker held.
        for again in range(_ROUNDS):
            batches = [tuple(ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)]
            for batch, error in executor(self.lookup, batches):
                reasons |= {error} if error else set()
                advance(0 if again else len(batch))
            if reasons or not (ids := self.uncached(ids)):
                break
        return reasons

    def filled(self, requested: list[str]) -> tuple[pa.Table, dict[str, pa.Array]]:
        """The posts with what the cache has for their gaps, and columns that say what became of each."""
        answers = self.lookup.cache.lookup(self.ids)
        columns = {}
        if self.wanted != "features":
            columns["text"] = pc.coalesce(self.posts["text"], answers["text"])
        if self.wanted != "text":
            for name in self._features:
                own = self._column(name)
                columns[name] = pc.coalesce(own, without(answers[name], ~self._is(SOURCE)).cast(own.type))
        fallback = np.select(
            [~self.lacking, mask_of(self.ids.is_null()), positions_in(self.ids, pa.array(requested, STRING)) >= 0],
            [0, 1, 2],
            3,
        )
        unanswered = pa.array([COMPLETE, NO_ID, FAILED, NOT_REQUESTED], STRING).take(fallback)
        # A post that lacks nothing is complete, even if it has been deleted since.
        answered = pc.if_else(self.lacking | mask_of(pc.equal(answers["status"], FOUND)), answers["status"], None)
        notes = {
            X_STATUS: pc.coalesce(answered, unanswered),
            "x_fetched_at": answers["fetched_at"],
            "x_verified_type": answers["verified_type"],
        }
        return with_columns(self.posts, **columns), notes

    @cached_property
    def _features(self) -> list[str]:
        """Those that can be filled: not a user's own categories that happen to have one of the names."""
        fillable = []
        for name in FEATURES.names:
            own = self._column(name)
            is_flag = name.removeprefix(FEATURE_PREFIX) in FLAGS and set(own.unique().to_pylist()) <= {"0", "1", None}
            if is_flag or pa.types.is_floating(own.type):
                fillable.append(name)
            else:
                log.warning("%s holds categories of its own, so it is left as it is.", name)
        return fillable

    def _column(self, name: str) -> pa.Array:
        if name in self.posts.column_names:
            return self.posts[name].combine_chunks()
        return pa.nulls(len(self.posts), FEATURES.field(name).type)

    def _is(self, kind: str) -> Mask:
        return mask_of(pc.equal(self.posts["kind"].combine_chunks(), kind))
