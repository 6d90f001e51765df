"""Whether an encoder's matrix products are in float32 or in bfloat16."""

import os
from typing import Literal, cast, get_args

from rumorray.errors import unknown

Precision = Literal["auto", "float32", "bfloat16"]


def resolved(precision: Precision, device: str) -> Precision:
    """`auto` is what RUMORRAY_PRECISION says, or else bfloat16 where the device has it. Emulated, it is far slower."""
    import torch

    chosen = (os.environ.get("RUMORRAY_PRECISION") or "auto") if precision == "auto" else precision
    if chosen not in get_args(Precision):
        raise unknown("RUMORRAY_PRECISION", chosen, get_args(Precision))
    if chosen != "auto":
        return cast(Precision, chosen)
    if device.startswith("cuda"):
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    is_native = device == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if is_native else "float32"
