"""The settings of the authors' code."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rumorray.models.spec import ModelSpec, Range, Resources, Settings, Share


class BidirectionalSettings(Settings):
    """Those that EBGCN shares."""

    epochs: PositiveInt = 200  # at most
    min_epochs: PositiveInt = 20  # dev loss on new events is lowest before the network has learned anything
    patience: PositiveInt = 10  # epochs without a better dev loss
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 5e-4
    bottom_up_rate_factor: PositiveFloat = 0.2
    weight_decay: NonNegativeFloat = 1e-4
    edge_dropout: Share = 0.2
    vocabulary_size: PositiveInt = 5000
    hidden_size: PositiveInt = 64
    output_size: PositiveInt = 64


class BigcnSettings(BidirectionalSettings):
    dropout: Share = 0.5


BIGCN = ModelSpec(
    BigcnSettings(),
    search={
        "learning_rate": Range(1e-4, 1e-2, log=True),
        "weight_decay": Range(1e-6, 1e-2, log=True),
        "dropout": Range(0.1, 0.7),
        "edge_dropout": Range(0.0, 0.6),
    },
    needs=frozenset({"replies"}),
    ignores=frozenset({"history"}),
    resources=Resources(gpus=0.125, seconds=6.0),
    citation="Bian and others, Rumor Detection on Social Media with Bi-Directional Graph Convolutional Networks, 2020",
    implementation="rumorray.models.bigcn.model:Bigcn",
)
