"""`predict --workers`, on real actors."""

import psutil
import pytest

import rumorray
from rumorray.cluster.predict import labelling_workers
from rumorray.detector.saved import SavedModel, trusted_manifest

pytestmark = pytest.mark.slow


def test_the_feed_is_read_only_just_ahead_and_a_killed_worker_costs_nothing(tmp_path, demo):
    rumorray.train(dataset="demo", model="majority", out=(folder := tmp_path / "model"))
    manifest, read = trusted_manifest(folder, trust_code=False), []
    pieces = [demo.where(demo.events == event).posts for event in range(12)]

    def feed():
        for piece in pieces:
            read.append(piece)
            yield piece

    with labelling_workers(folder, manifest, 1, None) as labeller:
        labelled = labeller(feed())
        first = next(labelled)
        assert len(read) == 2
        [worker] = [each for each in psutil.Process().children(recursive=True) if "_Worker" in each.name()]
        worker.kill()
        assert [first, *labelled] == list(map(SavedModel.read(folder, manifest).label, pieces))
