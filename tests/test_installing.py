"""Installing into clean environments. Each test downloads every library, and takes minutes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from tests.cluster.test_deployment import dockerfile

pytestmark = [pytest.mark.installs, pytest.mark.timeout(1200)]

ROOT = Path(__file__).parents[1]
IMPORT_ALL = """
import importlib, pkgutil, rumorray
for module in pkgutil.walk_packages(rumorray.__path__, "rumorray."):
    if module.name not in ("rumorray.__main__", "rumorray.testing"):
        importlib.import_module(module.name)
"""


@pytest.fixture
def folder():
    """One that any user may enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def run(*line, **options):
    done = subprocess.run(line, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def assert_it_works(scripts, **options):
    run(scripts / "python", "-c", IMPORT_ALL, **options)
    cells = json.loads(run(scripts / "rumorray", "run", "demo", "--format", "json", **options))
    accuracy = {cell["split"]: cell["accuracy"] for cell in cells if cell["model"] == "meantext"}
    assert accuracy["mixed"] > accuracy["event"] + 0.3


def without_checkout():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def test_the_lowest_versions_that_are_allowed(folder):
    """But for torch, whose older builds may be for CUDA alone, and gigabytes to download."""
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = dict(re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", each).groups() for each in required)
    lowest["torch"] = re.search(r"^torch==(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    run(sys.executable, "-m", "venv", folder)
    pins = (f"{name}=={version}" for name, version in lowest.items())
    run(folder / "bin" / "pip", "install", "--no-compile", ROOT, *pins, env=without_checkout())
    assert_it_works(folder / "bin", cwd=folder, env=without_checkout())


@pytest.mark.skipif(os.geteuid(), reason="changing users needs root")
def test_the_dockerfiles_install_serves_an_unprivileged_user(folder):
    """A copy of this interpreter stands for the base image, and `folder` for its root."""
    base, scripts, home = folder / "python", folder / "venv" / "bin", folder / "home"
    shutil.copytree(sys.base_prefix, base, ignore=shutil.ignore_patterns("site-packages", "test"), symlinks=True)
    run(base / "bin" / "python3", "-m", "venv", scripts.parent)
    (folder / "src").mkdir()
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / "src" / name)

    steps = dockerfile()
    [install] = [step for step in steps["RUN"] if step.startswith("pip ")]
    path = {"PATH": f"{scripts}:/usr/bin:/bin"}
    run("sh", "-c", install.replace(" /src", f" {folder}/src"), env=without_checkout() | path)

    uid = int(re.search(r"--uid (\d+)", " ".join(steps["RUN"]))[1])
    home.mkdir()
    os.chown(home, uid, uid)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    variables = dict(each.split("=") for step in steps["ENV"] for each in shlex.split(step))
    variables |= path | {"HOME": str(home), "LD_LIBRARY_PATH": str(base / "lib")}
    as_user = {"user": uid, "group": uid, "extra_groups": [], "cwd": home, "env": variables}
    assert "Usage" in run(*json.loads(steps["CMD"][0]), **as_user)
    run("python", "-c", "import ray.autoscaler._private.aws.node_provider", **as_user)  # what the head scales with
    assert_it_works(scripts, **as_user)
