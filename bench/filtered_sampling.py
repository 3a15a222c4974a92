"""Samples a filtered texture with the system's OpenGL ES driver, beside plain textures of the same material.

It prints the PSNR against the original under the same filter, for the texture and for plain BC1 with three channels in
each texture. With --frames it also times a frame of 1920 x 1080, beside plain BC7.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import gles
import numpy as np
from gles import Floats
from PIL import Image

# Each gives a pixel's place in texels, from its place p on a screen that runs from 0 to 1, and has an anisotropy.
SCENES = {
    "bilinear": ("p * PIXELS * mat2(0.79, 0.21, -0.21, 0.79)", 1),
    "trilinear": ("p * PIXELS * mat2(1.37, 0.36, -0.36, 1.37)", 1),
    "distant": ("p * PIXELS * mat2(5.5, 1.4, -1.4, 5.5)", 1),
    "anisotropic": ("vec2(p.x - 0.5, 1.7) * PIXELS * 0.6 / (1.15 - p.y) * mat2(0.97, 0.26, -0.26, 0.97)", 16),
}


def mips_of(image: Floats, role: str) -> list[Floats]:
    """Means of linear light, of unit vectors or of data, in 8-bit levels. The sides are powers of two."""
    values = image / 255
    if role == "color":
        values = np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    if role == "normal":
        values = 2 * values - 1
        values /= np.linalg.norm(values, axis=-1, keepdims=True)
    mips = [image]
    while max(values.shape[:2]) > 1:
        height, width = (max(side // 2, 1) for side in values.shape[:2])
        stored = values = values.reshape(height, -1, width, values.shape[1] // width, image.shape[2]).mean((1, 3))
        if role == "color":
            stored = np.where(values < 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
        if role == "normal":
            stored = 0.5 + 0.5 * values / np.linalg.norm(values, axis=-1, keepdims=True)
        mips.append(np.round(255 * stored).astype(np.float32))
    return mips


def encode_bc1(image: Floats) -> bytes:
    """Starts from each block's main axis, refits the ends by least squares, and keeps the best round."""
    padded = np.pad(image, [(0, -image.shape[0] % 4), (0, -image.shape[1] % 4), (0, 0)], "edge")
    points = padded.reshape(padded.shape[0] // 4, 4, -1, 4, 3).swapaxes(1, 2).reshape(-1, 16, 3)
    mean = points.mean(1, keepdims=True)
    axis = np.linalg.eigh((points - mean).swapaxes(1, 2) @ (points - mean))[1][:, None, :, 2]
    along = ((points - mean) * axis).sum(-1, keepdims=True)
    ends = mean + np.stack([along.min(1), along.max(1)], 1) * axis
    top, least = np.array([31, 63, 31], np.float32), np.full(len(points), np.inf)
    best_codes, best_places = np.zeros(ends.shape, np.uint64), np.zeros((len(points), 16), np.uint64)
    for attempt in range(6):
        # The first round rounds outwards, which lets a flat block mix two ends.
        outwards = (0.49 if attempt == 0 else 0) * np.sign(
            ends - ends[:, ::-1] + np.array([[-1e-3], [1e-3]], np.float32)
        )
        codes = np.clip(np.round(ends * top / 255 + outwards), 0, top)
        start, end = np.split(np.floor(codes * np.array([33 / 4, 65 / 16, 33 / 4], np.float32)), 2, 1)
        share = ((points - start) * (end - start)).sum(-1) / (((end - start) ** 2).sum(-1) + 1e-9)
        places = np.clip(np.round(3 * share), 0, 3)
        errors = ((start + places[..., None] / 3 * (end - start) - points) ** 2).sum((1, 2))
        better = errors < least
        least[better], best_codes[better], best_places[better] = errors[better], codes[better], places[better]
        blend = np.stack([1 - places / 3, places / 3], 1)
        ends = np.linalg.solve(blend @ blend.swapaxes(1, 2) + 1e-3 * np.eye(2), blend @ points + 1e-3 * mean)

    first, second = (best_codes << np.array([11, 5, 0], np.uint64)).sum(-1).T
    indices = np.array([0, 2, 3, 1], np.uint64)[np.where((first > second)[:, None], best_places, 3 - best_places)]
    bits = (indices << np.arange(32, 64, 2, dtype=np.uint64)).sum(-1) * (first != second)
    return bytes((bits | np.minimum(first, second) << np.uint64(16) | np.maximum(first, second)).tobytes())


class Material:
    """The channels go in threes: each map of three, and then the grey maps together."""

    def __init__(self, command: str, file: Path, originals: Path) -> None:
        info = json.loads(subprocess.check_output([command, "info", file, "--json"]))
        with tempfile.TemporaryDirectory() as folder:
            export = [command, "export", str(file), "-o", folder, "--language", "glsl", "--name", "m"]
            subprocess.run(export, check=True, capture_output=True)
            self.source = Path(folder, "m.glsl").read_text()
            subprocess.run([*export, "--weights", "file"], check=True, capture_output=True)
            self.shared_source = Path(folder, "m.glsl").read_text()
            self.parameters = Path(folder, "m.parameters").read_bytes()
            self.latents = [gles.bc1_levels(Path(folder, f"m.latent{i}.dds")) for i in range(4)]

        chains, greys = [], []
        for each in info["maps"]:
            image = np.atleast_3d(np.asarray(Image.open(originals / f"{each['name']}.png"), np.float32))
            chains.append(mips_of(image, each["role"]))
            greys += [image.shape[2] == 1] * image.shape[2]
        self.order = sorted(range(len(greys)), key=greys.__getitem__)
        mips = [np.concatenate(maps, -1)[..., self.order] for maps in zip(*chains, strict=True)]
        mips = [np.pad(mip, [(0, 0), (0, 0), (0, -len(greys) % 3)]) for mip in mips]
        self.threes = [[mip[..., first : first + 3] for mip in mips] for first in range(0, len(greys), 3)]
        self.height, self.width = mips[0].shape[:2]

    def shader(self, scene: str, pixels: tuple[int, int], names: list[str], body: str, source: str = "") -> str:
        return f"""{source}
            precision highp float;
            uniform highp sampler2D {", ".join(names)};
            out vec4 color;
            const vec2 PIXELS = vec2{pixels};
            void main() {{
              vec2 p = gl_FragCoord.xy / PIXELS;
              vec2 uv = {SCENES[scene][0]} / vec2({self.width}, {self.height});
              {body}
            }}"""

    def three_channels(self, index: int) -> str:
        channels = [f"channel_m(texel, {channel})" for channel in self.order[3 * index : 3 * index + 3]]
        return f"vec3({', '.join([*channels, '0.0', '0.0'][:3])})"


SAMPLE = "mat4 texel = sample_m(z0, z1, z2, z3, uv);"


def measure_quality(gl: gles.Gles, material: Material, side: int) -> None:
    def rgba(mip: Floats) -> bytes:
        return np.pad(mip, [(0, 0), (0, 0), (0, 1)]).astype(np.uint8).tobytes()

    plain = {
        kind: [[(mip.shape[1], mip.shape[0], encode(mip)) for mip in mips] for mips in material.threes]
        for kind, encode in ((gles.RGBA8, rgba), (gles.BC1, encode_bc1))
    }
    ours, theirs = (sum(len(mip[2]) for mips in each for mip in mips) for each in (material.latents, plain[gles.BC1]))
    print(f"plain BC1 takes {theirs / ours:.2f} times the memory")
    for scene, (_, anisotropy) in SCENES.items():
        latents = {
            f"z{i}": gl.mipped(gles.BC1, each, gles.REPEAT, anisotropy) for i, each in enumerate(material.latents)
        }
        read = gl.program(material.shader(scene, (side, side), ["plain"], "color = texture(plain, uv);"))
        errors = np.zeros(2)
        for index in range(len(material.threes)):
            original, bc1 = (
                gl.draw(read, {"plain": gl.mipped(kind, plain[kind][index], gles.REPEAT, anisotropy)}, side, side)
                for kind in plain
            )
            body = f"{SAMPLE} color = vec4({material.three_channels(index)}, 1);"
            program = gl.program(material.shader(scene, (side, side), list(latents), body, material.source))
            used = min(len(material.order) - 3 * index, 3)
            for which, seen in enumerate([gl.draw(program, latents, side, side), bc1]):
                errors[which] += ((seen - original)[..., :used] ** 2).mean((0, 1)).sum() / len(material.order)
        print("{:12} filtered {:.2f} dB, plain BC1 {:.2f} dB".format(scene, *-10 * np.log10(errors)))


def measure_time(gl: gles.Gles, material: Material, frames: int) -> None:
    screen, count = (1920, 1080), len(material.threes)
    random = np.random.default_rng(0)
    blocks = [random.integers(0, 256, (2 * len(mip[2]) // 16, 16), np.uint8) for mip in material.latents[0]]
    for each in blocks:
        each[:, 0] = 0x40  # Mode 6. A texture unit takes as long for any content.
    bc7 = [(*mip[:2], each.tobytes()) for mip, each in zip(material.latents[0], blocks, strict=True)]
    gl.uniforms(material.parameters)
    for scene in "trilinear", "anisotropic":
        anisotropy = SCENES[scene][1]
        latents = {
            f"z{i}": gl.mipped(gles.BC1, each, gles.REPEAT, anisotropy) for i, each in enumerate(material.latents)
        }
        plain = {f"t{i}": gl.mipped(gles.BC7, bc7, gles.REPEAT, anisotropy) for i in range(count)}
        decode = f"{SAMPLE} color = vec4({' + '.join(map(material.three_channels, range(count)))}, 1);"
        read = f"color = {' + '.join(f'texture({name}, uv)' for name in plain)};"
        for name, textures, body, source in (
            ("filtered", latents, decode, material.source),
            ("filtered, weights in a buffer", latents, decode, material.shared_source),
            (f"{count} BC7 textures", plain, read, ""),
        ):
            program = gl.program(material.shader(scene, screen, list(textures), body, source))
            print(f"{scene:12} {name}: {1000 * gl.seconds(program, textures, *screen, frames):.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a filtered texture with mips, whose sides are powers of two")
    parser.add_argument("originals", type=Path, help="the folder of its maps, as 8-bit PNG files, RGB or grey")
    parser.add_argument("--minidxnn", default="build/bin/minidxnn", help="the command")
    parser.add_argument("--side", type=int, default=2048, help="of the pictures that are compared")
    parser.add_argument("--frames", type=int, default=0, help="in each timed run")
    arguments = parser.parse_args()
    gl = gles.Gles()
    print(gl.renderer)
    material = Material(arguments.minidxnn, arguments.file, arguments.originals)
    measure_quality(gl, material, arguments.side)
    if arguments.frames > 0:
        measure_time(gl, material, arguments.frames)


if __name__ == "__main__":
    main()
