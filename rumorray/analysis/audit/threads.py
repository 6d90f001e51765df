"""A dataset as the checks see it: a row a thread."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats, Ints, group_codes
from rumorray.data.corpus import NO_TIME, Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.importing.values import tweet_ids
from rumorray.data.readers.tweets import tweet_time
from rumorray.data.similar import duplicate_groups

_TEMPLATE_SHARE = 0.1  # so many texts that are all alike were written to a pattern, not copied


@dataclass(frozen=True, eq=False)
class ThreadTable:
    corpus: Corpus
    info: DatasetInfo

    @cached_property
    def threads(self) -> pd.DataFrame:
        names = ("id", "text", "label", "event", "publisher", "collection")
        threads = pd.DataFrame({name: pd.array(self.corpus.source_column(name), dtype="str") for name in names})
        if threads["event"].nunique(dropna=False) == 1:
            threads["event"] = threads["event"].where(np.zeros(len(threads), bool))  # a topic, which divides nothing
        return threads.assign(date=source_dates(self.corpus), interactions=self.corpus.sizes - 1, hours=self._hours())

    @cached_property
    def labelled(self) -> pd.DataFrame:
        return self.threads[self.corpus.targets >= 0]

    @cached_property
    def events(self) -> Ints:
        """A number for each thread's event. A thread with none is an event of its own."""
        return group_codes(pa.array(self.threads["event"]))

    @cached_property
    def texts(self) -> pa.Array:
        """Each thread's text, or null if it is blank."""
        texts = self.corpus.source_column("text")
        return pc.if_else(pc.equal(pc.utf8_trim_whitespace(texts), ""), None, texts)

    @cached_property
    def copies(self) -> Ints:
        """A number that near-duplicates share."""
        return duplicate_groups(self.texts)

    @cached_property
    def distinct(self) -> Ints:
        """The labelled threads that count as evidence: copies that all have one label count once."""
        labelled = np.flatnonzero(self.corpus.targets >= 0)
        groups = pd.Series(self.corpus.targets[labelled]).groupby(self.copies[labelled])
        agreeing = groups.transform("min") == groups.transform("max")
        copied = agreeing & (groups.transform("size") <= _TEMPLATE_SHARE * len(labelled))
        return labelled[~(copied & (groups.cumcount() > 0)).to_numpy()]

    def _hours(self) -> Floats:
        """From each source to its last reaction, or NaN if no reaction has a time."""
        delays = self.corpus.minutes / 60
        delays[self.corpus.starts] = np.nan
        return np.fmax.reduceat(delays, self.corpus.starts)


def source_dates(corpus: Corpus) -> Floats:
    """In milliseconds, or NaN. Where there are no times, tweet ids still tell them."""
    times = corpus.times[corpus.starts]
    if (times != NO_TIME).any():
        return np.where(times == NO_TIME, np.nan, times)
    ids = tweet_ids(corpus.source_column("id"), corpus.source_column("time"))
    return np.array([tweet_time(name) for name in ids.fill_null("").to_pylist()], dtype=np.float64)
