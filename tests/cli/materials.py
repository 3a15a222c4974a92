"""Makes maps of the kinds that people have, and the mips that they should get."""

import struct
import zlib
from pathlib import Path

import numpy as np
from harness import run, samples
from PIL import Image


def save(path, values):
    """An 8-bit PNG of values from 0 to 255."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.squeeze(np.clip(np.round(values), 0, 255).astype(np.uint8))).save(path, "PNG")
    return samples(path)


def save_exr(path, values):
    """Uncompressed floats, as Y, RGB or RGBA."""
    values = np.atleast_3d(values).astype("<f4")
    height, width, channels = values.shape
    window = struct.pack("<4i", 0, 0, width - 1, height - 1)
    names = (b"Y",) if channels == 1 else (b"A", b"B", b"G", b"R")[-channels:]
    attributes = [
        (b"channels", b"chlist", b"".join(name + struct.pack("<x4i", 2, 0, 1, 1) for name in names) + b"\0"),
        (b"compression", b"compression", b"\0"),
        (b"dataWindow", b"box2i", window),
        (b"displayWindow", b"box2i", window),
        (b"lineOrder", b"lineOrder", b"\0"),
        (b"pixelAspectRatio", b"float", struct.pack("<f", 1)),
        (b"screenWindowCenter", b"v2f", bytes(8)),
        (b"screenWindowWidth", b"float", struct.pack("<f", 1)),
    ]
    header = b"v/1\1\2\0\0\0"
    header += b"".join(
        b"%s\0%s\0%s%s" % (name, kind, struct.pack("<i", len(data)), data) for name, kind, data in attributes
    )
    rows = [struct.pack("<2i", y, row.nbytes) + row.T[::-1].tobytes() for y, row in enumerate(values)]
    offsets = len(header) + 1 + 8 * height + len(rows[0]) * np.arange(height, dtype="<i8")
    Path(path).write_bytes(header + b"\0" + offsets.tobytes() + b"".join(rows))
    return values.astype(float)


def read_exr(path):
    """What `decompress` writes: floats, in ZIP's blocks of 16 rows."""
    file = Path(path).read_bytes()
    at, attributes = 8, {}
    while file[at] != 0:
        name, _, rest = file[at:].split(b"\0", 2)
        size = int.from_bytes(rest[:4], "little")
        attributes[name], at = rest[4 : 4 + size], len(file) - len(rest) + 4 + size
    width, height = np.frombuffer(attributes[b"dataWindow"], "<i4")[2:] + 1
    channels = len(attributes[b"channels"]) // 18
    rows = b""
    for offset in struct.unpack_from(f"<{(height + 15) // 16}q", file, at + 1):
        y, size = struct.unpack_from("<2i", file, offset)
        block = file[offset + 8 : offset + 8 + size]
        if size < 4 * channels * width * min(16, height - y):
            steps = np.frombuffer(zlib.decompress(block), np.uint8)
            block = (np.cumsum(steps + 128, dtype=np.uint8) + 128).reshape(2, -1).T.tobytes()
        rows += block
    return np.frombuffer(rows, "<f4").reshape(height, channels, width)[:, ::-1].transpose(0, 2, 1).astype(float)


def clouds(side, seed, power=1.5):
    """Noise that tiles, with a deviation of 1. A higher power makes it smoother."""
    frequency = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(side)]))
    frequency[0, 0] = np.inf
    field = np.fft.ifft2(np.fft.fft2(np.random.default_rng(seed).normal(size=(side, side))) / frequency**power).real
    return field / field.std()


def stone(side, seed=0):
    return (1 + 0.15 * clouds(side, seed))[..., None] * [150, 120, 90] + 4 * clouds(side, seed + 100)[..., None] * [
        1,
        0,
        -1,
    ]


def normals(height):
    """OpenGL's, from 0 to 255."""
    down, across = (np.roll(height, -1, axis) - np.roll(height, 1, axis) for axis in (0, 1))
    return encoded_normals(np.dstack([-across, down, np.ones_like(height)]))


def encoded_normals(vectors):
    return 127.5 + 127.5 * vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def mean_mip(values, mip):
    side = values.shape[0] >> mip
    return values.reshape(side, 1 << mip, side, 1 << mip, -1).mean((1, 3))


def color_mip(color, mip, weights=None):
    """The mean of the light of sRGB levels."""
    light = np.where(color <= 10.3, color / 255 / 12.92, ((color / 255 + 0.055) / 1.055) ** 2.4)
    weights = np.ones_like(light) if weights is None else weights + 1e-9
    light = mean_mip(light * weights, mip) / mean_mip(weights, mip)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def normal_mip(levels, mip):
    return encoded_normals(mean_mip(levels - 127.5, mip))


def inside(region, margin=3):
    """The texels of a region that are at least so far from its edge."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(region, margin, "edge"), (2 * margin + 1,) * 2)
    return windows.all((2, 3))


def decoded(mip=0, texture="out.mdxn"):
    """The maps of a texture, by name."""
    files = run("decompress", texture, "-o", f"{texture}-{mip}", "--mip", mip).stdout.splitlines()
    return {Path(file).stem: samples(file) if file.endswith(".png") else read_exr(file) for file in files}
