"""Where a result was computed."""

import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from rumorray.experiment.fits import as_json

_PACKAGES = ("rumorray", "torch", "transformers", "numpy", "scipy", "scikit-learn", "pyarrow", "ray")


@cache
def provenance(device: str, cpu_threads: int) -> dict[str, Any]:
    versions = {name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)}
    return {
        "device": device,
        "cpu_threads": cpu_threads,
        "hardware": _processor() if device == "cpu" else _gpu(device),
        "versions": as_json(versions | {"python": platform.python_version()}),
    }


def _processor() -> str:
    """Virtual machines name whole lines of processors alike, so the family and model numbers follow."""
    cpuinfo = Path("/proc/cpuinfo")
    found = (
        dict(re.findall(r"^(model name|cpu family|model)\s*: (.+)$", cpuinfo.read_text(), re.M))
        if cpuinfo.exists()
        else {}
    )
    if len(found) < 3:
        return f"{platform.system()} {platform.machine()}"
    return f"{found['model name']} (family {found['cpu family']}, model {found['model']})"


def _gpu(device: str) -> str:
    import torch

    return torch.cuda.get_device_name(device)
