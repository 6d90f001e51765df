"""A dataset as the checks see it: a row a thread."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rumorray.data.arrays import Floats
from rumorray.data.corpus import Corpus


@dataclass(frozen=True, eq=False)
class Subject:
    corpus: Corpus

    @cached_property
    def threads(self) -> pd.DataFrame:
        names = ("id", "text", "label", "event", "publisher", "collection")
        columns = {name: pd.array(self.corpus.source_column(name), dtype="str") for name in names}
        return pd.DataFrame(columns).assign(interactions=self.corpus.sizes - 1, hours=self._hours())

    @cached_property
    def labelled(self) -> pd.DataFrame:
        return self.threads[self.corpus.targets >= 0]

    def _hours(self) -> Floats:
        """From each source to its last reaction, or NaN if no reaction has a time."""
        delays = self.corpus.minutes / 60
        delays[self.corpus.starts] = np.nan
        return np.fmax.reduceat(delays, self.corpus.starts)
