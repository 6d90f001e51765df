"""From texts to tokens, and from tokens to one vector a text, by transformers' own forward pass."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rumorray.data.arrays import Ints, Mask, Ragged, offsets_of
from rumorray.models.encoder import prepacked
from rumorray.models.encoder.loading import Tokenizer, Transformer
from rumorray.models.encoder.precision import Precision, resolved
from rumorray.training.upload import upload

_TOKENS_ON_CPU, _TOKENS_ON_GPU = 1024, 16_384  # in a batch; on a CPU, few enough to stay in its caches
_TEXTS_AT_ONCE = 4096  # the tokenizer's records take far more room than the numbers kept of them
_MOST_CHARACTERS_IN_TOKEN = 20  # on average over a text, whose rest the tokenizer would read only to cut it off


class Encoder(nn.Module):
    """The state of each text's classification token, through a dense layer and tanh: BERT's pooled output."""

    def __init__(self, transformer: Transformer, tokenizer: Tokenizer, precision: Precision) -> None:
        super().__init__()
        self.transformer, self.tokenizer, self.asked_precision = transformer, tokenizer, precision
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

    @property
    def precision(self) -> Precision:
        return resolved(self.asked_precision, self.transformer.device.type)

    def forward(self, tokens: Ragged) -> Tensor:
        summaries = self.in_batches(self.summarise, tokens)
        pooled: Tensor = self.new_pooler(summaries).tanh() if self.new_pooler else summaries
        return pooled

    def embed(self, tokens: Ragged) -> Tensor:
        """The mean of each text's last states."""
        return self.in_batches(self.mean_states, tokens)

    def summarise(self, tokens: Ragged) -> Tensor:
        """The classification token's state, after the encoder's own pooler if it has one."""
        output, _ = self._run(tokens)
        summaries: Tensor = (
            output.last_hidden_state[:, 0 if self.summarises_first else -1] if self.new_pooler else output.pooler_output
        )
        return summaries

    def mean_states(self, tokens: Ragged) -> Tensor:
        output, mask = self._run(tokens)
        return masked_mean(output.last_hidden_state, mask)

    def in_batches(self, compute: Callable[[Ragged], Tensor], tokens: Ragged) -> Tensor:
        """A row for each text. In scoring, texts of like length go together."""
        with self.computing():
            if torch.is_grad_enabled():
                return compute(tokens).float()
            batches = self.batches_by_length(tokens)
            rows = [compute(tokens.take(each)) for each in batches]
        return torch.cat(rows).float()[self.on_device(np.argsort(np.concatenate(batches)))[0]]

    def batches_by_length(self, tokens: Ragged) -> list[Ints]:
        order = np.argsort(tokens.lengths, kind="stable")
        size = _TOKENS_ON_CPU if self.transformer.device.type == "cpu" else _TOKENS_ON_GPU
        return list(np.split(order, 1 + np.flatnonzero(np.diff(tokens.lengths[order].cumsum() // size))))

    @contextmanager
    def computing(self) -> Iterator[None]:
        """In the encoder's precision. Without gradients, each weight is converted once for the whole block."""
        device, dtype = self.transformer.device, getattr(torch, self.precision)
        with ExitStack() as modes:
            if dtype != torch.float32:
                modes.enter_context(torch.autocast(device.type, dtype))
            if not torch.is_grad_enabled() and device.type == "cpu" and prepacked.supports(dtype):
                modes.enter_context(prepacked.PrepackedWeights(dtype))
            yield

    def _run(self, tokens: Ragged) -> tuple[Any, Tensor]:
        """Transformers' output, and which of its positions hold a token."""
        real = real_positions(tokens)[:, :: 1 if self.summarises_first else -1]
        padded = np.full(real.shape, self.tokenizer.pad_token_id or 0)
        padded[real] = tokens.values
        ids, mask = self.on_device(padded, real.astype(int))
        return self.transformer(input_ids=ids, attention_mask=mask), mask

    @contextmanager
    def training_on(self, tokens: Ints) -> Iterator[None]:
        """Within the block, train only the embedding rows of these tokens."""
        yield

    def on_device(self, *arrays: Ints | Mask) -> list[Tensor]:
        return upload([torch.from_numpy(each) for each in arrays], self.transformer.device)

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


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Over the real positions of texts by positions. It is no matrix product, which autocast would round."""
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def new_linear(inputs: int, outputs: int) -> nn.Linear:
    """With the start that BERT gives its heads."""
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer
