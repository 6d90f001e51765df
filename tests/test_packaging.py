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


def test_files_are_written_where_there_is_no_flock_as_on_windows(tmp_path):
    script = """
import sys, pathlib, pyarrow.parquet, platformdirs
sys.modules["fcntl"] = None
from rumorray.detector.folder import check_folder, replacing_folder
sys.platform = "win32"
for _ in range(2):
    with replacing_folder(pathlib.Path("model")) as draft:
        (draft / "weights").write_text("1")
check_folder(pathlib.Path("model"))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
