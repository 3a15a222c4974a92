"""Compressing and decompressing as people do."""

import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import CLI, QUICK, compress, data_folder, psnr, run, run_json, samples, waves
from materials import clouds, read_exr, save, stone
from PIL import Image


def test_the_budget_holds_and_the_psnr_is_that_of_the_decoded_file():
    waves(width=64, height=32).save("photo.png")
    result = compress("photo.png", "--bits-per-texel", 9.5)
    run("decompress", "out.mdxn", "-o", "new/folder")
    assert result["bytes"] == os.path.getsize("out.mdxn") <= 9.5 * 64 * 32 / 8
    assert result["psnr"] == pytest.approx(psnr(["photo.png"], ["new/folder/photo.png"]), abs=1e-3)
    assert result["psnr"] > 33
    assert (result["device"], result["preset"], result["mips"]) == ("cpu", "fast", 7)


def test_a_budget_too_small_names_one_that_works():
    waves(width=64, height=48).save("photo.png")
    error = run("compress", "photo.png", "-o", "out.mdxn", "--bits-per-texel", 1, *QUICK, status=1).stderr
    smallest = float(re.search(r"the smallest budget that works is ([\d.]+) bits", error)[1])
    assert compress("photo.png", "--bits-per-texel", smallest)["bits_per_texel"] <= smallest
    run("compress", "photo.png", "-o", "out.mdxn", "--bits-per-texel", smallest * 0.98, *QUICK, status=1)


def test_a_budget_too_small_for_the_masks_suggests_one_that_is_not_far_too_large():
    save("leaf_albedo.png", np.dstack([stone(128), 255 * (clouds(128, 2, 1) > 0.5)]))
    error = run("compress", "leaf_albedo.png", "-o", "out.mdxn", "--bits-per-texel", 2, *QUICK, status=1).stderr
    enough = float(re.search(r"masks exact; about ([0-9.]+) can", error)[1])
    assert enough < 4.5
    assert compress("leaf_albedo.png", "--bits-per-texel", enough)["bits_per_texel"] <= enough


def test_8_bits_that_no_network_can_give_are_stored_in_the_usual_profile():
    random = np.random.default_rng(0)
    save("stars.png", (random.random((128, 128, 1)) < 0.01) * random.integers(60, 256, (128, 128, 3)))
    result = run("compress", "stars.png", "-o", "out.mdxn", "--psnr", 53.9, "--device", "cpu", "--preset", "draft")
    assert "every sample is stored exactly" in result.stderr
    assert run_json("info", "out.mdxn")["profile"] == "default"


def test_without_flags_it_says_what_it_chose_and_why():
    waves().save("photo.png")
    result = run("compress", "photo.png", "-o", "out.mdxn")
    devices = run_json("devices")
    cuda = devices[0]
    has_gpu = any(device["available"] and device["gpu"] for device in devices)
    assert ("falling back to cpu" in result.stderr) == (not has_gpu)
    assert cuda.get("reason", "") in result.stderr
    assert ("preset: fast (the default on a CPU" in result.stderr) == (not has_gpu)
    assert not cuda["available"] or "preset: balanced" in result.stderr
    assert "photo: 8-bit RGB, base colour\n" in result.stderr
    assert re.search(r"\d+ bytes, [\d.]+ bits per texel, [\d.]+ s on \w+, PSNR ([\d.]+ dB|exact)\n$", result.stdout)
    assert "\r" not in result.stderr


def test_a_terminal_gets_a_progress_bar():
    waves(width=64, height=48).save("photo.png")
    reader, terminal = pty.openpty()
    with subprocess.Popen([CLI, "compress", "photo.png", "-o", "out.mdxn", *QUICK], stderr=terminal):
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # How a terminal says that it was closed.
            while True:
                shown += os.read(reader, 4096)
    assert re.search(rb"\r\[#+ +\] +\d+% +[\d.]+ dB +\d+:\d\d left", shown)


def test_a_folder_as_an_artist_leaves_it():
    folder = Path("Brique usée")
    (folder / "previews").mkdir(parents=True)
    waves("RGBA").save(folder / "Brique usée_BaseColor.PNG", "PNG")
    waves("RGB").save(folder / "brique_NRM.TGA", "TGA", compression="tga_rle")
    waves("L").save(folder / "rough.png", "JPEG")
    waves("L").save(folder / "mask", "PNG")
    (folder / "licence.txt").write_text("CC0")
    (folder / "._rough.png").write_bytes(b"\0\5\x16\7" + bytes(40))

    result = run("compress", folder, "-o", "out.mdxn", "--role", "mask=color", "--weight", "rough.png=2", *QUICK)
    assert len(re.findall(r"passing over .*(licence.txt|\._rough.png|previews)", result.stderr)) == 3
    assert [(each["name"], each["role"], each["channels"]) for each in run_json("info", "out.mdxn")["maps"]] == [
        ("Brique usée_BaseColor", "color", 4),
        ("brique_NRM", "normal", 3),
        ("mask", "color", 1),
        ("rough", "data", 1),
    ]
    run("decompress", "out.mdxn", "-o", "out")
    for name in ("Brique usée_BaseColor.PNG", "brique_NRM.TGA", "rough.png", "mask"):
        assert psnr([folder / name], [f"out/{Path(name).stem}.png"]) > 32


