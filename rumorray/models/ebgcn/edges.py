"""Edge inference: how far to trust each reply relation, and the Bayesian loss that keeps that consistent."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.models.ebgcn.spec import EbgcnSettings
from rumorray.training.batch_norm import BatchNorm
from rumorray.training.products import Linear


class EdgeInference(nn.Module):
    def __init__(self, settings: EbgcnSettings) -> None:
        super().__init__()
        self.all_pairs, size = settings.differences == "all-pairs", settings.hidden_size

        def network() -> nn.Sequential:
            """Gives an edge `size` numbers: all from its one row of differences, or one from each of `size` rows."""
            last = Linear(size, 1 if self.all_pairs else size)
            return nn.Sequential(Linear(size, size, bias=False), BatchNorm(size), nn.LeakyReLU(inplace=True), last)

        self.similarity = network()
        self.posterior = nn.ModuleList(network() for _ in range(4))
        self.relations, self.sampled_relations = (nn.Linear(size, settings.relations, bias=False) for _ in range(2))

    def forward(self, senders: Tensor, receivers: Tensor, noise: Tensor | None) -> tuple[Tensor, Tensor | float]:
        """From the states at each edge's ends to its weight; and with standard normal `noise`, the mean loss."""
        differences = (senders[:, None] - receivers[:, :, None] if self.all_pairs else senders - receivers).abs()
        differences = differences.flatten(0, -2)
        similarity = self.similarity(differences).view_as(senders)
        strengths = self.relations(similarity).sigmoid()
        if noise is None or not len(senders):
            return strengths.mean(dim=1), 0.0

        weight, bias, weight_log_variance, bias_log_variance = (
            network(differences).view_as(senders) for network in self.posterior
        )
        variance = torch.addcmul(bias_log_variance.exp(), similarity.square(), weight_log_variance.exp())
        sample = torch.addcmul(bias, weight, similarity).addcmul(variance.sqrt(), noise)
        sampled = self.sampled_relations(sample.sigmoid()).log_softmax(dim=1)
        loss = F.kl_div(strengths.log_softmax(dim=1), sampled, reduction="batchmean", log_target=True)
        return strengths.mean(dim=1), loss
