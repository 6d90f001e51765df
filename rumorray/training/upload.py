"""Moving a batch to the GPU in one transfer. Each transfer has a fixed cost, and a plain one waits for the GPU."""

from typing import TypeVar, cast

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

T = TypeVar("T")


def upload(batch: T, device: torch.device | str) -> T:
    """The batch, with its dense tensors on the device. They may be in tuples, named tuples, lists and dictionaries."""
    device = torch.device(device)
    if device.type == "cpu":
        return batch
    leaves, structure = tree_flatten(batch)
    places = [place for place, leaf in enumerate(leaves) if _is_dense_on_cpu(leaf)]
    if not places:
        return batch
    # Widest types first, so that each tensor starts at a multiple of its element's size.
    places.sort(key=lambda place: -leaves[place].itemsize)
    sizes = [leaves[place].nbytes for place in places]
    packed = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=device.type == "cuda")
    for place, part in zip(places, packed.split(sizes), strict=True):
        _laid_out_as(leaves[place], part).copy_(leaves[place])
    for place, part in zip(places, packed.to(device, non_blocking=True).split(sizes), strict=True):
        leaves[place] = _laid_out_as(leaves[place], part)
    return cast(T, tree_unflatten(leaves, structure))


def _is_dense_on_cpu(leaf: object) -> bool:
    return isinstance(leaf, Tensor) and leaf.is_cpu and leaf.layout == torch.strided


def _laid_out_as(tensor: Tensor, part: Tensor) -> Tensor:
    return part.view(tensor.dtype).view(tensor.shape)
