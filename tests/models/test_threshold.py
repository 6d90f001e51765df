from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from rumorray import Task
from rumorray.models.threshold import choose_threshold, decide

SCORERS = {
    "accuracy": accuracy_score,
    "f1": lambda *labels: f1_score(*labels, pos_label=0),
    "macro_f1": lambda *labels: f1_score(*labels, average="macro"),
}
TASK = Task(("rumor", "fine"), positive="rumor")


def columns(chances):
    return np.stack([chances, 1 - chances], axis=1).astype(np.float32)


@given(st.integers(0, 1000), st.sampled_from(list(SCORERS)))
def test_no_other_threshold_scores_better(seed, metric):
    targets = np.arange(36) % 3 // 2
    chances = (np.random.default_rng(seed).integers(0, 3, 36) + (targets == 0)) / 10
    chosen = choose_threshold(columns(chances), targets, replace(TASK, metric=metric))
    scores = [SCORERS[metric](targets, decide(columns(chances), TASK, each)) for each in (chosen, 0.05, 0.15, 0.25)]
    assert scores[0] >= max(scores) - 1e-9


@pytest.mark.parametrize(("threads", "expected"), [(18, 0.5), (20, 0.15)])
def test_a_small_dev_part_leaves_it_at_a_half(threads, expected):
    targets = np.arange(threads) % 2
    assert choose_threshold(columns(0.2 - targets / 10), targets, replace(TASK, metric="f1")) == pytest.approx(expected)
