import logging
from types import SimpleNamespace

import pytest

from rumorray import progress


@pytest.mark.parametrize(
    ("step", "said"), [(0.01, []), (0.75, ["Work: about 70 seconds more."]), (6, ["Work: about 10 minutes more."])]
)
def test_an_estimate_follows_the_pace_and_leaves_out_a_slow_first_step(monkeypatch, caplog, step, said):
    estimate = progress.Estimate("Work")
    with caplog.at_level(logging.INFO):
        for done in range(1, 101):
            monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda now=60 + done * step: now))
            estimate.reached(done / 100)
    assert caplog.messages == said
