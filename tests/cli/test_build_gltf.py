"""Scenes through `minidxnn build`, and back through `decompress`."""

import os
from pathlib import Path

import pytest
from building import DRAFT, EXTENSION, GEOMETRY, Scene, build, contents, glb, index, picture, png, scene, those, write
from harness import error_of, psnr, run, run_json
from PIL import Image


def slot(texture, **more):
    return {"index": texture, **more}


def based(name, texture=0, factor=1, **more):
    colour = {"baseColorTexture": slot(texture), "baseColorFactor": [1, 1, 1, factor]}
    return {"name": name, "pbrMetallicRoughness": colour, **more}


def meanings(name):
    return {each["name"]: each["meanings"] for each in index()[name]["maps"]}


def test_meanings_come_from_the_slots_and_all_else_is_kept():
    material = {
        "name": "Wet paint",
        "pbrMetallicRoughness": {"baseColorTexture": slot(0), "metallicRoughnessTexture": slot(1)},
        "occlusionTexture": slot(1, strength=0.3),
        "normalTexture": slot(2),
        "extensions": {"KHR_materials_sheen": {"sheenColorTexture": slot(3), "sheenRoughnessTexture": slot(3)}},
    }
    modes = ["RGBA", "RGB", "RGB", "RGBA"]
    write("in/a b%.png", png(0, "RGBA"))
    write("in/Maps/Normal.PNG", png(1))  # Not what its name says, nor spelled as the scene has it.
    images = ["a%20b%25.png", "maps\\normal.png", png(2), png(3, "RGBA")]
    kept = {"extras": {"é": [0.1, 2**60]}, "extensions": {"ACME_wind": {"x": 1}}, "extensionsUsed": ["ACME_wind"]}
    original = scene(images, [material], **kept)
    write("in/car.gltf", original)
    build("in/car.gltf")
    assert meanings("car/Wet paint") == {
        "baseColor": ["base-color-r", "base-color-g", "base-color-b", "data"],
        "metallicRoughness_occlusion": ["occlusion", "roughness", "metalness"],
        "normal": ["normal-x", "normal-y", "normal-z"],
        "sheenColor_sheenRoughness": ["color", "color", "color", "data"],
    }
    built = Scene("out/car.gltf")
    assert built.map(material["normalTexture"]) == ("car/Wet paint.mdxn", "normal")
    assert built.json["extensionsRequired"] == [EXTENSION]

    run("decompress", "out/car.gltf", "-o", "back")
    back = Scene("back/car.gltf")
    assert back.json.keys() == original.keys() and back.view(0) == GEOMETRY
    for key in original.keys() - {"asset", "buffers", "images"}:
        assert back.json[key] == original[key], key
    assert back.json["images"][2]["uri"] == "car/Wet_paint_normal.png"
    for number, mode in enumerate(modes):
        assert psnr([picture(number, mode)], [back.picture(slot(number))]) > 35
    assert "also an input" in error_of("decompress", "out/car.gltf", "-o", "out")
    assert "nothing to decompress" in error_of("decompress", "in/car.gltf", "-o", "back")


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_exif_data_does_not_turn_an_image_on_its_mesh(kind):
    exif = Image.Exif()
    exif[0x112] = 6
    picture(1).save("photo", kind, exif=exif)
    write("in/wall.gltf", scene([Path("photo").read_bytes()]))
    assert "Exif orientation is ignored" in run("build", "in/wall.gltf", "-o", "out", *DRAFT).stderr
    run("decompress", "out/wall.gltf", "-o", "back")
    assert psnr([Image.open("photo")], [Scene("back/wall.gltf").picture(slot(0))]) > 50


def test_one_image_keeps_every_meaning_that_its_slots_give_it():
    surface = {"baseColorTexture": {"index": 0}, "metallicRoughnessTexture": {"index": 1}}
    sign = {"name": "m", "pbrMetallicRoughness": surface, "emissiveTexture": {"index": 0}}
    write("in/s.gltf", scene([png(1), png(2, "L")], [sign]))
    build("in")
    assert {"base-color-r", "emissive-r", "roughness", "metalness"} <= set(sum(meanings("s/m").values(), []))


def test_the_alpha_mode_and_the_sampler_are_the_files():
    materials = [
        based("cut", factor=0.5, alphaMode="MASK", alphaCutoff=0.2),
        based("glass", alphaMode="BLEND"),
        based("icon", 1),
    ]
    document = scene([png(0, "RGBA")], materials, samplers=[{"minFilter": 9729, "wrapS": 33071}])
    document["textures"].append({"source": 0, "sampler": 0})
    write("s.gltf", document)
    build("s.gltf")
    found = {name: (entry["maps"][0]["description"], entry["mips"]) for name, entry in index().items()}
    assert found == {
        "s/cut": ("base colour and opacity, cut off at 0.4", 4),
        "s/glass": ("base colour and opacity", 4),
        "s/icon": ("base colour and data", 1),
    }
    built = Scene("out/s.gltf")
    slots = [each["pbrMetallicRoughness"]["baseColorTexture"] for each in built.json["materials"]]
    assert [built.map(each)[0] for each in slots] == ["s/cut.mdxn", "s/glass.mdxn", "s/icon.mdxn"]
    assert built.json["textures"][slots[2]["index"]]["sampler"] == 0


