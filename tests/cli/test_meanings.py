"""Files and names that mislead: decoded copies, masks that are opacity, and pictures that pass for data."""

from pathlib import Path

import numpy as np
import pytest
from harness import QUICK, compress, run, run_json
from materials import clouds, color_mip, decoded, normals, save, stone
from PIL import Image

SIDE = 32
NORMALS = normals(0.5 * clouds(SIDE, 1, 2))
SHAPE = (clouds(SIDE, 2, 1) > 0.6)[..., None]
LEAVES = stone(SIDE) * [0.4, 1.4, 0.5]


def save_as(path, values):
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(np.clip(np.round(values), 0, 255).astype(np.uint8)).save(path)


def taken_for(maps, *options):
    """What `compress` says of each map of a folder."""
    for name, values in maps.items():
        save(f"m/{name}.png", values)
    notes = run("compress", "m", "-o", "out.mdxn", *options, *QUICK).stderr.splitlines()
    return {name: next(line for line in notes if f"{name}: 8-bit" in line).split(", ", 1)[1] for name in maps}


def built():
    run("build", "m", "-o", "built", *QUICK)
    return {file.stem: [map["name"] for map in run_json("info", file)["maps"]] for file in Path("built").glob("*.mdxn")}


@pytest.mark.parametrize("options", [("--mip", 2), ("--all-mips",)], ids=["small", "all"])
def test_decoded_files_do_not_displace_their_originals(options):
    save_as("m/wall_color.tga", stone(16))
    save_as("m/wall_normal.tif", NORMALS[:16, :16])
    compress("m")
    first = Path("out.mdxn").read_bytes()
    written = run("decompress", "out.mdxn", "-o", "m", *options).stdout.splitlines()
    notes = run("compress", "m", "-o", "out.mdxn", *QUICK).stderr
    assert Path("out.mdxn").read_bytes() == first
    assert len(written) >= 2 and all(f"passing over {file}: it was decoded" in notes for file in written)
    assert built() == {"wall": ["wall_color", "wall_normal"]}
    assert decoded(texture="built/wall.mdxn")["wall_color"].shape == (16, 16, 3)


def test_decoded_files_alone_are_maps_with_their_mips():
    save("wall_color.png", stone(8))
    compress("wall_color.png")
    run("decompress", "out.mdxn", "-o", "m", "--all-mips")
    assert "with its own mips down to 3" in run("compress", "m", "-o", "again.mdxn", *QUICK).stderr


@pytest.mark.parametrize("larger", ["jpg", "tif", "webp"])
def test_of_two_exports_the_larger_is_kept_but_a_damaged_one_is_still_an_error(larger):
    save_as(f"m/wall_color.{larger}", stone(16))
    save("m/wall_color.png", stone(8))
    compress("m")
    assert decoded()["wall_color"].shape == (16, 16, 3)
    Path("m/wall_color.png").write_bytes(b"\x89PNG")
    assert "wall_color.png: cannot be read" in run("compress", "m", "-o", "out.mdxn", status=1).stderr


@pytest.mark.parametrize(
    ("color", "mask", "fill"),
    [("leaf_albedo", "leaf_mask", 0), ("leaf_d", "leaf_a", 0), ("ivy", "ivy_mask", 255), ("ivy_col", "ivy_col_a", 90)],
)
def test_a_separate_mask_keeps_foliage_its_colour_and_coverage(color, mask, fill):
    said = taken_for({color: np.where(SHAPE, LEAVES, fill), mask: 255 * SHAPE})
    assert said[mask].startswith("opacity, cut off at 0.5")
    after = decoded(2)
    visible = after[mask][..., 0] >= 128
    assert visible.mean() == pytest.approx(SHAPE.mean(), rel=0.25)
    assert np.abs(after[color] - color_mip(LEAVES, 2, SHAPE))[visible].mean() < 8


