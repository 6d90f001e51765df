import os
import subprocess
import sys

import torch


def in_a_process_without_gpus(code):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)


def test_the_obstacle_is_one_line_that_names_the_build_of_torch():
    said = in_a_process_without_gpus("from rumorray.training.device import gpu_obstacle; print(gpu_obstacle())")
    (line,) = said.stdout.splitlines()
    assert line.startswith(f"torch {torch.__version__}")
    assert "CUDA" in line
