"""Release 0.1.0, from this repository's history, as a baseline."""

import io
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "dda89b2"


@contextmanager
def released():
    """Gives a checkout of it."""
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parents[1])
    with tempfile.TemporaryDirectory(prefix="rumorray-release-") as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


def command_of(checkout):
    """In place of `measuring.RUMORRAY`. Python's -P keeps the current folder's package out."""
    return "env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-m", "rumorray"
