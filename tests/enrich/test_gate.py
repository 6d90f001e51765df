import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from rumorray.enrich.calls import Finished, serve
from rumorray.enrich.gate import Gate
from rumorray.enrich.services import Service
from rumorray.errors import UserError


def test_runs_share_one_rate():
    gate, started = Gate(), time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda turn: gate.wait(f"run {turn % 2}", 200), range(41)))
    assert time.monotonic() - started > 40 / 200


def test_a_stop_wakes_its_own_run_from_a_pause_and_no_other():
    gate = Gate()
    gate.stop("first")
    assert (gate.wait("first", 1), gate.wait("second", 1)) == (False, True)
    gate.pause(3600)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(gate.wait, "second", 1)
        gate.stop("second")
        assert waiting.result() is False


@pytest.mark.parametrize(
    ("items", "expected"), [("a", ["turn", "a"]), ("ab", ["turn", "a", "turn", "turn", "b"])], ids=["one", "two"]
)
def test_a_cold_first_request_is_followed_by_an_unused_turn(items, expected):
    events = []

    class Recording(Gate):
        def wait(self, run, rate):
            events.append("turn")
            return super().wait(run, rate)

    work = SimpleNamespace(service=Service("X", "http://localhost", 1000), open=lambda: nullcontext(events.append))
    assert list(serve(work, items, Recording(), "run")) == [Finished(item) for item in items]
    assert events == expected


def test_a_token_goes_unencrypted_only_to_loopback(monkeypatch):
    monkeypatch.delenv("RUMORRAY_OFFLINE")
    with pytest.raises(UserError, match="https://HOST"):
        Service("X", "http://relay.invalid", 1).check_allowed()
