"""Whether torch can compute on a GPU here. Importing this file does not import torch."""

import logging
import os
import shutil
from functools import cache
from pathlib import Path

from rumorray.errors import UserError

log = logging.getLogger(__name__)

LEAST_GPU_SHARE = 0.5  # a model that asks for less is a small network, which `auto` keeps on the CPU


def gpu_wish(gpu: bool | None, share: float) -> bool | None:
    """None is `auto`, which stays open only for a model whose `Resources.gpus`, the `share`, is large."""
    return False if gpu is None and share < LEAST_GPU_SHARE else gpu


def device_of(gpu: bool | None, share: float) -> str:
    """Where a model computes in this process."""
    if gpu_wish(gpu, share) is False or (gpu is None and not _has_gpu_driver()):
        return "cpu"
    if not (obstacle := gpu_obstacle()):
        return "cuda"
    if gpu:
        raise UserError(f"A GPU was asked for, but {obstacle}. See docs/gpu.md, or leave out --gpu.")
    log.warning("Using the CPU, since %s. See docs/gpu.md.", obstacle)
    return "cpu"


@cache
def gpu_obstacle() -> str | None:
    """One line on why torch cannot compute on a GPU in this process, or None if it can.

    It tries, since a GPU that the system lists may have too old a driver, or be too old for this build of torch.
    """
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        square = torch.ones(2, 2, device="cuda")
        (square @ square).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0].removesuffix(".")
        return f'torch {torch.__version__}, built for CUDA {torch.version.cuda}, says "{reason}"'
    return None


def _has_gpu_driver() -> bool:
    """Spares other machines the import of torch, which takes seconds and which some models do without."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and bool(shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists())
