import subprocess
import sys

import pytest

MODEL = "from .kernel import SCALE\n\ndef score(x):\n    return SCALE * x\n"


def fingerprint_of(folder, model=MODEL, kernel="SCALE = 2\n", unused=""):
    package = folder / "mine"
    package.mkdir(exist_ok=True)
    for name, code in {"__init__": "raise SystemExit", "model": model, "kernel": kernel, "unused": unused}.items():
        (package / f"{name}.py").write_text(code)
    script = "from rumorray.experiment.fits import fingerprint_of as of; print(of(*['mine.model:Mine'] * 2) or 1 / 0)"
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder)


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"model": '"""Words."""\n' + MODEL.replace("SCALE * x", "(SCALE*x)  # why")}, True),
        ({"unused": "anything = 1"}, True),
        ({"model": MODEL.replace("*", "+")}, False),
        ({"kernel": "SCALE = 2.0\n"}, False),
    ],
)
def test_the_fingerprint_follows_meaning_through_imports_without_running_them(tmp_path, change, same):
    assert (fingerprint_of(tmp_path) == fingerprint_of(tmp_path, **change)) == same
