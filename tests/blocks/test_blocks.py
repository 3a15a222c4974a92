"""`decompress --format dds|ktx2`, as others' decoders read its files: Mesa's, Pillow's and Khronos's."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from gpu_files import FORMATS, read_dds, read_ktx2
from harness import compress, data_folder, error_of, run, run_json
from materials import save_exr
from PIL import Image
from plain_texture import mips_of, plain_map, write_plain_texture
from sample_maps import COLOR, NORMAL, as_bytes, decibels, every_kind, varied


def dds_of(samples, role, meanings, *options, **more):
    write_plain_texture("in.mdxn", {"map": plain_map(samples, role, meanings, **more)})
    run("decompress", "in.mdxn", "-o", "out", "--format", "dds", *options)
    return read_dds("out/map.dds")


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3, 5), (37, 22), (70, 1)])
def test_every_mip_of_every_map_is_read_at_odd_sizes(width, height):
    maps = every_kind(width, height)
    write_plain_texture("in.mdxn", maps)
    for container in ("dds", "ktx2"):
        result = run("decompress", "in.mdxn", "-o", "out", "--format", container)
        assert result.stdout.split() == [f"out/{name}.{container}" for name in maps]
        assert "not a whole number of 4 x 4 blocks" in result.stderr
    for name, fields in maps.items():
        file = read_dds(f"out/{name}.dds")
        assert file == read_ktx2(f"out/{name}.ktx2")
        expected = list(mips_of(fields["samples"]))
        assert len(file.mips) == len(expected)
        for mip, samples in enumerate(expected):
            values = samples / np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else samples
            count = 2 if file.format == "bc5" else values.shape[2]
            actual = file.texels(mip)[..., :count]
            if name == "sky":
                values, actual = np.log2(values) / 6, np.log2(actual) / 6
            # The smaller mips are noise in every channel.
            assert decibels(values[..., :count], actual) > (34 if mip == 0 else 16), (name, mip)


@pytest.mark.parametrize("blocks", ["auto", "bc1", "plain"])
def test_pillow_reads_what_mesa_does(blocks):
    maps = {name: fields for name, fields in every_kind(37, 22).items() if fields["samples"].dtype == np.uint8}
    if blocks == "bc1":  # Pillow has no name for BC1 in sRGB.
        del maps["color"], maps["leaves"]
    write_plain_texture("in.mdxn", maps)
    run("decompress", "in.mdxn", "-o", "out", "--format", "dds", "--blocks", blocks)
    for name in maps:
        file = read_dds(f"out/{name}.dds")
        seen = np.atleast_3d(np.asarray(Image.open(f"out/{name}.dds"), float))
        # Decoders round the points of BC1, BC4 and BC5 as they like.
        slack = 2.01 if file.format in ("bc1", "bc4", "bc5") else 0.01
        assert np.abs(seen - 255 * file.texels()[..., : seen.shape[2]]).max() < slack, name


@pytest.mark.parametrize("blocks", ["auto", "bc1", "plain"])
def test_khronos_library_accepts_the_files(blocks):
    pyktx = pytest.importorskip("pyktx", reason="pyktx is not installed")
    maps = every_kind(37, 22)
    write_plain_texture("in.mdxn", maps)
    run("decompress", "in.mdxn", "-o", "out", "--format", "ktx2", "--blocks", blocks)
    for name in maps:
        ours = read_ktx2(f"out/{name}.ktx2")
        theirs = pyktx.KtxTexture2.create_from_named_file(f"out/{name}.ktx2")
        assert (theirs.base_width, theirs.base_height, theirs.num_levels) == (37, 22, 6)
        assert theirs.vk_format == FORMATS[ours.format][1]
        for mip, data in enumerate(ours.mips):
            start = theirs.image_offset(mip, 0, 0)
            assert bytes(theirs.data())[start : start + theirs.image_size(mip)] == data


@pytest.mark.parametrize(
    ("role", "meanings", "kind", "lowest", "formats"),
    [
        ("color", COLOR, "u1", 0, "bc7-srgb bc7-srgb bc1-srgb rgba8-srgb"),
        ("color", COLOR + " opacity", "u1", 0, "bc7-srgb bc7-srgb bc7-srgb rgba8-srgb"),
        ("color", "base_color_grey", "u1", 0, "bc7-srgb bc7-srgb bc1-srgb rgba8-srgb"),
        ("color", COLOR, "u2", 0, "bc7-srgb bc7-srgb bc1-srgb rgba16f"),
        ("color", COLOR, "f4", 0, "bc6h bc6h bc6h rgba32f"),
        ("color", COLOR, "f4", -1, "rgba16f rgba16f rgba16f rgba32f"),
        ("color", COLOR + " opacity", "f4", 0, "rgba16f rgba16f rgba16f rgba32f"),
        ("normal", NORMAL, "u2", 0.5, "bc5 bc7 bc1 rgba16"),
        ("normal", NORMAL, "f4", 0.5, "bc5 bc7 bc1 rgba32f"),
        ("normal", NORMAL, "u1", 0, "bc7 bc7 bc1 rgba8"),  # In object space.
        ("normal", NORMAL + " roughness", "u1", 0.5, "bc7 bc7 bc7 rgba8"),
        ("normal", "normal_x normal_y", "u1", 0, "bc5 bc7 bc1 rgba8"),
        ("data", "roughness", "u1", 0, "bc4 bc4 bc4 r8"),
        ("data", "roughness", "u2", 0, "bc4 bc4 bc4 r16"),
        ("data", "height", "u2", 0, "r16 bc4 bc4 r16"),
        ("data", "height", "f4", 0, "r32f r32f r32f r32f"),
        ("data", "roughness metalness", "u1", 0, "bc5 bc7 bc1 rgba8"),
    ],
)
def test_the_format_follows_the_meaning(role, meanings, kind, lowest, formats):
    values = lowest + (1 - lowest) * varied(len(meanings.split()), 16, 16)
    samples = (values * (1 if kind == "f4" else np.iinfo(kind).max)).astype(kind)
    for blocks, expected in zip(("auto", "bc7", "bc1", "plain"), formats.split(), strict=True):
        file = dds_of(samples, role, meanings, "--blocks", blocks)
        assert file.format == expected, blocks
        linear = kind == "u2" and expected == "rgba16f"
        wanted = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92) if linear else values
        count = 2 if expected == "bc5" else values.shape[2]
        assert decibels(wanted[..., :count], file.texels()[..., :count]) > (27 if expected[:2] == "bc" else 48), blocks
        if meanings == "base_color_grey":
            assert np.ptp(file.texels()[..., :3], axis=2).max() < 0.04


@pytest.mark.parametrize("blocks", ["auto", "plain"])
def test_only_colour_that_is_premultiplied_is_flagged_so(blocks):
    color, alpha = 0.5 + varied(3, 16, 16) / 2, varied(1, 16, 16, seed=2)
    Path("in").mkdir()
    save_exr("in/smoke.exr", np.dstack([color * alpha, alpha]))
    save_exr("in/straight.exr", np.dstack([color, alpha]))
    Image.fromarray(as_bytes(np.dstack([color * alpha, alpha]))).save("in/bytes.png")
    compress("in", "--alpha", "blend", "--bits-per-texel", 1000)
    assert [each["name"] for each in run_json("info", "out.mdxn")["maps"] if each.get("premultiplied")] == ["smoke"]
    for container, read in (("dds", read_dds), ("ktx2", read_ktx2)):
        run("decompress", "out.mdxn", "-o", "out", "--format", container, "--blocks", blocks)
        for name in ("smoke", "straight", "bytes"):
            assert read(f"out/{name}.{container}").premultiplied == (name == "smoke")
        smoke = read(f"out/smoke.{container}")
        assert smoke.texels() == pytest.approx(np.dstack([color * alpha, alpha]), abs=1e-3)
        assert smoke.texels(4)[0, 0, :3] == pytest.approx((color * alpha).mean((0, 1)), abs=1e-3)


def test_a_normal_in_green_and_alpha_moves_to_red_and_green():
    tilt = as_bytes(varied(2, 16, 16))
    blank = np.zeros((16, 16), np.uint8)
    file = dds_of(np.dstack([blank, tilt[..., 1], blank, tilt[..., 0]]), "normal", "data normal_y data normal_x")
    assert file.format == "bc5" and decibels(tilt / 255, file.texels()[..., :2]) > 40


# Each is about 0.1 dB below what the encoders reach.
@pytest.mark.parametrize(
    ("channels", "blocks", "least", "modes"),
    [
        (3, "bc7", 45.2, {1, 3, 4, 5, 6}),
        (4, "bc7", 42.5, {4, 5, 6, 7}),
        (3, "bc1", 37.5, None),
        (1, "auto", 48.5, None),
    ],
)
def test_quality_holds_in_every_mode(channels, blocks, least, modes):
    samples = as_bytes(varied(channels))
    file = dds_of(samples, "data", "data " * channels, "--blocks", blocks)
    assert decibels(samples / 255, file.texels()[..., :channels]) > least
    if modes:
        assert {(first & -first).bit_length() - 1 for first in file.mips[0][::16]} >= modes
    if channels == 3:
        assert (file.texels()[..., 3] == 1).all()


def test_hdr_keeps_its_ratios_in_every_mode():
    light = np.float32(2 ** (24 * varied(3, 124, 92) - 10))
    file = dds_of(light, "color", COLOR)
    modes = {first & 3 if first & 2 == 0 else first & 31 for first in file.mips[0][::16]}
    assert modes == {0x00, 0x01, 0x03, 0x07, 0x0B, 0x0E, 0x0F, 0x12, 0x1E}
    stops, decoded = (np.log2(values).reshape(23, 4, 31, 4, 3) for values in (light, file.texels()[..., :3]))
    assert decibels(stops, decoded, peak=24) > 44
    # A misplaced bit in a rare mode would hardly move that figure.
    assert (np.abs(stops - decoded).max((1, 3, 4)) <= 0.6 * np.ptp(stops, (1, 3)).max(2) + 0.02).all()


def test_flat_blocks_are_exact():
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(4, 0).repeat(4, 1)
    for samples in (np.dstack([levels, levels.T, 255 - levels, levels[::-1]]), np.dstack([levels] * 3), levels):
        samples = np.atleast_3d(samples)
        texels = dds_of(samples, "data", "data " * samples.shape[2]).texels()[..., : samples.shape[2]]
        assert np.abs(255 * texels - samples).max() < (1.01 if samples.shape[2] == 1 else 0.01)
    wide = levels.astype(np.uint16)
    light = np.dstack([wide * 257 // 3, wide, wide.T * 124]).view(np.float16).astype(np.float32)
    assert (dds_of(light, "color", COLOR).texels()[..., :3] == light).all()


def test_solid_alpha_and_masks_stay_exact():
    samples = as_bytes(varied(4))
    samples[..., 3] = as_bytes((4 * np.random.default_rng(2).random((94, 125)) - 1.5).clip(0, 1))
    samples[:40, :, 3] = as_bytes((1.6 * varied(1, seed=3)[:40, :, 0] - 0.3).clip(0, 1))
    alpha = samples[..., 3]
    solid = (alpha == 0) | (alpha == 255)
    assert (255 * dds_of(samples, "color", COLOR + " opacity").texels()[..., 3] == alpha)[solid].all()
    assert (255 * dds_of(alpha, "data", "mask").texels()[..., 0] == alpha)[solid].all()
    cut = dds_of(samples, "color", COLOR + " opacity", "--blocks", "bc1", cutoff=0.3).texels()
    assert (cut[..., 3] == (alpha >= 0.3 * 255)).all()
    assert decibels(samples[..., :3][cut[..., 3] == 1] / 255, cut[..., :3][cut[..., 3] == 1]) > 33


@pytest.mark.parametrize("channels", [3, 4])
def test_masks_that_are_packed_with_other_channels_stay_exact_in_their_flat_blocks(channels):
    # Each channel of each block is empty, full, or varies.
    kinds = np.random.default_rng(4).integers(0, 4, (24, 32, channels)).repeat(4, 0).repeat(4, 1)
    samples = np.where(kinds < 2, 255 * kinds, as_bytes(varied(channels, 128, 96))).astype(np.uint8)
    texels = np.round(255 * dds_of(samples, "data", "data " * channels).texels()[..., :channels])
    assert (texels == samples)[kinds < 2].all()
    assert decibels(samples[kinds > 1], texels[kinds > 1], 255) > 43


def test_grey_data_that_was_saved_as_rgb_takes_one_channel():
    grey, other = (as_bytes(varied(1, 16, 16, seed)[..., 0]) for seed in (1, 2))
    Path("maps").mkdir()
    Image.fromarray(grey).convert("RGB").save("maps/roughness.png")
    Image.fromarray(other).convert("RGBA").save("maps/ao.png")
    Image.new("RGB", (16, 16)).save("maps/metallic.png")
    Image.fromarray(np.dstack([grey, grey, other])).save("maps/mask.png")
    Image.fromarray(grey).convert("RGB").save("maps/thickness.png")
    compress("maps")
    for blocks, single, several in (("auto", "bc4", "bc7"), ("bc1", "bc4", "bc1"), ("plain", "r8", "rgba8")):
        run("decompress", "out.mdxn", "-o", blocks, "--format", "dds", "--blocks", blocks)
        formats = [
            read_dds(f"{blocks}/{name}.dds").format for name in ("roughness", "ao", "metallic", "mask", "thickness")
        ]
        assert formats == [single] * 3 + [several] * 2
    assert decibels(other / 255, read_dds("auto/ao.dds").texels()[..., 0]) > 40


def test_real_materials_lose_little():
    least = {"basecolor": 46.2, "normal": 43.8, "roughness": 45.9}
    for name, floor in least.items():
        samples = np.atleast_3d(np.asarray(Image.open(data_folder() / "materials/bricks104" / f"{name}.png")))[
            :256, :256
        ]
        texels = dds_of(samples, "data", "data " * samples.shape[2]).texels()[..., : samples.shape[2]]
        assert decibels(samples / 255, texels) > floor, name


def test_mips_and_sizes_are_chosen():
    maps = every_kind(32, 16)
    maps = {"color": maps["color"], "v1.2": {**maps["rough"], "width": 8, "height": 4}}
    write_plain_texture("in.mdxn", maps)
    assert run("decompress", "in.mdxn", "-o", "all", "--format", "dds").stderr == ""
    run("decompress", "in.mdxn", "-o", "some", "--format", "dds", "--mip", 1)
    whole, part, small = read_dds("all/color.dds"), read_dds("some/color.dds"), read_dds("all/v1.2.dds")
    assert (part.width, part.height, part.mips) == (16, 8, whole.mips[1:])
    assert (small.width, small.height, len(small.mips)) == (8, 4, 4)

    run("decompress", "in.mdxn", "-o", "images", "--all-mips")
    for mip, samples in enumerate(mips_of(maps["color"]["samples"])):
        assert (np.asarray(Image.open(f"images/color{f'_mip{mip}' if mip else ''}.png")) == samples).all()
    assert len(list(Path("images").iterdir())) == 12


@pytest.mark.parametrize("blocks", ["auto", "plain"])
def test_a_smaller_map_starts_with_the_picture_that_its_png_has(blocks):
    small = every_kind(16, 8)
    enlarged = {}
    for name, fields in small.items():
        # Its mean over 2 x 2 texels is the small map, but the texels that the next mip takes are not.
        samples = fields["samples"].repeat(2, 0).repeat(2, 1)
        if samples.dtype.kind == "u":
            step = np.minimum(samples, np.iinfo(samples.dtype).max - samples) // 2
        else:
            step = samples
        samples[::2] += step[::2]
        samples[1::2] -= step[1::2]
        enlarged[name] = {**fields, "samples": samples, "width": 16, "height": 8}
    for name, maps in (("small", small), ("enlarged", enlarged)):
        write_plain_texture(f"{name}.mdxn", maps)
        run("decompress", f"{name}.mdxn", "-o", name, "--format", "dds", "--blocks", blocks)
    for name in small:
        expected, actual = read_dds(f"small/{name}.dds"), read_dds(f"enlarged/{name}.dds")
        assert (actual.format, actual.size(0), len(actual.mips)) == (expected.format, (16, 8), 5)
        assert actual.mips[0] == expected.mips[0], name


def test_a_smaller_map_keeps_whole_blocks():
    rough = every_kind(40, 48)["rough"]
    write_plain_texture("in.mdxn", {"large": rough, "small": {**rough, "width": 4, "height": 4}})
    assert run("decompress", "in.mdxn", "-o", "out", "--format", "dds").stderr == ""
    assert read_dds("out/small.dds").size(0) == (20, 24)


def test_mistakes_are_named_and_lose_nothing():
    rough = every_kind(4, 4)["rough"]
    write_plain_texture("in.mdxn", {"a": rough, "a_mip1": rough})
    command = ("decompress", "in.mdxn", "-o", "out")
    assert "needs --format" in run(*command, "--blocks", "bc1", status=2).stderr
    assert "bc3 is not one of" in run(*command, "--format", "dds", "--blocks", "bc3", status=2).stderr
    assert 'no map "b"' in run(*command, "--format", "dds", "--blocks", "b=bc1", status=2).stderr
    assert "both a map and another's mip" in error_of(*command, "--all-mips")
    for container in ("dds", "ktx2"):
        run(*command, "--format", container)
        shutil.copytree("out", container)  # A copy is still known for ours.
        run("decompress", "in.mdxn", "-o", container, "--format", container, "--blocks", "plain")
        edited = Path(f"out/a_mip1.{container}")
        edited.write_bytes(before := edited.read_bytes()[:-1] + b"?")
        assert str(edited) in error_of(*command, "--format", container)
        assert edited.read_bytes() == before
