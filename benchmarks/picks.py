"""Whether labelling what `--order uncertain` picks gives a better model than labelling random posts, or the top ones.

python -m benchmarks.picks

A desk starts with 100 random posts of a dataset's training part, and labels 100 more on each of four days, retraining
after each. The last model is scored on `dev_test`. The model is `claim-best` reading spelling alone, for speed.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import rumorray
from benchmarks.measuring import print_table, scratch_home

DATASETS, WAYS = ("ct22-1a-en", "ct22-1b-en", "ct22-1a-es", "ct22-1a-ar"), ("random", "uncertain", "priority")
SEEDS, DAYS, DAILY = 5, 4, 100


def final_score(posts, way, seed, model):
    pool, test = posts[posts["split"] == "train"].sample(frac=1, random_state=seed), posts[posts["split"] == "dev_test"]
    labelled, pool = pool[:DAILY], pool[DAILY:]
    for day in range(DAYS + 1):
        if day == DAYS or way != "random":
            rumorray.import_dataset(pd.concat([labelled, test]), "desk", metric="f1", infer_events=False, replace=True)
            settings = {"preset": "fast", "reads": "spelling"}
            scores = rumorray.train("desk", "claim-best", out=model / f"{way}-{seed}-{day}", settings=settings)
        if day < DAYS:
            picks = pool[:DAILY]
            if way != "random":
                picks = rumorray.load(model / f"{way}-{seed}-{day}").predict(
                    pool, top=DAILY, order=way, group_duplicates=True
                )
            is_picked = pool["id"].isin(picks["id"])
            labelled, pool = pd.concat([labelled, pool[is_picked]]), pool[~is_picked]
    return 100 * scores.set_index("metric")["score"]["average_precision"]


def gain(differences):
    reach = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{differences.mean():+.1f} ± {reach:.1f}"


def main():
    with scratch_home() as home:
        found = {}
        for dataset in DATASETS:
            posts = rumorray.export_dataset(dataset)[["id", "text", "label", "split", "lang"]]
            found[f"`{dataset}`"] = np.array(
                [[final_score(posts, way, seed, Path(home, dataset)) for seed in range(SEEDS)] for way in WAYS]
            )
    found["All"] = np.hstack(list(found.values()))
    rows = [[name, f"{each[0].mean():.1f}", *map(gain, each[1:] - each[0])] for name, each in found.items()]
    print_table(["Dataset", "Average precision, random picks", "`--order uncertain`", "Highest priority"], rows)


if __name__ == "__main__":
    main()
