"""What held-out threads have in common with those that a model learns from, here or in another dataset."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from rumorray.analysis.audit.division import Division
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.data.arrays import Ints, offsets_of, positions_in
from rumorray.data.similar import duplicate_groups


def shared_events(audited: ThreadTable, division: Division) -> pd.DataFrame:
    events = audited.threads["event"]
    tables = [pd.DataFrame(columns=["event", "threads", "other_threads", "part", "other_part"])]
    for (part, other_part), folds in division.pairs().items():
        for rows, other_rows in folds:
            sizes = {
                "threads": events.iloc[rows].value_counts(),
                "other_threads": events.iloc[other_rows].value_counts(),
            }
            shared = pd.concat(sizes, axis=1, join="inner").reset_index()
            tables.append(shared.assign(part=part, other_part=other_part))
    return pd.concat(tables)


def duplicates(audited: ThreadTable, division: Division) -> pd.DataFrame:
    """A row for each held-out thread and each part that has a copy of it: an exact one, where there is one."""
    tables = [paired(audited, np.arange(0), np.arange(0)).assign(part="", other_part="")]
    for (part, other_part), folds in division.pairs().items():
        for rows, other_rows in folds:
            near = positions_in(pa.array(audited.copies[rows]), pa.array(audited.copies[other_rows]))
            exact = positions_in(audited.texts.take(rows), audited.texts.take(other_rows))
            matches = other_rows[np.where(exact >= 0, exact, near)[near >= 0]]
            tables.append(paired(audited, rows[near >= 0], matches).assign(part=part, other_part=other_part))
    return pd.concat(tables)


def paired(audited: ThreadTable, rows: Ints, other_rows: Ints) -> pd.DataFrame:
    """Those threads side by side with their copies."""
    columns = audited.threads[["id", "label", "text"]]
    one, other = (columns.iloc[chosen].reset_index(drop=True) for chosen in (rows, other_rows))
    return one.join(other.add_prefix("other_")).assign(exact=one["text"] == other["text"])


def overlaps(audited: ThreadTable, division: Division, others: Mapping[str, pa.Array]) -> pd.DataFrame:
    """For each other dataset, given by its source texts, how many of these threads have a copy there."""
    texts = [audited.texts, *others.values()]
    ends = offsets_of(np.array([len(each) for each in texts]))[1:-1]
    own, *groups = np.split(duplicate_groups(pa.chunked_array(texts)) if others else audited.copies, ends)
    rows = []
    for (name, other_texts), other_groups in zip(others.items(), groups, strict=True):
        copied = np.isin(own, other_groups) & audited.texts.is_valid().to_numpy(zero_copy_only=False)
        exact = positions_in(audited.texts.filter(copied), other_texts) >= 0
        rows.append((name, copied.sum(), exact.sum(), copied[division.threads_in("test")].sum()))
    table = pd.DataFrame(rows, columns=["dataset", "threads", "exact", "test_threads"])
    return table[table["threads"] > 0].sort_values("threads", ascending=False, kind="stable")