def test_maps_that_are_sampled_apart_stay_apart_and_equal_materials_share():
    def moved(**transform):
        return {"extensions": {"KHR_texture_transform": transform}}

    others = {
        "occlusionTexture": slot(1, texCoord=1),
        "normalTexture": slot(2, **moved(scale=[4, 4])),
        "emissiveTexture": slot(3, **moved(scale=[1, 1], rotation=0)),
    }
    write("s.gltf", scene([png(seed) for seed in range(4)], [based("a", **others), based("b", factor=0.5, **others)]))
    build("s.gltf")
    maps = {name: list(meanings(name)) for name in index()}
    assert maps == {"s/a": ["baseColor", "emissive"], "s/a.normal": ["normal"], "s/a.occlusion": ["occlusion"]}
    built = Scene("out/s.gltf")
    assert built.map(built.json["materials"][1]["normalTexture"]) == ("s/a.normal.mdxn", "normal")


def test_a_glb_loses_its_images_bytes_and_gets_them_back():
    image = png(1) + bytes(-len(png(1)) % 4)
    document = scene([image])
    document["buffers"] = [{"byteLength": len(image) + len(GEOMETRY)}]
    document["bufferViews"][0]["byteOffset"] = len(image)
    document["bufferViews"].append({"buffer": 0, "byteLength": len(png(1))})
    document["images"] = [{"name": "skin", "bufferView": 1, "mimeType": "image/png"}]
    write("s.glb", glb(document, image + GEOMETRY))
    build("s.glb")
    built = Scene("out/s.glb")
    assert built.view(0) == GEOMETRY and len(built.chunk) < len(GEOMETRY) + 16
    assert built.json["bufferViews"][0]["byteOffset"] % 4 == 0
    assert {item["action"] for item in build("s.glb").values()} == {"unchanged"}

    run("decompress", "out/s.glb", "-o", "back")
    back = Scene("back/s.glb")
    assert os.listdir("back") == ["s.glb"] and back.view(0) == GEOMETRY and back.json["images"][0]["name"] == "skin"
    assert psnr([picture(1)], [back.picture(slot(0))]) > 35


def test_an_image_that_is_compressed_already_stays_and_an_alternative_goes():
    ktx = b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(68)
    write("a.ktx2", ktx)
    document = scene([png(0), "a.ktx2", "gone.webp"], [based("m", normalTexture=slot(1))])
    document["textures"] = [{"source": 0, "extensions": {"EXT_texture_webp": {"source": 2}}}, {"source": 1}]
    write("s.gltf", {**document, "extensionsUsed": ["EXT_texture_webp"]})
    build("s.gltf")
    built = Scene("out/s.gltf")
    assert built.file(built.json["images"][1]["uri"]) == ktx and built.json["extensionsUsed"] == [EXTENSION]


def test_a_decoded_image_that_was_painted_over_is_kept_in_a_checkout_too():
    write("in/wall.gltf", scene([png(1)]))
    build("in/wall.gltf")
    run("decompress", "out/wall.gltf", "-o", "back")
    for file, content in contents("back").items():
        write(f"checkout/{file}", content)
    run("decompress", "out/wall.gltf", "-o", "checkout")
    (image,) = Path("checkout/wall").glob("*.png")
    image.unlink()
    write(image, png(2))
    assert "--force" in error_of("decompress", "out/wall.gltf", "-o", "checkout")
    assert image.read_bytes() == png(2)


def test_a_scene_without_textures_comes_back_too():
    write("s.gltf", scene([], [{"name": "plain"}]))
    build("s.gltf")
    run("decompress", "out/s.gltf", "-o", "back")
    assert Scene("back/s.gltf").view(0) == GEOMETRY


def test_a_missing_image_fails_its_material_and_its_scene_alone():
    write("in/s.gltf", scene([png(0), "gone.png"], [based("good"), based("bad", 1)]))
    write("in/t.gltf", scene([png(0)]))
    items = build("in", status=1)
    assert (
        those(items, "failed") == ["s.gltf", "s/bad.mdxn"] and "gone.png: no such file" in items["s/bad.mdxn"]["reason"]
    )
    assert {"s/good.mdxn", "t.gltf"} <= contents("out").keys()


