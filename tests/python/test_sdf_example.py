"""example/05-sdf: an eikonal loss makes a distance field, which a shader then draws."""

import importlib
import os
import subprocess
from pathlib import Path

import pytest
from torch_support import torch

import minidxnn

EXAMPLE = Path(__file__).resolve().parents[2] / "example" / "05-sdf"
WGPU_PYTHON = os.environ.get("MINIDXNN_LANGUAGES_PYTHON")


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        fit_sdf, time_sdf = map(importlib.import_module, ["fit_sdf", "time_sdf"])
    torch.manual_seed(0)
    return fit_sdf, time_sdf, fit_sdf.fit(400, 1024, torch.device("cpu"))


def test_the_field_is_the_distance_to_the_knot(example, torch_device):
    fit_sdf, _, field = example
    if torch_device == "cuda":
        field = fit_sdf.fit(400, 1024, torch.device("cuda")).cpu()
    points = fit_sdf.draw_batch(2000, torch.device("cpu"))[0][1000:1500]
    true = torch.cdist(points, fit_sdf.knot(torch.linspace(0, 2 * torch.pi, 2000))).amin(1) - fit_sdf.TUBE_RADIUS
    assert (field(points)[:, 0] - true).abs().mean() < 0.2 * true.abs().mean()


def test_the_same_model_in_plain_pytorch_has_the_same_gradients(example):
    fit_sdf, time_sdf, field = example
    time_sdf.require_same_gradients(field, time_sdf.in_plain_pytorch(field), *fit_sdf.draw_batch(256, "cpu"))


@pytest.mark.skipif(not WGPU_PYTHON, reason="wgpu is not installed")
def test_the_shader_draws_a_lit_knot_with_a_hole_in_the_middle(example):
    example[2].to_model().export(".", "knot", language="wgsl", weights="file", gradient=True)
    subprocess.run([WGPU_PYTHON, EXAMPLE / "draw_sdf.py", ".", "--size", "32"], check=True, timeout=600)
    red = minidxnn.load_image("knot.png")[..., 0]
    covered = red > red[0, 0]
    assert 0.2 < covered.mean() < 0.5 and not covered[16, 16]
    assert red[covered].min() < 128 and red.max() > 230
