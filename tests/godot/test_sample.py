"""The Godot sample, against Godot's own material."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import compress, psnr, run, samples
from PIL import Image
from studs import write_studs


@pytest.mark.parametrize("alpha", ["cutout", "blend"])
def test_the_sample_looks_as_the_original_maps_do(tmp_path, alpha):
    godot = shutil.which("godot3-runner")
    if not godot or not shutil.which("xvfb-run"):
        pytest.skip("Godot 3 and Xvfb are not installed")
    shutil.copytree(Path(__file__).parents[2] / "example/godot", ".", dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("capture.gd"), ".")
    maps = write_studs("maps")
    if alpha == "blend":
        color = Image.open(maps / "basecolor.png")
        color.putalpha(160)
        color.save(maps / "basecolor.png")
    compress(maps, "--decoder", "filtered")
    run("export", "out.mdxn", "-o", "assets", "--name", "material", "--language", "glsl")

    command = [godot, "--audio-driver", "Dummy", "--resolution", "320x200", "--script", "capture.gd"]
    environment = {**os.environ, "XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "ALPHA": alpha}
    result = subprocess.run(["xvfb-run", "-a", *command], env=environment, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0 and "SHADER ERROR" not in result.stderr, result.stderr
    assert samples("plain.png").std() > 20
    assert psnr(["plain.png"], ["filtered.png"]) > 30
