"""The authors' sizes, with mini-batch Adam and early stopping in place of 600 epochs of per-tree SGD."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rumorray.models.spec import ModelSpec, Range, Resources, Settings


class RvnnSettings(Settings):
    epochs: PositiveInt = 100  # at most
    min_epochs: PositiveInt = 5  # before which no epoch is chosen
    patience: PositiveInt = 5  # epochs without a better dev accuracy
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.0
    vocabulary_size: PositiveInt = 5000
    hidden_size: PositiveInt = 100


TD_RVNN = ModelSpec(
    RvnnSettings(),
    search={
        "learning_rate": Range(3e-4, 2e-2, log=True),
        "weight_decay": Range(1e-7, 1e-3, log=True),
        "batch_size": (16, 32, 64),
    },
    needs=frozenset({"replies"}),
    ignores=frozenset({"history"}),
    resources=Resources(gpus=0.125, seconds=3.0),
    citation="Ma, Gao and Wong, Rumor Detection on Twitter with Tree-structured Recursive Neural Networks, 2018",
    implementation="rumorray.models.rvnn.model:TdRvnn",
)
