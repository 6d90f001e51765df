"""What differs between training alone and sharing each batch with other workers.

`DistributedDataParallel` is no help here. It hooks `forward`, which a model's loss need not call, and it
averages equally, which is wrong when a batch does not divide evenly.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor, distributed, nn

from rumorray.data.arrays import Ints
from rumorray.training.context import Context


class SingleWorker:
    def epoch(self, number: int) -> AbstractContextManager[None]:
        return nullcontext()

    def backward(self, loss_of: Callable[[Ints], Tensor], rows: Ints) -> Tensor:
        loss = loss_of(rows)
        loss.backward()
        return loss.detach()

    def from_rank_zero(self, question: Callable[[], float]) -> float:
        return question()


class DataParallel:
    """Every worker draws the same batches and takes a share of each, so all take the step that one would."""

    def __init__(self, network: nn.Module, context: Context) -> None:
        self.network, self.context = network, context
        self.parameters = [weights for weights in network.parameters() if weights.requires_grad]
        # One message a step: each gradient, then whether each parameter has one, then the loss.
        sizes = [*(weights.numel() for weights in self.parameters), len(self.parameters), 1]
        self.message = torch.zeros(sum(sizes), dtype=self.parameters[0].dtype, device=context.device)
        *self.gradients, self.has_gradient, self.loss = self.message.split(sizes)
        for weights in network.state_dict().values():
            _exchange(distributed.broadcast, weights, src=0)

    @contextmanager
    def epoch(self, number: int) -> Iterator[None]:
        """Each worker has its own dropout, which depends on no earlier epoch. All end with rank zero's buffers."""
        torch.manual_seed(np.random.SeedSequence([self.context.seed, number, self.context.rank]).generate_state(1)[0])
        yield
        for values in self.network.buffers():
            _exchange(distributed.broadcast, values, src=0)

    def backward(self, loss_of: Callable[[Ints], Tensor], rows: Ints) -> Tensor:
        """Leave the gradients of the whole batch, and give its loss."""
        share = rows[self.context.rank :: self.context.workers]
        self.message.zero_()
        if len(share):
            loss = loss_of(share) * (len(share) / len(rows))
            loss.backward()
            self.loss.copy_(loss.detach())
        present = [weights.grad is not None for weights in self.parameters]
        self.has_gradient.copy_(torch.tensor(present))
        for weights, gradient in zip(self.parameters, self.gradients, strict=True):
            if weights.grad is not None:
                gradient.view_as(weights).copy_(weights.grad.to_dense())
        _exchange(distributed.all_reduce, self.message)
        # Adam skips a parameter without a gradient, where a zero would still move it.
        anywhere = present if all(present) else self.has_gradient.tolist()
        for weights, gradient, has_gradient in zip(self.parameters, self.gradients, anywhere, strict=True):
            weights.grad = gradient.view_as(weights).to(weights.dtype) if has_gradient else None
        whole_loss: Tensor = self.loss.sum()
        return whole_loss

    def from_rank_zero(self, question: Callable[[], float]) -> float:
        """One answer for all, since workers that disagreed on going on would wait for each other for ever."""
        answer = torch.tensor(0.0 if self.context.rank else question(), dtype=torch.float64, device=self.context.device)
        _exchange(distributed.broadcast, answer, src=0)
        return answer.item()


def _exchange(collective: Callable[..., object], values: Tensor, **options: int) -> None:
    try:
        collective(values, **options)
    except RuntimeError as error:  # all that torch raises, so a lost worker would look like a fault in the model
        raise ConnectionError(f"Lost touch with another worker: {error}") from error
