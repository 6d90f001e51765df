"""The tables that describe a dataset: Table 1 and Figures 2, 3 and 7 of the PSA paper."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rumorray.analysis.audit.result import Statistics
from rumorray.analysis.audit.threads import ThreadTable

_EVENT_LEVEL_PURITY = 0.95
_MOST_POINTS = 2_000
_TENDENCY_BINS = 10


def commonest_labels(audited: ThreadTable, column: str) -> pd.DataFrame:
    """The labelled threads and commonest label of each event, publisher or collection, largest first."""
    counts = audited.labelled.groupby([column, "label"]).size().rename("with_label").reset_index()
    counts["threads"] = counts.groupby(column)["with_label"].transform("sum")
    groups = counts.sort_values(["threads", "with_label"], ascending=False, kind="stable").drop_duplicates(column)
    return groups.assign(purity=groups["with_label"] / groups["threads"])


def purity(groups: pd.DataFrame) -> float | None:
    """In those of `commonest_labels`' groups that have several threads, the share that carries that label."""
    shared = groups[groups["threads"] > 1]
    return float(shared["with_label"].sum() / shared["threads"].sum()) if len(shared) else None


def event_sizes(events: pd.DataFrame) -> pd.DataFrame:
    return events.groupby("threads").size().rename("events").reset_index()


def statistics(audited: ThreadTable, events: pd.DataFrame, parts: dict[str, int]) -> Statistics:
    corpus, threads = audited.corpus, audited.threads
    share = purity(events)
    labels = np.bincount(corpus.targets[corpus.targets >= 0], minlength=len(corpus.labels))
    return Statistics(
        threads=len(threads),
        unlabelled=len(threads) - len(audited.labelled),
        labels=dict(zip(corpus.labels, labels.tolist(), strict=True)),
        parts=parts,
        events=threads["event"].nunique() or None,
        labelling=None if share is None else "event-level" if share >= _EVENT_LEVEL_PURITY else "post-level",
        purity=share,
        publishers=threads["publisher"].nunique() or None,
        users=pc.count_distinct(corpus.column("publisher")).as_py() or None,
        repeated=len(threads) - len(np.unique(audited.copies)),
        repeated_exactly=pc.count(audited.texts).as_py() - pc.count_distinct(audited.texts).as_py(),
        replies=int(corpus.reply_counts.sum()),
        interactions=len(corpus.posts) - len(corpus),
    )


def collections(audited: ThreadTable) -> pd.DataFrame:
    groups = audited.labelled.groupby(["collection", "label"])
    return groups[["interactions", "hours"]].median().assign(threads=groups.size()).reset_index()


def propagation(audited: ThreadTable) -> pd.DataFrame:
    threads = audited.labelled
    size = min(len(threads), _MOST_POINTS) if threads["interactions"].any() else 0
    return threads.sample(size, random_state=0).sort_index()


def tendencies(audited: ThreadTable) -> pd.DataFrame:
    counts = audited.labelled.groupby(["label", "publisher"]).size().rename("with_label").reset_index()
    if counts.empty:
        return pd.DataFrame()
    totals = counts.groupby("publisher")["with_label"].transform("sum")
    counts["bin"] = np.minimum(_TENDENCY_BINS * counts["with_label"] // totals, _TENDENCY_BINS - 1)
    cells = pd.MultiIndex.from_product([audited.corpus.labels, range(_TENDENCY_BINS)], names=["label", "bin"])
    table = pd.DataFrame(index=cells)
    for name, chosen in (("publishers", counts), ("repeat_publishers", counts[totals > 1])):
        histogram = chosen.groupby(["label", "bin"]).size().reindex(cells, fill_value=0).to_numpy(copy=True)
        by_label = histogram.reshape(-1, _TENDENCY_BINS)
        by_label[:, 0] += chosen["publisher"].nunique() - by_label.sum(axis=1)  # those who never use the label
        table[name] = histogram
    bins = cells.get_level_values("bin")
    return table.assign(low=bins / _TENDENCY_BINS, high=(bins + 1) / _TENDENCY_BINS).reset_index()