def test_names_stay_inside_the_output_and_stay_text():
    names = ["../../up", "/root", "CON", "a", "A", "</script><img src=x>", "é" * 300]
    write("in/s.gltf", scene([png(seed) for seed in range(7)], [based(*pair[::-1]) for pair in enumerate(names)]))
    build("in/s.gltf", output="deep/er/out")
    textures = list(Path().rglob("*.mdxn"))
    assert len({file.name.lower() for file in textures}) == 7 and {file.parent for file in textures} == {
        Path("deep/er/out/s")
    }
    write("<!--<script>_albedo.png", png(0))
    build("<!--<script>_albedo.png")
    assert "<!--<script>" not in Path("out/report.html").read_text("utf-8")
    assert run_json("info", next(Path("out").glob("*.mdxn")))["maps"][0]["name"] == "<!--<script>_albedo"


@pytest.mark.parametrize("uri", ["../textures/a.png", "../../Textures/wood/a.png"])
def test_a_folder_of_textures_beside_the_scenes_is_read(uri):
    write(Path("game/models", uri), png(0))
    write("game/models/s.gltf", scene([uri]))
    assert those(build("game/models/s.gltf"), "compressed") == ["s/m.mdxn"]


@pytest.mark.parametrize("used", [True, False])
@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("../private/a.png", "--root"),
        ("textures/%2E%2E/%2e%2e/private/a.png", "--root"),
        ("link.png", "--root"),
        (".hidden/a.png", "--root"),
        ("notes.txt", "is not a PNG"),
        ("{here}/private/a.png", "only relative paths"),
        ("file://{here}/private/a.png", "only relative paths"),
        ("http://127.0.0.1:1/a.png", "only relative paths"),
        ("\\\\127.0.0.1\\share\\a.png", "only relative paths"),
    ],
)
def test_an_unrelated_image_is_neither_read_nor_copied(uri, cause, used):
    for file in ("private/a.png", "in/.hidden/a.png"):
        write(file, png(9))
    write("in/notes.txt", b"a secret that is long enough")
    Path("in/link.png").symlink_to("../private/a.png")
    images = [uri.format(here=Path.cwd()), png(0)]
    write("in/s.gltf", scene(images if used else images[::-1]))
    items = build("in/s.gltf", status=1)
    assert cause in items["s/m.mdxn" if used else "s.gltf"]["reason"]
    assert {file for file in contents("out") if file.startswith("s/")} == (set() if used else {"s/m.mdxn"})


def test_a_link_that_comes_with_a_scene_does_not_become_a_material():
    write("private/a.png", png(9))
    write("in/s.gltf", scene([png(0)]))
    Path("in/a.png").symlink_to("../private/a.png")
    Path("in/more").symlink_to("../private")
    assert those(build("in"), "compressed") == ["s/m.mdxn"]
    assert "a.mdxn" in build("in", "--root", "private")


def test_a_root_admits_another_folder():
    write("shared/a.png", png(0))
    write("in/s.gltf", scene(["../shared/a.png"]))
    assert those(build("in/s.gltf", "--root", "shared"), "compressed") == ["s/m.mdxn"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [("key.pem", "is not a .bin"), ("wallet.bin", "another name than the scene"), ("../wallet.bin", "--root")],
)
def test_an_unrelated_file_does_not_pass_for_a_buffer(file, cause):
    write(Path("in", file), b"secret" * 20)
    write("in/s.gltf", {**scene([png(0)]), "buffers": [{"byteLength": 36, "uri": file}]})
    assert cause in build("in/s.gltf", status=1)["s.gltf"]["reason"]
    assert not any(b"secret" in content for content in contents("out").values())


def test_a_scene_is_not_replaced_by_its_copy():
    write("s.gltf", scene([png(0)]))
    before = Path("s.gltf").read_bytes()
    assert "also an input" in build("s.gltf", "--force", output=".", status=1)["s.gltf"]["reason"]
    assert Path("s.gltf").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"asset": {"version": "1.0"}}, "not glTF 2"),
        ({"materials": [{}] * 100_001}, "the limit is 100000"),
        ({"buffers": [{"byteLength": 2**40, "uri": "s.bin"}]}, "more than the limit"),
        ({"bufferViews": [{"buffer": 0, "byteOffset": 2**64 - 8, "byteLength": 16}]}, "outside its buffer"),
        ({"textures": [{"source": 7}]}, 'element 7 of "images"'),
        ({"textures": {"0": 1}}, '"textures" must be a list'),
        ({"extensionsRequired": 3}, "not valid glTF"),
        (b"[" * 100_000, "nested more deeply"),
        (glb({}, b"12345678")[:-4], "truncated"),
    ],
    ids=range(9),
)
def test_a_bad_scene_gets_its_cause(change, cause):
    write("s.gltf", {**scene([png(0)]), **change} if isinstance(change, dict) else change)
    reason = build("s.gltf", status=1)["s.gltf"]["reason"]
    assert reason.startswith("s.gltf: ") and cause in reason
