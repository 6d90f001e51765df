"""Two workers of Ray Train: on two GPUs over NCCL, and, which checks the test itself, on CPUs over gloo."""

import pytest
import torch

from rumorray import Context
from rumorray.cluster.distributed import fit_distributed
from rumorray.cluster.runtime import connected
from rumorray.data.dataset import describe
from tests.gpu.test_models import assert_alike, fitted, fold, on_cpu_or_gpu


@on_cpu_or_gpu
def test_two_workers_give_what_one_cpu_does(device, tmp_path, home):
    if device == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("NCCL takes two GPUs")
    with connected():
        for name in ("meantext-psa-sum", "bert"):
            alone = fitted(name, "cpu", tmp_path / name)
            shared = type(alone)(alone.settings, alone.task)
            context = Context(inputs=alone.settings.inputs(describe(fold().train, "demo"), home))
            fit_distributed(shared, fold().train, fold().dev, context, workers=2, gpu=device == "cuda")
            assert_alike(shared, alone, 0.01)
