"""What each probe is allowed to see of a thread. None of it is what the thread says."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rumorray.analysis.audit.threads import ThreadTable
from rumorray.data.arrays import Floats, Ints, group_codes
from rumorray.data.schema import REPLY


@dataclass(frozen=True, eq=False)
class ProbeInput:
    name: str
    title: str
    # For some threads that are seen together: a row of numbers each, or one category each.
    values: Callable[[Ints], Floats | Ints]
    categorical: bool = False


def probe_inputs(audited: ThreadTable) -> list[ProbeInput]:
    """Those that the dataset has."""
    threads = audited.threads
    found = []
    if threads["date"].nunique() > 1:
        found.append(_numeric("date", "date", threads[["date"]] - threads["date"].min()))
    if threads["publisher"].notna().any():
        found.append(_categorical("publisher", "publisher's identity", audited))
        found.append(ProbeInput("publisher_post_count", "publisher's post count", lambda rows: _counts(audited, rows)))
    spread = [
        (name, title, column)
        for name, title, column in (
            ("interaction_count", "interaction count", "interactions"),
            ("time_range", "time range", "hours"),
        )
        if threads[column].nunique() > 1
    ]
    found += [_numeric(name, title, threads[[column]]) for name, title, column in spread]
    if len(spread) > 1:
        found.append(_numeric("propagation", "interaction count and time range", threads[["interactions", "hours"]]))
    if threads["collection"].nunique(dropna=False) > 1:
        found.append(_categorical("collection", "collection", audited))
    if (gaps := missing(audited)).shape[1]:
        found.append(_numeric("missing", "pattern of missing values", gaps))
    return found


def missing(audited: ThreadTable) -> pd.DataFrame:
    """Whether each thread lacks each thing that only some threads lack."""
    corpus = audited.corpus
    columns = ("text", "publisher", "time", *corpus.feature_columns)
    gaps = pd.DataFrame({name: ~corpus.has(name)[corpus.starts] for name in columns})
    silent = np.bincount(corpus.thread_of[corpus.is_kind(REPLY) & ~corpus.has("text")], minlength=len(corpus))
    if silent.sum() < corpus.reply_counts.sum():
        gaps["text of most replies"] = 2 * silent > corpus.reply_counts
    return gaps.loc[:, gaps.any() & ~gaps.all()]


def post_counts(publishers: pd.Series) -> pd.Series:
    """How many of these threads each one's publisher has, or NaN."""
    return publishers.groupby(publishers).transform("size").astype(float)


def _counts(audited: ThreadTable, rows: Ints) -> Floats:
    return _without_gaps(post_counts(audited.threads["publisher"].iloc[rows]).to_frame().to_numpy(np.float32))


def _numeric(name: str, title: str, columns: pd.DataFrame) -> ProbeInput:
    values = _without_gaps(columns.to_numpy(np.float32))
    return ProbeInput(name, title, lambda rows: values[rows])


def _categorical(name: str, title: str, audited: ThreadTable) -> ProbeInput:
    codes = group_codes(audited.corpus.source_column(name))
    return ProbeInput(name, title, lambda rows: codes[rows], categorical=True)


def _without_gaps(values: Floats) -> Floats:
    """Fill gaps with random known values, so that only the `missing` probe can profit from them."""
    filled = values.copy()
    for column in filled.T:
        gaps = np.isnan(column)
        column[gaps] = 0 if gaps.all() else np.random.default_rng(0).choice(column[~gaps], gaps.sum())
    return filled
