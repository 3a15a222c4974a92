"""With no option, what comes back is right: in every mip, in alpha, and over the whole range of a map."""

from pathlib import Path

import numpy as np
import pytest
from harness import QUICK, compress, data_folder, psnr, run, run_json, samples
from materials import clouds, color_mip, decoded, inside, mean_mip, normal_mip, normals, save, save_exr, stone
from PIL import Image
from PIL.PngImagePlugin import PngInfo

SIDE = 64
Y, X = np.indices((SIDE, SIDE))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_a_red_part_stays_red_and_a_lamp_stays_lit_in_the_distance():
    y, x = np.indices((128, 128))
    part, lamp = np.hypot(x - 40, y - 90) < 9, np.hypot(x - 100, y - 20) < 4
    color = save("m/basecolor.png", np.where(part[..., None], [156, 47, 44], stone(128)))
    emissive = save("m/emissive.png", lamp[..., None] * [255, 180, 60])
    normal = save("m/normal.png", normals(0.5 * clouds(128, 1, 2) + part))
    orm = save("m/orm.png", np.dstack([230 + 8 * clouds(128, 2), 128 + 30 * clouds(128, 3), 255 * part]))
    result = compress("m")
    for mip in range(3, 8):
        maps = decoded(mip)
        assert maps["basecolor"] == pytest.approx(color_mip(color, mip), abs=2)
        assert maps["emissive"] == pytest.approx(color_mip(emissive, mip), abs=2)
        assert maps["normal"] == pytest.approx(normal_mip(normal, mip), abs=2)
        assert maps["orm"] == pytest.approx(mean_mip(orm, mip), abs=2)
    for each in result["maps"]:
        first, *others = (figure or np.inf for figure in each["mip_psnr"])
        assert min(others) >= min(first - 3, 37), each


def test_the_mips_of_a_speckled_mask_reach_their_floor_beside_rough_maps():
    rough = np.random.default_rng(1).normal(128, 45, (32, 32, 6)).repeat(4, 0).repeat(4, 1)
    save("m/basecolor.png", rough[..., :3])
    save("m/orm.png", rough[..., 3:])
    save("m/metallic.png", 255 * (np.random.default_rng(2).random((128, 128)) < 0.004))
    for each in compress("m")["maps"]:
        first, *others = (figure or np.inf for figure in each["mip_psnr"])
        assert min(others) >= min(first - 3, 37), each


def test_the_mips_of_thin_metal_lines_on_real_ground_reach_their_floor():
    for name in ("basecolor", "normal", "roughness"):
        save(f"m/{name}.png", samples(data_folder() / f"materials/ground037/{name}.png")[:128, :128])
    metal, lamps = np.zeros((128, 128)), np.zeros((128, 128, 3))
    metal[::16] = metal[40:70, 40:70] = 255
    lamps[20, 20], lamps[60:62, 90:92], lamps[100, 10:50] = (255, 0, 0), (0, 255, 60), (40, 120, 255)
    save("m/metallic.png", metal)
    save("m/emissive.png", lamps)
    for each in compress("m")["maps"]:
        first, *others = (figure or np.inf for figure in each["mip_psnr"])
        assert min(others) >= min(first - 3, 37), each


def test_the_distant_mips_of_a_draft_reach_their_floor():
    save("wall.png", stone(512) * (0.6 + 0.6 * (clouds(512, 7, 2) > 0))[..., None])
    figures = run_json("compress", "wall.png", "-o", "out.mdxn", "--device", "cpu", "--preset", "draft")["mip_psnr"]
    assert min(figure or np.inf for figure in figures[4:]) >= min(figures[0] - 3, 37)


def test_noise_in_alpha_is_no_cut_out():
    before = save("grain.png", np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 4)))
    compress("grain.png")
    assert "cutoff" not in run_json("info", "out.mdxn")["maps"][0]
    assert decoded(2)["grain"][..., 3:] == pytest.approx(mean_mip(before, 2)[..., 3:], abs=1)
    assert decoded(2)["grain"][..., :3] == pytest.approx(color_mip(before[..., :3], 2), abs=1)


def test_a_lamp_of_one_texel_stays_lit_beside_noisy_maps():
    noise = np.random.default_rng(1).normal(128, 40, (SIDE, SIDE, 6))
    save("m/basecolor.png", noise[..., :3])
    save("m/orm.png", noise[..., 3:])
    lamps = np.zeros((SIDE, SIDE, 3))
    lamps[9, 13], lamps[40, 50], lamps[30:32, 20:22] = (255, 0, 0), (0, 255, 90), (255, 200, 120)
    emissive = save("m/emissive.png", lamps)
    compress("m")
    for mip in (0, 1):
        assert decoded(mip)["emissive"] == pytest.approx(color_mip(emissive, mip), abs=17, rel=0.11)


