import re
from pathlib import Path

import duckdb
import pytest

import rumorray
from rumorray.store.results import Store
from rumorray.store.schema import RESULTS
from tests.helpers import run_here, write_job

PAGE = Path(__file__).parents[2] / "docs" / "store.md"


def test_the_documented_queries_count_each_result_once(tmp_path, home):
    run_here(write_job(tmp_path, models=["random"], seeds=3))
    Store(home).append(Store(home).read(RESULTS.names).to_pylist()[:2])
    code = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text().replace("RUMORRAY_HOME", home.path), re.DOTALL))
    expected = pytest.approx(rumorray.results()["accuracy"].item())

    assert [row[-2:] for row in duckdb.sql(code["sql"]).fetchall()] == [(expected, 3)]
    exec(code["python"], names := {})
    assert (names["rows"]["accuracy"].mean(), len(names["rows"])) == (expected, 3)
