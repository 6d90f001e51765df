import numpy as np
import pandas as pd
import pytest

from rumorray.analysis.regressions import against_baseline
from rumorray.store.schema import CELL

CELLS, SEEDS = 9, 20


def night(rng, drop=0.0, slowdown=1.0, **changes):
    """Seeds that spread by 2 points, as PSA's do, drawn anew as if the code had changed.

    Times vary by 10% from night to night, and by 10% more from fit to fit. Only the first cell is planted.
    """
    cell = np.repeat(np.arange(CELLS), SEEDS)
    rows = dict.fromkeys([*CELL, "fingerprint", "data_digest", "test_digest", "inputs", "result_key"], "same")
    rows |= {"overrides": "{}", "settings": "{}", "threshold": np.nan}
    rows |= {"hardware": "same", "device": "cpu", "cpu_threads": 1, "versions": '{"torch": "1"}'}
    rows |= {"model": cell, "seed": np.tile(np.arange(SEEDS), CELLS), "status": "ok", "metric": "accuracy"}
    rows["accuracy"] = rng.normal(0.5, 0.02, len(cell)) - drop * (cell == 0)
    rows["seconds"] = 5 * rng.lognormal(0, 0.1) * rng.lognormal(0, 0.1, len(cell)) * np.where(cell == 0, slowdown, 1)
    return pd.DataFrame(rows | changes)


@pytest.mark.parametrize("seed", range(3))
def test_a_drop_of_five_points_is_caught_with_what_changed(seed):
    rng = np.random.default_rng(seed)
    cells = against_baseline(night(rng, drop=0.05, fingerprint="new", versions='{"torch": "2"}'), night(rng))
    assert cells["worse"].tolist() == [True] + [False] * (CELLS - 1)
    assert cells["changed"][0] == "code, versions (torch 1 to 2)"


def test_a_hundred_quiet_nights_raise_at_most_one_alarm():
    rng = np.random.default_rng(0)
    baseline = night(rng)
    nights = (against_baseline(night(rng), baseline) for _ in range(100))
    assert sum((cells["worse"] | cells["slower"]).any() for cells in nights) <= 1


def test_a_drop_must_be_both_large_and_significant():
    baseline = night(np.random.default_rng(0))
    assert not against_baseline(baseline.assign(accuracy=baseline["accuracy"] - 0.01), baseline)["worse"].any()
    assert against_baseline(baseline.assign(accuracy=baseline["accuracy"] - 0.03), baseline)["worse"].all()
    one_bad_seed = baseline["accuracy"].where(baseline["seed"] > 0, 0)
    assert not against_baseline(baseline.assign(accuracy=one_bad_seed), baseline)["worse"].any()


@pytest.mark.parametrize(("hardware", "slower"), [("same", 1), ("other", 0)])
def test_speed_is_compared_on_like_hardware_only(hardware, slower):
    rng = np.random.default_rng(0)
    assert against_baseline(night(rng, slowdown=2.5, hardware=hardware), night(rng))["slower"].sum() == slower
