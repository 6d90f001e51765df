"""The paper's m = x || MLP(c) || MLP(n), before one linear layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.corpus import Corpus
from rumorray.models.encoder.model import EncoderModel
from rumorray.models.encoder.network import new_linear
from rumorray.models.network import Batcher
from rumorray.models.tabular.features import FeatureColumns
from rumorray.models.tabular.spec import TabularSettings
from rumorray.training.context import Context


class _BatchNorm(nn.BatchNorm1d):
    """A batch of one post, such as an epoch's last, has no spread of its own and takes the running one."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return F.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


class FusionHead(nn.Module):
    """With the paper's 5 numbers and 6 flags, the numeric MLP is 5 -> 5 -> 2 and the categorical one 6 -> 5."""

    def __init__(self, width: int, numbers: int, flags: int, classes: int, dropout: float) -> None:
        super().__init__()
        numeric_width = max(numbers // 2, 1) if numbers else 0
        categorical_width = max(flags // 2, numbers) if flags else 0
        self.dropout = nn.Dropout(dropout)
        self.categorical = nn.Linear(flags, categorical_width) if flags else nn.Identity()
        self.numeric = _numeric_mlp(numbers, numeric_width, dropout) if numbers else nn.Identity()
        self.classify = new_linear(width + categorical_width + numeric_width, classes)

    def forward(self, text: Tensor, flags: Tensor, numbers: Tensor) -> Tensor:
        joined = torch.cat([self.dropout(text), self.categorical(flags), self.numeric(numbers)], dim=1)
        logits: Tensor = self.classify(joined)
        return logits


def _numeric_mlp(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        _BatchNorm(inputs),
        nn.Linear(inputs, inputs),
        _BatchNorm(inputs),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(inputs, outputs),
    )


class BertTabular(EncoderModel[TabularSettings, FeatureColumns]):
    features_type = FeatureColumns

    def learn_features(self, train: Corpus, context: Context) -> FeatureColumns:
        features = FeatureColumns.learn(train, self.settings.features)
        self._check_present(features, train, "to train on")
        return features

    def encode(self, threads: Corpus) -> Batcher:
        self._check_present(self.features, threads, "to score")
        tokens = self.tokens(threads)
        columns = self.features.flags(threads), self.features.numbers(threads)
        return lambda rows: (tokens.take(rows), *(torch.from_numpy(each[rows]) for each in columns))

    def build_head(self) -> FusionHead:
        numbers, flags = len(self.features.scales), self.features.flag_count
        return FusionHead(self.encoder.width, numbers, flags, len(self.task.labels), self.settings.dropout)

    def _check_present(self, features: FeatureColumns, threads: Corpus, role: str) -> None:
        if self.settings.missing_features == "stop":
            features.check_present(threads, role)
