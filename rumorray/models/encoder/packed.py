"""The forward pass of BERT's family on real tokens alone, with transformers' weights and its results.

The texts of a batch lie end to end, and are padded only inside attention. To classify, the last layer computes
nothing but the classification tokens.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rumorray.data.arrays import Ints, Ragged
from rumorray.models.encoder.embedding_rows import TrainableRows
from rumorray.models.encoder.loading import load_encoder
from rumorray.models.encoder.network import Encoder, masked_mean, real_positions
from rumorray.models.encoder.precision import Precision
from rumorray.training.dropout import dropped
from rumorray.training.products import linear, round_count


@dataclass(frozen=True)
class _Layer:
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_dropout: nn.Dropout
    merge: nn.Linear
    attention_norm: nn.LayerNorm
    widen: nn.Linear
    activation: Callable[[Tensor], Tensor]
    narrow: nn.Linear
    output_dropout: nn.Dropout
    output_norm: nn.LayerNorm
    merge_dropout: nn.Dropout | None = None


# Where each architecture keeps its layers, and where a layer keeps the fields of `_Layer`.
_BERT = (
    attrgetter("encoder.layer"),
    attrgetter(
        *("attention.self.query", "attention.self.key", "attention.self.value", "attention.self.dropout"),
        *("attention.output.dense", "attention.output.LayerNorm"),
        *("intermediate.dense", "intermediate.intermediate_act_fn", "output.dense", "output.dropout"),
        *("output.LayerNorm", "attention.output.dropout"),
    ),
)
_DISTILBERT = (
    attrgetter("transformer.layer"),
    attrgetter(
        *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.dropout"),
        *("attention.out_lin", "sa_layer_norm"),
        *("ffn.lin1", "ffn.activation", "ffn.lin2", "ffn.dropout", "output_layer_norm"),
    ),
)
_LAYOUTS = {"bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "distilbert": _DISTILBERT}


@dataclass(frozen=True)
class _Grid:
    """Where the packed tokens stand among texts by positions."""

    bias: Tensor  # texts by positions: 0 for a token, and minus infinity for padding
    positions: Tensor  # of each token, in the flattened grid
    tokens: Tensor  # of each position; padding repeats a token, to no effect

    def pad(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self.tokens).view(*self.bias.shape, -1)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.positions)


class PackedEncoder(Encoder):
    def summarise(self, tokens: Ragged) -> Tensor:
        (*layers, last), heads = self._layers(), self.transformer.config.num_attention_heads
        states, grid = self._through(layers, tokens)
        states = grid.pad(states)
        summaries = _feed_forward(last, states[:, 0], _attend_from_first(last, states, grid, heads))
        return summaries if self.new_pooler else self.transformer.pooler(summaries[:, None])

    def mean_states(self, tokens: Ragged) -> Tensor:
        states, grid = self._through(self._layers(), tokens)
        return masked_mean(grid.pad(states), grid.bias == 0)

    def token_states(self, tokens: Ragged, layers: int) -> Tensor:
        """After the first layers, with the texts end to end."""
        return self._through(self._layers()[:layers], tokens)[0]

    def mean_states_from(self, states: Tensor, layers: int, tokens: Ragged) -> Tensor:
        """`mean_states`, going on from the `token_states` after those layers."""
        states, grid = self._through(self._layers()[layers:], tokens, states)
        return masked_mean(grid.pad(states), grid.bias == 0)

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = _LAYOUTS[self.transformer.config.model_type][0](self.transformer)
        return layers

    @contextmanager
    def training_on(self, tokens: Ints) -> Iterator[None]:
        embeddings = self.transformer.embeddings
        embeddings.word_embeddings = seen = TrainableRows(
            embeddings.word_embeddings, torch.from_numpy(np.unique(tokens))
        )
        try:
            yield
        finally:
            embeddings.word_embeddings = seen.whole_table()

    def _layers(self) -> list[_Layer]:
        _, parts_of = _LAYOUTS[self.transformer.config.model_type]
        return [_Layer(*parts_of(layer)) for layer in self.layers]

    def _embedded(self, ids: Tensor, positions: Tensor) -> Tensor:
        embeddings = self.transformer.embeddings
        states = embeddings.word_embeddings(ids)
        if hasattr(embeddings, "token_type_embeddings"):
            states = states + embeddings.token_type_embeddings.weight[0]
        return dropped(embeddings.LayerNorm(states + embeddings.position_embeddings(positions)), embeddings.dropout)

    def _through(self, layers: list[_Layer], tokens: Ragged, start: Tensor | None = None) -> tuple[Tensor, _Grid]:
        """Each token's state after those layers, from its embedding unless a `start` is given."""
        real = real_positions(tokens)
        places = np.arange(len(tokens.values)) - tokens.offsets[tokens.row_of] + self.first_position
        rows = np.arange(len(places))
        if torch.is_grad_enabled() and self.precision == "bfloat16":  # `linear` does the like in float32
            rows = np.resize(rows, round_count(len(rows)))  # with repeats that nothing reads
        ids, positions, taken, is_real, *indices = self.on_device(
            tokens.values[rows], places[rows], rows, real, np.flatnonzero(real)[rows], real.cumsum() - 1
        )
        grid = _Grid(torch.where(is_real, 0.0, -torch.inf), *indices)
        states = self._embedded(ids, positions) if start is None else start[taken]
        for layer in layers:
            states = _feed_forward(
                layer, states, _attend(layer, states, grid, self.transformer.config.num_attention_heads)
            )
        return states, grid


