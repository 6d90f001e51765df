"""Whether torch can compute on a GPU here. Importing this file does not import torch."""

from functools import cache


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
