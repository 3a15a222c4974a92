"""Runs the examples, which lie in the folder that MINIDXNN_EXAMPLES names, and the minidxnn command."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

FOLDER = Path(os.environ["MINIDXNN_EXAMPLES"])
INFERENCE = FOLDER / "01-texture-inference"
TRAINING = FOLDER / "02-texture-training"
COMPRESSION = FOLDER / "03-texture-compression-with-input-encoding"
CLI = os.environ["MINIDXNN_CLI"]
PATHS = ["--device=cpu", "--device=reference", "--cpp-fallback", "--cpp-fallback --software-linalg"]


def run(program, arguments, status=0):
    """Returns what the program printed: on standard error, if it is to fail."""
    result = subprocess.run([program, *arguments.split()], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def losses(output):
    return [float(loss) for loss in re.findall(r"^Epoch \[\d+/\d+\], Loss: (\d+\.\d{6})$", output, re.MULTILINE)]


def pixels(path):
    return np.asarray(Image.open(path)).astype(int)


def parameters(path):
    return np.fromfile(path, "<f4", offset=12)
