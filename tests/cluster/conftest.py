import uuid

import pytest

from tests.cluster.servers import S3


@pytest.fixture
def s3(monkeypatch):
    """RUMORRAY_HOME in a bucket on loopback."""
    server = S3(f"bucket-{uuid.uuid4().hex}")
    for name, value in server.variables.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()
