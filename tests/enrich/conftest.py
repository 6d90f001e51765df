import uuid
from functools import partial

import pytest

from rumorray.enrich import services
from rumorray.enrich.calls import serve
from rumorray.enrich.gate import Gate
from tests.enrich import servers


@pytest.fixture(autouse=True)
def no_service(monkeypatch):
    """With these unset, RUMORRAY_OFFLINE refuses every request."""
    for name in ("RUMORRAY_X_URL", "RUMORRAY_GOOGLE_URL", "X_BEARER_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def x(monkeypatch):
    with servers.X() as server:
        monkeypatch.setenv("RUMORRAY_X_URL", server.address)
        monkeypatch.setenv("X_BEARER_TOKEN", servers.TOKEN)
        yield server


@pytest.fixture
def google(monkeypatch):
    with servers.Google() as server:
        monkeypatch.setenv("RUMORRAY_GOOGLE_URL", server.address)
        yield server


@pytest.fixture
def hurry(monkeypatch):
    """Work is done in this process, with short pauses. Call it to change more of `Service`."""
    gate, service = Gate(), services.Service
    monkeypatch.setattr("rumorray.api.enriching._on_ray", lambda work, items: serve(work, items, gate, uuid.uuid4()))
    for rate in ("X_RATE", "GOOGLE_RATE"):
        monkeypatch.setattr(services, rate, 1000)

    def change(**fields):
        monkeypatch.setattr(services, "Service", partial(service, **{"first_pause": 0.0002} | fields))

    change()
    return change
