import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from rumorray.data import metrics


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_scores_equal_scikit_learns_over_the_whole_label_set(pairs):
    targets, predicted = np.array(pairs).T
    counts = metrics.confusion(targets, predicted, 5)
    assert metrics.accuracy(counts) == pytest.approx(accuracy_score(targets, predicted))
    expected = f1_score(targets, predicted, labels=range(5), average="macro", zero_division=0)
    assert metrics.macro_f1(counts) == pytest.approx(expected)
