"""The threshold rule beside the best cut on dev, on CheckThat!'s training tweets: python -m benchmarks.thresholds

A TF-IDF regression's out-of-fold probabilities stand for a model's. Each draw takes 200 tweets as dev, and scores the
threshold that they give on the others.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import rumorray
from benchmarks.measuring import print_table
from rumorray.data.splits import split
from rumorray.evaluation import metrics
from rumorray.evaluation.threshold import choose_threshold, decide

DRAWS, DEV = 300, 200


def score(threshold, targets, probabilities, task):
    return metrics.find(task.metric)(targets, decide(probabilities, task, threshold), probabilities, 1)


def best_cut(targets, probabilities, task):
    return max(probabilities[:, 1], key=lambda cut: score(cut, targets, probabilities, task))


def row(dataset):
    train, metric = split(rumorray.load_corpus(dataset), "published")[0].train, rumorray.fetch_dataset(dataset).metric
    model, texts = make_pipeline(TfidfVectorizer(), LogisticRegression()), train.source_column("text").to_pylist()
    probabilities = cross_val_predict(model, texts, train.targets, method="predict_proba")
    task, cells = rumorray.Task(train.labels, "1", metric=metric), [f"`{dataset}`, {metrics.find(metric).title}"]
    for rule in (lambda *_: 0.5, best_cut, choose_threshold):
        random, scores = np.random.default_rng(0), []
        for _ in range(DRAWS):
            dev, rest = np.split(random.permutation(len(train)), [DEV])
            threshold = rule(train.targets[dev], probabilities[dev], task)
            scores.append(100 * score(threshold, train.targets[rest], probabilities[rest], task))
        cells.append(f"{np.mean(scores):.1f} ± {np.std(scores):.1f}")
    return cells


if __name__ == "__main__":
    print_table(
        ["Dataset", "Likeliest label", "Best cut on dev", "This rule"],
        map(row, ("ct22-1a-en", "ct22-1b-en", "ct22-1c-en")),
    )
