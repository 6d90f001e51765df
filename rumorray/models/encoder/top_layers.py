"""Fine-tuning an encoder's top layers, with a linear head for each of several label sets.

The layers below them are frozen, so each text passes through those once, however many epochs and seeds follow.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from rumorray.data.arrays import Floats, Ints, Ragged
from rumorray.models.encoder.network import new_linear
from rumorray.models.encoder.packed import PackedEncoder
from rumorray.progress import Estimate, progress
from rumorray.training import loop
from rumorray.training.allocator import keeping_freed_memory
from rumorray.training.context import Context
from rumorray.training.recipe import Recipe

_BATCH_SIZE, _WARM_UP, _HEAD_RATE, _WEIGHT_DECAY = 32, 0.1, 10.0, 0.01
_last_states: dict[tuple[Hashable, str], Tensor] = {}  # of this process's last fit, by encoder and text


@dataclass(frozen=True, eq=False)
class Examples:
    texts: list[str]
    # For each label set, texts by labels: the sample weight under a text's label, and zeros where it has none.
    label_sets: list[Floats]


class TopLayers(nn.Module):
    """All the weights that train. The layers are the encoder's own, which changes with them."""

    def __init__(self, encoder: PackedEncoder, layers: int, label_counts: list[int]) -> None:
        super().__init__()
        self.layers = encoder.layers[-layers:]
        self.heads = nn.ModuleList(new_linear(encoder.width, count) for count in label_counts)
        for module in self.layers.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        self.to(encoder.transformer.device)

    def fit(
        self,
        encoder: PackedEncoder,
        identity: Hashable,
        examples: Examples,
        recipe: Recipe,
        context: Context,
        max_tokens: int,
    ) -> None:
        """`identity` names the encoder's frozen layers, as they compute."""
        frozen, tokens = len(encoder.layers) - len(self.layers), encoder.tokenize(examples.texts, max_tokens)
        states = _frozen_states(encoder, frozen, [((identity, frozen), text) for text in examples.texts], tokens)
        targets = np.hstack(examples.label_sets).astype(np.float32)

        def loss(rows: Ints) -> Tensor:
            start = torch.cat([states[row] for row in rows]).float()
            vectors = encoder.in_batches(partial(encoder.mean_states_from, start, frozen), tokens.take(rows))
            logs = torch.cat([head(vectors).log_softmax(dim=1) for head in self.heads], dim=1)
            return -(logs * torch.from_numpy(targets[rows]).to(logs.device)).sum() / _BATCH_SIZE

        objective = loop.Objective(partial(loop.shuffled_batches, len(targets), _BATCH_SIZE), loss, lambda: 0.0)
        loop.train(self, objective, recipe, context)


def recipe_of(epochs: int, learning_rate: float) -> Recipe:
    return Recipe(
        epochs,
        _BATCH_SIZE,
        learning_rate,
        rate_factors={"heads": _HEAD_RATE},
        schedule="linear",
        warm_up=_WARM_UP,
        weight_decay=_WEIGHT_DECAY,
        decoupled_decay=True,
        clip_norm=1.0,
    )


@torch.no_grad()
def _frozen_states(
    encoder: PackedEncoder, layers: int, keys: list[tuple[Hashable, str]], tokens: Ragged
) -> list[Tensor]:
    """Tokens by width for each text, in float16."""
    for key in _last_states.keys() - set(keys):
        del _last_states[key]
    if len(missing := np.flatnonzero([key not in _last_states for key in keys])):
        estimate, done = Estimate(f"Encoding {len(missing):,} posts"), 0
        with progress("Encoding posts", len(missing)) as advance, encoder.computing(), keeping_freed_memory():
            for batch in encoder.batches_by_length(tokens.take(missing)):
                some = tokens.take(missing[batch])
                states = encoder.token_states(some, layers).half().split(some.lengths.tolist())
                _last_states.update(zip((keys[row] for row in missing[batch]), states, strict=True))
                advance(len(batch))
                estimate.reached((done := done + len(some.values)) / tokens.lengths[missing].sum())
    return [_last_states[key] for key in keys]
