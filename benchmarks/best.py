"""The recommended models as whole commands, from a cold cache: python -m benchmarks.best [SCORED]

The `fast` presets get 20,000 posts to train on and SCORED to label, made by joining halves of real tweets at random.
Release 0.1.0 trains its own `fast` claim model, on fewer posts, which does not change its pace in scoring.
"""

import sys
from contextlib import chdir

import numpy as np
import pandas as pd

import rumorray
from benchmarks.measuring import RUMORRAY, measure, print_table, scratch_home
from benchmarks.release import command_of, released

TRAINED, SCORED = 20_000, 50_000


def new_posts(dataset, count, seed):
    """No two are alike, since an encoder reads a repeated text once."""
    sources = rumorray.load_corpus(dataset)
    texts, labels = (sources.source_column(name).to_pylist() for name in ("text", "label"))
    words = [text.split() for text in texts]
    pairs = np.random.default_rng(seed).integers(len(texts), size=(count, 2))
    halves = (words[one][: len(words[one]) // 2] + words[other][len(words[other]) // 2 :] for one, other in pairs)
    return pd.DataFrame({"text": map(" ".join, halves), "label": [labels[one] for one, _ in pairs]})


def main(scored=SCORED):
    rows = []

    def timed(model, work, *words, command=RUMORRAY):
        taken = measure(*command, *words, sample_every=1)
        rows.append([model, work, f"{taken.seconds:.1f} s", f"{taken.peak_gb:.1f} GB"])
        return taken.seconds

    with scratch_home() as folder, released() as checkout, chdir(folder):
        rumorray.fetch_dataset("twitter15")
        timed("`rumor-best`", "`train` on Twitter15", "train", "--dataset", "twitter15", "--out", "full")
        for model, dataset in (("rumor-best", "twitter15"), ("claim-best", "ct22-1b-en")):
            rumorray.import_dataset(new_posts(dataset, TRAINED, 0), model, infer_events=False)
            new_posts(dataset, scored, 1).to_csv("feed.csv", index=False)
            fast = "train", "--model", model, "--set", "preset=fast", "--dataset"
            timed(f"`{model}`, fast", f"`train --refit` on {TRAINED:,} posts", *fast, model, "--refit", "--out", model)
            ours = timed("", f"`predict` on {scored:,}", "predict", model, "feed.csv", "--out", "out.csv")
        measure(*(release := command_of(checkout)), *fast, "ct22-1b-en", "--out", "old")
        theirs = timed("", "The same in 0.1.0", "predict", "old", "feed.csv", "--out", "old.csv", command=release)
    rows.append(
        ["", f"{scored / ours:,.0f} posts a second against {scored / theirs:,.0f}", f"{theirs / ours:.1f}x", ""]
    )
    print_table(["Model", "Work", "Time", "Memory"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
