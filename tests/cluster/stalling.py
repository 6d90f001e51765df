"""A model that waits from its third seed on, so that a test can strike while work is both done and under way."""

import os
import resource
import time
from pathlib import Path

import numpy as np

from rumorray import ModelSpec, Resources, Settings
from rumorray.models.chance import Random

SEEDS = 6


class StallSettings(Settings):
    folder: str = ""


class Stalls(Random):
    spec = ModelSpec(StallSettings(), resources=Resources(seconds=10))  # so each fit is stored before the next

    def fit(self, train, dev, context):
        folder = Path(self.settings.folder)
        if context.seed >= 2 and (folder / "hold").exists():
            (folder / f"waiting-{os.getpid()}").touch()
            while (folder / "hold").exists():
                time.sleep(0.05)
        super().fit(train, dev, context)


class Gluttonous(Random):
    spec = ModelSpec(StallSettings())

    def fit(self, train, dev, context):
        if context.seed == 1 and Path(self.settings.folder, "hold").exists():
            limits = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (2**33, limits[1]))
            try:
                np.ones(2**31)
            finally:
                resource.setrlimit(resource.RLIMIT_DATA, limits)
        super().fit(train, dev, context)
