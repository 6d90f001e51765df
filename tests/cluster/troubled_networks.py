"""A network that notes what a Ray Train worker finds, and dies there."""

import json
import os
import signal
from pathlib import Path

import psutil
import torch

from rumorray.models.psa.model import MeanText
from rumorray.models.psa.spec import MEANTEXT


class Killed(MeanText):
    """Notes each epoch that a worker starts, with its first random number. The second dies in epoch 4, once."""

    spec = MEANTEXT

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
        if self.epoch == 4 and self.context.rank == 1 and not (self.folder / "crashed").exists():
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
        with (self.folder / "epochs").open("a") as epochs:
            print(json.dumps(seen), file=epochs)
