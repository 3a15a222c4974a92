"""Images and textures, against the minidxnn command that the wheel installs."""

import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import minidxnn
from minidxnn import ArgumentError, Texture, _texture

Y, X, CHANNEL = np.indices((36, 60, 3))
WAVES = 0.5 + 0.25 * np.sin(0.2 * X + CHANNEL) + 0.15 * np.cos(0.3 * Y + 2 * CHANNEL)
MAPS = {"wall_albedo": (255 * WAVES).astype(np.uint8), "wall_height": (65535 * WAVES).astype(">u2")[::-1, :, 0]}
CPU = minidxnn.Device("cpu", threads=1)
# Beside the package after `pip install --target`, and otherwise on the PATH.
COMMAND = shutil.which("minidxnn", path=Path(minidxnn.__file__).parents[1] / "bin") or "minidxnn"


def command(line):
    return subprocess.run([COMMAND, *line.split()], check=True, stdout=subprocess.PIPE, text=True).stdout


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def texture():
    return minidxnn.compress(MAPS, device=CPU)


def test_the_command_is_of_the_same_version():
    assert command("--version").split() == ["minidxnn", minidxnn.__version__]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        (
            {
                **{"bits_per_texel": 24, "decoder": "small", "mips": False, "edge": "wrap", "seed": 7},
                **{"roles": {"wall_albedo": "data"}, "weights": {"wall_height": 4}},
            },
            "--bits-per-texel 24 --decoder small --no-mips --edge wrap --seed 7 --role wall_albedo=data "
            "--weight wall_height=4",
        ),
    ],
    ids=["defaults", "options"],
)
def test_compression_gives_the_bytes_that_the_command_does(texture, options, flags):
    for name, image in MAPS.items():
        minidxnn.save_image(f"{name}.png", image)
    command(f"compress wall_albedo.png wall_height.png -o command.mdxn --device cpu --threads 1 {flags}")
    if options:
        texture = minidxnn.compress(sorted(Path().glob("*.png")), device=CPU, **options)
    texture.save("python.mdxn")
    assert Path("python.mdxn").read_bytes() == Path("command.mdxn").read_bytes()
    assert texture.file_size == Path("python.mdxn").stat().st_size


def test_decoding_and_exporting_give_what_the_command_does(texture):
    texture.save("wall.mdxn")
    command("decompress wall.mdxn -o maps --mip 1")
    for name, image in Texture.load("wall.mdxn").decompress(1).items():
        np.testing.assert_array_equal(image, minidxnn.load_image(f"maps/{name}.png"), strict=True)

    model = minidxnn.Model(minidxnn.ModelConfig(inputs=2, hidden=[8], outputs=3))
    model.save("net.mdxn")
    for name, each in (("wall", texture), ("net", model)):
        command(f"export {name}.mdxn -o command --type fp32 --layout column-major")
        assert Path(f"python/{name}.hlsl") in each.export("python", name, type="fp32", layout="column-major")
    assert contents("python") == contents("command")


def test_maps_come_back_with_their_type_and_the_reported_quality(texture):
    assert (texture.size(), texture.size(2), texture.mips) == ((60, 36), (15, 9), 6)
    assert texture.roles == {"wall_albedo": "color", "wall_height": "data"}
    quality = texture.compare(MAPS, report="report.html")
    assert len(quality) == 6 and "wall_albedo" in Path("report.html").read_text()
    for name, decoded in texture.decompress().items():
        original = np.atleast_3d(MAPS[name])
        assert (decoded.shape, decoded.dtype.name) == (original.shape, original.dtype.name)
        error = (decoded.astype(float) - original) / np.iinfo(decoded.dtype).max
        assert 30 < quality[0].map_psnr[name] == pytest.approx(-10 * np.log10(np.mean(error**2)), abs=0.01)


def test_a_folder_and_the_options_of_its_maps_give_the_bytes_that_the_command_does(caplog):
    Path("leaf").mkdir()
    color = np.dstack([MAPS["wall_albedo"], (255 * (X[..., 0] % 5 < 2)).astype(np.uint8)])
    for name, image in {"albedo": color, "albedo_mip1": color[::2, ::2], "orm": color[:3, :5, :3]}.items():
        minidxnn.save_image(f"leaf/{name}.png", image)
    Path("leaf/licence.txt").write_text("CC0")
    command(
        "compress leaf -o command.mdxn --device cpu --cutoff 0.25 --weight orm=1,4,1 --meaning orm=mask,height,data"
    )
    options = {"cutoff": 0.25, "weights": {"orm": (1, 4, 1)}, "meanings": {"orm": ["mask", "height", "data"]}}
    texture = minidxnn.compress("leaf", device=CPU, **options)
    assert "passing over leaf/licence.txt" in caplog.text
    maps = minidxnn.load_material("leaf")
    from_arrays = minidxnn.compress(maps, device=CPU, own_mips={"albedo": [color[::2, ::2]]}, **options)
    for each in (texture, from_arrays):
        each.save("python.mdxn")
        assert Path("python.mdxn").read_bytes() == Path("command.mdxn").read_bytes()
    assert {name: image.shape for name, image in texture.decompress().items()} == {
        "albedo": (36, 60, 4),
        "orm": (3, 5, 3),
    }
    errors = texture.compare("leaf")[0].map_errors
    assert (errors["albedo"].original_coverage, errors["orm"].coverage) == (0.4, None)


