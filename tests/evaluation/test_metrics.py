import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, average_precision_score, f1_score

import rumorray
from rumorray.analysis.intervals import difference, resample
from rumorray.evaluation import metrics


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 5))))
def test_scores_equal_scikit_learns_over_the_whole_label_set(posts):
    targets, predicted, levels = np.array([(1, 0, 2), *posts]).T
    probabilities = np.outer(levels / 5, np.arange(5) == 1)
    expected = {
        "accuracy": accuracy_score(targets, predicted),
        "macro_f1": f1_score(targets, predicted, labels=range(5), average="macro", zero_division=0),
        "weighted_f1": f1_score(targets, predicted, average="weighted", zero_division=0),
        "f1": f1_score(targets == 1, predicted == 1, zero_division=0),
        "average_precision": average_precision_score(targets == 1, levels),
    }
    found = {name: metrics.find(name)(targets, predicted, probabilities, 1) for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("k", "expected"), [(1, 1), (2, 3 / 4), (3, 2 / 3), (50, 1 / 2)])
def test_tied_posts_share_the_last_places_of_the_top(k, expected):
    relevant, scores = np.array([True, True, False, False]), np.array([0.9, 0.5, 0.5, 0.1])
    assert metrics.find(f"precision_at_{k}").of_ranking(relevant, scores) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "message"), [("precision_at_K", "precision_at_50"), ("precision_at_0", "Unknown"), ("f1_5", "Unknown")]
)
def test_a_wrong_name_says_why(name, message):
    with pytest.raises(rumorray.UserError, match=message):
        metrics.find(name)


@pytest.mark.parametrize("metric", ["average_precision", "precision_at_20"])
def test_intervals_of_ranking_metrics_cover_the_truth(metric):
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        targets = (random.random(300) < 0.25).astype(int)
        scores = [skill * targets + random.normal(size=300) for skill in (1.2, 0.6)]
        found.append([resample(targets, each, None, 2, metric, 1) for each in scores])
    truth, other = np.mean([[each.estimate for each in pair] for pair in found], axis=0)
    intervals, gaps = [first.interval() for first, _ in found], [difference(*pair) for pair in found]
    assert np.mean([each.low <= truth <= each.high for each in intervals]) >= 0.9
    assert np.mean([each.low <= truth - other <= each.high for each in gaps]) >= 0.9
    assert np.mean([each.high - each.low for each in intervals]) < 0.6


def test_score_gives_any_metric_and_ranks_by_the_probabilities():
    gold = pd.DataFrame({"id": list("abcd"), "label": ["rumor", "rumor", "fine", "fine"]})
    predictions = gold.assign(label="fine", p_rumor=[0.4, 0.2, 0.3, 0.1])[::-1]
    asked = ["weighted_f1", "average_precision", "precision_at_2"]
    scores = rumorray.score(gold, predictions, positive="Rumor", metrics=asked).set_index("metric")["score"]
    assert scores[asked].tolist() == pytest.approx([1 / 3, 5 / 6, 1 / 2])
    with pytest.raises(rumorray.UserError, match="needs its p_rumor"):
        rumorray.score(gold, gold, positive="rumor", metrics=asked)
    with pytest.raises(rumorray.UserError, match="--positive"):
        rumorray.score(gold, predictions, metrics=asked)
