import os
import subprocess
import sys

import pytest
import torch

from rumorray.training.device import gpu_obstacle

without_usable_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="torch sees a GPU here")


def chosen(arguments, **environment):
    """The device, whether torch was imported to choose it, and what was said."""
    code = f"import sys, rumorray.training.device as d; print(d.device_of({arguments}), 'torch' in sys.modules)"
    inherited = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    done = subprocess.run([sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True)
    return done.stdout.strip(), done.stderr


@pytest.fixture
def with_driver(tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    return {"PATH": str(tmp_path)}


@without_usable_gpu
def test_the_obstacle_is_one_line_that_names_the_build_of_torch():
    (line,) = gpu_obstacle().splitlines()
    assert line.startswith(f"torch {torch.__version__}")
    assert "CUDA" in line


@pytest.mark.parametrize("arguments", ["False, 1", "None, 0", "None, 0.25"])
def test_a_small_model_stays_on_the_cpu_without_importing_torch(with_driver, arguments):
    assert chosen(arguments, **with_driver) == ("cpu False", "")


def test_auto_says_nothing_of_gpus_that_the_user_hid(with_driver):
    assert chosen("None, 1", CUDA_VISIBLE_DEVICES="", **with_driver) == ("cpu False", "")


@without_usable_gpu
def test_auto_says_why_it_leaves_a_gpu_unused(with_driver):
    warning = f"Using the CPU, since {gpu_obstacle()}. See docs/gpu.md.\n"
    assert chosen("None, 0.5", **with_driver) == ("cpu True", warning)


def test_a_gpu_that_was_asked_for_and_cannot_be_had_is_a_users_error():
    last_line = chosen("True, 0", CUDA_VISIBLE_DEVICES="")[1].splitlines()[-1]
    assert last_line.startswith("rumorray.errors.UserError: A GPU was asked for, but torch")
