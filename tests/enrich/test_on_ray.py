"""The commands, on real Ray."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
import pyarrow as pa
import pytest

import rumorray
from rumorray.data.schema import STRING
from rumorray.enrich.calls import THREADS
from rumorray.enrich.services import x_service
from rumorray.enrich.x import Lookup, x_cache
from rumorray.errors import UserError
from tests.enrich.killing import kill_when
from tests.enrich.servers import HANG, NO_CREDIT, TOKEN, tweet_id
from tests.helpers import command

pytestmark = pytest.mark.slow


def frame(numbers):
    return pd.DataFrame({"id": [tweet_id(number) for number in numbers]})


def test_a_killed_command_repeats_only_what_was_in_flight_and_leaves_the_token_nowhere(x, tmp_path, home, monkeypatch):
    frame(range(3000)).to_csv(tmp_path / "ids.csv", index=False)
    arguments = ["hydrate", tmp_path / "ids.csv", "--max-reads", "3000", "--rate", "50", "--format", "json"]
    x.script.extend([None] * 10)
    x.always = HANG

    def ten_are_cached_and_more_in_flight():
        return len(list(Path(home.path).rglob("*.parquet"))) == 10 and len(x.requests) > 12

    with TemporaryDirectory() as ray_folder:  # short, since Ray's sockets go in it
        monkeypatch.setenv("RAY_TMPDIR", ray_folder)
        kill_when(ten_are_cached_and_more_in_flight, subprocess.Popen([sys.executable, "-m", "rumorray", *arguments]))
        answered, sent, x.always = set(x.asked[:1000]), len(x.asked), None
        done = command(*arguments)
        written = [file for top in (ray_folder, home.path, tmp_path) for file in Path(top).rglob("*") if file.is_file()]
        assert any(file.name.startswith("worker-") for file in written)
        assert not [file for file in written if TOKEN.encode() in file.read_bytes()]
    assert done.returncode == 0, done.stderr
    assert (len(x.asked) - sent, answered.intersection(x.asked[sent:])) == (2000, set())
    assert (json.loads(done.stdout)[0]["found"], TOKEN in done.stderr) == (3000, False)


def test_one_cluster_shares_a_limit_stops_together_and_outlives_a_worker(x, google):
    from rumorray.cluster.runtime import connected

    with connected():
        with ThreadPoolExecutor() as pool:
            halves = [frame(range(start, start + 2000)) for start in (0, 2000)]
            assert [each.failed for each in pool.map(lambda half: rumorray.hydrate(half, rate=20), halves)] == [0, 0]
        assert len(x.asked) == len(set(x.asked)) == 4000
        # With a limit for each of the two commands, they could take half as long.
        assert x.times[-1] - x.times[0] > 0.75 * 40 / 20

        x.requests.clear()
        x.always = NO_CREDIT
        with pytest.raises(UserError, match=r"^The X account has no credit"):
            rumorray.hydrate(frame(range(4000, 14_000)), max_reads=10_000, rate=50)
        assert len(x.requests) <= min(os.cpu_count(), 4) < THREADS

        x.requests.clear()
        x.always, answer = None, x.answer

        def kill_the_caller_once(*request):
            if len(x.requests) == 2:
                (worker,) = [each for each in psutil.Process().children(recursive=True) if is_calling(each, x)]
                worker.kill()
            return answer(*request)

        x.answer = kill_the_caller_once
        assert rumorray.hydrate(frame(range(20_000, 20_200)), rate=50).failed == 0
        assert x.asked[100:200] == x.asked[200:]

        texts = pd.DataFrame({"text": [f"tekst {number}" for number in range(40)]})
        posts = rumorray.translate(texts, engine="google", rate=100).posts
        assert posts["text"].tolist() == [f"TEKST {number}" for number in range(40)]


def test_answers_are_merged_as_they_come_and_none_is_lost(x, home, monkeypatch):
    from rumorray.cluster import fan_out

    monkeypatch.setattr(fan_out, "_ITEMS_A_COMPACTION", 40)
    service, ids = x_service(100), [tweet_id(number) for number in range(60)]
    cache = x_cache(service, home)
    assert len(list(fan_out.fan_out(Lookup(service, cache), [(each,) for each in ids]))) == 60
    assert len(cache.folder.files(".parquet")) <= 1 + 60 - 40
    assert cache.lookup(pa.array(ids, STRING))["key"].to_pylist() == ids


def is_calling(process, server):
    port = int(server.address.rpartition(":")[2])
    try:
        return any(each.raddr and each.raddr.port == port for each in process.net_connections())
    except psutil.Error:
        return False
