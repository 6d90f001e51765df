"""`data import` of a million posts, event inference included. The targets: 30 s, and thrice the file in memory.

    python -m benchmarks.importing [POSTS]

Every post is a source post, which is the dearest case: replies take no part in event inference.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import rumorray
from benchmarks.events import b_cubed
from benchmarks.measuring import RUMORRAY, measure, scratch_home

TARGET_SECONDS, TARGET_POSTS = 30, 1_000_000
VOCABULARY, WORDS, KEYWORDS, POSTS_IN_STORY = 200_000, 16, 6, 10


def feed(size, seed=0):
    """Posts of Zipf-distributed words, with four of their story's six keywords, a mention and a link.

    A tenth copy an earlier post. Gives the table and each post's story.
    """
    rng = np.random.default_rng(seed)
    letters = rng.integers(ord("a"), ord("z") + 1, (VOCABULARY, 9), dtype=np.uint8).view("S9").ravel()
    vocabulary = pa.array([word[: 2 + min(rank.bit_length() // 2, 7)].decode() for rank, word in enumerate(letters)])
    stories = rng.integers(size // POSTS_IN_STORY + 1, size=size)
    keywords = rng.integers(1_000, VOCABULARY, (stories.max() + 1, KEYWORDS))
    words = (VOCABULARY ** rng.random((size, WORDS))).astype(np.int64) - 1
    words[:, ::4] = rng.permuted(keywords[stories], axis=1)[:, :4]
    originals = np.where(rng.random(size) < 0.1, rng.integers(np.arange(size) + 1), np.arange(size))
    words, stories = words[originals], stories[originals]

    def numbered(prefix, numbers):
        return pc.utf8_replace_slice(pa.array(numbers).cast(pa.string()), 0, 0, prefix)

    parts = [
        numbered("@user", rng.integers(size, size=size)),
        *(vocabulary.take(column) for column in words.T),
        numbered('"really", café? https://t.co/', rng.integers(10**9, size=size)),
    ]
    columns = {
        "id": numbered("", 10**18 + rng.permutation(size) * 4099),
        "text": pc.binary_join_element_wise(*parts, " "),
        "label": pa.array(["false", "true"]).take(stories % 2),
        "publisher": numbered("user", rng.integers(size // 5 + 1, size=size)),
        "time": pa.array(1_600_000_000 + rng.integers(10**8, size=size)).cast(pa.timestamp("s")),
    }
    return pa.table(columns), stories


def main(size=TARGET_POSTS):
    table, stories = feed(size)
    with scratch_home() as folder:
        file = Path(folder) / "posts.csv"
        pyarrow.csv.write_csv(table, file)
        print(f"{size:,} source posts, {file.stat().st_size / 1e6:.0f} MB of CSV")
        pyarrow.csv.write_csv(table[:1], small := Path(folder) / "one.csv")
        own_gb = measure(*RUMORRAY, "data", "import", small, "--name", "one", sample_every=0.02).peak_gb
        for name, options in (("inferred", ()), ("plain", ("--no-infer-events",))):
            run = measure(*RUMORRAY, "data", "import", file, "--name", name, *options, sample_every=0.2)
            target = f", {run.seconds / TARGET_SECONDS:.2f} of the target's time" if size == TARGET_POSTS else ""
            print(
                f"{'without' if options else 'with'} event inference: {run.seconds:.1f} s, "
                f"{size / run.seconds:,.0f} posts/s, {run.peak_gb:.2f} GB "
                f"({(run.peak_gb - own_gb) * 1e9 / file.stat().st_size:.1f} times the file, net){target}"
            )
        precision, recall, _ = b_cubed(stories, rumorray.load_corpus("inferred").events)
        print(f"planted stories: B-cubed precision {precision:.2f}, recall {recall:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
