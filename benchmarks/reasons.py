"""How far a queued post's priority falls without the phrases that `--explain` names, and without as many other words.

python -m benchmarks.reasons

Each queue is the top 100 of a dataset's held-out posts. The other words are runs of the same lengths, drawn at random
from the rest of the post, five times. Posts with too few other words for that are left out.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import rumorray
from benchmarks.measuring import print_table, scratch_home

CASES = [("ct22-1a-en", "claim-best", {"preset": "fast"}), ("ct22-1a-ar", "roottext", {})]
TOP, DRAWS, ATTEMPTS = 100, 5, 200


def named_runs(words, phrases):
    runs = []
    for phrase in map(str.split, phrases.splitlines()):
        first = next(at for at in range(len(words)) if words[at : at + len(phrase)] == phrase)
        runs.append(range(first, first + len(phrase)))
    return runs


def other_runs(count, named, rng):
    for _ in range(ATTEMPTS):
        runs = [range(first := rng.integers(count - len(run) + 1), first + len(run)) for run in named]
        if len(set().union(*runs, *named)) == 2 * sum(map(len, named)):
            return runs
    return None


def drops(detector, queue):
    """For each post, without its named phrases and without others."""
    rng, texts, whole = np.random.default_rng(0), [], []
    for post in queue.itertuples():
        named = named_runs(words := post.text.split(), post.phrases)
        removals = [named, *(other_runs(len(words), named, rng) for _ in range(DRAWS))]
        if named and all(removals):
            texts += [" ".join(np.delete(words, [at for run in runs for at in run])) for runs in removals]
            whole.append(post.priority)
    fallen = np.array(whole)[:, None] - detector.predict(pd.DataFrame({"text": texts}))["p_1"].to_numpy().reshape(
        len(whole), -1
    )
    return fallen[:, 0], fallen[:, 1:].mean(axis=1)


def main():
    rows = []
    with scratch_home() as home:
        for dataset, model, settings in CASES:
            rumorray.train(dataset, model, out=Path(home, dataset), settings=settings)
            detector, posts = rumorray.load(Path(home, dataset)), rumorray.export_dataset(dataset)
            queue = detector.predict(posts.loc[posts["split"] == "dev_test", ["id", "text"]], top=TOP, explain=True)
            named, other = drops(detector, queue)
            title = ", ".join([f"`{model}`", *settings.values()])
            figures = f"{named.mean():.3f}", f"{other.mean():.3f}", f"{(named > other).mean():.0%}"
            rows.append([f"`{dataset}`", title, str(len(named)), *figures])
    header = ["Dataset", "Model", "Posts", "Fall without the named phrases", "Without others", "Named fall further"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
