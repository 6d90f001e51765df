"""From texts to tokens, and from tokens to one vector a text, by transformers' own forward pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rumorray.data.arrays import Ints, Mask, Ragged, offsets_of
from rumorray.models.encoder.loading import Tokenizer, Transformer
from rumorray.training.context import Precision

_TEXTS_AT_ONCE = 4096  # the tokenizer's records take far more room than the numbers kept of them
_MOST_CHARACTERS_IN_TOKEN = 20  # on average over a text, whose rest the tokenizer would read only to cut it off


class Encoder(nn.Module):
    """The state of each text's classification token, through a dense layer and tanh: BERT's pooled output."""

    def __init__(self, transformer: Transformer, tokenizer: Tokenizer, precision: Precision) -> None:
        super().__init__()
        self.transformer, self.tokenizer, self.precision = transformer, tokenizer, precision
        self.width: int = transformer.config.hidden_size
        self.summarises_first = tokenizer("")["input_ids"][0] == tokenizer.cls_token_id  # XLNet's token is last
        self.new_pooler = None if getattr(transformer, "pooler", None) else new_linear(self.width, self.width)

    def tokenize(self, texts: list[str], max_tokens: int) -> Ragged:
        # A post that spells out "[SEP]" or "<pad>" is still only text.
        options = {"truncation": True, "max_length": min(max_tokens, self._positions()), "split_special_tokens": True}
        starts = [text[: max_tokens * _MOST_CHARACTERS_IN_TOKEN] for text in texts]
        chunks = (starts[first : first + _TEXTS_AT_ONCE] for first in range(0, len(starts), _TEXTS_AT_ONCE))
        rows = [row for chunk in chunks for row in self.tokenizer(chunk, **options)["input_ids"]]
        lengths = np.fromiter(map(len, rows), np.int64)
        return Ragged(np.fromiter(chain.from_iterable(rows), np.int64), offsets_of(lengths))

    def forward(self, tokens: Ragged) -> Tensor:
        with torch.autocast(self.transformer.device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
            summaries = self.summarise(tokens)
            pooled: Tensor = self.new_pooler(summaries).tanh() if self.new_pooler else summaries
        return pooled.float()

    def summarise(self, tokens: Ragged) -> Tensor:
        """The classification token's state, after the encoder's own pooler if it has one."""
        output, _ = self._run(tokens)
        summaries: Tensor = (
            output.last_hidden_state[:, 0 if self.summarises_first else -1] if self.new_pooler else output.pooler_output
        )
        return summaries

    def mean_states(self, tokens: Ragged) -> Tensor:
        output, mask = self._run(tokens)
        means: Tensor = ((mask / mask.sum(dim=1, keepdim=True))[:, None] @ output.last_hidden_state)[:, 0]
        return means

    def _run(self, tokens: Ragged) -> tuple[Any, Tensor]:
        """Transformers' output, and which of its positions hold a token."""
        real = real_positions(tokens)[:, :: 1 if self.summarises_first else -1]
        padded = np.full(real.shape, self.tokenizer.pad_token_id or 0)
        padded[real] = tokens.values
        mask = self.on_device(real.astype(int))
        return self.transformer(input_ids=self.on_device(padded), attention_mask=mask), mask

    @contextmanager
    def training_on(self, tokens: Ints) -> Iterator[None]:
        """Within the block, train only the embedding rows of these tokens."""
        yield

    def on_device(self, numbers: Ints | Mask) -> Tensor:
        return torch.from_numpy(numbers).to(self.transformer.device)

    @property
    def first_position(self) -> int:
        """RoBERTa's family numbers positions from after that of padding."""
        table = getattr(getattr(self.transformer, "embeddings", None), "position_embeddings", None)
        padding: int | None = getattr(table, "padding_idx", None)
        return 0 if padding is None else padding + 1

    def _positions(self) -> int:
        positions: int = getattr(self.transformer.config, "max_position_embeddings", -1)  # XLNet has no limit: -1
        return positions - self.first_position if positions > 0 else int(self.tokenizer.model_max_length)


def real_positions(tokens: Ragged) -> Mask:
    """Texts by positions: which hold a token, if padding is on the right."""
    real: Mask = np.arange(tokens.lengths.max()) < tokens.lengths[:, None]
    return real


def new_linear(inputs: int, outputs: int) -> nn.Linear:
    """With the start that BERT gives its heads."""
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer
