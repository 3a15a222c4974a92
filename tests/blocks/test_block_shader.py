"""blocks.hlsl, as C++ and through DXC."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gpu_files import read_dds
from harness import run, run_json
from plain_texture import write_plain_texture
from sample_maps import decibels, every_kind

CHECKOUT = Path(__file__).resolve().parents[2]
EVERYTHING = bool(os.environ.get("MINIDXNN_TEST_ALL_SHADERS"))


@pytest.mark.parametrize("device", ["emulated", "vulkan"])
def test_the_shader_makes_blocks_as_good_as_the_cpu_does(device):
    if device == "vulkan" and not EVERYTHING:
        pytest.skip("optimising this shader takes minutes, so it is left out unless MINIDXNN_TEST_ALL_SHADERS is set")
    if device == "vulkan" and not any(each["name"] == device and each["available"] for each in run_json("devices")):
        pytest.skip("there is no vulkan device")
    maps = every_kind(45, 30)
    write_plain_texture("in.mdxn", maps)
    for folder in ("cpu", device):
        options = ["--blocks", "leaves=bc1", "--device", folder, *(["--path", "plain"] if folder == device else [])]
        run("decompress", "in.mdxn", "-o", folder, "--format", "dds", *options)
    for name in maps:
        ours, theirs = (read_dds(f"{folder}/{name}.dds") for folder in ("cpu", device))
        for first, second in zip(ours.mips, theirs.mips, strict=True):
            differing = np.frombuffer(first, np.uint8) != np.frombuffer(second, np.uint8)
            assert differing.sum() <= (0 if device == "emulated" else 16 + 0.2 * len(first)), name
        assert decibels(ours.texels(), theirs.texels(), ours.texels().max()) > 45, name


@pytest.mark.parametrize("target", [[], ["-spirv"]], ids=["dxil", "spirv"])
def test_dxc_takes_the_manual_s_shader(target):
    dxc = os.environ.get("DXC") or shutil.which("dxc")
    if not dxc:
        pytest.skip("DXC is neither named by the DXC variable nor on the PATH")
    page = (CHECKOUT / "docs" / "decoder.md").read_text("utf-8")
    Path("main.hlsl").write_text(re.search(r"```hlsl\n(.*?)```", page, re.DOTALL)[1])
    options = ["-T", "cs_6_4", "-HV", "2021", "-enable-16bit-types", "-DMINIDXNN_USE_SOFTWARE_LINALG_IMPL=1", *target]
    options += [] if EVERYTHING else ["-fcgl", "-Vd"]  # The front end alone.
    command = [dxc, *options, "-I", CHECKOUT / "include", "main.hlsl", "-Fo", "main.bin"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert not re.search(r"hlsl/blocks\S*: warning", result.stderr)
