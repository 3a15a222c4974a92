"""Folders as they come from texture sites and painting tools, and what their maps are taken for."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import CLI, QUICK, compress, error_of, psnr, run, run_json
from materials import clouds, decoded, normals, save, stone

SIDE = 16
NORMALS = normals(0.5 * clouds(SIDE, 1, 2))
GREY = 128 + 30 * clouds(SIDE, 2)
PACKED = np.dstack([230 + 8 * clouds(SIDE, 3), GREY, 255 * (clouds(SIDE, 4) > 0)])


def test_a_download_gives_its_maps_each_at_its_own_size():
    save("d/Wall01.png", stone(12))
    save("d/Wall01_1K-PNG_Color.png.bak", stone(SIDE, 1))
    save("d/Wall01_1K-PNG_NormalDX.png", NORMALS * [1, -1, 1] + [0, 255, 0])
    maps = {"Color": stone(SIDE), "Metalness": np.zeros((4, 4)), "NormalGL": NORMALS, "Roughness": GREY[::2, ::2]}
    maps = {f"Wall01_1K-PNG_{name}": save(f"d/Wall01_1K-PNG_{name}.png", values) for name, values in maps.items()}
    notes = run("compress", "d", "-o", "out.mdxn", *QUICK).stderr
    for file in ("Wall01.png", "Wall01_1K-PNG_Color.png.bak", "Wall01_1K-PNG_NormalDX.png"):
        assert f"passing over d/{file}: " in notes
    assert "NormalGL: 8-bit RGB, normal, OpenGL\n" in notes and "guess" not in notes
    after = decoded()
    assert list(after) == list(maps)
    for name, before in maps.items():
        assert after[name].shape == before.shape and np.abs(after[name] - before).mean() < 3
    assert [each["name"] for each in run_json("compare", "out.mdxn", "d")["maps"]] == list(maps)


def test_a_map_that_cannot_be_read_is_an_error_in_a_folder_too():
    save("m/albedo.png", stone(SIDE))
    Path("m/normal.dds").write_bytes(b"DDS " + bytes(200))
    assert "normal.dds: is not a PNG" in error_of("compress", "m", "-o", "out.mdxn")


def test_udim_tiles_are_refused_with_advice():
    for tile in (1001, 1002):
        save(f"m/Hero_BaseColor.{tile}.png", stone(SIDE, tile))
    assert "minidxnn build" in error_of("compress", "m", "-o", "out.mdxn")
    compress("m/Hero_BaseColor.1002.png")
    run("build", "m", "-o", "built", *QUICK)
    assert len(list(Path("built").rglob("*.mdxn"))) == 2


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        *[(name, NORMALS, "normal") for name in ("9930417", "normal_brick", "rock_normal_final")],
        *[(name, PACKED, "data") for name in ("T_Rock_ORD", "rock_MRAO")],
        *[(name, stone(SIDE), "color") for name in ("4172093", "rusty_metal")],
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_content_decides_where_the_name_does_not_and_that_is_no_guess(name, values, role):
    save(f"{name}.png", values)
    notes = run("compress", f"{name}.png", "-o", "out.mdxn", *QUICK).stderr
    assert run_json("info", "out.mdxn")["maps"][0]["role"] == role
    assert "guess" not in notes


def test_a_doubtful_guess_is_called_one_until_an_option_settles_it():
    save("scan.png", GREY)
    assert "data (a guess; " in run("compress", "scan.png", "-o", "out.mdxn", *QUICK).stderr
    assert "grey, height\n" in run("compress", "scan.png", "-o", "out.mdxn", "--meaning", "height", *QUICK).stderr


def test_compare_shows_what_a_psnr_hides_and_fails_a_build_below_a_floor():
    color = save("m/albedo.png", np.dstack([stone(SIDE), 255 * (GREY > 140)]))
    normal = save("m/normal.png", NORMALS)
    assert "worst: " in run("compress", "m", "-o", "out.mdxn", *QUICK).stdout
    # Other originals, so that there is an error whatever the encoder does.
    color = save("m/albedo.png", np.roll(color, 1, 0) * [1, 1, 1, 0] + color * [0, 0, 0, 1] * (GREY > 150)[..., None])
    normal = save("m/normal.png", np.roll(normal, 1, 1))
    after, result = decoded(), run_json("compare", "out.mdxn", "m")
    albedo, bumps = result["maps"]
    assert albedo["largest_error"] == np.abs(after["albedo"] - color).max()
    assert (albedo["coverage"], albedo["original_coverage"]) == ((GREY > 140).mean(), (GREY > 150).mean())
    a, b = normal - 127.5, after["normal"] - 127.5
    angles = np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(-1)))
    assert (bumps["mean_angle"], bumps["largest_angle"]) == pytest.approx((angles.mean(), angles.max()), abs=0.01)
    figures = [(each or np.inf, map["name"], mip) for map in result["maps"] for mip, each in enumerate(map["mip_psnr"])]
    assert (result["worst"]["psnr"], result["worst"]["map"], result["worst"]["mip"]) == min(figures)

    assert albedo["psnr"] == pytest.approx(psnr(["m/albedo.png"], ["out.mdxn-0/albedo.png"]))
    low, high = albedo["strict_psnr"], bumps["strict_psnr"]
    assert low + 1 < high
    run("compare", "out.mdxn", "m", "--min-psnr", low - 0.01)
    run("compare", "out.mdxn", "m", "--min-psnr", f"albedo={low - 0.01}", "--min-psnr", high - 0.01)
    failure = run("compare", "out.mdxn", "m", "--min-psnr", low + 0.01, status=1)
    assert "albedo has " in failure.stderr and "normal" not in failure.stderr and "mean angle" in failure.stdout


@pytest.mark.parametrize("fault", ["closed", "unread"])
def test_the_work_is_done_though_nobody_reads_the_notes(fault):
    save("photo.png", stone(SIDE))
    reader, writer = os.pipe()
    os.close(reader)
    options = {"preexec_fn": lambda: os.close(2)} if fault == "closed" else {"stderr": writer}
    subprocess.run([CLI, "compress", "photo.png", "-o", "out.mdxn", *QUICK], check=True, **options)
    os.close(writer)
    run("compare", "out.mdxn", "photo.png")


@pytest.mark.parametrize("place", ["m", "m/out", "m/textures/out"])
def test_masters_are_found_wherever_their_decoded_copies_lie(place):
    master = save("m/textures/albedo.png", stone(SIDE))
    save("other/albedo.png", stone(SIDE, 1))
    compress("other", output="other.mdxn")
    run("decompress", "other.mdxn", "-o", place)
    notes = run("compress", "m", "-o", "out.mdxn", *QUICK).stderr
    assert np.abs(decoded()["albedo"] - master).mean() < 3
    assert f"passing over {'m/albedo.png' if place == 'm' else place}: " in notes


def test_decoded_maps_are_taken_where_no_original_of_theirs_is():
    save("other/albedo.png", stone(SIDE))
    save("m/notes/sketch.png", stone(SIDE, 1))
    compress("other", output="other.mdxn")
    run("decompress", "other.mdxn", "-o", "m")
    assert [each["name"] for each in compress("m")["maps"]] == ["albedo"]


def test_of_two_formats_the_one_with_the_opacity_is_kept():
    save("m/leaf_color.png", stone(SIDE))
    leaf = save("m/leaf_color.tga", np.dstack([stone(SIDE), 255 * (GREY > 140)]))
    compress("m")
    assert np.array_equal(decoded()["leaf_color"][..., 3], leaf[..., 3])