def test_maps_of_different_sizes_are_resampled_on_request():
    waves().save("color.png")
    waves("L", 10, 6).save("ao.png")
    result = compress("color.png", "ao.png", "--resample")
    assert (result["width"], result["height"]) == (20, 12)
    assert run_json("compare", "out.mdxn", "color.png", "ao.png", "--resample")["maps"] == result["maps"]
    result = compress("color.png", "ao.png", "--resample", "--edge", "wrap" if result["edge"] == "clamp" else "clamp")
    assert run_json("compare", "out.mdxn", "color.png", "ao.png", "--resample")["maps"] == result["maps"]


def test_a_resampled_map_keeps_its_own_mips():
    waves().save("color.png")
    waves("L", 10, 6).save("ao.png")
    Image.new("L", (5, 3), 40).save("ao_mip1.png")
    result = compress(".", "--resample")
    assert run_json("compare", "out.mdxn", ".", "--resample")["maps"] == result["maps"]
    run("decompress", "out.mdxn", "-o", "out", "--mip", 1)
    assert np.array_equal(samples("out/ao.png"), np.full((6, 10, 1), 40))


@pytest.mark.parametrize(("role", "grey"), [("color", 188), ("data", 128)])
def test_a_checkerboard_mips_by_its_role(role, grey):
    Image.fromarray((np.indices((16, 16)).sum(0) % 2 * 255).astype(np.uint8)).save("board.png")
    compress("board.png", "--role", f"board={role}")
    for mip in (1, 2, 4):
        run("decompress", "out.mdxn", "-o", "out", "--mip", mip)
        assert samples("out/board.png") == pytest.approx(np.full((16 >> mip, 16 >> mip, 1), grey), abs=3)


def test_flags_reach_the_file():
    waves(width=64, height=48).save("photo.png")
    compress(
        "photo.png", "--no-mips", "--edge", "wrap", "--decoder", "small", "--network", "float", "--bits-per-texel", 12
    )
    info = run_json("info", "out.mdxn")
    assert (info["kind"], info["mips"], info["edge"]) == ("texture", 1, "wrap")
    assert info["profile"] == "small-float" and 0 < info["multiply_adds"] < 2000
    assert run_json("compress", "photo.png", "-o", "out.mdxn", "--preset", "draft", "--psnr", 30)["psnr"] >= 30


def test_16_bits_and_hdr_come_back_as_such():
    Image.fromarray((samples(waves("L"))[..., 0] * 251).astype(np.uint16)).save("height.png")
    rows = b"".join(bytes([250, 125, 60, 138 if x < 10 else 126]) for _ in range(12) for x in range(20))
    Path("sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 12 +X 20\n" + rows)
    compress("height.png", "sky.hdr")
    assert run("decompress", "out.mdxn", "-o", "out").stdout.split() == ["out/height.png", "out/sky.exr"]
    assert samples("out/height.png") == pytest.approx(samples("height.png"), abs=1000)
    assert read_exr("out/sky.exr")[6, 4] == pytest.approx([1000, 500, 240], rel=0.05)
    assert [each["psnr"] for each in run_json("compare", "out.mdxn", "out")["maps"]] == [None, None]


def test_a_name_in_latin_1_is_stored_as_utf_8():
    Image.new("L", (2, 2)).save(os.fsdecode(b"caf\xe9.png"))
    assert compress(os.fsdecode(b"caf\xe9.png"))["maps"][0]["name"] == "café"


def test_the_demo_leaves_a_picture_of_before_and_after():
    assert "before-after.png" in run("demo").stdout
    sheet = Image.open("minidxnn-demo/before-after.png")
    before, after = (sheet.crop((0, top, 256, top + 256)) for top in (0, sheet.height - 256))
    assert psnr([before], ["minidxnn-demo/bricks/basecolor.png"]) > 100
    assert 33 < psnr([before], [after]) < 60


def test_fast_beats_astc_on_a_photograph_at_two_bits_mips_included():
    photo = data_folder() / "kodak" / "kodim23.png"
    run("compress", photo, "-o", "out.mdxn", "--bits-per-texel", 2, "--preset", "fast")
    run("decompress", "out.mdxn", "-o", "out")
    assert os.path.getsize("out.mdxn") <= 2 * 768 * 512 / 8
    assert psnr([photo], ["out/kodim23.png"]) >= 38.2
