"""Models that misbehave in a worker, or note what they find there."""

import json
import os
from pathlib import Path

import psutil

from rumorray import ModelSpec, Resources
from rumorray.models.chance import Majority


def notes():
    return Path(os.environ["RUMORRAY_HOME"])


class Counted(Majority):
    def fit(self, train, dev, context):
        with (notes() / "fits").open("a") as fits:
            print(type(self).__name__, context.seed, os.getpid(), file=fits)
        self.misbehave(context.seed)
        super().fit(train, dev, context)

    def misbehave(self, seed):
        pass


class Long(Counted):
    spec = ModelSpec(resources=Resources(seconds=1000))


class Large(Counted):
    spec = ModelSpec(resources=Resources(cpus=1, gpus=1))


class Wide(Counted):
    spec = ModelSpec(resources=Resources(cpus=2, gpus=1))


class Raises(Counted):
    def misbehave(self, seed):
        print("noise on stdout")
        if seed == 1:
            raise ValueError("no luck")


class Crashes(Counted):
    def misbehave(self, seed):
        if seed == 1:
            os._exit(1)


class CrashesOnce(Counted):
    def misbehave(self, seed):
        if seed and not (notes() / f"crashed {seed}").exists():
            (notes() / f"crashed {seed}").touch()
            os._exit(1)


class Observes(Counted):
    def misbehave(self, seed):
        driver = next(each for each in psutil.Process().parents() if "rumorray" in each.cmdline())
        family = [each for each in (driver, *driver.children(recursive=True)) if each.is_running()]
        sockets = [socket for each in family for socket in each.net_connections()]
        seen = {
            "home": str(Path.home()),
            "programs": sorted({Path(word).name for each in family for word in each.cmdline()[:3]}),
            "addresses": sorted({end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}),
            "pids": [each.pid for each in family],
        }
        (notes() / "seen.json").write_text(json.dumps(seen))
