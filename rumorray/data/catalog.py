"""The built-in datasets. Each is built once, on first use, and checked by its content."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rumorray.data import claim_datasets as claims
from rumorray.data import rumor_datasets as rumors
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, dataset_file, describe, read_info, save_dataset, stored_names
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
    metric: str = "accuracy"
    withheld: str | None = None  # a part whose labels a copy may lack


_TWITTER15, _TWITTER16, _PHEME = "14bdba0d424a8e1e", "eb25845e64b11967", "d60e00764214fa9a"
_CLAIMS = {
    ("1a", "en"): (3040, "5596cc6eb3f0703a"),
    ("1b", "en"): (4793, "ba5aa5a4ba67e1ea"),
    ("1c", "en"): (4791, "640fd2bbd10562a9"),
    ("1a", "nl"): (1913, "6a9257dc74500139"),
    ("1b", "nl"): (4023, "274c9c67d83f690b"),
    ("1c", "nl"): (4016, "779fb0bd570ace94"),
    ("1a", "bg"): (2697, "879e17f8c7a77ea6"),
    ("1b", "bg"): (4026, "51a586e796b1bcba"),
    ("1c", "bg"): (4018, "27cf3edffdb5530e"),
    ("1a", "ar"): (4121, "a002132e9c2809eb"),
    ("1b", "ar"): (6214, "290c71f63ccbabd1"),
    ("1c", "ar"): (6155, "61bb9ab5a0977006"),
    ("1a", "es"): (14_990, "2dfd2ccd88759b84"),
}

CATALOG = {
    "demo": Entry("Synthetic threads; needs no download", lambda home: build_demo()),
    "twitter15": Entry("Ma, Gao and Wong 2017", partial(rumors.build_twitter, "twitter15"), 1490, 599_196, _TWITTER15),
    "twitter16": Entry("Ma, Gao and Wong 2017", partial(rumors.build_twitter, "twitter16"), 818, 347_828, _TWITTER16),
    "pheme": Entry("Kochkina et al. 2018, as Wu and Hooi 2022 sample it", rumors.build_pheme, 973, 22_652, _PHEME),
    "pheme-full": Entry(
        "Kochkina, Liakata and Zubiaga 2018", rumors.build_pheme_full, 6425, 104_582, "02542a999067bf14", family="pheme"
    ),
    "pheme-rumor": Entry(
        "Kochkina et al. 2018: rumor or not",
        rumors.build_pheme_rumor,
        6425,
        104_582,
        "7108257bbfb3712e",
        family="pheme",
        positive="rumor",
        metric="macro_f1",
    ),
    "pheme-veracity": Entry(
        "Kochkina et al. 2018: true, false and unverified rumors",
        rumors.build_pheme_veracity,
        2402,
        32_925,
        "e2b168097ae0d341",
        family="pheme",
        metric="macro_f1",
    ),
    # Its events are inferred in floating point, so a digest of them might not hold on another machine.
    "weibo": Entry("Song et al. 2018, with inferred events", rumors.build_weibo, 3387, 1_277_843, positive="rumor"),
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
    **{
        f"ct22-{subtask}-{language}": Entry(
            f"Nakov et al. 2022: {claims.SUBTASKS[subtask].about}",
            partial(claims.build_claims, subtask, language),
            threads,
            labelling=labelling,
            family="ct22",
            positive="1",
            metric=claims.SUBTASKS[subtask].metric,
            withheld="test",
        )
        for (subtask, language), (threads, labelling) in _CLAIMS.items()
    },
    "ct22-1a-all": Entry(
        "Nakov et al. 2022: check-worthy tweets in five languages",
        partial(claims.build_mixed, "1a", [language for subtask, language in _CLAIMS if subtask == "1a"]),
        20_134,
        family="ct22",
        positive="1",
        metric="f1",
    ),
}


def obtain(name: str, home: Location, *, rebuild: bool = False) -> DatasetInfo:
    """Describe a stored dataset, after building it if it is a built-in one that is not stored yet."""
    if dataset_file(home, name).exists() and not (rebuild and name in CATALOG):
        return read_info(home, name)
    if name not in CATALOG and Path(name).is_file():
        raise UserError(f"{name} is a file. Make a dataset of it first: rumorray data import {name} --name NAME")
    if name not in CATALOG:
        raise unknown("dataset", name, {*CATALOG, *stored_names(home)})
    entry = CATALOG[name]
    corpus = entry.build(home)
    _check_content(name, entry, corpus)
    info = describe(corpus, name, family=entry.family, positive=entry.positive, metric=entry.metric)
    save_dataset(home, corpus, info)
    return info


def labelling_digest(corpus: Corpus, withheld: str | None = None) -> str:
    """A hash of each thread's id, label, event and part, in any order, without the labels of a withheld part."""
    columns = (corpus.source_column(name).fill_null("").to_pylist() for name in ("id", "label", "event", "split"))
    lines = sorted(
        "\t".join((thread, "" if part == withheld else label, event, part))
        for thread, label, event, part in zip(*columns, strict=True)
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def _check_content(name: str, entry: Entry, corpus: Corpus) -> None:
    remedy = "Its source files are not the published ones: replace them, or use `rumorray data import`."
    for unit, found, expected in (
        ("threads", len(corpus), entry.threads),
        ("posts", len(corpus.posts), entry.posts),
    ):
        if expected not in (None, found):
            raise UserError(f"{name} should have {expected:,} {unit}, and has {found:,}. {remedy}")
    if entry.labelling not in (None, labelling_digest(corpus, entry.withheld)):
        raise UserError(f"{name} has other ids, labels, events or parts than it should. {remedy}")
