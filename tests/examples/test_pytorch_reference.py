"""scripts/pyreference. MINIDXNN_TORCH_PYTHON may name another Python, one that has PyTorch."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import INFERENCE, PATHS, TRAINING, losses, pixels, run

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "pyreference" / "texture_reconstruction_mlp.py"
PYTHON = os.environ.get("MINIDXNN_TORCH_PYTHON") or (importlib.util.find_spec("torch") and sys.executable)
SIZE = "--texture-width 90 --texture-height 70"

pytestmark = pytest.mark.skipif(not PYTHON, reason="PyTorch is not installed, and MINIDXNN_TORCH_PYTHON is not set")


def train(arguments):
    command = [PYTHON, SCRIPT, "--no-display", "--output-image", "torch.pgm", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "OMP_NUM_THREADS": "1"})
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "options", ["--samples 4000", "--samples 2000 --hidden-dim 17 --dtype half --optimizer adam --learning-rate 0.02"]
)
def test_a_model_from_pytorch_renders_within_two_levels_on_every_path(options):
    history = losses(train(f"{SIZE} --texture-pattern circle --batch-size 250 {options}"))
    assert len(history) == 30 and history[-1] < 0.8 * history[0]
    assert np.ptp(pixels("torch.pgm")) > 100
    for path in ["", *PATHS]:
        run(INFERENCE, f"texture-mlp-data.bin out.pgm {SIZE} {path}")
        assert np.abs(pixels("out.pgm") - pixels("torch.pgm")).max() <= 2, path


def test_pytorch_and_the_training_example_start_from_the_same_weights():
    options = f"{SIZE} --epochs 0 --samples 1 --activation tanh --backbone-layers 2 --seed 5"
    train(options)
    run(TRAINING, f"{options} --device cpu")
    assert np.abs(pixels("mlp-training-output.ppm") - pixels("torch.pgm")).max() <= 1
