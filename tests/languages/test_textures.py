"""Exported textures of the filtered profile, against the CPU's decoder."""

from pathlib import Path

import gles
import numpy as np
import pytest
from harness import compress, error_of, run, samples
from PIL import Image
from studs import write_studs

GETTERS = {"baseColor": 3, "emissive": 3, "normal": 3, "opacity": 1, "roughness": 1, "metalness": 1, "occlusion": 1}


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    """Its mips have odd sides, and its maps need each conversion that a getter has."""
    folder = tmp_path_factory.mktemp("material")
    maps = write_studs(folder / "maps", 68, 36)
    (maps / "normal.png").rename(maps / "normal_dx.png")
    (maps / "roughness.png").rename(maps / "gloss.png")
    Image.new("L", (68, 36), 128).save(maps / "emissive.png")
    compress(maps, "--decoder", "filtered", "--bits-per-texel", 26, output=folder / "studs.mdxn")
    return folder / "studs.mdxn"


def linear(srgb):
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def texel_centres(material, mip):
    """Rows of u, v and the mip, and of the channels and the getters that are right there."""
    run("decompress", material, "-o", f"mip{mip}", "--mip", mip, "--device", "cpu")
    maps = [samples(next(Path(f"mip{mip}").glob(f"{name}*"))) / 255 for name in ("base", "emis", "gloss", "normal")]
    height, width, _ = maps[0].shape
    y, x = np.indices((height, width)).reshape(2, -1) + 0.5
    color, glow, gloss, normal = (each.reshape(len(x), -1) for each in maps)
    unit = (2 * normal - 1) * [1, -1, 1] / np.linalg.norm(2 * normal - 1, axis=1, keepdims=True)
    meant = [linear(color[:, :3]), linear(glow).repeat(3, 1), unit, color[:, 3:], 1 - gloss, 0 * glow, 0 * glow + 1]
    rows = np.column_stack([x / width, y / height, 0 * x + mip, color, glow, gloss, normal, *meant, 0 * x + 0.5])
    return rows[:: 1 + len(x) // 60]


@pytest.mark.parametrize("weights", ["source", "file"])
def test_a_texture_agrees_with_the_cpu(runner, material, weights):
    run("export", material, "-o", ".", "--language", runner.language, "--weights", weights)
    rows = np.concatenate([texel_centres(material, mip) for mip in (0, 1, 3, 6)]).astype(np.float32)
    declare, vector, sampler = {
        "glsl": ("mat4", "vec2", ""),
        "wgsl": ("let", "vec2f", "trilinear,"),
        "hlsl-plain": ("float4x4", "float2", "trilinear,"),
    }[runner.language]
    values = [f"channel_studs(texel, {channel})" for channel in range(9)]
    values += [f"{name}_studs(texel){f'[{i}]' * (count > 1)}" for name, count in GETTERS.items() for i in range(count)]
    body = f"{declare} texel = sampleLevel_studs(z0, z1, z2, z3, {sampler} {vector}(x[0], x[1]), x[2]);"
    body += "".join(f"y[{index}] = {value};" for index, value in enumerate([*values, "cutoff_studs()"]))

    latents = {f"z{i}": gles.bc1_levels(Path(f"studs.latent{i}.dds")) for i in range(4)}
    assert len({levels[0][0] for levels in latents.values()}) > 1
    uniforms = ("parameters_studs", Path("studs.parameters").read_bytes()) if weights == "file" else None
    source = Path(f"studs.{runner.extension}").read_text()
    actual = runner.run(source, body, rows[:, :3].copy(), len(values) + 1, latents, uniforms)
    # A texture unit rounds its weights and BC1's inner colours to about 8 bits.
    errors = np.abs(actual - rows[:, 3:]) * 255
    assert errors.mean(0).max() < 1.5 and errors.max() < 8


def test_another_colour_is_not_taken_for_the_base_colour(runner):
    Image.new("RGB", (4, 4), "teal").save("velvet_sheencolor.png")
    compress("velvet_sheencolor.png", "--decoder", "filtered")
    run("export", "out.mdxn", "-o", ".", "--language", runner.language)
    vector = {"glsl": "vec3", "wgsl": "vec3f", "hlsl-plain": "float3"}[runner.language]
    texel = f"decode_out({', '.join([f'{vector}(x[0], x[0], x[0])'] * 4)})"
    body = f"y[0] = baseColor_out({texel}).y; y[1] = channel_out({texel}, 1);"
    actual = runner.run(Path(f"out.{runner.extension}").read_text(), body, np.zeros((1, 1), np.float32), 2, {})
    assert actual[0] == pytest.approx([1, 128 / 255], abs=1e-4)


def test_with_the_weights_in_a_file_all_materials_share_a_shader(material):
    Image.new("RGB", (5, 3), "teal").save("flat.png")
    compress("flat.png", "--decoder", "filtered")
    for folder, file in ("a", material), ("b", "out.mdxn"):
        run("export", file, "-o", folder, "--name", "any", "--language", "wgsl", "--weights", "file")
    first, second = (Path(folder, "any.wgsl").read_text().splitlines()[:-1] for folder in "ab")
    assert first == second
    assert Path("a/any.parameters").stat().st_size == Path("b/any.parameters").stat().st_size


def test_ktx2_holds_the_same_blocks_and_the_default_language_is_plain(material):
    run("export", material, "-o", "dds")
    run("export", material, "-o", "ktx2", "--format", "ktx2")
    assert "#include" not in Path("dds/studs.hlsl").read_text()
    for index in range(4):
        file = Path(f"ktx2/studs.latent{index}.ktx2").read_bytes()
        assert file.startswith(b"\xabKTX 20")
        assert all(blocks in file for _, _, blocks in gles.bc1_levels(Path(f"dds/studs.latent{index}.dds")))


def test_a_maps_name_stays_in_its_comment():
    Image.new("L", (4, 4), 9).save("é ??' $& *).png")
    compress("é ??' $& *).png", "--decoder", "filtered")
    run("export", "out.mdxn", "-o", ".", "--language", "glsl")
    assert "//   0 to 0: " + "_" * 12 + "\n" in Path("out.glsl").read_text()


def test_another_profile_is_refused():
    Image.new("L", (4, 4), 9).save("flat.png")
    compress("flat.png")
    assert "only the filtered profile" in error_of("export", "out.mdxn", "-o", "out", "--language", "glsl")
    assert not Path("out").exists()
