"""Listing, fetching and reading datasets, and their versions."""

import pandas as pd

from rumorray.data import dataset
from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, read_corpus, read_info, stored_names
from rumorray.errors import UserError, unknown
from rumorray.storage import home


def list_datasets() -> pd.DataFrame:
    """The built-in datasets and the user's own, with the size of those that are stored."""
    stored = {name: read_info(home(), name) for name in stored_names(home())}
    rows = []
    for name in dict.fromkeys([*CATALOG, *stored]):
        row: dict[str, object] = {"name": name, "stored": name in stored}
        if info := stored.get(name):
            events = info.events if "events" in info.fields else None
            row |= {"threads": info.threads, "posts": info.posts, "events": events, "labels": len(info.labels)}
        rows.append(row | {"about": CATALOG[name].summary if name in CATALOG else "Imported"})
    counts = ["threads", "posts", "events", "labels"]
    return pd.DataFrame(rows, columns=["name", "stored", *counts, "about"]).astype(dict.fromkeys(counts, "Int64"))


def fetch_dataset(name: str, *, rebuild: bool = False) -> DatasetInfo:
    """Download, build and check a dataset, unless it is stored already."""
    return obtain(name, home(), rebuild=rebuild)


def dataset_versions(name: str) -> pd.DataFrame:
    """A row for each version that an import, `hydrate` or a rebuild has stored under the name."""
    current = dataset.current_version(home(), name)
    return pd.DataFrame(
        {"version": number, "current": current is not None and number == current.number}
        | each.info.model_dump(include={"threads", "labelled", "posts"})
        | {"labels": ", ".join(each.info.labels), "digest": each.info.digest[:12]}
        for number, each in _versions(name).items()
    )


def restore_dataset(name: str, version: int | None = None) -> DatasetInfo:
    """Go back to that version: by default the one that the current one replaced, or the one that was removed."""
    known, current = _versions(name), dataset.current_version(home(), name)
    number = (
        version
        if version is not None
        else current.previous
        if current
        else dataset.last_removed(home(), name) or max(known)
    )
    if number not in known:
        lacking = "no version before the current one" if number is None else f"no version {number}"
        raise UserError(f"'{name}' has {lacking}. It has: {', '.join(map(str, known))}.")
    dataset.make_current(home(), name, known[number])
    return known[number].info


def remove_dataset(name: str, *, purge: bool = False) -> None:
    """`restore_dataset` brings it back, unless `purge` deletes all its versions for good. Results stay."""
    _versions(name)
    if purge:
        dataset.purge(home(), name)
    else:
        dataset.make_current(home(), name, None)


def _versions(name: str) -> dict[int, dataset.Version]:
    if not (known := dataset.versions(home(), name)):
        raise unknown("stored dataset", name, stored_names(home()))
    return known


def load_corpus(name: str) -> Corpus:
    """A dataset's threads, as models see them."""
    return read_corpus(home(), fetch_dataset(name))
