import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score

from rumorray.analysis.intervals import difference, interval, resample
from tests.analysis.worlds import WORLDS

TEXTBOOK = {
    "accuracy": accuracy_score,
    "macro_f1": lambda *pair: f1_score(*pair, labels=[0, 1, 2], average="macro", zero_division=0),
    "weighted_f1": lambda *pair: f1_score(*pair, average="weighted", zero_division=0),
    "f1": lambda *pair: f1_score(*pair, labels=[1], average="macro", zero_division=0),
}


@pytest.mark.parametrize("metric", TEXTBOOK)
def test_leaving_an_event_out_equals_scoring_the_rest(metric):
    random, score = np.random.default_rng(0), TEXTBOOK[metric]
    targets, predicted, events = random.integers(3, size=12), random.integers(3, size=(2, 12)), np.arange(12) ** 2 % 7
    found = resample(targets, predicted, events, 3, metric, 1)
    rests = [events != event for event in np.unique(events)]
    assert found.by_seed == pytest.approx([score(targets, row) for row in predicted])
    assert found.without_event == pytest.approx(
        [np.mean([score(targets[rest], row[rest]) for row in predicted]) for rest in rests]
    )


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=1, max_size=30), st.sampled_from(list(TEXTBOOK)))
def test_bounds_hold_the_estimate_and_a_model_does_not_differ_from_itself(posts, metric):
    targets, events, *predicted = np.array(posts).T
    found = resample(targets, np.stack(predicted), events, 3, metric, 1)
    bounds, gap = found.interval(), difference(found, found)
    assert 0 <= bounds.low <= bounds.estimate <= bounds.high <= 1
    assert (gap.estimate, gap.p_value) == (0, 1)


def test_many_posts_without_events_get_the_binomial_interval():
    found = interval(np.zeros(2000, int), (np.arange(2000) % 5 == 0).astype(int), None, 2)
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(1600, 2000).proportion_ci(method="wilson"), abs=1e-4
    )


def test_more_posts_of_the_same_events_tell_no_more():
    targets, (predicted, _), events = WORLDS["binary"].draw(np.random.default_rng(0), 20)
    once = interval(targets, predicted, events, 2)
    tenfold = interval(np.tile(targets, 10), np.tile(predicted, 10), np.tile(events, 10), 2)
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_seeds_that_disagree_widen_the_interval():
    targets, lucky = np.zeros(400, int), np.arange(400) % 2
    steady, unsteady = (interval(targets, np.stack(rows), None, 2) for rows in ([lucky] * 2, [targets, targets + 1]))
    assert steady.estimate == unsteady.estimate
    assert unsteady.high - unsteady.low > 5 * (steady.high - steady.low)


@pytest.mark.parametrize(("sizes", "too_few"), [([50] * 5, True), ([1] * 6, False), ([500] + [1] * 35, True)])
def test_few_events_or_one_that_outweighs_the_rest_are_too_few(sizes, too_few):
    events = np.repeat(np.arange(len(sizes)), sizes)
    found = interval(events % 2, events % 2, events, 2)
    assert found.too_few == too_few
    assert found.low < 0.65


@pytest.mark.parametrize("name", ["one label an event", "strong model", "very unequal events"])
def test_intervals_cover_the_truth_with_few_unequal_events(name):
    world, random = WORLDS[name], np.random.default_rng(0)
    truth = world.truth()
    for count in (3, 12, 36):
        covered = []
        for _ in range(150):
            targets, models, events = world.draw(random, count)
            for metric, (score, other) in truth.items():
                first, second = (resample(targets, each, events, world.classes, metric) for each in models)
                found, gap = first.interval(), difference(first, second)
                covered.append((found.low <= score <= found.high, gap.low <= score - other <= gap.high))
        assert np.mean(covered, axis=0).min() >= 0.92
