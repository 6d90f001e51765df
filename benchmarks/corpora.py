"""Synthetic datasets that nothing was tuned on: multiples of Twitter15's size, and awkward shapes."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import offsets_of, ranges
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import describe, save_dataset
from rumorray.data.schema import STRING, posts_table
from rumorray.storage import home

THREADS, REPLIES, REPOSTS = 1_490, 24, 377  # Twitter15's, with the replies that have text
VOCABULARY = 200_000

SIZES = {"1x": {}, "10x": {"threads": 10 * THREADS}, "100x": {"threads": 100 * THREADS}}
MILLION = {"million": {"threads": 1_000_000 // (1 + REPLIES)}}
SHAPES = {
    "reposts": {"reposts": REPOSTS},
    "cyrillic": {"alphabet": "абвгдежзиклмнопрстуфхцчшэюя"},
    "long-posts": {"words": 2_000, "replies": 1},
    "one-publisher": {"threads": 50_000, "publishers": 1, "replies": 1},
    "wide-thread": {"first_thread": 100_000},
    "deep-chain": {"first_thread": 10_000, "chained": True},
    "fifty-labels": {"labels": 50},
    "no-replies": {"replies": 0},
}


def store(name):
    """In a process of its own, which gives its memory back."""
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        maker.submit(_store, name).result()


def _store(name):
    corpus = generate(**(SIZES | MILLION | SHAPES)[name])
    save_dataset(home(), corpus, describe(corpus, name))


def generate(
    threads=THREADS,
    replies=REPLIES,
    reposts=0,
    words=16,
    labels=4,
    publishers=None,
    first_thread=None,
    chained=False,
    alphabet="abcdefghijklmnopqrstuvwxyz",
):
    """Events of five threads, with words and users drawn by Zipf's law."""
    rng = np.random.default_rng(0)
    sizes = np.full(threads, 1 + replies + reposts)
    sizes[0] = 1 + first_thread if first_thread else sizes[0]
    thread, place = np.repeat(np.arange(threads), sizes), ranges(np.zeros(threads, int), sizes)
    rows, is_source, is_repost = np.arange(len(thread)), place == 0, (place > replies) & (reposts > 0)
    # Most posts answer the source.
    parents = rows - 1 if chained else rows - place + (place * rng.random(len(rows)) ** 4).astype(int)
    event = thread // 5
    label = rng.integers(labels, size=event.max() + 1)[event]

    def zipf(most, count):
        return (most ** rng.random(count)).astype(np.int32) - 1

    def named(prefix, numbers, absent=None):
        return pc.utf8_replace_slice(pa.array(numbers, mask=absent).cast(STRING), 0, 0, prefix)

    letters = rng.choice(list(alphabet), (VOCABULARY, 9))
    vocabulary = pa.array(["".join(word[: 2 + rank.bit_length() // 3]) for rank, word in enumerate(letters)], STRING)
    lengths = np.where(is_repost, 0, words)
    drawn = zipf(VOCABULARY, lengths.sum())
    drawn[offsets_of(lengths)[:-1][is_source]] = 1_000 + label[is_source]  # something to learn
    texts = pa.LargeListArray.from_arrays(offsets_of(lengths), vocabulary.take(drawn), mask=pa.array(is_repost))
    users = np.where(is_source, zipf(publishers or threads, len(rows)), zipf(len(rows), len(rows)))
    columns = {
        **dict.fromkeys(("id", "post_id"), named("", 10**18 + 7 * rows)),
        "parent_id": named("", 10**18 + 7 * parents, is_source),
        "kind": pa.array(["reply", "source", "repost"]).take(is_source + 2 * is_repost),
        "text": pc.binary_join(texts, pa.scalar(" ", STRING)),
        "publisher": named("user", users),
        "time": rng.integers(10**12, 2 * 10**12, threads)[thread] + 60_000 * place,
        "lang": pa.array(["en", "nl"]).take(1 * (rows % 200 == 0)),
        "label": named("label", label, ~is_source),
        "event": named("event", event, ~is_source),
        "feature.likes": pa.array(rng.lognormal(3, 2, len(rows)).round(), mask=~is_source),
    }
    return Corpus(posts_table(columns), tuple(f"label{number}" for number in range(labels)))
