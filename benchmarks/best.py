"""The recommended models against their time limits, from a cold cache: python -m benchmarks.best [SCORED]

The `fast` presets get 20,000 posts to train on and SCORED to label, made by joining halves of real tweets at random.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rumorray
from benchmarks.measuring import RUMORRAY, measure, print_table, scratch_home

TRAINED, SCORED = 20_000, 50_000


def new_posts(dataset, count, seed):
    """No two are alike, since an encoder reads a repeated text once."""
    sources = rumorray.load_corpus(dataset)
    texts, labels = (sources.source_column(name).to_pylist() for name in ("text", "label"))
    words = [text.split() for text in texts]
    pairs = np.random.default_rng(seed).integers(len(texts), size=(count, 2))
    halves = (words[one][: len(words[one]) // 2] + words[other][len(words[other]) // 2 :] for one, other in pairs)
    return pd.DataFrame({"text": map(" ".join, halves), "label": [labels[one] for one, _ in pairs]})


def row(model, work, *words):
    taken = measure(*RUMORRAY, *words, sample_every=1)
    return [model, work, f"{taken.seconds:.0f} s", f"{taken.peak_gb:.1f} GB"]


def main(scored=SCORED):
    rows = []
    with scratch_home() as folder:
        saved, feed = Path(folder, "model"), Path(folder, "feed.csv")
        rumorray.fetch_dataset("twitter15")
        rows.append(row("`rumor-best`", "`train` on Twitter15", "train", "--dataset", "twitter15", "--out", saved))
        for model, dataset in (("rumor-best", "twitter15"), ("claim-best", "ct22-1b-en")):
            rumorray.import_dataset(new_posts(dataset, TRAINED, 0), "mine", infer_events=False, replace=True)
            new_posts(dataset, scored, 1).to_csv(feed, index=False)
            fast = "--dataset", "mine", "--model", model, "--set", "preset=fast", "--refit", "--out", saved
            rows.append(row(f"`{model}`, fast", f"`train --refit` on {TRAINED:,} posts", "train", *fast))
            rows.append(row("", f"`predict` on {scored:,}", "predict", saved, feed, "--out", Path(folder, "out.csv")))
    print_table(["Model", "Work", "Time", "Memory"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
