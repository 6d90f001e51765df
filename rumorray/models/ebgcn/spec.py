"""The settings of the authors' code."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from rumorray.models.bigcn.spec import BidirectionalSettings
from rumorray.models.spec import ModelSpec, Range, Resources


class EbgcnSettings(BidirectionalSettings):
    min_epochs: PositiveInt = 10  # with batch norm, it learns in half of the epochs that BiGCN takes
    relations: PositiveInt = 2  # latent kinds of edge
    edge_loss: NonNegativeFloat = 0.2  # the weight of each direction's consistency loss
    # An edge is judged by the differences between its ends' states: unit by unit, or between all pairs of units.
    differences: Literal["aligned", "all-pairs"] = "aligned"

    @property
    def pace(self) -> float:
        return 1.0 if self.differences == "aligned" else 70.0


EBGCN = ModelSpec(
    EbgcnSettings(),
    search={
        "learning_rate": Range(1e-4, 1e-2, log=True),
        "weight_decay": Range(1e-6, 1e-2, log=True),
        "edge_dropout": Range(0.0, 0.6),
        "relations": Range(2, 5),
        "edge_loss": Range(0.0, 1.0),
    },
    needs=frozenset({"replies"}),
    ignores=frozenset({"history"}),
    resources=Resources(gpus=0.125, seconds=7.0),
    citation="Wei, Hu, Zhou, Yue and Hu, Towards Propagation Uncertainty: Edge-enhanced Bayesian Graph Convolutional "
    "Networks for Rumor Detection, 2021",
    implementation="rumorray.models.ebgcn.model:Ebgcn",
)