def open_encoder(folder: Path, name: str, precision: Precision, layers: int | None = None) -> Encoder:
    """Packed, if its architecture allows."""
    transformer, tokenizer = load_encoder(folder, name, layers)
    return (PackedEncoder if transformer.config.model_type in _LAYOUTS else Encoder)(transformer, tokenizer, precision)


def _project(layer: nn.Linear, states: Tensor) -> Tensor:
    """Without gradients it is a plain call, which `PrepackedWeights` takes over."""
    return (linear if torch.is_grad_enabled() else F.linear)(states, layer.weight, layer.bias)


def _attend(layer: _Layer, states: Tensor, grid: _Grid, heads: int) -> Tensor:
    queries, keys, values = (
        grid.pad(_project(part, states)).unflatten(2, (heads, -1)).transpose(1, 2)
        for part in (layer.query, layer.key, layer.value)
    )
    scores = torch.add(grid.bias[:, None, None], queries @ keys.mT, alpha=queries.shape[-1] ** -0.5)
    attended = dropped(scores.softmax(dim=-1), layer.attention_dropout) @ values
    return grid.unpad(attended.transpose(1, 2)).flatten(1)


def _attend_from_first(layer: _Layer, states: Tensor, grid: _Grid, heads: int) -> Tensor:
    """With one query a text, it is cheaper to project that query and its result than every key and value."""
    queries = layer.query(states[:, 0]).unflatten(1, (heads, -1))
    key_weight, value_weight = (each.weight.unflatten(0, (heads, -1)) for each in (layer.key, layer.value))
    key_bias, value_bias = (each.bias.unflatten(0, (heads, -1)) for each in (layer.key, layer.value))
    products = torch.einsum("thd,hdw->thw", queries, key_weight) @ states.mT + (queries * key_bias).sum(2, True)
    scores = torch.add(grid.bias[:, None], products, alpha=queries.shape[-1] ** -0.5)
    weights = dropped(scores.softmax(dim=-1), layer.attention_dropout)
    attended: Tensor = torch.einsum("thw,hdw->thd", weights @ states, value_weight) + weights.sum(2, True) * value_bias
    return attended.flatten(1)


def _feed_forward(layer: _Layer, states: Tensor, attended: Tensor) -> Tensor:
    update = _project(layer.merge, attended)
    states = layer.attention_norm(states + (dropped(update, layer.merge_dropout) if layer.merge_dropout else update))
    update = _project(layer.narrow, layer.activation(_project(layer.widen, states)))
    output: Tensor = layer.output_norm(states + dropped(update, layer.output_dropout))
    return output
