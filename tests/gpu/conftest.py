from contextlib import nullcontext

import pytest

from rumorray.training.device import gpu_obstacle
from rumorray.training.stand_in import DEVICE, stand_in


def pytest_runtest_setup(item):
    """Whoever asks for these tests expects a GPU, so without one they fail and are not skipped."""
    if item.get_closest_marker("gpu") and gpu_obstacle():
        pytest.exit(f"These tests need a GPU, but {gpu_obstacle()}. See docs/gpu.md.", returncode=2)


@pytest.fixture(params=[pytest.param(DEVICE, id="stand-in"), pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """The stand-in for `make test`, and the real one for `make test-gpu`."""
    with stand_in() if request.param == DEVICE else nullcontext():
        yield request.param
