"""`split_seed: [0, 1, 2]`: several draws of a split in one row."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from rumorray.analysis.intervals import Scored, difference, resample, resample_draws
from rumorray.analysis.outcomes import read_outcomes
from rumorray.analysis.summary import summarise
from rumorray.experiment import folds
from rumorray.experiment.pools import pool_name, seeds_in
from rumorray.store.results import Store
from tests.analysis.worlds import World
from tests.helpers import run_here, store_dataset, write_job


@given(st.sets(st.integers(0, 12), min_size=1))
def test_a_pools_name_gives_its_seeds_back(seeds):
    assert seeds_in(pool_name(seeds)) == sorted(seeds)


def test_draws_are_one_row_of_the_results_that_each_gives_alone(tmp_path):
    for seed in (0, 2):
        run_here(write_job(tmp_path, "alone", models=["random", "majority"], split_seed=seed, seeds=2))
    job = write_job(tmp_path, models=["random", "majority"], split_seed=[2, 0, 1, 1], seeds=2)
    assert len(run_here(job).fits) == 4
    seeds, [cell] = rumorray.results(job, per_seed=True), rumorray.results(job)[1:].to_dict("records")
    scores = seeds["accuracy"][seeds["model"] == "random"]
    assert seeds["split_seed"].tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert (cell["split_seed"], cell["seeds"]) == ("0,1,2", 6)
    assert (cell["accuracy"], cell["accuracy_sd"]) == pytest.approx((scores.mean(), scores.std()))
    assert rumorray.results()["split_seed"].tolist() == [0, 0, 2, 2, "0,1,2", "0,1,2"]
    assert rumorray.results(tmp_path / "alone.yaml")["split_seed"].tolist() == [2, 2]
    [row] = rumorray.compare("random", "majority", job).to_dict("records")
    assert (row["split_seed"], row["score_a"]) == ("0,1,2", pytest.approx(cell["accuracy"]))


def test_draws_weigh_alike_and_the_row_names_those_that_have_results(tmp_path, home):
    run_here(write_job(tmp_path, models=["random"], split_seed=[0, 1, 2], seeds=3))
    rows = rumorray.results(per_seed=True).query("split_seed == 0 or (split_seed == 2 and seed == 0)")
    [outcome] = read_outcomes(Store(home), rows, summarise(rows))
    expected = rows.groupby("split_seed")["accuracy"].mean().mean()
    assert (outcome.cell["split_seed"], outcome.cell["seeds"]) == ("0,2", 4)
    assert (outcome.score, outcome.interval().estimate) == pytest.approx((expected, expected))


def test_draws_that_are_the_same_count_once(tmp_path, home):
    run_here(write_job(tmp_path, "alone", models=["random"], splits=["time"], seeds=2))
    run_here(write_job(tmp_path, models=["random"], splits=["time"], split_seed=[0, 1, 2], seeds=2))
    rows = rumorray.results(per_seed=True)
    alone, pooled = read_outcomes(Store(home), rows, summarise(rows))
    assert (pooled.cell["seeds"], pooled.cell["accuracy_sd"]) == (2, alone.cell["accuracy_sd"])
    for by_event in (True, False):
        first, second = (vars(each.resampled(by_event=by_event).interval()) for each in (alone, pooled))
        assert first == pytest.approx(second)


def test_results_on_other_data_are_not_pooled_with_current_ones(tmp_path, demo):
    job = write_job(tmp_path, datasets=["mine"], split_seed=[0, 1])
    for threads in (demo, demo.where(demo.events < 40)):
        store_dataset(threads, "mine")
        run_here(job)
    assert rumorray.results()[["seeds", "stale"]].to_numpy().tolist() == [[2, False]]
    assert sorted(rumorray.results(all_versions=True)[["seeds", "stale"]].to_numpy().tolist()) == [
        [2, False],
        [2, True],
    ]


def test_the_interval_holds_the_spread_over_draws():
    # So many posts that each draw's own interval is narrow.
    posts = np.arange(10_000)
    draws = [Scored(0 * posts, 1 * (posts >= right), posts) for right in (4760, 3480, 3530)]
    found = resample_draws(draws, 2, "accuracy", None)
    alone = resample(*draws[0], 2).interval()
    assert alone.high - alone.low < 0.03
    assert found.estimate == pytest.approx(0.39233, abs=1e-5)
    assert found.interval().low < 0.348 < 0.476 < found.interval().high
    # A gap that is the same in every draw is certain all the same.
    lower = resample_draws(
        [each._replace(predicted=each.predicted | (posts < 200)) for each in draws], 2, "accuracy", None
    )
    assert difference(found, lower).low > 0.01


def test_the_pooled_interval_covers_the_mean_over_all_draws():
    # Each draw tests a quarter of the same 60 events, and has luck of its own in training.
    world, random, covered = World(seed_spread=1.0), np.random.default_rng(0), []
    truth = world.truth()["accuracy"][0]
    for _ in range(200):
        targets, (predicted, _), events = world.draw(random, 60, seeds=3)
        tested = ((random.random(60) < 0.25)[events] for _ in predicted)
        draws = [Scored(targets[its], row[its], events[its]) for row, its in zip(predicted, tested, strict=True)]
        found = resample_draws(draws, world.classes, "accuracy", None).interval()
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.93


def test_each_draw_is_held_to_its_own_baseline(tmp_path, nights):
    nights(write_job(tmp_path, seeds=2))
    night = nights(write_job(tmp_path, seeds=2, split_seed=[0, 1]))
    assert night.cells["baseline"].notna().tolist() == [True, False]
    assert not night.regressed


def test_reading_results_draws_no_split_for_each_seed(tmp_path, monkeypatch):
    run_here(write_job(tmp_path, split_seed=list(range(1, 9))))
    folds._draw.cache_clear()
    assert rumorray.results()[["split_seed", "stale"]].to_numpy().tolist() == [["1-8", False]]
    assert folds._draw.cache_info().misses == 1