def test_nothing_replaces_an_original_unless_it_is_forced(texture):
    model = minidxnn.Model(minidxnn.ModelConfig(inputs=2, hidden=[8], outputs=3))
    for file, write in (
        ("a.png", lambda **force: minidxnn.save_image("a.png", MAPS["wall_albedo"], **force)),
        ("b.png", lambda **force: texture.save("b.png", **force)),
        ("c.png", lambda **force: model.save("c.png", **force)),
        ("d.html", lambda **force: texture.compare(MAPS, report="d.html", **force)),
        ("e.hlsl", lambda **force: texture.export(".", "e", **force)),
        ("f.hlsl", lambda **force: model.export(".", "f", **force)),
    ):
        Path(file).write_text("mine")
        with pytest.raises(minidxnn.FileError, match="is not replaced"):
            write()
        assert Path(file).read_text() == "mine"
        write(force=True)
        write()
        assert Path(file).read_bytes() != b"mine"


def test_a_region_in_several_bands_is_part_of_the_whole(texture, monkeypatch):
    whole = texture.decompress()
    monkeypatch.setattr(_texture, "_BAND_TEXELS", 40)
    for name, part in texture.decompress(region=(3, 1, 13, 10)).items():
        np.testing.assert_array_equal(part, whole[name][1:11, 3:16], strict=True)


def test_a_texture_names_its_profile_and_loads_and_pickles_without_its_largest_mips():
    path = Path(__file__).parents[1] / "texture" / "frozen" / "v2-small.mdxn"
    whole, part = minidxnn.Texture.load(path), pickle.loads(pickle.dumps(minidxnn.Texture.load(path, first_mip=1)))
    assert (whole.profile, whole.first_mip, part.first_mip) == ("small", 0, 1)
    assert part.file_size < whole.file_size
    assert np.array_equal(part.decompress(1)["map5"], whole.decompress(1)["map5"])
    with pytest.raises(minidxnn.ArgumentError, match="the mip is 0"):
        part.decompress(0)


def test_floats_go_to_openexr_and_back():
    minidxnn.save_image("sky.exr", 1000 * WAVES)
    np.testing.assert_array_equal(minidxnn.load_image("sky.exr"), (1000 * WAVES).astype(np.float32), strict=True)


def test_an_exception_in_the_progress_function_stops_compression():
    with pytest.raises(ZeroDivisionError):
        minidxnn.compress(MAPS, device=CPU, progress=lambda report: report.attempt / 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: minidxnn.compress({"a": np.zeros((4, 4), int)}, device=CPU), "'a' is of type int64"),
        (lambda t: minidxnn.compress({"a": np.zeros((3, 8, 8))}, device=CPU), r"shape \(3, 8, 8\)"),
        (lambda t: minidxnn.compress({"a": np.zeros((0, 8))}, device=CPU), "8 x 0"),
        (lambda t: minidxnn.compress({"a": np.ma.masked_equal(np.eye(8), 1)}, device=CPU), "'a': 8 values are masked"),
        (lambda t: minidxnn.compress(WAVES, device=CPU), "need names"),
        (lambda t: minidxnn.compress(["a/x.png", "b/x.png"], device=CPU), "both be the map 'x'"),
        (lambda t: minidxnn.compress(MAPS, device=CPU, weights={"wall": 2}), "no map 'wall'"),
        (lambda t: minidxnn.compress(MAPS, device=CPU, preset="slow"), "fast, balanced, best"),
        (lambda t: minidxnn.compress(MAPS, device=CPU, bits_per_texel=0.1), "smallest"),
        (lambda t: minidxnn.save_image("sky.png", WAVES), "saved as .exr"),
        (lambda t: t.decompress(6), "the mip is 6.* 0 to 5"),
        (lambda t: t.decompress(region=(50, 0, 11, 1)), "width is 11.* 1 to 10"),
    ],
)
def test_what_does_not_fit_is_named(texture, call, message):
    with pytest.raises(ArgumentError, match=message):
        call(texture)


def test_maps_become_blocks_and_a_page(tmp_path):
    texture = minidxnn.Texture.load(Path(__file__).parents[1] / "texture" / "frozen" / "buffer-1.mdxn")
    maps = texture.decompress_for_gpu({"map1": "plain"}, mip=1)
    assert [(each.format, each.width, each.height) for each in maps.values()] == [
        ("bc7", 6, 4),
        ("r8", 6, 4),
        ("bc4", 6, 4),
    ]
    assert maps["map1"].mips == [texture.decompress(mip)["map1"].tobytes() for mip in (1, 2, 3)]
    maps["map0"].save(tmp_path / "map0.dds")
    assert (tmp_path / "map0.dds").read_bytes()[148:] == b"".join(maps["map0"].mips)
    with pytest.raises(minidxnn.ArgumentError, match="must end in .dds or .ktx2"):
        maps["map0"].save(tmp_path / "map0.png")
    with pytest.raises(minidxnn.ArgumentError, match="no map 'other'"):
        texture.decompress_for_gpu({"other": "bc1"})

    texture.view(tmp_path / "alone.html")
    texture.view(tmp_path / "against.html", {"map1": texture.decompress()["map1"]})
    assert ['"psnr":' in (tmp_path / f"{name}.html").read_text("utf-8") for name in ("alone", "against")] == [
        False,
        True,
    ]


def test_a_filtered_texture_exports_its_latents_and_a_plain_shader(tmp_path):
    texture = minidxnn.compress(MAPS, device=CPU, decoder="filtered", preset="draft")
    files = texture.export(tmp_path, "wall", language="wgsl", format="ktx2")
    assert [file.name for file in files] == [*(f"wall.latent{index}.ktx2" for index in range(4)), "wall.wgsl"]
    assert "fn sample_wall(" in files[-1].read_text()
    with pytest.raises(ArgumentError, match="do not apply"):
        texture.export(tmp_path, "wall", type="fp32")
