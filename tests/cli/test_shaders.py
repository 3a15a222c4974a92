"""The commands on a device that runs texture.hlsl, and `export`."""

import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import FROZEN, error_of, run, run_json, samples

BRICKS = Path(__file__).resolve().parents[2] / "example" / "04-lit-material" / "bricks.mdxn"


def test_decompress_in_a_shader_is_within_one_level_of_the_cpu():
    run("decompress", BRICKS, "-o", "cpu", "--mip", 1)
    run("decompress", BRICKS, "-o", "shader", "--mip", 1, "--device", "emulated", "--path", "thread")
    for name in ("basecolor", "normal", "roughness"):
        difference = np.abs(samples(f"cpu/{name}.png") - samples(f"shader/{name}.png"))
        assert difference.max() <= 1
        assert difference.mean() < 0.1


def test_bench_times_and_checks_the_decoding_of_a_texture():
    (row,) = run_json("bench", "--texture", FROZEN / "v1-trained.mdxn", "--device", "cpu", "--threads", 1)
    assert row["workload"] == "decode"
    assert row["microseconds"] > 0
    assert 0 < row["relative_error"] < 0.005


def test_export_names_its_files_after_the_texture():
    shutil.copy(BRICKS, "2 walls.mdxn")
    files = run("export", "2 walls.mdxn", "-o", "out").stdout.split()
    assert [Path(file).name for file in files] == ["network_2_walls.texture", "network_2_walls.hlsl"]
    assert "namespace network_2_walls_texture" in Path(files[1]).read_text()
    assert "holds a texture, not a model" in error_of("export", BRICKS, "-o", "out", "--format", "bin")


def test_a_bin_model_is_described_and_exported_as_any_other():
    original = struct.pack("<3i17f", 1, 3, 4, *range(17))
    Path("net.bin").write_bytes(original)
    assert run_json("info", "net.bin")["layers"] == [2, 3, 2]
    run("export", "net.bin", "-o", "out", "--format", "bin")
    assert Path("out/net.bin").read_bytes() == original
    Path("net.bin").write_bytes(original[:-1])
    assert "net.bin: is truncated" in error_of("info", "net.bin")


@pytest.mark.parametrize("outputs", [3, 4, 5, 16])
def test_a_bin_model_has_as_many_outputs_as_its_size_says(outputs):
    count = 3 * 64 + 65 * outputs
    Path("net.bin").write_bytes(struct.pack(f"<3i{count}f", 1, 64, 3, *range(count)))
    assert run_json("info", "net.bin")["layers"] == [2, 64, outputs]


def test_two_exports_of_one_name_cannot_share_a_shader_unnoticed():
    for folder, activation in [("relu", 3), ("tanh", 2)]:
        Path("net.bin").write_bytes(struct.pack("<3i17f", 1, 3, activation, *range(17)))
        run("export", "net.bin", "-o", folder)
    run("export", BRICKS, "-o", "bricks", "--name", "net")
    run("export", FROZEN / "v2-small.mdxn", "-o", "small", "--name", "net")

    def errors(*folders):
        source = "".join(f'#include "{folder}/net.hlsl"\n' for folder in folders)
        command = ["c++", "-std=c++20", "-E", "-xc++", "-", "-I", BRICKS.parents[2] / "include"]
        return subprocess.run(command, input=source, capture_output=True, text=True).stderr

    assert errors("relu", "relu", "bricks", "bricks") == ""
    assert "export one of them with --name" in errors("relu", "tanh")
    assert "export one of them with --name" in errors("bricks", "small")
