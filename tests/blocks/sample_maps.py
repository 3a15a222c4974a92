"""Maps whose blocks between them need every mode of every format."""

import numpy as np
from plain_texture import plain_map

COLOR = "base_color_r base_color_g base_color_b"
NORMAL = "normal_x normal_y normal_z"


def varied(channels, width=125, height=94, seed=1):
    """From 0 to 1. Blocks are flat, smooth, noisy or crossed by an edge, and from faint to strong."""
    random = np.random.default_rng(seed)
    y, x = np.indices((height, width))

    def each_block(count):
        return random.random((height // 4 + 1, width // 4 + 1, count))[y // 4, x // 4]

    across, down, kind, strength = each_block(4).transpose(2, 0, 1)
    ramp = (across - 0.5) * (x % 4 - 1.5) + (down - 0.5) * (y % 4 - 1.5)
    noise = random.random((height, width)) - 0.5
    shapes = [np.where(kind > 0.1, ramp, 0), np.where(kind > 0.7, np.sign(ramp), 0), np.where(kind > 0.4, noise, 0)]
    change = sum(shape[..., None] * (each_block(channels) - 0.5) for shape in shapes)
    return (each_block(channels) + change * 0.5 * strength[..., None] ** 3).clip(0, 1)


def as_bytes(values):
    return np.uint8(np.round(255 * values))


def normals(**size):
    tilt = varied(2, **size) - 0.5
    return np.dstack([tilt, np.sqrt(1 - (tilt**2).sum(2))]) / 2 + 0.5


def decibels(expected, actual, peak=1):
    return 10 * np.log10(peak**2 / max(np.mean((expected - actual) ** 2), 1e-14))


def every_kind(width, height):
    size = {"width": width, "height": height}
    return {
        "color": plain_map(as_bytes(varied(3, **size)), "color", COLOR),
        "leaves": plain_map(as_bytes(varied(4, **size)), "color", COLOR + " opacity", cutoff=0.5),
        "normal": plain_map(as_bytes(normals(**size)), "normal", NORMAL),
        "orm": plain_map(as_bytes(varied(3, seed=2, **size)), "data", "occlusion roughness metalness"),
        "rough": plain_map(as_bytes(varied(1, **size)), "data", "roughness"),
        "height": plain_map(np.uint16(65535 * varied(1, **size)), "data", "height"),
        "sky": plain_map(np.float32(2 ** (6 * varied(3, **size))), "color", "color color color"),
        "flow": plain_map(np.float32(varied(3, **size) - 0.5), "data", "data data data"),
    }
