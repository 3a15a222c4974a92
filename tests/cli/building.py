"""Small projects and scenes for `minidxnn build`."""

import base64
import io
import json
import struct
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from harness import run
from PIL import Image

DRAFT = ("--device", "cpu", "--preset", "draft")
EXTENSION = "MINIDXNN_texture"
GEOMETRY = np.arange(9, dtype="<f4").tobytes()


def picture(seed, mode="RGB", size=8):
    y, x, channel = np.indices((size, size, 4))
    values = 128 + 60 * np.sin(0.3 * x + channel + seed) + 40 * np.cos(0.2 * y + 2 * channel * seed)
    image = Image.fromarray(values.astype(np.uint8))
    return image if mode == "RGBA" else image.convert("RGB").convert(mode)


def png(*arguments):
    stream = io.BytesIO()
    picture(*arguments).save(stream, "PNG")
    return stream.getvalue()


def write(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(json.dumps(contents).encode() if isinstance(contents, dict) else contents)


def material(prefix, seed, size=8):
    write(f"{prefix}albedo.png", png(seed, "RGB", size))
    write(f"{prefix}roughness.png", png(seed + 100, "L", size))


def build(*arguments, output="out", status=0):
    """The items by file."""
    result = run("build", *arguments, "-o", output, "--json", *DRAFT, status=status)
    return {item["file"]: item for item in json.loads(result.stdout)["items"]}


def those(items, action):
    return sorted(file for file, item in items.items() if item["action"] == action)


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and ".minidxnn" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def index(folder="out"):
    return {entry["name"]: entry for entry in json.loads(Path(folder, "index.json").read_text("utf-8"))["materials"]}


def data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def scene(images, materials=None, **more):
    """One triangle, and a texture for each image: a URI, or the bytes of a file."""
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(GEOMETRY), "uri": data_uri(GEOMETRY)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(GEOMETRY)}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "images": [{"uri": image if isinstance(image, str) else data_uri(image)} for image in images],
        "textures": [{"source": number} for number in range(len(images))],
        "materials": materials or [{"name": "m", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        **more,
    }


def glb(document, binary):
    text = json.dumps(document).encode()
    text, binary = text + b" " * (-len(text) % 4), binary + b"\0" * (-len(binary) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary


class Scene:
    """Reads a .gltf or a .glb."""

    def __init__(self, path):
        self.folder, content = Path(path).parent, Path(path).read_bytes()
        if content.startswith(b"glTF"):
            total, length = struct.unpack("<II", content[8:16])
            assert total == len(content) and length % 4 == 0
            content, self.chunk = content[20 : 20 + length], content[28 + length :]
        self.json = json.loads(content)

    def file(self, uri):
        return (self.folder / unquote(uri)).read_bytes()

    def view(self, number):
        view = self.json["bufferViews"][number]
        buffer = self.json["buffers"][view["buffer"]]
        start = view.get("byteOffset", 0)
        assert start + view["byteLength"] <= buffer["byteLength"]
        return (self.file(buffer["uri"]) if "uri" in buffer else self.chunk)[start : start + view["byteLength"]]

    def picture(self, slot):
        image = self.json["images"][self.json["textures"][slot["index"]]["source"]]
        return Image.open(io.BytesIO(self.file(image["uri"]) if "uri" in image else self.view(image["bufferView"])))

    def map(self, slot):
        """The file and the map that a slot of a built scene shows."""
        image = self.json["images"][self.json["textures"][slot["index"]]["extensions"][EXTENSION]["source"]]
        return unquote(image["uri"]), image["extensions"][EXTENSION]["map"]
