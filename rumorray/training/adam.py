"""Adam, through torch's fused kernel.

`torch.optim.Adam` runs the same kernel, but first imports the compiler: nearly a second in every worker.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from rumorray.training.recipe import Recipe


@dataclass(frozen=True)
class _Group:
    rate: float
    decay: float


class Adam:
    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.recipe = recipe
        self.groups: dict[_Group, list[tuple[nn.Parameter, dict[str, Tensor]]]] = {}
        self.state: dict[str, dict[str, Tensor]] = {}  # by parameter name
        self._tables: dict[nn.Parameter, Tensor] = {}  # dense gradients, which are zero between steps
        self.parameters = [weights for weights in network.parameters() if weights.requires_grad]
        for name, weights in network.named_parameters():
            if weights.requires_grad:
                moments = ("mean", "square", "largest_square") if recipe.amsgrad else ("mean", "square")
                self.state[name] = {moment: torch.zeros_like(weights) for moment in moments}
                self.state[name]["steps"] = torch.zeros((), device=weights.device)
                self.groups.setdefault(self._group(name, weights), []).append((weights, self.state[name]))

    @torch.no_grad()
    def step(self, rate_factor: float = 1.0) -> None:
        """Clip the gradients if the recipe says so, apply them, and clear them."""
        with self._dense_gradients():
            if self.recipe.clip_norm:
                _clip(self.parameters, self.recipe.clip_norm)
            self._update(rate_factor)

    @contextmanager
    def _dense_gradients(self) -> Iterator[None]:
        """A table's sparse gradient is written into one kept for it, since to zero a new one would take far longer."""
        filled = []
        for weights in self.parameters:
            if weights.grad is not None and weights.grad.is_sparse:
                if weights not in self._tables:
                    self._tables[weights] = torch.zeros_like(weights)
                rows = weights.grad._indices()[0]
                weights.grad = self._tables[weights].index_add_(0, rows, weights.grad._values())
                filled.append((weights.grad, rows))
        yield
        for table, rows in filled:
            table.index_copy_(0, rows, table.new_zeros(len(rows), *table.shape[1:]))

    def _update(self, rate_factor: float) -> None:
        for group, members in self.groups.items():
            moved = [(weights, weights.grad, state) for weights, state in members if weights.grad is not None]
            adam(
                [weights for weights, _, _ in moved],
                [gradient for _, gradient, _ in moved],
                [state["mean"] for *_, state in moved],
                [state["square"] for *_, state in moved],
                [state["largest_square"] for *_, state in moved if self.recipe.amsgrad],
                [state["steps"] for *_, state in moved],
                fused=True,
                amsgrad=self.recipe.amsgrad,
                decoupled_weight_decay=self.recipe.decoupled_decay,
                beta1=0.9,
                beta2=0.999,
                lr=group.rate * rate_factor,
                weight_decay=group.decay,
                eps=1e-8,
                maximize=False,
            )
            for weights, _ in members:
                weights.grad = None

    def _group(self, name: str, weights: Tensor) -> _Group:
        recipe = self.recipe
        factor = next((factor for prefix, factor in recipe.rate_factors.items() if name.startswith(prefix)), 1.0)
        undecayed = recipe.decoupled_decay and weights.ndim < 2
        return _Group(recipe.learning_rate * factor, 0.0 if undecayed else recipe.weight_decay)


def _clip(parameters: list[nn.Parameter], limit: float) -> None:
    norm = nn.utils.get_total_norm([each.grad for each in parameters if each.grad is not None])
    if not norm.is_cpu or norm > limit:  # on a GPU, to look would cost more than to multiply by 1
        nn.utils.clip_grads_with_norm_(parameters, limit, norm)
