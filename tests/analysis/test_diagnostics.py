import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as textbook

from rumorray.analysis import diagnostics

RANDOM = np.random.default_rng(0)
TARGETS, PROBABILITIES = RANDOM.integers(3, size=40), RANDOM.dirichlet([1, 1, 1], size=(2, 40))


def test_class_scores_and_the_brier_score_are_the_mean_of_each_seeds():
    predicted = PROBABILITIES.argmax(axis=2)
    found = diagnostics.class_scores(diagnostics.confusions(TARGETS, predicted, 3))
    expected = np.mean([textbook.precision_recall_fscore_support(TARGETS, row)[:3] for row in predicted], axis=0)
    assert np.array([found["precision"], found["recall"], found["f1"]]) == pytest.approx(expected)
    assert diagnostics.brier_score(TARGETS, PROBABILITIES) == pytest.approx(
        np.mean([textbook.brier_score_loss(TARGETS, seed) for seed in PROBABILITIES])
    )


def test_event_accuracy():
    found = diagnostics.event_accuracy(np.array([0, 0, 1]), np.array([[0, 1, 1], [1, 1, 1]]), np.array([0, 0, 1]))
    assert found.tolist() == [0.25, 1]


def test_one_seeds_overconfidence_does_not_cancel_anothers_doubt():
    targets, right, wrong = np.zeros(4, int), [0.75, 0.25], [0.25, 0.75]
    probabilities = np.array([[right] * 4, [right, right, wrong, wrong]])
    assert diagnostics.calibration_error(targets, probabilities) == 0.25
    assert diagnostics.reliability(targets, probabilities).to_numpy().tolist() == [[1, 0.75, 0.75]]


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 1])), max_size=20))
def test_average_precision_is_scikit_learns_even_with_ties(posts):
    relevant, scores = map(np.array, zip(*posts, (True, 0.5), strict=True))
    assert diagnostics.average_precision(relevant, scores[None]) == pytest.approx(
        textbook.average_precision_score(relevant, scores)
    )


def test_precision_at_k_shares_ties_whatever_their_order():
    relevant, scores = np.array([True, True, False, False, False]), np.array([[0.9, 0.5, 0.5, 0.5, 0.1]])
    for order in (slice(None), slice(None, None, -1)):
        found = [diagnostics.precision_at(k, relevant[order], scores[:, order]) for k in (1, 2, 5)]
        assert found == pytest.approx([1, (1 + 1 / 3) / 2, 0.4])
    assert np.isnan(diagnostics.precision_at(6, relevant, scores))


@pytest.mark.parametrize(
    ("metric", "expected"), [("accuracy", 0.75), ("f1", 0.4), ("macro_f1", 0.5), ("average_precision", 0.25)]
)
def test_chance_is_the_best_guess_that_ignores_the_post(metric, expected):
    assert diagnostics.chance(np.array([0, 0, 0, 1]), 2, metric, 1) == pytest.approx(expected)
