"""The settings of the authors' supervised script, with early stopping."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rumorray.models.spec import ModelSpec, Range, Resources, Settings, Share


class RagclSettings(Settings):
    epochs: PositiveInt = 100  # at most
    min_epochs: PositiveInt = 10  # before which no epoch is chosen
    patience: PositiveInt = 10  # epochs without a better dev accuracy
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    dropout: Share = 0.3
    contrast: NonNegativeFloat = 1e-3  # the weight of the contrastive loss
    temperature: PositiveFloat = 0.5
    edge_dropout: Share = 0.2  # in the first view, of an edge of average centrality
    node_dropout: Share = 0.2  # in the second view, of such a reply
    vocabulary_size: PositiveInt = 5000
    hidden_size: PositiveInt = 128
    layers: PositiveInt = 3


RAGCL = ModelSpec(
    RagclSettings(),
    search={
        "learning_rate": Range(1e-4, 1e-2, log=True),
        "contrast": Range(1e-4, 1.0, log=True),
        "dropout": Range(0.1, 0.7),
        "layers": Range(1, 4),
    },
    needs=frozenset({"replies"}),
    ignores=frozenset({"history"}),
    resources=Resources(gpus=0.125, seconds=14.0),
    citation="Cui and Jia, Propagation Tree Is Not Deep: Adaptive Graph Contrastive Learning Approach for Rumor "
    "Detection, 2024",
    implementation="rumorray.models.ragcl.model:Ragcl",
)