def palette(side, swatch):
    count = -(-side // swatch)
    colors = np.random.default_rng(1).integers(0, 256, (count, count, 3))
    return colors.repeat(swatch, 0).repeat(swatch, 1)[:side, :side]


@pytest.mark.parametrize(("side", "swatch", "mips"), [(128, 32, 3), (150, 25, 1), (128, 4, 1)])
def test_the_swatches_of_a_palette_keep_their_colours(side, swatch, mips):
    save("m/ao.png", 200 + 10 * clouds(side, 1))
    before = save("m/basecolor.png", palette(side, swatch))
    compress("m")
    for mip in range(mips):
        assert decoded(mip)["basecolor"] == pytest.approx(before[:: 1 << mip, :: 1 << mip], abs=3)


def test_only_a_palette_grows_for_its_flat_colours_and_only_if_no_size_is_given():
    def compressed(name, *options):
        notes = run("compress", name, "-o", "out.mdxn", "--force", *QUICK, *options).stderr
        return "keeps its flat colours" in notes, Path("out.mdxn").stat().st_size

    y, x = np.indices((128, 128))
    save("palette.png", palette(128, 32))
    save("rings.png", palette(8, 1)[0][(np.hypot(x - 64, y - 64) // 12).astype(int)])
    save("stone.png", stone(128))
    usual = compressed("stone.png")[1]
    assert compressed("rings.png") == (False, pytest.approx(usual, rel=0.1))
    assert compressed("palette.png", "--bits-per-texel", 8 * usual / 128**2) == (False, pytest.approx(usual, rel=0.1))
    noted, size = compressed("palette.png")
    assert noted
    assert usual < size < 128 * 128 * 3


def test_a_floor_is_not_met_on_constant_channels_or_clear_texels():
    shown = np.hypot(X - 32, Y - 32) < 16
    noise = np.random.default_rng(1).normal(128, 30, (SIDE, SIDE))
    orm = save("orm.png", np.dstack([np.full_like(noise, 255), noise, 0 * noise]))
    sprite = save("sprite.png", shown[..., None] * np.dstack([noise, noise.T, noise[::-1], np.full_like(noise, 255)]))
    for name, original, counted in (("orm", orm, np.s_[..., 1]), ("sprite", sprite, shown)):
        (figures,) = compress(f"{name}.png", "--psnr", 30, "--force")["maps"]
        strict = 20 * np.log10(255 / rms((decoded()[name] - original)[counted]))
        assert 30 <= strict == pytest.approx(figures["strict_psnr"], abs=0.01)
        assert figures["psnr"] > strict + 3
        run("compare", "out.mdxn", f"{name}.png", "--min-psnr", strict + 1, status=1)


def test_a_sun_beyond_the_halves_is_not_clamped_into_blocks():
    sky = np.exp(0.3 * clouds(SIDE, 1))[..., None] * [0.3, 0.5, 1]
    sky[9, 5] = 3e5
    for side in (SIDE, 16):
        save_exr("sky.exr", sky[:side, :side])
        compress("sky.exr", "--force")
        run("decompress", "out.mdxn", "-o", "gpu", "--format", "dds", "--force")
        assert np.frombuffer(Path("gpu/sky.dds").read_bytes(), "<f4", 4 * side * side, 148).max() == 3e5


def test_the_small_mips_of_a_sky_keep_its_light():
    sky = save_exr(
        "sky.exr", np.exp(clouds(SIDE, 1))[..., None] * [0.3, 0.5, 1] + 900 * (np.hypot(X - 20, Y - 9) < 2)[..., None]
    )
    compress("sky.exr")
    for mip in range(2, 7):
        assert decoded(mip)["sky"] == pytest.approx(mean_mip(sky, mip), rel=0.02)


@pytest.mark.parametrize("softness", [0.01, 2])
def test_what_is_solid_or_clear_stays_exactly_so(softness):
    outline = (22 + 4 * clouds(SIDE, 1, 2) - np.hypot(X - 32, Y - 32)) / softness
    alpha = save("m/decal_albedo.png", np.dstack([stone(SIDE), 255 * (outline + 0.5)]))[..., 3]
    metal = save("m/decal_orm.png", np.dstack([stone(SIDE, 2)[..., :2], 255 * (clouds(SIDE, 3, 2.5) > 0)]))[..., 2]
    compress("m")
    maps = decoded()
    for before, after in ((alpha, maps["decal_albedo"][..., 3]), (metal, maps["decal_orm"][..., 2])):
        for level in (0, 255):
            assert set(after[inside(before == level)]) == {level}
        assert (after[before == 0] < 128).all() and (after[before == 255] >= 128).all()


@pytest.mark.parametrize("apart", [False, True], ids=["in alpha", "in its own map"])
def test_foliage_keeps_its_colour_and_its_coverage(apart):
    blades = (np.random.default_rng(1).random(2 * SIDE)[X + Y // 6] < 0.22)[..., None]
    color = blades * stone(SIDE)[..., [2, 0, 2]]
    color[:16, :16], blades[:16, :16] = (200, 40, 40), False
    save("m/grass_albedo.png", color if apart else np.dstack([color, 255 * blades]))
    if apart:
        save("m/grass_opacity.png", 255 * blades)
    compress("m")
    for mip in range(4):
        maps = np.dstack(list(decoded(mip).values()))
        passing = maps[..., 3] >= 128
        assert passing.mean() == pytest.approx(blades.mean(), rel=0.25)
        assert maps[passing, :3].mean(0) == pytest.approx(color[blades[..., 0]].mean(0), abs=8)
        assert maps[: 16 >> mip, : 16 >> mip, :3].mean((0, 1)) == pytest.approx([200, 40, 40], abs=8)


@pytest.mark.parametrize("name", ["rock_alb_ht", "rock_albedo"])
def test_height_in_alpha_neither_weights_the_colour_nor_is_rescaled(name):
    height = 100 + 40 * clouds(SIDE, 0)
    rock = save(f"{name}.png", np.dstack([stone(SIDE), height]))
    compress(f"{name}.png")
    after = decoded(3)[name]
    assert np.mean(after[..., :3] - color_mip(rock[..., :3], 3)) == pytest.approx(0, abs=1)
    assert rms(after[..., 3:] - mean_mip(rock[..., 3:], 3)) < 4


def test_a_normal_map_of_two_channels_keeps_its_slopes():
    full = normals(0.35 * clouds(SIDE, 1, 1.2))
    save("rock_normal.png", full * [1, 1, 0])
    compress("rock_normal.png")
    for mip in (2, 3):
        after, right = decoded(mip)["rock_normal"][..., :2] - 127.5, normal_mip(full, mip)[..., :2] - 127.5
        assert rms(after) == pytest.approx(rms(right), rel=0.02)


def test_a_trim_sheet_wraps_by_default_and_neither_edge_bleeds_into_the_other():
    trim = save("trim_albedo.png", stone(SIDE) * np.linspace(0.2, 1.2, SIDE)[:, None, None])
    assert compress("trim_albedo.png")["edge"] == "wrap"
    errors = decoded()["trim_albedo"] - trim
    for edge in (errors[[0, -1]], errors[:, [0, -1]]):
        assert rms(edge) < 1.5 * rms(errors)


@pytest.mark.parametrize("name", ["depth", "beauty"])
def test_an_outlier_spoils_neither_the_other_texels_nor_the_figure(name):
    values = (5 + clouds(SIDE, 1, 2))[..., None] * ([1] if name == "depth" else [0.2, 0.1, 0.05])
    ordinary = (X != 9) | (Y != 30)
    errors, figures = [], []
    for image in (values, np.where(ordinary[..., None], values, 1e10)):
        save_exr(f"{name}.exr", image)
        figures.append(compress(f"{name}.exr", "--bits-per-texel", 18)["psnr"])
        after = decoded()[name]
        errors.append(rms((after - values)[ordinary]))
    assert after[30, 9] == pytest.approx(1e10, rel=0.01)
    assert errors[1] < 1.3 * errors[0]
    # The figure is on the curve and the errors are not, which parts them by up to 1.5 dB from one seed to the next.
    assert figures[1] - figures[0] == pytest.approx(20 * np.log10(errors[0] / errors[1]), abs=2)


@pytest.fixture
def terrain():
    height = np.round(32768 + 9000 * clouds(128, 1, 2)).clip(0, 65535)
    Image.fromarray(height.astype(np.uint16)).save("terrain_height.png")
    return height[..., None]


def test_16_bits_come_back_better_than_an_8_bit_copy_and_are_not_exported_as_halves(terrain):
    compress("terrain_height.png")
    assert rms(decoded()["terrain_height"] - terrain) < rms(np.round(terrain / 257) * 257 - terrain)
    run("export", "out.mdxn", "-o", "shader")
    assert "half" not in Path("shader/out.hlsl").read_text()


def test_deep_normals_keep_their_precision_if_smooth_and_the_usual_size_if_rough():
    y, x = np.indices((96, 96))
    smooth = normals(2 * np.sin(0.09 * x) * np.cos(0.07 * y))[8:-8, 8:-8] / 255
    save_exr("paint_normal.exr", smooth)
    compress("paint_normal.exr", "--no-mips")
    assert rms(decoded()["paint_normal"] - smooth) < rms(np.round(smooth * 255) / 255 - smooth)

    rough = normals(0.5 * clouds(128, 1, 1))
    save_exr("gravel_normal.exr", rough / 255)
    save("gravel_normal.png", rough)
    deep, shallow = (compress(f"gravel_normal.{kind}", "--force")["bits_per_texel"] for kind in ("exr", "png"))
    assert deep < 2 * shallow


def test_a_budget_is_spent_or_a_note_says_why_not(terrain):
    result = run("compress", "terrain_height.png", "-o", "out.mdxn", "--bits-per-texel", 16, *QUICK)
    assert run_json("info", "out.mdxn")["bits_per_texel"] > 14 or "spent" in result.stderr


def test_a_tiny_image_takes_little_more_than_its_samples():
    before = save("dot.png", stone(2))
    assert compress("dot.png")["bytes"] < 1000
    assert (decoded()["dot"] == before).all()


def test_a_psnr_is_a_floor_for_every_map_and_one_map_may_have_its_own():
    save("m/albedo.png", stone(SIDE))
    save("m/emissive.png", np.zeros((SIDE, SIDE, 3)))
    save("m/rough.png", 128 + 40 * clouds(SIDE, 2, 0.8))

    def reached(*flags):
        compress("m", "--no-mips", *flags)
        run("decompress", "out.mdxn", "-o", "out")
        return [psnr([f"m/{name}.png"], [f"out/{name}.png"]) for name in ("albedo", "rough")]

    assert 35 <= min(reached("--psnr", 35)) < 38
    albedo, rough = reached("--psnr", 28, "--psnr", "albedo=42", "--bits-per-texel", 24)
    assert albedo >= 42 and 28 <= rough < 35


def test_a_size_cap_holds_when_the_psnr_cannot():
    save("noise.png", 128 + 40 * clouds(SIDE, 2, 0))
    result = run("compress", "noise.png", "-o", "out.mdxn", "--psnr", 50, "--bits-per-texel", 5, *QUICK, status=1)
    assert "50 dB" in result.stderr and not Path("out.mdxn").exists()


def test_own_mips_are_stored_and_compared_with():
    save("m/albedo.png", stone(16))
    tinted = save("m/albedo_mip1.png", stone(8) * [0.3, 1, 2])
    compress("m")
    assert decoded(1)["albedo"] == pytest.approx(tinted, abs=2)
    assert decoded(3)["albedo"] == pytest.approx(color_mip(tinted, 2), abs=2)
    run("compare", "out.mdxn", "m", "--min-psnr", 30, "--all-mips")


def test_colour_with_another_gamma_looks_as_it_did_and_data_keeps_its_numbers():
    linear = PngInfo()
    linear.add(b"gAMA", (100000).to_bytes(4, "big"))
    Path("m").mkdir()
    for name in ("albedo", "roughness"):
        Image.new("RGB", (4, 4), (55, 55, 55)).save(f"m/{name}.png", pnginfo=linear)
    compress("m")
    run("decompress", "out.mdxn", "-o", "out")
    assert samples("out/albedo.png") == pytest.approx(np.full((4, 4, 3), 128), abs=1)
    assert (samples("out/roughness.png") == 55).all()
    run("compare", "out.mdxn", "m", "--min-psnr", 100)


def test_a_precise_map_costs_the_maps_beside_it_nothing():
    random = np.random.RandomState(3)
    y, x = np.indices((80, 80))
    height = 0.5 + 0.3 * np.sin(0.11 * x) * np.cos(0.07 * y) + 0.004 * random.randn(80, 80)
    albedo = 128 + 50 * np.sin(0.3 * x[..., None] + [0, 1, 2]) * np.cos(0.2 * y[..., None]) + random.randn(80, 80, 3)
    Image.fromarray(albedo.astype(np.uint8)).save("rock_albedo.png")
    figures = {}
    for dtype in np.uint8, np.uint16:
        Image.fromarray((height * np.iinfo(dtype).max).astype(dtype)).save("rock_height.png")
        figures[dtype] = compress("rock_albedo.png", "rock_height.png", "--no-mips")["maps"][0]["psnr"]
    assert figures[np.uint16] > figures[np.uint8] - 1.5


def test_a_sky_of_the_largest_float_does_not_spoil_the_depths_beside_it():
    depth = np.where(Y < 25, 3.4e38, 6 + clouds(SIDE, 1, 2))[..., None]
    save_exr("depth.exr", depth)
    compress("depth.exr")
    assert rms((decoded()["depth"] - depth)[25:]) < 0.05
