"""Networks that note what a Ray Train worker finds, or die there."""

import json
import os
import signal
from pathlib import Path

import psutil
import torch

from rumorray.models.psa.model import MeanText
from rumorray.models.psa.spec import MEANTEXT


class Noting(MeanText):
    """Notes each epoch that a worker starts, with its first random number. The last worker may die, once."""

    spec = MEANTEXT
    fatal_epoch = None

    def fit(self, train, dev, context):
        self.context, self.folder = context, Path(context.home.path)
        super().fit(train, dev, context)

    def epoch_batches(self, train, rng):
        self.epoch, self.is_noted = rng.bit_generator.seed_seq.entropy[1], False
        return super().epoch_batches(train, rng)

    def loss(self, batch, targets):
        if not self.is_noted:
            self.is_noted = True
            self.note()
        if self.epoch == self.fatal_epoch and self.context.rank == 1 and not (self.folder / "crashed").exists():
            (self.folder / "crashed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().loss(batch, targets)

    def note(self):
        seen = {
            "epoch": self.epoch,
            "rank": self.context.rank,
            "random": torch.rand(()).item(),
            "addresses": [socket.laddr.ip for socket in psutil.Process().net_connections()],
        }
        with (self.folder / f"{type(self).__name__}.jsonl").open("a") as epochs:
            print(json.dumps(seen), file=epochs)


class Killed(Noting):
    fatal_epoch = 4
