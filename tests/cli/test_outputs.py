"""Without --force, an output replaces only an earlier output of the same kind and source."""

import shutil
from pathlib import Path

import building
import pytest
from harness import FROZEN, QUICK, compress, run, waves
from PIL import Image

TEXTURE = FROZEN / "v1-random.mdxn"
MODEL = FROZEN.parents[1] / "model" / "frozen" / "v1-model.mdxn"


def everything():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def assert_refused_until_forced(*command):
    before = everything()
    assert "is not replaced" in run(*command, status=1).stderr
    assert everything() == before
    run(*command, "--force")
    assert everything() != before
    run(*command)


@pytest.fixture(autouse=True)
def small(in_a_new_folder):
    Path("small").mkdir()
    waves("RGB", 4, 4).save("small/basecolor.png")
    compress("small", output="t.mdxn")


def test_a_texture_is_not_replaced_by_another_material_that_shares_a_map():
    for name in ("red_albedo", "blue_albedo", "shared_ao"):
        Image.new("RGB", (4, 4), "grey").save(f"{name}.png")
    run("compress", "red_albedo.png", "-o", "red.mdxn", *QUICK)
    run("compress", "red_albedo.png", "shared_ao.png", "-o", "red.mdxn", *QUICK)
    assert_refused_until_forced("compress", "blue_albedo.png", "shared_ao.png", "-o", "red.mdxn", *QUICK)


def test_decompress_keeps_a_master_of_another_size():
    Path("art").mkdir()
    waves("RGB", 8, 8).save("art/basecolor.png")
    assert_refused_until_forced("decompress", "t.mdxn", "-o", "art")


def test_decompress_keeps_its_own_image_once_it_is_painted_over():
    run("decompress", "t.mdxn", "-o", "out")
    image = Image.open("out/basecolor.png")
    image.rotate(90).save("out/basecolor.png")
    assert_refused_until_forced("decompress", "t.mdxn", "-o", "out")


def test_decompress_keeps_the_image_of_another_texture():
    waves("L", 4, 4).save("basecolor.png")
    compress("basecolor.png", output="other.mdxn")
    run("decompress", "other.mdxn", "-o", "out")
    assert_refused_until_forced("decompress", "t.mdxn", "-o", "out")


@pytest.mark.parametrize("file", ["normal.tif", "notes.txt", "model.mdxn", "other.mdxn"])
def test_a_texture_keeps_whatever_is_not_of_its_maps(file):
    waves().save("normal.tif")
    Path("notes.txt").write_text("Mine.")
    shutil.copy(MODEL, "model.mdxn")
    shutil.copy(TEXTURE, "other.mdxn")
    assert_refused_until_forced("compress", "small", "-o", file, *QUICK)


def test_a_report_keeps_a_texture():
    shutil.copy(TEXTURE, "other.mdxn")
    assert_refused_until_forced("compare", "t.mdxn", "small", "--report", "other.mdxn")


@pytest.mark.parametrize("names", [("brick-a", "brick_a"), ("кирпич", "трава")], ids=["punctuation", "not ASCII"])
def test_exports_of_two_textures_do_not_replace_each_other(names):
    for name, texture in zip(names, ("t.mdxn", TEXTURE), strict=True):
        shutil.copy(texture, f"{name}.mdxn")
    run("export", f"{names[0]}.mdxn", "-o", "out")
    assert_refused_until_forced("export", f"{names[1]}.mdxn", "-o", "out")


def test_not_even_force_replaces_an_input():
    before = everything()
    assert "is also an input" in run("compress", "small", "-o", "small/basecolor.png", "--force", status=1).stderr
    assert everything() == before


def test_decompress_leaves_no_mip_of_an_earlier_texture():
    def compress(seed, size):
        building.write("wall.png", building.png(seed, "RGB", size))
        run("compress", "wall.png", "-o", "wall.mdxn", *building.DRAFT)

    compress(1, 16)
    run("decompress", "wall.mdxn", "-o", "back", "--all-mips")
    building.write("back/wall_mip2.png", building.png(5))
    compress(2, 8)
    run("decompress", "wall.mdxn", "-o", "back")
    run("decompress", "wall.mdxn", "-o", "fresh", "--all-mips")
    assert building.contents("back") == {**building.contents("fresh"), "wall_mip2.png": building.png(5)}


def test_decompress_with_force_leaves_nothing_of_the_texture_that_it_replaces():
    building.write("old/wall.hdr", b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 4\n" + bytes([200, 90, 9, 130]) * 16)
    building.write("new/wall.png", building.png(1))
    for name in ("old", "new"):
        run("compress", name, "-o", f"{name}.mdxn", *building.DRAFT)
    run("decompress", "old.mdxn", "-o", "back", "--all-mips")
    run("decompress", "new.mdxn", "-o", "back")
    assert sorted(building.contents("back")) == ["wall.exr", "wall.png", "wall_mip1.exr", "wall_mip2.exr"]
    run("decompress", "new.mdxn", "-o", "back", "--force")
    assert list(building.contents("back")) == ["wall.png"]
