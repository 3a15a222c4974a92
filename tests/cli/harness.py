"""Runs the real minidxnn command, which MINIDXNN_CLI names, and makes images for it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CLI = os.environ["MINIDXNN_CLI"]
FROZEN = Path(__file__).parent.parent / "texture" / "frozen"
QUICK = ("--device", "cpu", "--threads", "1", "--preset", "fast")


def run(*arguments, status=0, **options):
    result = subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True, errors="replace", **options)
    assert result.returncode == status, result.stderr
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def compress(*arguments, output="out.mdxn"):
    return run_json("compress", *arguments, "-o", output, *QUICK)


def error_of(*arguments):
    """The one line that a failing command prints."""
    result = run(*arguments, status=1)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def data_folder():
    if not os.environ.get("MINIDXNN_TEST_DATA"):
        pytest.skip("MINIDXNN_TEST_DATA is not set")
    return Path(os.environ["MINIDXNN_TEST_DATA"]) / "data"


def waves(mode="RGB", width=20, height=12):
    y, x, channel = np.indices((height, width, 4))
    values = 128 + 60 * np.sin(0.2 * x + channel) + 40 * np.cos(0.3 * y + 2 * channel)
    image = Image.fromarray(values.astype(np.uint8))
    return image.convert(mode) if "A" in mode else image.convert("RGB").convert(mode)


def samples(image):
    return np.atleast_3d(np.asarray(image if isinstance(image, Image.Image) else Image.open(image), dtype=float))


def psnr(originals, decoded):
    """Pooled over the channels of two lists of 8-bit images or their files."""
    before, after = (np.concatenate([samples(image) for image in images], -1) for images in (originals, decoded))
    assert before.shape == after.shape
    return 10 * np.log10(255**2 / max(np.mean((before - after) ** 2), 1e-12))
