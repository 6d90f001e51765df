import pandas as pd
import pytest

from rumorray.report.night import night_summary, night_table

CELL = {"dataset": "mine", "test_dataset": "mine", "split": "published", "split_seed": 0, "part": "test"}
CELL |= {"history": "prior", "deadline": "all", "model": "meantext", "model_name": "meantext", "overrides": "{}"}
CELL |= {"metric": "f1", "seeds": 3, "baseline": 0.6, "tonight": 0.5, "slowdown": 1.0, "changed": "code"}
CELL |= {"worse": True, "slower": False, "unchecked": ""}


@pytest.mark.parametrize(("axis", "value"), [("part", "dev_test"), ("deadline", "50%"), ("split_seed", 7)])
def test_cells_that_differ_in_one_axis_are_told_apart(axis, value):
    cells = pd.DataFrame([CELL, CELL | {axis: value}])
    assert not night_table(cells).duplicated().any()
    _, usual, other = night_summary("tonight", cells, 0).splitlines()
    assert (str(value) in usual, str(value) in other) == (False, True)


def test_only_regressions_are_listed():
    cells = pd.DataFrame([CELL | {"worse": False, "model": "roottext"}, CELL])
    assert night_summary("tonight", cells, 0).splitlines() == [
        "rumorray tonight: 2 cells, 1 regressed, 0 results failed.",
        "meantext on mine, published split, prior history is worse: f1 60.0 to 50.0, time 1.00x. Changed: code.",
    ]
    assert night_summary("tonight", cells[:1], 0).count("\n") == 0
