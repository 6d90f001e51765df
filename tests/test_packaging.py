import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import command


@pytest.mark.slow
def test_the_demo_runs_from_an_installed_wheel_and_shows_the_drop(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, Path(__file__).parents[1]], check=True)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    imported = subprocess.check_output(
        [sys.executable, "-c", "import rumorray; print(rumorray)"], text=True, **elsewhere
    )
    assert str(tmp_path / "site") in imported
    done = command("run", "demo", "--format", "json", **elsewhere)
    assert done.returncode == 0, done.stderr
    accuracy = {cell["split"]: cell["accuracy"] for cell in json.loads(done.stdout) if cell["model"] == "meantext"}
    assert accuracy["mixed"] > accuracy["event"] + 0.3
