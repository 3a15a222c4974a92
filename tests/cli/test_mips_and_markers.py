"""Markers of no data, premultiplied colour, and sizes that do not divide each other."""

from pathlib import Path

import numpy as np
import pytest
from harness import compress, run
from materials import clouds, decoded, mean_mip, save, save_exr, stone

SIDE = 64
Y, X = np.indices((SIDE, SIDE))
SCATTERED = np.random.default_rng(1).random((SIDE, SIDE)) < 0.05
HEIGHTS = 550 + 15 * clouds(SIDE, 1, 2.5)
EXACTLY = ("--bits-per-texel", 400)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize(
    "markers",
    [
        np.where(SCATTERED, -9999, 0),
        np.where(SCATTERED, 5000, 0),
        np.where(X + Y < 80, -3.4e38, 0),
        np.where(Y < 9, 1e10, np.where(SCATTERED, -32768, 0)),
    ],
    ids=["scattered", "high", "most of the map", "on both sides"],
)
def test_markers_spoil_neither_the_data_nor_the_figure_nor_the_size(markers):
    save_exr("height.exr", HEIGHTS)
    compress("height.exr")
    clean_error, clean_size = rms(decoded()["height"][..., 0] - HEIGHTS), Path("out.mdxn").stat().st_size

    data = markers == 0
    before = save_exr("height.exr", np.where(data, HEIGHTS, markers))
    figure = compress("height.exr")["psnr"]
    after = decoded()["height"]
    error = rms((after - before)[data])
    assert (after[~data] == before[~data]).all()
    assert error < 2 * clean_error
    assert figure == pytest.approx(20 * np.log10(np.ptp(before[data]) / error), abs=0.1)
    assert Path("out.mdxn").stat().st_size < 1.3 * clean_size


def test_a_mip_is_a_marker_where_most_of_it_is_and_elsewhere_the_mean_of_the_data():
    data = (~SCATTERED & (X > 20))[..., None]
    save_exr("height.exr", np.where(data, HEIGHTS[..., None], -9999))
    compress("height.exr", *EXACTLY)
    for mip in (1, 3):
        share = mean_mip(data, mip)
        means = mean_mip(data * HEIGHTS[..., None], mip) / np.maximum(share, 1e-9)
        assert decoded(mip)["height"] == pytest.approx(np.where(share < 0.5, -9999, means), rel=1e-5)


@pytest.mark.parametrize("step", [0, 100])
def test_markers_are_found_beside_flat_data(step):
    before = save_exr("height.exr", np.where(X + Y < 31, -9999.0, 100 + step * (X > 40)))
    compress("height.exr")
    assert decoded()["height"] == pytest.approx(before, abs=5)
    small = decoded(2)["height"]
    assert ((small == -9999) | (small >= 100)).all()


def test_peaks_on_a_flat_height_reach_the_gpu():
    save_exr("height.exr", 25.0 * ((X == 9) & (Y < 3)))
    compress("height.exr")
    run("decompress", "out.mdxn", "-o", "gpu", "--format", "dds")
    assert np.frombuffer(Path("gpu/height.dds").read_bytes(), "<f4", SIDE * SIDE, 148).sum() == 75


def test_markers_of_a_smaller_map_do_not_leak_into_its_data():
    before = save_exr("height.exr", np.where(SCATTERED, -9999, HEIGHTS)[:20, :20].repeat(2, 0))
    save("albedo.png", stone(SIDE))
    compress("height.exr", "albedo.png")
    assert abs(decoded()["height"] - before).max() < 1


@pytest.mark.parametrize("premultiplied", [True, False])
def test_float_colour_is_weighted_by_its_opacity_once(premultiplied):
    alpha = (0.3 + 0.3 * np.sin(X / 4) * np.sin(Y / 4))[..., None]
    color = stone(SIDE) / 255
    before = save_exr("smoke.exr", np.dstack([color * alpha if premultiplied else color, alpha]))
    compress("smoke.exr", "--alpha", "blend", *EXACTLY)
    assert (decoded()["smoke"] == before).all()
    shown = mean_mip(color * alpha, 3)
    assert decoded(3)["smoke"][..., :3] == pytest.approx(shown / (1 if premultiplied else mean_mip(alpha, 3)), rel=1e-4)


def test_a_premultiplied_cloud_that_darkens_where_it_is_dense_keeps_its_light():
    alpha = np.exp(-((X - 32) ** 2 + (Y - 32) ** 2) / 400)[..., None]
    before = save_exr("cloud.exr", np.dstack([alpha * (1 - 0.95 * alpha**0.5) * [0.9, 0.9, 1], alpha]))
    compress("cloud.exr", *EXACTLY)
    assert decoded(5)["cloud"] == pytest.approx(mean_mip(before, 5), rel=1e-4)


def test_a_premultiplied_cut_out_keeps_its_colour_where_its_coverage_is_restored():
    alpha = np.clip(4 * clouds(SIDE, 1, 0.3) - 3, 0, 1)[..., None]
    save_exr("leaf.exr", alpha * [0.2, 0.6, 0.1, 1])
    compress("leaf.exr", "--alpha", "cutout", *EXACTLY)
    after = decoded(2)["leaf"]
    assert after[..., 3].mean() > 1.1 * alpha.mean()
    assert after == pytest.approx(after[..., 3:] * [0.2, 0.6, 0.1, 1], abs=1e-5)


@pytest.mark.parametrize("side", [7, 32, 41, 63])
def test_a_smaller_map_of_any_size_can_come_back_exactly(side):
    before = save("m/rock_roughness.png", np.random.default_rng(1).integers(-100, 355, (side, side)))
    save("m/rock_albedo.png", stone(SIDE))
    compress("m", *EXACTLY)
    assert (decoded()["rock_roughness"] == before).all()


@pytest.mark.parametrize("side", [6, 32, 41])
def test_all_the_mips_that_are_written_can_be_read_again(side):
    save("m/rock_roughness.png", 128 + 40 * clouds(side, 1))
    save("m/rock_albedo.png", stone(SIDE))
    compress("m", *EXACTLY)
    run("decompress", "out.mdxn", "-o", "all", "--all-mips")
    edited = save("all/rock_roughness_mip1.png", 255 - decoded(1)["rock_roughness"])
    compress("all", *EXACTLY, output="again.mdxn")
    assert (decoded(1, "again.mdxn")["rock_roughness"] == edited).all()
    assert (decoded(2, "again.mdxn")["rock_roughness"] == decoded(2)["rock_roughness"]).all()


@pytest.mark.parametrize("shape", [(27, 45), (100, 3)])
def test_a_mip_of_odd_sides_is_the_mean_of_the_area_that_it_covers(shape):
    before = save("roughness.png", 255 * (np.random.default_rng(1).random(shape) < 0.3))
    compress("roughness.png", *EXACTLY)
    for mip in range(1, 6):
        after = decoded(mip)["roughness"][..., 0]
        height, width = after.shape
        means = before.repeat(height, 0).repeat(width, 1).reshape(height, shape[0], width, shape[1]).mean((1, 3))
        assert abs(after - means).max() < 0.501
