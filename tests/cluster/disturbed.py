"""A run that stalls midway, and what must hold after any fault."""

import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil

import rumorray
from rumorray.storage import home
from rumorray.store.results import Store
from tests.cluster.servers import wait_for
from tests.cluster.stalling import SEEDS
from tests.helpers import run_here, write_job


class DisturbedRun:
    def __init__(self, folder, model="Stalls", **settings):
        self.folder = folder
        shutil.copy(Path(__file__).with_name("stalling.py"), folder)
        entry = {"name": f"stalling.py:{model}", "folder": str(folder), **settings}
        self.job = write_job(folder, models=[entry], seeds=SEEDS)
        (folder / "hold").touch()

    def start(self):
        with (self.folder / "log").open("w") as log:
            line = [sys.executable, "-m", "rumorray", "run", self.job]
            # A background shell passes on that Ctrl-C is to be ignored.
            as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            self.driver = psutil.Popen(
                line, stdout=log, stderr=subprocess.STDOUT, start_new_session=True, preexec_fn=as_in_a_terminal
            )
        return self

    def until_stalled(self, workers=1):
        wait_for(lambda: (len(self.waiting()) >= workers and len(stored()) == 2) or self.driver.poll() is not None)
        assert self.driver.poll() is None, self.log
        self.family, self.finished_early = self.driver.children(recursive=True), stored()
        return self

    def waiting(self):
        return [psutil.Process(int(file.name.partition("-")[2])) for file in self.folder.glob("waiting-*")]

    def release(self):
        (self.folder / "hold").unlink()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def assert_no_process_is_left(self):
        wait_for(lambda: all(map(is_gone, self.family)), seconds=90)

    def assert_a_rerun_completes_it(self, monkeypatch):
        """It computes just what is missing, keeps the rest, and ends with an undisturbed run's scores."""
        kept = stored()
        assert self.finished_early.items() <= kept.items()
        assert sorted(fit.seed for fit in run_here(self.job).fits) == sorted(set(range(SEEDS)) - set(kept))
        assert kept.items() <= stored().items()
        disturbed = rumorray.results(per_seed=True)["accuracy"].tolist()
        monkeypatch.setenv("RUMORRAY_HOME", str(self.folder / "undisturbed"))
        run_here(self.job)
        assert disturbed == rumorray.results(per_seed=True)["accuracy"].tolist()


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored():
    """When each seed that succeeded was computed."""
    rows = Store(home()).read(["seed", "finished"], status=["ok"]).to_pydict()
    return dict(zip(rows["seed"], rows["finished"], strict=True))
