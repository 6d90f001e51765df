"""A stand-in for a GPU, for tests. It computes on the CPU, refuses to mix devices, and counts transfers.

Its tensors claim torch's `meta` device and hold real numbers. It shows nothing of CUDA's kernels, autocast or NCCL.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median_low
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = "meta:1"  # plain `meta` is left to libraries, which build networks there before they load the weights

aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)  # their indices may be on the CPU


class Transfers(NamedTuple):
    uploads: int
    downloads: int  # with all else that waits for the device, such as `item` and indexing by a mask


class StandIn:
    def __init__(self) -> None:
        self.steps: list[Counter[str]] = [Counter()]  # each backward pass starts another

    @property
    def transfers_a_step(self) -> Transfers:
        """In the median step, which leaves out those that end an epoch."""
        whole_steps = self.steps[1:-1] or [Counter()]
        return Transfers(*(median_low(step[kind] for step in whole_steps) for kind in Transfers._fields))


@contextmanager
def stand_in() -> Iterator[StandIn]:
    """Within the block, `DEVICE` behaves as a GPU does."""
    device, swapped = StandIn(), torch.__future__.get_swap_module_params_on_conversion()
    torch.__future__.set_swap_module_params_on_conversion(True)  # so that `Module.to` keeps tied weights tied
    try:
        with _Calls(device), _Operators(device):
            yield device
    finally:
        torch.__future__.set_swap_module_params_on_conversion(swapped)


class _DeviceTensor(Tensor):
    on_cpu: Tensor
    is_meta = False  # or libraries would take it for a tensor without numbers

    def __new__(cls, on_cpu: Tensor) -> Self:
        layout = on_cpu.shape, on_cpu.stride(), on_cpu.storage_offset()
        tensor = Tensor._make_wrapper_subclass(cls, *layout, dtype=on_cpu.dtype, device=torch.device(DEVICE))
        tensor.on_cpu = on_cpu
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _Operators(StandIn()).__torch_dispatch__(operator, types, args, kwargs)


class _Operators(TorchDispatchMode):
    def __init__(self, device: StandIn) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.device = device

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, counts = kwargs or {}, self.device.steps[-1]
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        from_device = any(isinstance(tensor, _DeviceTensor) for tensor in tensors)
        to_device = str(kwargs["device"]) == DEVICE if kwargs.get("device") else from_device
        if not from_device and not to_device:
            return operator(*args, **kwargs)
        with self:  # inference mode leaves operators such as `to` whole
            if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        strays = [tensor for tensor in tensors if tensor.is_cpu and tensor.ndim]  # a scalar goes anywhere
        if operator.overloadpacket in (aten._to_copy, aten.copy_):
            to_device &= operator.overloadpacket is aten._to_copy or not args[0].is_cpu
            counts["uploads" if to_device else "downloads"] += any(tensor.is_cpu for tensor in tensors) or not to_device
        elif operator.overloadpacket in _INDEXING and not any(tensor is args[0] for tensor in strays):
            counts["uploads"] += len(strays)
        elif strays and from_device:
            raise RuntimeError(f"{operator} was given tensors on two devices: one of {strays[0].shape} is on the CPU.")
        counts["downloads"] += _waits(operator, args, kwargs)

        cpu_args, cpu_kwargs = tree_map_only(_DeviceTensor, lambda tensor: tensor.on_cpu, (args, kwargs))
        result = operator(*cpu_args, **cpu_kwargs | ({"device": torch.device("cpu")} if "device" in kwargs else {}))
        if not to_device or result is None:
            return result
        return return_and_correct_aliasing(operator, args, kwargs, tree_map_only(Tensor, _DeviceTensor, result))


def _waits(operator: Any, args: Any, kwargs: dict[str, Any]) -> bool:
    """Whether the CPU needs a number from the device to go on: the result itself, or its shape."""
    if operator.overloadpacket in _INDEXING:
        return any(isinstance(index, _DeviceTensor) and index.dtype == torch.bool for index in args[1])
    depends_on_data = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operator.tags)
    return bool(depends_on_data) and kwargs.get("output_size") is None


class _Calls(TorchFunctionMode):
    """Sees the calls that reach no operator. On `meta`, a tensor made from a list would lose its numbers."""

    def __init__(self, device: StandIn) -> None:
        self.device = device

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, on_device = kwargs or {}, bool(args) and isinstance(args[0], _DeviceTensor)
        if function in (Tensor.backward, torch.autograd.backward):
            self.device.steps.append(Counter())
        elif function in (torch.tensor, torch.as_tensor, torch.asarray) and str(kwargs.get("device")) == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        elif on_device and function is Tensor.new_tensor:
            return torch.tensor(*args[1:], **{"dtype": args[0].dtype} | kwargs).to(DEVICE)
        elif on_device and function is Tensor.tolist:
            return args[0].cpu().tolist()
        elif on_device and function in (Tensor.__getitem__, Tensor.__setitem__):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            tensors = tuple(torch.as_tensor(each) if isinstance(each, list | np.ndarray) else each for each in index)
            args = (args[0], tensors, *args[2:])
        return function(*args, **kwargs)
