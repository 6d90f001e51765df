"""Publisher records: which other posts a post may be judged with."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Ints, Ragged, group_codes, ranges
from rumorray.data.corpus import NO_TIME, Corpus
from rumorray.data.schema import STRING

History = Literal["prior", "batch"]

# Without a bound, a publisher of n posts would cost n squared.
MOST_EARLIER_POSTS = 256


@dataclass(frozen=True, eq=False)
class Bylines:
    """Who published each of some source posts, when, and on which event."""

    ids: list[str]
    publishers: list[str | None]
    events: list[str | None]
    times: list[int]

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        ids, publishers, events = (corpus.source_column(name).to_pylist() for name in ("id", "publisher", "event"))
        return cls(ids, publishers, events, corpus.times[corpus.starts].tolist())


@dataclass(frozen=True, eq=False)
class Records:
    """`members` numbers posts: first the training posts, then the scored ones."""

    members: Ragged
    record_of: Ints  # for each scored post


def publisher_records(scored: Bylines, training: Bylines, history: History) -> Records:
    """The record of each scored post. While training, the training posts are also the scored ones."""
    if history == "prior":
        return _prior_records(scored, training)
    publishers = group_codes(pa.array(scored.publishers, STRING))
    order = np.argsort(publishers, kind="stable")
    return Records(Ragged.from_rows(len(training.ids) + order, publishers[order], 0), publishers)


def _prior_records(scored: Bylines, training: Bylines) -> Records:
    """Each post with its publisher's earlier training posts from other events."""
    known, count = len(training.ids), len(scored.ids)
    ids = group_codes(pa.array(training.ids + scored.ids, STRING))
    publishers = group_codes(pa.array(training.publishers + scored.publishers, STRING))
    events = group_codes(pa.array(training.events + scored.events, STRING))
    times = np.array(training.times + scored.times, dtype=np.int64)
    # A scored post with no time comes after all training posts, even those with none.
    times[:known] = np.minimum(times[:known], NO_TIME - 1)

    moments = np.unique(times, return_inverse=True)[1]
    keys = publishers * len(times) + moments
    timeline = np.argsort(keys[:known], kind="stable")
    first = np.searchsorted(keys[timeline], publishers[known:] * len(times))
    end = np.searchsorted(keys[timeline], keys[known:])
    lengths = np.minimum(end - first, MOST_EARLIER_POSTS)
    earlier = timeline[ranges(end - lengths, lengths)]
    owners = np.repeat(np.arange(count), lengths)
    allowed = (events[earlier] != events[known + owners]) & (ids[earlier] != ids[known + owners])

    members = np.concatenate([earlier[allowed], known + np.arange(count)])
    owners = np.concatenate([owners[allowed], np.arange(count)])
    order = np.argsort(owners, kind="stable")
    return Records(Ragged.from_rows(members[order], owners[order], count), np.arange(count))
