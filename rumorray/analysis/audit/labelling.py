"""Doubtful labels: copies that disagree, and threads that took their label from an event that they are not about."""

import numpy as np
import pandas as pd
from scipy import sparse

from rumorray.analysis.audit.leaks import paired
from rumorray.analysis.audit.phrases import Phrases
from rumorray.analysis.audit.significance import membership
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.data.arrays import Floats, Ints

_UNLIKE = 0.25  # of the event's median similarity


def conflicts(audited: ThreadTable) -> pd.DataFrame:
    """Each thread whose label is not the commonest among its copies, beside one whose label is."""
    threads = audited.labelled[["label"]].assign(group=audited.copies[audited.labelled.index])
    threads = threads[threads["group"].duplicated(keep=False)]
    counts = threads.groupby(["group", "label"])["label"].transform("size")
    leaders = counts.groupby(threads["group"]).transform("idxmax").to_numpy(np.int64)
    differing = audited.corpus.targets[threads.index] != audited.corpus.targets[leaders]
    return paired(audited, threads.index.to_numpy()[differing], leaders[differing])


def suspects(audited: ThreadTable, phrases: Phrases, telling: pd.DataFrame) -> pd.DataFrame:
    """In events with a keyword and one label, the threads with that label that share little with the others."""
    event_of = pd.Index(telling["event"]).get_indexer(pd.Index(audited.labelled["event"]))
    rows = np.flatnonzero((event_of >= 0) & (np.diff(phrases.present.indptr) > 0))
    if not len(rows):
        return pd.DataFrame()
    events = event_of[rows]
    rarity = np.log(len(audited.labelled) / phrases.counts[: len(phrases.words)]).astype(np.float32)
    vectors = phrases.present[rows][:, : len(phrases.words)] @ sparse.diags_array(rarity)
    threads = audited.labelled.iloc[rows].assign(similarity=_similarity_to_others(vectors, events))
    threads["usual_similarity"] = threads.groupby(events)["similarity"].transform("median")
    threads["likeness"] = threads["similarity"] / threads["usual_similarity"]
    unlike = threads[threads["likeness"] < _UNLIKE].merge(telling[["event", "label", "keyword"]])
    # Without blanks, so that a hashtag or a user's name counts as the keyword.
    texts, keywords = (unlike[name].str.lower().str.replace(" ", "") for name in ("text", "keyword"))
    unmarked = np.array([keyword not in text for text, keyword in zip(texts, keywords, strict=True)], dtype=bool)
    return unlike[unmarked].sort_values("likeness", kind="stable")


def _similarity_to_others(vectors: sparse.csr_array, groups: Ints) -> Floats:
    """The cosine between each row and the sum of the other rows of its group, with all rows at unit length."""
    units = sparse.diags_array(1 / np.sqrt(vectors.power(2).sum(axis=1)).clip(1e-9)) @ vectors
    sums = membership(groups).T.tocsr() @ units
    sums.sort_indices()
    entries = units.tocoo()
    with_all = np.bincount(entries.row, entries.data * sums[groups[entries.row], entries.col], len(groups))
    lengths = np.sqrt((sums.power(2).sum(axis=1)[groups] - 2 * with_all + 1).clip(1e-3))
    return np.asarray((with_all - 1).clip(0) / lengths)
