"""The three.js sample: a filtered material, beside a glTF of the same maps that `minidxnn build` wrote."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from browser import assert_looks_like, likeness, serve
from harness import compress, run
from PIL import Image
from studs import write_studs

THREE = Path("/usr/share/javascript/three")


def write_ball(path):
    """The same as the sample's SphereGeometry, as a .gltf or a .glb."""
    v, u = np.indices((25, 49)) / np.array([24, 48])[:, None, None]
    ring = np.sin(np.pi * v)
    points = np.stack([-np.cos(2 * np.pi * u) * ring, np.cos(np.pi * v), np.sin(2 * np.pi * u) * ring], -1)
    corners = np.arange(25 * 49).reshape(25, 49)[:-1, :-1, None] + [1, 0, 50, 0, 49, 50]
    tangents = np.stack([np.sin(2 * np.pi * u), 0 * u, np.cos(2 * np.pi * u), 0 * u + 1], -1)
    arrays = [points.astype("f4"), np.stack([u, v], -1).astype("f4"), corners.astype("u2"), tangents.astype("f4")]
    starts = np.cumsum([0, *(each.nbytes for each in arrays)]).tolist()
    buffer = b"".join(each.tobytes() for each in arrays)
    primitive = {"attributes": {"POSITION": 0, "NORMAL": 0, "TEXCOORD_0": 1, "TANGENT": 3}, "indices": 2, "material": 0}
    surface = {"baseColorTexture": {"index": 0}, "metallicRoughnessTexture": {"index": 2}, "metallicFactor": 0}
    scene = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "scene": 0,
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [
            {"name": "old studs", "pbrMetallicRoughness": surface, "normalTexture": {"index": 1}, "alphaMode": "MASK"}
        ],
        "textures": [{"source": index} for index in range(3)],
        "images": [{"uri": f"{name}.png"} for name in ("basecolor", "normal", "roughness")],
        "buffers": [{"byteLength": len(buffer)}],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[i], "byteLength": arrays[i].nbytes} for i in range(4)],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": u.size, "type": "VEC3", "min": [-1] * 3, "max": [1] * 3},
            {"bufferView": 1, "componentType": 5126, "count": u.size, "type": "VEC2"},
            {"bufferView": 2, "componentType": 5123, "count": corners.size, "type": "SCALAR"},
            {"bufferView": 3, "componentType": 5126, "count": u.size, "type": "VEC4"},
        ],
    }
    if path.suffix == ".gltf":
        scene["buffers"][0]["uri"] = "ball.bin"
        path.with_name("ball.bin").write_bytes(buffer)
        path.write_text(json.dumps(scene))
        return
    text = json.dumps(scene).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(buffer), b"BIN") + buffer
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


@pytest.fixture(autouse=True)
def sample(in_a_new_folder):
    if not THREE.exists():
        pytest.skip("Debian's libjs-three is not installed")
    shutil.copytree(Path(__file__).parents[2] / "example/threejs", ".", dirs_exist_ok=True)
    Path("three").symlink_to(THREE)


@pytest.mark.parametrize("name", ["ball.gltf", "ball.glb"])
def test_both_ways_give_the_reference_picture(browser, web_folder, name):
    Path("web").symlink_to(web_folder)
    compress(write_studs("maps"), "--decoder", "filtered")
    run("export", "out.mdxn", "-o", "assets", "--name", "material", "--language", "glsl")
    write_ball(Path("maps", name))
    run("build", Path("maps", name), "-o", "assets/built", "--device", "cpu", "--bits-per-texel", 24)

    with serve(".") as url:
        browser.open(f"{url}?model=assets/built/{name}", 400, 200)
        browser.evaluate("window.ready")
        picture = browser.screenshot()
    assert_looks_like(picture, Path(__file__).with_name("threejs.png"), 34)
    assert likeness(picture.crop((0, 0, 200, 200)), picture.crop((200, 0, 400, 200))) > 30


def test_glass_shows_what_lies_behind_it(browser):
    middles = []
    for alpha in (255, 64):
        Image.new("RGBA", (8, 8), (0, 0, 255, alpha)).save("glass_basecolor.png")
        compress("glass_basecolor.png", "--decoder", "filtered")
        run("export", "out.mdxn", "-o", "assets", "--name", "material", "--language", "glsl")
        with serve(".") as url:
            browser.open(url, 100, 100)
            browser.evaluate("window.ready")
            picture = np.asarray(browser.screenshot(), float)
        middles.append(picture[50, 50])
    solid, glass = middles
    assert solid[2] > 150 and glass == pytest.approx(0.25 * solid + 0.75 * picture[0, 0], abs=3)


def test_an_export_whose_weights_are_in_a_file_is_named_as_the_cause(browser):
    Image.new("RGB", (8, 8)).save("basecolor.png")
    compress("basecolor.png", "--decoder", "filtered")
    run("export", "out.mdxn", "-o", "assets", "--name", "material", "--language", "glsl", "--weights", "file")
    with serve(".") as url:
        browser.open(url)
        assert "--weights file" in browser.evaluate("window.ready.catch((error) => error.message)")
