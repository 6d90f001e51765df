import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import binom, hypergeom

from rumorray.analysis.audit.significance import prediction_p_value, presence_p_values, tail_bound


def clustered(rng, purity, events=30, classes=3):
    """Events of very unequal size, and labels that follow them."""
    event = np.repeat(np.arange(events), np.ceil(rng.lognormal(1, 1, events)).astype(int))
    own = rng.integers(classes, size=len(event))
    return event, np.where(rng.random(len(event)) < purity, rng.integers(classes, size=events)[event], own)


@given(st.integers(1, 60), st.integers(1, 99), st.data())
def test_the_bound_is_never_below_the_true_tail(trials, marked, data):
    hits = data.draw(st.integers(0, trials))
    bound = tail_bound(hits, trials, marked / 100) * (1 + 1e-9)
    assert binom.sf(hits - 1, trials, marked / 100) <= bound
    assert hypergeom.sf(hits - 1, 100, marked, trials) <= bound


@pytest.mark.parametrize("purity", [1.0, 0.5, 0.0])
def test_predictions_that_only_follow_events_are_rarely_significant(purity):
    rng = np.random.default_rng(0)
    honest, naive = [], []
    for _ in range(150):
        events, targets = clustered(rng, purity)
        guesses = np.eye(3)[rng.integers(3, size=30)[events]]
        honest.append(prediction_p_value(guesses, targets, events, rng) <= 0.05)
        if purity == 1 and len(naive) < 40:
            naive.append(prediction_p_value(guesses, targets, np.arange(len(events)), rng) <= 0.05)
    assert np.mean(honest) <= 0.08
    assert not naive or np.mean(naive) > 0.15  # the same data does fool a test that takes threads as independent


def test_two_events_are_enough_where_labels_differ_within_them():
    rng = np.random.default_rng(0)
    events, targets = np.repeat([0, 1], 50), np.tile([0, 1], 50)
    assert prediction_p_value(np.eye(2)[targets], targets, events, rng) < 0.001
    assert prediction_p_value(np.eye(2)[events], events, events, rng) > 0.4


def test_a_phrase_counts_once_in_an_event_with_one_label():
    events = np.concatenate([np.zeros(40, int), np.arange(1, 161)])
    targets = np.concatenate([np.zeros(80, int), np.ones(120, int)])
    threads = np.arange(200)
    present = sparse.csr_array(np.stack([threads < 40, (threads >= 40) & (threads < 80)], axis=1).astype(np.float32))
    one_event, forty_events = presence_p_values(present, np.array([0, 0]), targets, events)
    assert one_event > 0.2
    assert forty_events < 1e-20
