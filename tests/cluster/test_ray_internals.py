"""What rumorray takes from Ray's private names. Those of Ray Train are tried in test_distributed.py."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rumorray.cluster import ray_internals
from rumorray.cluster.runtime import connected, ray  # imported only once rumorray has configured it


def test_no_other_file_has_a_private_name():
    """The import contract sees modules alone, and not attributes, overridden methods or resources."""
    private = re.compile(r"\b(ray|tune)(\.\w+)*\._[a-z]|__internal_|internal_kv|super\(\)\._[a-z]|from ray\S* import _")
    files = Path(ray_internals.__file__).parent.glob("*.py")
    assert [file.name for file in files if private.search(file.read_text())] == ["ray_internals.py"]


@pytest.mark.slow
def test_the_driver_of_a_run_does_without_torch():
    run = "import rumorray, sys; rumorray.run('demo', models=['meantext'], seeds=1); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", run], check=True)


@pytest.mark.slow
def test_a_note_outlives_the_worker_on_the_head_that_made_it():
    @ray.remote(resources=ray_internals.ON_HEAD_NODE, max_retries=0)
    def note_and_die():
        ray_internals.put_note("place", 7)
        os._exit(1)

    with connected():
        with pytest.raises(ray.exceptions.WorkerCrashedError):
            ray.get(note_and_die.remote())
        assert [ray_internals.take_note("place") for _ in range(2)] == [7, 0]
        assert ray.cluster_resources()["CPU"] <= ray_internals.detected_cpus() <= os.cpu_count()
