"""Listing, fetching and reading datasets."""

import pandas as pd

from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, read_corpus, read_info, stored_names
from rumorray.storage import home


def list_datasets() -> pd.DataFrame:
    """The built-in datasets and the user's own, with the size of those that are stored."""
    stored = {name: read_info(home(), name) for name in stored_names(home())}
    rows = []
    for name in dict.fromkeys([*CATALOG, *stored]):
        row: dict[str, object] = {"name": name, "stored": name in stored}
        if info := stored.get(name):
            events = info.events if "events" in info.fields else None
            row |= {
                "threads": info.threads,
                "posts": info.posts,
                "events": events,
                "labels": len(info.labels),
            }
        rows.append(row | {"about": CATALOG[name].summary if name in CATALOG else "Imported"})
    counts = ["threads", "posts", "events", "labels"]
    return pd.DataFrame(rows, columns=["name", "stored", *counts, "about"]).astype(dict.fromkeys(counts, "Int64"))


def fetch_dataset(name: str, *, rebuild: bool = False) -> DatasetInfo:
    """Download, build and check a dataset, unless it is stored already."""
    return obtain(name, home(), rebuild=rebuild)


def load_corpus(name: str) -> Corpus:
    """A dataset's threads, as models see them."""
    return read_corpus(home(), fetch_dataset(name))
