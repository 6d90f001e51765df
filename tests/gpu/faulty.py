"""Models with the faults that only a GPU would show."""

import torch

from rumorray import ModelSpec
from rumorray.models.psa.model import MeanText
from rumorray.models.psa.spec import TextSettings


class MixesDevices(MeanText):
    spec = ModelSpec(TextSettings(epochs=12, learning_rate=0.01))

    def loss(self, batch, targets):
        return (super().loss(batch, targets) * torch.ones(2)).mean()


class WaitsEachStep(MeanText):
    spec = MixesDevices.spec

    def loss(self, batch, targets):
        return super().loss(batch, targets) * bool((targets >= 0).all())
