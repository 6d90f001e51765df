from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray import UserError
from rumorray.data.cache import Cache
from rumorray.data.schema import STRING
from rumorray.storage import Location, replacing
from rumorray.store.results import Store
from rumorray.store.schema import RESULTS


def row(key, second=0, status="ok", run_id="run"):
    return {
        "result_key": key,
        "run_id": run_id,
        "status": status,
        "seed": second,
        "finished": datetime.fromtimestamp(second, UTC),
    }


@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=4), max_size=4))
def test_each_result_is_read_once_as_its_latest_success_or_else_failure(tmp_path_factory, files):
    store, expected, second = Store(Location(str(tmp_path_factory.mktemp("store")))), {}, 0
    for file in files:
        rows = [row(key, second := second + 1, "ok" if ok else "failed") for key, ok in file]
        store.append(rows)
        store.append(rows)
        for each in rows:
            expected[each["result_key"]] = max(
                expected.get(each["result_key"], ("", 0)), (each["status"], each["seed"])
            )
    read = store.read().to_pylist()
    assert sorted((each["result_key"], (each["status"], each["seed"])) for each in read) == sorted(expected.items())


def test_keywords_select_rows(home):
    Store(home).append([row("a"), row("b"), row("c", status="failed")])
    assert Store(home).read(["result_key"], result_key=["a", "c"], status=["ok"]).to_pydict() == {"result_key": ["a"]}


def test_a_damaged_file_is_named_and_the_rest_is_read(home, caplog):
    store = Store(home)
    store.append([row("lost")])
    [damaged] = Path(store.table.folder.path).iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-20])
    store.append([row("kept")])
    assert store.read()["result_key"].to_pylist() == ["kept"]
    assert damaged.name in caplog.text


def test_a_column_that_an_older_file_lacks_is_null_and_no_damage(home, caplog):
    Cache(home, pa.schema({"text": STRING})).add([{"key": "a", "text": "paid for"}])
    wider = Cache(home, pa.schema({"text": STRING, "views": pa.int64()}))
    wider.add([{"key": "b", "views": 3}])
    found = wider.lookup(pa.array(["a", "b"], STRING)).select(["text", "views"]).to_pydict()
    assert (found, caplog.text) == ({"text": ["paid for", None], "views": [None, 3]}, "")


def test_a_newer_format_is_refused(home):
    (Store(home).table.folder / "new.parquet").write_parquet(
        RESULTS.with_metadata({"rumorray.format": "3"}).empty_table()
    )
    with pytest.raises(UserError, match=r"new\.parquet has store format 3"):
        Store(home).read()


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def write_half():
        with replacing(tmp_path / "file") as draft:
            draft.write_text("half")
            raise OSError("disk full")

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_flipped_bit_in_the_predictions_sets_the_file_aside(home):
    store = Store(home)
    store.append([row("a") | {"probabilities": np.random.default_rng(0).random(50_000, dtype=np.float32)}])
    [file] = Path(store.table.folder.path).iterdir()
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert len(store.read(["probabilities"])) == len(store.read()) == 0
    assert file.with_name(f"_{file.name}.damaged").read_bytes() == content


def test_runs_stay_apart_through_compaction(home):
    store = Store(home)
    for second, run in enumerate(["monday", "monday", "tuesday"]):
        store.append([row("a", second, run_id=run)])
    store.compact(most_small_files=1)
    assert len(store.table.folder.files(".parquet")) == 1
    assert store.read(every_run=True)["seed"].to_pylist() == [2, 1]
    assert store.read()["seed"].to_pylist() == [2]
    assert Store(home, "monday").read()["seed"].to_pylist() == [1]


def test_a_compaction_that_died_before_deleting_counts_nothing_twice(home):
    store = Store(home)
    store.append([row("a")])
    store.append([row("b")])
    before = {file: file.read_bytes() for file in Path(store.table.folder.path).iterdir()}
    store.compact(most_small_files=1)
    for file, content in before.items():
        file.write_bytes(content)
    assert sorted(store.read(every_run=True)["result_key"].to_pylist()) == ["a", "b"]


def test_readers_miss_nothing_beside_writers_and_compactions(home):
    store, written = Store(home), []

    def write(name):
        for number in range(15):
            store.append([row(f"{name}{number}")])
            written.append(f"{name}{number}")
            store.compact(most_small_files=2)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in "abc"]
        while not all(writer.done() for writer in writers):
            expected = set(written)
            assert expected <= set(store.read(["result_key"])["result_key"].to_pylist())
    assert [writer.result() for writer in writers] == [None] * 3
    assert sorted(store.read()["result_key"].to_pylist()) == sorted(written)
