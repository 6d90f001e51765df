"""Datasets of any size, clean or with a planted shortcut.

The clean ones are made to tempt a false alarm: an event's threads share their date, popularity, pace, collection,
gaps, topic word and often their publisher. None of these has anything to do with the label.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.analysis.audit.examination import examine
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import describe
from rumorray.data.schema import posts_table

HOUR, YEAR = 3_600_000, 365 * 86_400_000
_WORDS, _VOCABULARY = 18, 50_000

SHAPES = {
    "event-level labels": {},
    "few large events": {"event_size": 50},
    "post-level labels": {"event_size": 60, "purity": 0.3},
    "no events": {"event_size": 1},
    "a rare label": {"shares": (0.9, 0.1)},
    "fifty labels": {"shares": (0.02,) * 50, "event_size": 4},
    "tiny": {"threads": 40, "event_size": 3, "shares": (0.5, 0.5)},
}
PLANTS = ("date", "publisher", "publisher_post_count", "interaction_count", "time_range", "collection", "missing")


def synthetic(seed=0, threads=600, event_size=6, shares=(0.25,) * 4, purity=1.0, replies=2, plant=None, strength=0.8):
    """`purity` of the threads take their event's label. A plant reaches `strength` of the threads of label c0."""
    rng = np.random.default_rng(seed)
    count = max(threads // event_size, 1)
    weights = rng.lognormal(size=count)
    event = rng.choice(count, threads, p=weights / weights.sum()) if event_size > 1 else np.arange(threads)
    labels = rng.choice(len(shares), count + threads, p=shares)
    label = np.where(rng.random(threads) < purity, labels[event], labels[count:])
    chosen = (label == 0) & (rng.random(threads) < strength)

    def planted(name, values, usual):
        return np.where(chosen, values, usual) if plant == name else usual

    def by_event():
        return rng.random(count)[event]

    time = (by_event() * YEAR + rng.random(threads) * 48 * HOUR + planted("date", 2 * YEAR, 0)).astype(np.int64)
    publisher = np.where(rng.random(threads) < 0.3, threads + event, rng.integers(threads // 2, size=threads))
    publisher = planted("publisher", 2 * threads + rng.integers(threads // 30 + 1, size=threads), publisher)
    publisher = planted("publisher_post_count", 3 * threads + event // 8, publisher)
    if plant == "publisher_post_count":
        publisher = np.where(chosen, publisher, np.arange(threads))
    words = (_VOCABULARY ** rng.random((threads, _WORDS))).astype(np.int64)  # Zipf's law
    words[:, 0] = _VOCABULARY + (by_event() * (count // 12 + 1))  # a topic that a dozen events share
    words[:, 1] = planted("label_keywords", 0, words[:, 1])
    if plant == "event_keywords" or purity < 1:
        words[:, 2] = 2 * _VOCABULARY + event
    gaps = planted("missing", True, by_event() < 0.15)
    sources = {
        "id": _named("t", np.arange(threads)),
        "kind": pa.repeat("source", threads),
        "text": _sentences(words),
        "publisher": _named("u", publisher),
        "time": time,
        "label": _named("c", label),
        "event": _named("e", event) if event_size > 1 else pa.nulls(threads),
        "collection": _named("from", planted("collection", 9, (by_event() * 3).astype(int))),
        "feature.likes": pa.array(rng.random(threads), mask=gaps),
    }
    parent = np.repeat(np.arange(threads), rng.poisson(2 * replies * by_event() + planted("interaction_count", 12, 0)))
    pace = 24 * HOUR * by_event() + planted("time_range", 500 * HOUR, 0)
    reactions = {
        "id": _named("r", np.arange(len(parent))),
        "parent_id": _named("t", parent),
        "kind": pa.repeat("reply", len(parent)),
        "text": _sentences(rng.integers(_VOCABULARY, size=(len(parent), _WORDS))),
        "publisher": _named("u", rng.integers(4 * threads, size=len(parent))),
        "time": time[parent] + (pace[parent] * rng.random(len(parent))).astype(np.int64),
    }
    return Corpus.from_posts(pa.concat_tables(map(posts_table, (sources, reactions)), promote_options="default"))


def audited(corpus, split=None):
    """Without the store, and so with no other dataset to search."""
    return examine(corpus, describe(corpus, "sample"), split, 0, {})


def checks(audit):
    return [finding.check for finding in audit.findings]


def _named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers, pa.int64()).cast(pa.string()), "")


def _sentences(words):
    return pc.binary_join_element_wise(*(_named("w", column) for column in words.T), " ")
