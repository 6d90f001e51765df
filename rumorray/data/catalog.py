"""The built-in datasets. Each is built once, on first use, and checked by its content."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rumorray.data import rumor_datasets as rumors
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import (
    DatasetInfo,
    Metric,
    dataset_file,
    describe,
    read_info,
    save_dataset,
    stored_names,
)
from rumorray.data.demo import build_demo
from rumorray.errors import UserError, unknown
from rumorray.storage import Location


@dataclass(frozen=True)
class Entry:
    summary: str
    build: Callable[[Location], Corpus]
    # What the built dataset must hold, as far as that is known. Archives get repacked; content stays.
    threads: int | None = None
    posts: int | None = None
    labelling: str | None = None  # see `labelling_digest`
    family: str | None = None
    positive: str | None = None
    metric: Metric = "accuracy"


_TWITTER15, _TWITTER16, _PHEME = "14bdba0d424a8e1e", "eb25845e64b11967", "d60e00764214fa9a"

CATALOG = {
    "demo": Entry("Synthetic threads; needs no download", lambda home: build_demo()),
    "twitter15": Entry("Ma, Gao and Wong 2017", partial(rumors.build_twitter, "twitter15"), 1490, 599_196, _TWITTER15),
    "twitter16": Entry("Ma, Gao and Wong 2017", partial(rumors.build_twitter, "twitter16"), 818, 347_828, _TWITTER16),
    "pheme": Entry("Kochkina et al. 2018, as Wu and Hooi 2022 sample it", rumors.build_pheme, 973, 22_652, _PHEME),
    "pheme-full": Entry("Kochkina, Liakata and Zubiaga 2018", rumors.build_pheme_full, 6425, family="pheme"),
    **{
        f"{name}-bow": Entry(
            f"{name} with the bag-of-words trees of Wu and Hooi 2022",
            partial(rumors.build_bags, name),
            threads,
            labelling=labelling,
            family=name,
        )
        for name, threads, labelling in [
            ("twitter15", 1490, _TWITTER15),
            ("twitter16", 818, _TWITTER16),
            ("pheme", 973, _PHEME),
        ]
    },
}


def obtain(name: str, home: Location, *, rebuild: bool = False) -> DatasetInfo:
    """Describe a stored dataset, after building it if it is a built-in one that is not stored yet."""
    if dataset_file(home, name).exists() and not (rebuild and name in CATALOG):
        return read_info(home, name)
    if name not in CATALOG:
        raise unknown("dataset", name, {*CATALOG, *stored_names(home)})
    entry = CATALOG[name]
    corpus = entry.build(home)
    _check_content(name, entry, corpus)
    info = describe(corpus, name, family=entry.family, positive=entry.positive, metric=entry.metric)
    save_dataset(home, corpus, info)
    return info


def labelling_digest(corpus: Corpus) -> str:
    """A hash of each thread's id, label, event and part, in any order."""
    columns = (corpus.source_column(name).fill_null("").to_pylist() for name in ("id", "label", "event", "split"))
    lines = sorted("\t".join(thread) for thread in zip(*columns, strict=True))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def _check_content(name: str, entry: Entry, corpus: Corpus) -> None:
    remedy = "Its source files are not the published ones: replace them, or use `rumorray data import`."
    for unit, found, expected in (
        ("threads", len(corpus), entry.threads),
        ("posts", len(corpus.posts), entry.posts),
    ):
        if expected not in (None, found):
            raise UserError(f"{name} should have {expected:,} {unit}, and has {found:,}. {remedy}")
    if entry.labelling not in (None, labelling_digest(corpus)):
        raise UserError(f"{name} has other ids, labels, events or parts than it should. {remedy}")