@pytest.mark.parametrize(
    ("maps", "meaning"),
    [
        ({"leaf_col": LEAVES, "leaf_mask": 255 * SHAPE}, "opacity, cut off at 0.5 (its alpha is a guess"),
        ({"car_col": LEAVES, "car_mask": 255 * SHAPE}, "mask"),
        ({"flag_col": np.where(SHAPE, [200, 30, 30], [30, 30, 200]), "flag_mask": 255 * SHAPE}, "mask"),
        ({"leaf_col": LEAVES * SHAPE, "leaf_mask": 255 * ~SHAPE}, "mask"),
        ({"leaf_col": LEAVES * SHAPE, "leaf_opacity": 255 * SHAPE, "leaf_mask": 255 * SHAPE}, "mask"),
        ({"rock_col": LEAVES, "rock_a": 150 + 70 * clouds(SIDE, 3, 2.5)}, "data"),
    ],
    ids=["padded", "tint", "pattern", "inverted", "second", "occlusion"],
)
def test_a_mask_is_opacity_only_on_evidence(maps, meaning):
    assert list(taken_for(maps).values())[-1].startswith(meaning)


def test_an_option_keeps_a_mask_from_being_opacity():
    assert taken_for({"leaf_col": LEAVES * SHAPE, "leaf_mask": 255 * SHAPE}, "--alpha", "data")["leaf_mask"] == "data"


def test_build_keeps_together_what_is_named_together():
    materials = {
        "gas_mask": ["gas_mask", "gas_mask_normal"],
        "leaf": ["leaf_d", "leaf_a"],
        "ski_mask": ["ski_mask"],
        **{name: [name] for name in ("tile", "tile_a", "tile_b")},
    }
    for names in materials.values():
        for name in names:
            save(f"m/{name}.png", stone(4))
    assert built() == materials


@pytest.mark.parametrize("name", ["gas_mask", "speed_bump", "cardboard_cutout", "blue_metallic"])
def test_a_picture_is_colour_though_its_name_ends_as_data_does(name):
    assert taken_for({name: stone(8)})[name].startswith("base colour (a guess")
    assert taken_for({name: stone(8), f"{name}_normal": NORMALS[:8, :8]})[name] == "base colour"


def test_a_mask_of_several_colours_stays_one():
    regions = 255 * np.dstack([clouds(16, seed) > 0 for seed in range(3)])
    assert taken_for({"hero_mask": regions})["hero_mask"].startswith("mask (a guess")
    assert taken_for({"hero_mask": regions, "hero_color": stone(16)})["hero_mask"] == "mask"


GRAIN = np.random.default_rng(0).normal(size=(SIDE, SIDE, 3))
TWILL = np.sin(np.indices((SIDE, SIDE)).sum(0))[..., None]


@pytest.mark.parametrize(
    ("values", "meaning"),
    [
        ([120, 130, 205] + 6 * GRAIN, "base colour"),
        ([125, 135, 242] + 3 * GRAIN, "base colour"),
        ([120, 130, 205] + 6 * GRAIN + 8 * TWILL, "base colour"),
        ([115, 150, 245] + clouds(SIDE, 1)[..., None] * [6, 5, 2], "base colour"),
        (127.5 + 0.7 * (NORMALS - 127.5), "normal"),
        (NORMALS * [1, 1, 0] + [0, 0, 255], "normal"),
        (NORMALS + 4 * GRAIN, "normal"),
    ],
    ids=["denim", "pale", "twill", "sky", "short", "full-blue", "noisy"],
)
def test_blue_alone_does_not_make_a_normal_map(values, meaning):
    assert taken_for({"scan": values})["scan"].startswith(meaning)


def test_a_rough_normal_map_is_still_one_as_a_jpeg():
    save_as("m/scan.jpg", normals(0.2 * GRAIN[..., 0]))
    compress("m")
    assert run_json("info", "out.mdxn")["maps"][0]["role"] == "normal"


def test_a_picture_of_an_arm_is_not_packed_data():
    assert taken_for({"robot": stone(SIDE), "robot_arm": stone(SIDE, 1)})["robot_arm"].endswith("base colour")


def test_a_meaning_may_be_spelled_as_info_prints_it():
    save("photo.png", stone(8))
    compress("photo.png", "--meaning", "emissive_r,emissive_g,emissive_b")
    assert run_json("info", "out.mdxn")["maps"][0]["meanings"] == ["emissive_r", "emissive_g", "emissive_b"]
