"""Inferred events against the true ones of Twitter15 and Twitter16.

    python -m benchmarks.events

The threshold is chosen on Twitter15's training part. Scores are over rumors: a non-rumor's true "event" is the
news account that posted it, which no text shows.
"""

from unittest.mock import patch

import numpy as np
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import rumorray
from rumorray.data.arrays import positions_in
from rumorray.data.similar import duplicate_groups, story_groups
from rumorray.data.stratified import stratified_group_split

THRESHOLDS = (0.05, 0.08, 0.1, 0.15, 0.2, 0.3)
SPLITS = 20


def b_cubed(truth, groups):
    """Over posts, the mean share of its group that is of its event, the reverse, and their harmonic mean."""
    both = sparse.csr_array((np.ones(len(truth)), (truth, groups))).tocoo()
    precision = (both.data**2 / np.bincount(groups)[both.col]).sum() / len(truth)
    recall = (both.data**2 / np.bincount(truth)[both.row]).sum() / len(truth)
    return precision, recall, 2 * precision * recall / (precision + recall)


def leakage(corpus, groups):
    """Over 3:1 splits by group: the test rumors whose true event is in train, and a text model's accuracy."""
    texts = np.array(corpus.source_column("text").to_pylist(), dtype=object)
    figures = []
    for seed in range(SPLITS):
        test = stratified_group_split(groups, corpus.targets, (3, 1), np.random.default_rng(seed)) == 1
        model = make_pipeline(TfidfVectorizer(), RidgeClassifier()).fit(texts[~test], corpus.targets[~test])
        leaked = np.isin(corpus.events[test & are_rumors(corpus)], corpus.events[~test]).mean()
        figures.append((leaked, model.score(texts[test], corpus.targets[test])))
    return np.mean(figures, axis=0)


def are_rumors(corpus):
    return corpus.targets != corpus.labels.index("non-rumor")


def show(title, corpus, groups, scored):
    figures = " ".join(f"{figure:.2f}" for figure in b_cubed(corpus.events[scored], groups[scored]))
    print(f"{title}: {scored.sum()} rumors, B-cubed precision, recall, F1 {figures}")


def main():
    twitter15, twitter16 = map(rumorray.load_corpus, ("twitter15", "twitter16"))
    tuning = twitter15.where(pc.equal(twitter15.source_column("split"), "train").to_numpy(zero_copy_only=False))
    for threshold in THRESHOLDS:
        groups = story_groups(tuning.source_column("text"), threshold)
        show(f"twitter15 train, threshold {threshold}", tuning, groups, are_rumors(tuning))

    texts, rumors = twitter16.source_column("text"), are_rumors(twitter16)
    inferred = story_groups(texts)
    unseen = positions_in(twitter16.source_column("event"), tuning.source_column("event")) < 0
    show("twitter16, events not in twitter15 train", twitter16, inferred, rumors & unseen)
    with patch("rumorray.data.similar._COMPARISONS", 0):
        as_if_large = story_groups(texts)
    for name, groups in {
        "each post alone": np.arange(len(texts)),
        "near-duplicates": duplicate_groups(texts),
        "inferred events": inferred,
        "inferred as in a large corpus": as_if_large,
        "true events": twitter16.events,
    }.items():
        show(f"twitter16, {name}", twitter16, groups, rumors)
        leaked, accuracy = leakage(twitter16, groups)
        print(f"  {groups.max() + 1} groups; split by them, {leaked:.0%} leak and a text model scores {accuracy:.1%}")


if __name__ == "__main__":
    main()
