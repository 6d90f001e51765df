from pathlib import Path

import pyarrow as pa
import pytest

from rumorray import storage
from rumorray.data.schema import STRING
from rumorray.enrich import cache as caching
from rumorray.enrich.cache import Cache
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
    fill(cache, 20)
    for _ in range(2):
        assert values(cache, *map(str, range(21)), None) == [*(f"value {number}" for number in range(20)), None, None]
        assert len(cache.folder.files(".parquet")) == 1


def test_a_lookup_sees_rows_that_another_command_merges_meanwhile(cache, monkeypatch):
    fill(cache, 20)
    read_file, waiting = caching._read_file, [cache]

    def after_a_merge(file):
        if waiting:
            values(waiting.pop())
        return read_file(file)

    monkeypatch.setattr(caching, "_THREADS", 1)
    monkeypatch.setattr(caching, "_read_file", after_a_merge)
    assert values(cache, "0", "19") == ["value 0", "value 19"]


def test_a_damaged_file_is_passed_over_and_left(cache, caplog):
    fill(cache, 20)
    damaged = Path(cache.folder.path, "damaged.parquet")
    damaged.write_bytes(b"PAR1")
    assert (values(cache, "3"), damaged.exists(), "is damaged" in caplog.text) == (["value 3"], True, True)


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
