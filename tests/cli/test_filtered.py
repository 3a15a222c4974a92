"""The filtered profile: its encoder on each device, and its file against the specification."""

import re
from pathlib import Path

import numpy as np
import numpy_decoder
import pytest
from harness import QUICK, compress, data_folder, psnr, run, run_json, samples, waves
from PIL import Image
from studs import write_studs

FILTERED = ("--decoder", "filtered")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if not any(each["name"] == request.param and each["available"] for each in run_json("devices")):
        pytest.skip("there is no cuda device")
    return ("--device", request.param, "--preset", "fast")


def refusal(*arguments):
    message = run("compress", *arguments, "-o", "refused.mdxn", *FILTERED, *QUICK, status=1).stderr.splitlines()[-1]
    assert not Path("refused.mdxn").exists()
    return message


def decoded(mip=0, file="out.mdxn"):
    run("decompress", file, "-o", f"mip{mip}", "--mip", mip, "--device", "cpu", "--force")
    return [samples(path) for path in sorted(Path(f"mip{mip}").glob("*.png"))]


def test_the_frozen_file_decodes_as_the_specification_says():
    file = Path(__file__).parents[1] / "texture/frozen/filtered-studs.mdxn"
    info = run_json("info", file)
    assert (info["profile"], info["version"], info["mips"]) == ("filtered", 2, 7)
    for mip in range(7):
        by_the_specification = np.dstack(list(numpy_decoder.decode(file, mip).values()))
        assert np.abs(np.dstack(decoded(mip, file)) - 255 * by_the_specification).max() < 0.501
    assert (
        psnr(
            sorted(write_studs("maps", 68, 36).iterdir()),
            [Image.fromarray(np.squeeze(each).astype("u1")) for each in decoded(0, file)],
        )
        > 28
    )


def test_every_mip_is_close_and_a_cut_out_is_exact(device):
    maps = write_studs("maps", 128, 64)
    run("compress", maps, "-o", "out.mdxn", *FILTERED, *device)
    assert (decoded()[0][..., 3] == samples(maps / "basecolor.png")[..., 3]).all()
    quality = run_json("compare", "out.mdxn", maps, "--device", "cpu")
    assert quality["mips"] == 8 and quality["psnr"] > 32 and min(filter(None, quality["mip_psnr"])) > 27
    assert quality["maps"][0]["mip_coverage"] == quality["maps"][0]["mip_original_coverage"]


def test_a_cut_out_that_would_be_stretched_is_refused():
    assert "cut-out of 70 x 36" in refusal(write_studs("maps", 70, 36))


def test_soft_edges_stay_on_their_side_of_the_cut_off(device):
    y, x = np.indices((32, 32))
    alpha = np.clip(128 + 300 * np.sin(0.4 * x + 0.01 * y * y) * np.cos(0.3 * y), 0, 255).astype(np.uint8)
    Image.fromarray(np.dstack([np.asarray(waves("RGB", 32, 32)), alpha])).save("leaf.png")
    run("compress", "leaf.png", "-o", "out.mdxn", "--cutoff", 0.3, *FILTERED, *device)
    seen = decoded()[0][..., 3]
    assert ((seen >= 0.3 * 255) == (alpha >= 0.3 * 255)).all()
    assert (seen[alpha == 0] == 0).all() and (seen[alpha == 255] == 255).all()


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_threads(device):
    maps = write_studs("maps", 64, 128)
    for name, threads, seed in ("a", 1, 5), ("b", 3, 5), ("c", 1, 6):
        options = ("--threads", threads, "--seed", seed, *device[:2], "--preset", "draft")
        run("compress", maps, "-o", f"{name}.mdxn", *FILTERED, *options)
    a, b, c = (Path(f"{name}.mdxn").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (37, 2), (21, 19)])
def test_any_size_works(size):
    waves("RGB", *size).save("in.png")
    assert compress("in.png", *FILTERED)["psnr"] in (None, pytest.approx(70, abs=32))


def test_the_latents_of_a_strip_keep_its_shape():
    waves(width=1024, height=8).save("strip.png")
    run("compress", "strip.png", "-o", "out.mdxn", *FILTERED, "--device", "cpu", "--preset", "draft")
    run("export", "out.mdxn", "-o", ".", "--language", "glsl")
    for latent in range(4):
        width, height = Image.open(f"out.latent{latent}.dds").size
        assert width == 128 * height


def test_sixteen_outputs_fit_and_seventeen_are_refused():
    for index in range(17):
        waves("L", 16 + index, 16).crop((index, 0, 16 + index, 16)).save(f"data{index:02}.png")
    files = sorted(Path().glob("*.png"))
    assert re.search("17 channels.* at most 16", refusal(*files))
    assert compress(*files[:16], *FILTERED)["psnr"] > 38
    assert run_json("info", "out.mdxn")["multiply_adds"] == 1088


def test_a_budget_is_kept_and_the_smallest_is_named():
    maps = write_studs("maps", 64, 64)
    message = refusal(maps, "--bits-per-texel", 4)
    assert "mask at full resolution" in message
    least = float(re.search(r"works is ([\d.]+)", message)[1])
    compress(maps, "--bits-per-texel", least, *FILTERED)
    assert 0.99 * least < 8 * Path("out.mdxn").stat().st_size / 64**2 <= least


def test_a_psnr_is_a_floor_for_every_map():
    maps = write_studs("maps", 32, 32)
    (maps / "basecolor.png").unlink()
    compress(maps, "--psnr", 33, *FILTERED)
    for path, seen in zip(sorted(maps.iterdir()), decoded(), strict=True):
        assert 10 * np.log10(255**2 / np.mean((samples(path) - seen) ** 2)) >= 33
    assert "no size reaches 90" in refusal(maps, "--psnr", 90)


def test_an_integer_network_is_refused():
    waves().save("in.png")
    assert "no integer network" in refusal("in.png", "--network", "integer")


def test_build_writes_what_export_does():
    write_studs("project/studs", 16, 16)
    run("build", "project", "-o", "built", "--buffers", *FILTERED, "--device", "cpu")
    run("export", "built/studs.mdxn", "-o", ".", "--weights", "file", "--name", "filtered_profile")
    for ending in "latent0.dds", "latent3.dds", "parameters":
        assert Path(f"built/studs.{ending}").read_bytes() == Path(f"filtered_profile.{ending}").read_bytes()
    shaders = [
        Path(name).read_text().splitlines()[:-1] for name in ("built/shaders/filtered.hlsl", "filtered_profile.hlsl")
    ]
    assert shaders[0] == shaders[1]


def test_a_real_material_keeps_its_quality():
    Path("maps").mkdir()
    for path in (data_folder() / "materials/bricks104").glob("*.png"):
        Image.open(path).crop((0, 0, 256, 256)).save(Path("maps", path.name))
    assert compress("maps", "--no-mips", *FILTERED)["psnr"] > 38.2
