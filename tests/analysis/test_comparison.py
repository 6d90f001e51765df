import json

import numpy as np
import pytest

import rumorray
from rumorray.analysis.comparison import holm
from rumorray.report.comparisons import comparison_table
from tests.helpers import command, run_here, write_job
from tests.report.stores import store_cell, store_failure


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_each_setting_gets_the_verdict_that_its_evidence_supports():
    for dataset, skill, options in [
        ("clear", 0.9, {}),
        ("close", 0.6, {}),
        ("few", 1.0, {"events": 3}),
        ("once", 0.9, {"seeds": 1}),
        ("reversed", 0.2, {"event": None}),
    ]:
        store_cell("a", skill, dataset, **options)
        store_cell("b", 0.6, dataset, **options)
    store_cell("a", 0.9, "alone")
    found = rumorray.compare("a", "b")
    assert dict(zip(found["dataset"], found["verdict"], strict=True)) == {
        "clear": "a is better",
        "close": "no clear difference",
        "few": "too few events",
        "once": "too few seeds",
        "reversed": "b is better",
    }
    assert found["events"].tolist() == [40, 40, 3, 40, 200]
    assert found["p_adjusted"].min() == pytest.approx(3 * found["p_value"].min(), rel=1e-9, abs=0)
    assert found["p_adjusted"].isna().tolist() == [False, False, True, True, False]
    assert comparison_table(found)["verdict"][0] == "a is better; stale"


def test_rows_that_cannot_be_tested_do_not_weaken_the_one_that_can():
    store_cell("a", 0.72, "tested")
    store_cell("b", 0.6, "tested")
    [alone] = rumorray.compare("a", "b").to_dict("records")
    for number in range(20):
        for model in "ab":
            store_cell(model, 0.5, f"untested-{number}", **({"events": 3} if number % 2 else {"seeds": 1}))
    among = rumorray.compare("a", "b").iloc[0]
    assert (among["p_adjusted"], among["verdict"]) == (alone["p_value"], "a is better")
    assert 21 * alone["p_value"] > 0.05


def test_the_command_compares_the_scores_that_results_prints(tmp_path):
    job = write_job(tmp_path, models=["majority", "random"], seeds=3)
    run_here(job)
    done = command("compare", "majority", "random", "--job", job, "--metric", "macro_f1", "--format", "json")
    [row], (first, second) = json.loads(done.stdout), rumorray.results()["macro_f1"]
    assert (row["score_a"], row["score_b"], row["difference"]) == pytest.approx((first, second, first - second))
    assert row["low"] < row["difference"] < row["high"]
    assert not row["stale"]


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ("typo", {}, "no results for the model 'typo'.*a, b"),
        ("a", {}, "the same model"),
        ("elsewhere", {}, "no finished setting in common"),
        ("crashed", {}, "no finished setting in common"),
        ("older", {}, "different versions of the data"),
        ("b", {"metric": "f1"}, "positive class"),
        ("b", {"metric": "auc"}, "Unknown metric"),
        ("b", {"job": "psa"}, "No results of job 'psa'"),
    ],
)
def test_what_cannot_be_compared_is_explained(other, options, message):
    store_cell("a", 0.5)
    store_cell("b", 0.5)
    store_cell("elsewhere", 0.5, split="mixed")
    store_cell("older", 0.5, event="another event ")
    store_failure("crashed", "Out of memory")
    with pytest.raises(rumorray.UserError, match=message):
        rumorray.compare("a", other, **options)
