"""The commands on a device that runs texture.hlsl, and `export`."""

import shutil
import struct
from pathlib import Path

import numpy as np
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
