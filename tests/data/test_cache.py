from pathlib import Path

import pyarrow as pa
import pytest

from rumorray import append_only, storage
from rumorray.append_only import AppendOnly
from rumorray.data import cache as caching
from rumorray.data.cache import Cache
from rumorray.data.schema import STRING
from rumorray.errors import UserError


@pytest.fixture
def cache(home):
    return Cache(home / "cache", pa.schema({"value": STRING}))


def values(cache, *keys):
    return cache.lookup(pa.array(keys, STRING))["value"].to_pylist()


def fill(cache, count):
    for number in range(count):
        cache.add([{"key": str(number), "value": f"value {number}"}])


def test_many_files_are_merged_and_nothing_is_lost(cache):
    fill(cache, 40)
    cache.add([{"key": "0", "value": "a later answer"}])
    for _ in range(2):
        assert values(cache, *map(str, range(41)), None) == [*(f"value {number}" for number in range(40)), None, None]
        assert len(cache.folder.files(".parquet")) == 1


def test_a_lookup_sees_rows_that_another_command_merges_meanwhile(cache, monkeypatch):
    fill(cache, 20)
    read_file, waiting = AppendOnly.read_file, [True]

    def after_a_merge(table, file, columns):
        if waiting and waiting.pop():
            table.compact(lambda rows: rows, most_small_files=0)
        return read_file(table, file, columns)

    monkeypatch.setattr(append_only, "_THREADS", 1)
    monkeypatch.setattr(AppendOnly, "read_file", after_a_merge)
    assert values(cache, "0", "19") == ["value 0", "value 19"]


def test_a_damaged_file_is_named_and_set_aside(cache, caplog):
    fill(cache, 20)
    Path(cache.folder.path, "cut.parquet").write_bytes(b"PAR1")
    assert values(cache, "3") == ["value 3"]
    assert "cut.parquet is damaged" in caplog.text
    assert Path(cache.folder.path, "_cut.parquet.damaged").read_bytes() == b"PAR1"


def test_a_newer_format_is_refused(cache, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(caching, "FORMAT_VERSION", 2)
        fill(cache, 1)
    with pytest.raises(UserError, match="cache format 2"):
        values(cache, "0")


@pytest.mark.slow
def test_a_cache_works_in_a_bucket(monkeypatch):
    from tests.cluster.servers import S3

    s3 = S3("enriched")
    try:
        for name, value in s3.variables.items():
            monkeypatch.setenv(name, value)
        test_many_files_are_merged_and_nothing_is_lost(Cache(storage.home() / "cache", pa.schema({"value": STRING})))
    finally:
        s3.stop()
