"""What the kernels that the build embeds do for a user who has no DXC."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import FROZEN, run, run_json, samples, waves


@pytest.fixture(autouse=True)
def no_dxc(monkeypatch):
    if not os.environ.get("MINIDXNN_EMBEDS_KERNELS"):
        pytest.skip("embedded kernels need DXC and Vulkan's headers in the build")
    monkeypatch.setenv("DXC", "no-such-dxc")
    device = next(device for device in run_json("devices") if device["name"] == "vulkan")
    if not device["available"]:
        assert "DXC" not in device["reason"]
        pytest.skip(f"vulkan: {device['reason']}")
    assert not device["runs_shaders"]
    assert "runs no model: its shaders need DXC" in device["notes"][-1]


@pytest.mark.parametrize("decoder", ["default", "filtered"])
def test_it_compresses(decoder):
    waves(width=96, height=64).save("photo.png")
    options = ["photo.png", "--decoder", decoder, "--preset", "draft", "--bits-per-texel", 10]
    found = run("compress", *options, "-o", "gpu.mdxn", "--device", "vulkan")
    assert "path failed" not in found.stderr
    expected = run_json("compress", *options, "-o", "cpu.mdxn", "--device", "cpu")
    assert expected["psnr"] < 60
    assert run_json("compare", "gpu.mdxn", "photo.png")["psnr"] == pytest.approx(expected["psnr"], abs=0.3)


@pytest.mark.parametrize("name", ["v2-default", "v2-small", "v2-default-float", "v2-small-float", "v1-trained"])
def test_it_decodes(name):
    for device in ("cpu", "vulkan"):
        run("decompress", FROZEN / f"{name}.mdxn", "-o", device, "--device", device)
    files = list(Path("cpu").iterdir())
    assert files
    for file in files:
        other = Path("vulkan", file.name)
        if "float" not in name:
            assert other.read_bytes() == file.read_bytes()
        elif file.suffix == ".png":
            expected = samples(file)
            assert np.abs(samples(other) - expected).max() <= max(1, expected.max() / 500)


def test_it_writes_the_blocks_of_the_cpu():
    for device in ("cpu", "vulkan"):
        run(
            "decompress",
            FROZEN / "v2-small.mdxn",
            "-o",
            device,
            "--device",
            device,
            "--format",
            "dds",
            "--blocks",
            "bc1",
        )
    files = list(Path("cpu").iterdir())
    assert files
    for file in files:
        expected = np.frombuffer(file.read_bytes(), np.uint8)
        assert np.mean(np.frombuffer(Path("vulkan", file.name).read_bytes(), np.uint8) != expected) < 0.01
