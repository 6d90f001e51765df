import time
from concurrent.futures import ThreadPoolExecutor

import pytest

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


def test_a_token_goes_unencrypted_only_to_loopback(monkeypatch):
    monkeypatch.delenv("RUMORRAY_OFFLINE")
    with pytest.raises(UserError, match="https://HOST"):
        Service("X", "http://relay.invalid", 1).check_allowed()
